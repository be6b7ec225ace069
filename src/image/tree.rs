//! The project's files, on a disk or at a commit.

use crate::dockerfile::Source;
use crate::grammar::lists::project::SECRET_FILES;
use crate::text::{base_name, fits_glob};

/// Paths are the tree's own, with `/` between their parts. None leads out of the project.
pub trait Tree {
    /// The folder of a file that a report calls by this name, and those above it.
    fn folders_above(&self, name: &str) -> Vec<String>;
    fn is_file(&self, path: &str) -> bool;
    fn names_in(&self, folder: &str) -> Vec<String>;
    fn read(&self, path: &str) -> Option<Source>;
    /// Every file with this name, wherever it is.
    fn paths_named(&self, name: &str) -> Vec<String>;
}

pub struct NoFiles;

impl Tree for NoFiles {
    fn folders_above(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn is_file(&self, _: &str) -> bool {
        false
    }

    fn names_in(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn read(&self, _: &str) -> Option<Source> {
        None
    }

    fn paths_named(&self, _: &str) -> Vec<String> {
        Vec::new()
    }
}

/// Such a file is named, but never read.
pub fn may_hold_secrets(path: &str) -> bool {
    let name = base_name(path).to_ascii_lowercase();
    SECRET_FILES.iter().any(|pattern| fits_glob(pattern, &name))
}
