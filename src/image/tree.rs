//! The project's files, on a disk or at a commit.

use super::snapshot::Snapshot;
use crate::dockerfile::Source;

/// Paths are the tree's own, with `/` between their parts. None leads out of the project.
pub trait Tree {
    /// The folder of a file that a report calls by this name, and those above it.
    fn folders_above(&self, name: &str) -> Vec<String>;
    fn is_file(&self, path: &str) -> bool;
    fn names_in(&self, folder: &str) -> Vec<String>;
    fn read(&self, path: &str) -> Option<Source>;
    /// Every file with this name, wherever it is.
    fn paths_named(&self, name: &str) -> Vec<String>;

    /// The path of the project's top folder, and the files below it as they are now.
    fn snapshot(&self) -> Option<(&str, &dyn Snapshot)> {
        None
    }

    /// What a report calls a file.
    fn name_of(&self, path: &str) -> String {
        path.to_owned()
    }

    /// The id and the subject of the commit since `revision` that put this text into the named file,
    /// or took it out. With no text, of the only commit that changed the file.
    fn commit_since(&self, _revision: &str, _name: &str, _text: Option<&str>) -> Option<String> {
        None
    }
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
