//! Which of the project's files a step's container holds, and where.

mod assumed;
mod calls;
mod contexts;
mod copies;
mod finder;
mod ignore;
mod layout;
mod tree;

pub use finder::{Reached, ScriptFinder};
pub use layout::Image;
pub use tree::{NoFiles, Tree};
