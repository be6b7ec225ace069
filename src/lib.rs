//! Finds the command that failed inside a Docker `RUN` step.

// Each layer imports only those before it. `tests/suite/layers.rs` reads the order from here.
mod grammar;

mod text;

mod tools;

mod shell;

mod dockerfile;

mod log;

mod script;

mod probes;

mod blame;

mod secrets;

mod compare;

pub mod report;

pub mod render;

mod explain;

mod sources;

mod cli;

#[doc(hidden)]
pub use cli::main;

/// What the tests and the fuzzer reach into. It can change with any release.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::dockerfile::{Dockerfile, RunForm, Source};
    pub use crate::log::input::read;
    pub use crate::log::{
        Cause, Coverage, Exit, Invocation, Line, Log, Outcome, Output, Process, Status, Step,
    };
    pub use crate::probes::Probes;
    pub use crate::script::Script;
    pub use crate::secrets::{Masker, is_secret_name};
}
