//! Environment variables. An empty one counts as unset, since that is how a workflow leaves it out.

use std::env;
use std::path::PathBuf;

pub fn path_in(name: &str) -> Option<PathBuf> {
    Some(env::var_os(name).filter(|path| !path.is_empty())?.into())
}

pub fn variable(name: &str) -> Option<String> {
    trimmed(&env::var(name).ok()?)
}

pub fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
