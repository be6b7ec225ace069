//! Finds secrets in scripts and logs, and masks them.
//!
//! `scan` knows a secret by its shape (`ghp_…`) or its context (`--password …`). `learn` knows one
//! by where it came from: a build argument, a secret mount or a variable. `masker` remembers both,
//! and masks them wherever they appear. Masking keeps every byte offset, so it can run last.

mod arguments;
mod bytes;
mod commands;
mod disclosed;
mod flow;
mod learn;
mod learned;
mod masker;
mod names;
mod pairs;
mod private_keys;
mod scan;
mod short_values;
mod sourced_files;
mod structures;
mod tokens;
mod trace;
mod urls;
mod values;
mod withheld;

pub use disclosed::Disclosed;
pub use learned::percent_encoded;
pub use masker::Masker;
#[cfg(feature = "internals")]
pub use names::is_secret_name;
pub use names::is_secret_variable;
