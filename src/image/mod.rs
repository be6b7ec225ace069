//! Which of the project's files a step's container holds, and where.

mod assumed;
mod calls;
mod contexts;
mod copies;
mod file_kinds;
mod finder;
mod handling;
mod ignore;
mod intake;
mod layout;
mod snapshot;
mod taking;
mod tree;

pub use contexts::Ignored;
pub use file_kinds::{FileKind, is_document, may_hold_secrets};
pub use finder::{Reached, ScriptFinder};
pub use ignore::IgnoreRules;
pub use intake::{Exclusion, Intake};
pub use layout::{Found, Image};
pub use snapshot::{Digest, FileState, Listing, Snapshot, Standing};
pub use taking::intake;
pub use tree::{NoFiles, Tree};
