//! Text to a syntax tree. Nothing outside this module knows which parser library does the work.

mod command;
mod convert;
mod repair;
mod word;

pub use convert::{Condition, parse, parse_into};
