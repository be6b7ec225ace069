//! Reads every log format into the same builds, steps and failures.
//!
//! `syntax` knows single lines. `reader` follows them through a log and fills a `draft` of each
//! build, with a bounded `digest` of each step's output. `assemble` then decides what failed, and
//! `repeats` folds the builds that failed alike.

mod assemble;
mod copies;
mod digest;
mod draft;
mod findings;
pub mod input;
mod likeness;
mod model;
mod output;
mod passed;
mod prefix;
mod reader;
mod repeats;
mod syntax;
mod terminal;
mod trouble;
mod wrapped;

pub use model::*;
pub use output::*;
pub(crate) use reader::{Chunk, Ending, Reader, Vertex, from_base64};
