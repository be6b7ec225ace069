//! Reads every log format into the same builds, steps and failures.

mod model;
mod output;

pub use model::*;
pub use output::*;
