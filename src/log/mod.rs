//! Reads every log format into the same builds, steps and failures.
//!
//! | Module | From | To |
//! |---|---|---|
//! | `input` | Files, archives and encodings | Lines |
//! | `unwrap` | Split, quoted or flattened lines | The lines that the builder printed |
//! | `reader`, with the grammar in `syntax` | Those lines | A `draft` of each build |
//! | `assemble` | A draft | A build and its failures |
//! | `nested`, `repeats` | Failures inside failures, or seen twice | One failure for each |

mod assemble;
mod builder_errors;
mod copies;
mod cuts;
mod digest;
mod draft;
mod drafts;
mod findings;
pub mod input;
mod model;
mod nested;
mod output;
mod passed;
mod reader;
mod repeats;
mod squeezed;
mod streams;
mod syntax;
mod terminal;
mod unwrap;
mod wire;
mod wrapped;

pub use model::{
    Build, BuilderError, Contexts, Exit, Failure, FailureKind, Finding, FindingKind, Invocation,
    Log, LoggedError, Outcome, Process, Snippet, Step, StepStatus,
};
pub use output::{Coverage, Line, Output};
