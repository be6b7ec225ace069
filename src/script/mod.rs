//! Rebuilds the script that a step ran, parses it, and maps it to its Dockerfile.

mod calls;
mod dialect;
mod files;
mod model;
mod process;
mod rebuild;
mod rows;

pub use calls::{Call, Doubt, Entry, Lookups, Provenance, Runner, ScriptFile};
pub use model::{Extent, Origin, Script};
pub use process::FailedProcess;
