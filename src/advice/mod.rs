//! Says what to do about a cause: in words, and as an edit where that is mechanical.
//!
//! A rule in `grammar/causes` gives the words, and can name a remedy. `remedies` hands that to the
//! module that knows it. Each looks at the `calls` of the stage, and returns a `Fix` only if it is sure.

mod calls;
mod dockerfile;
mod edit;
mod files;
mod images;
mod install;
mod options;
mod packages;
mod pins;
mod remedies;
mod shell;
mod situation;
mod versions;

pub use edit::Edit;
pub use remedies::give;
pub use situation::{Situation, Unnoticed};
