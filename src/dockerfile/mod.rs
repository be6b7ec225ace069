//! What is true of Dockerfiles: their instructions, stages, variables and step names.

mod keyword;
mod mounts;
mod parse;
mod scope;
mod stages;
mod steps;
mod variables;

pub use keyword::Keyword;
pub use mounts::{Mount, MountKind};
pub use parse::{Dockerfile, Instruction, RunForm, Source, quoted_words};
pub use scope::Declaration;
pub use stages::{Configured, Evaluated};
pub use steps::StepName;
pub use variables::{Variables, from_step_name, substitute};
