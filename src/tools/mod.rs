//! What is known of tools: the entries in `grammar/tools`, and a project's own.

mod knowledge;
mod profile;
mod tool;

pub use knowledge::Knowledge;
pub use profile::{OutputPatterns, Profile};
pub use tool::{Role, Talks, Tool};
