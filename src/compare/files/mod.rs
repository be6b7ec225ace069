//! What differs in the files that the failed step and its ancestors copy or mount.
//!
//! `today` lists them, `fates` says what became of each, `content` looks inside the kinds that can
//! be shown, and `readers` finds the commands that read them.

mod content;
mod differences;
mod fates;
mod readers;
mod today;

pub use differences::{Coverage, FileDifferences};
pub use today::Today;
