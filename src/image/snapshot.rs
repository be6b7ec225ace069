//! The project's files at one time: on disk, at a commit, or as a good run recorded them.

use std::collections::BTreeMap;

use super::ignore::PathPattern;
use super::intake::Intake;
use crate::manifests::{Format, Packages};
use crate::text::path_within;

/// Paths start at the project's top, with `/`.
pub trait Snapshot {
    /// The files that a build takes. `None` when they cannot be had.
    fn listing(&self, intake: &Intake) -> Option<Listing>;
    fn text(&self, path: &str) -> Option<String>;

    fn packages(&self, path: &str) -> Option<Packages> {
        Format::of(path)?.packages(&self.text(path)?)
    }
}

#[derive(Clone, Default)]
pub struct Listing {
    pub files: BTreeMap<String, FileState>,
    /// Folders whose files are not known.
    pub gaps: Vec<String>,
    /// Patterns for all that was looked at, where that can be less than was asked for.
    pub scope: Option<Vec<String>>,
    /// It holds only what git does.
    pub is_commit: bool,
}

#[derive(Clone, Copy)]
pub struct FileState {
    /// `None` when it was too large to read, or was edited after the build began.
    pub digest: Option<Digest>,
    pub is_executable: bool,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Committed,
    Edited,
    Untracked,
    /// Git is told to leave it out, as is done with secrets and build products.
    Ignored,
}

/// The start of git's id for a file's content. Where git does not hold that content, it is only 16
/// bits: enough to tell a change, and too little to confirm a guess at a secret.
#[derive(Clone, Copy)]
pub struct Digest {
    pub short: u16,
    pub rest: Option<u16>,
}

impl Digest {
    pub fn from_hex(id: &str) -> Option<Self> {
        let part = |start: usize| u16::from_str_radix(id.get(start..start + 4)?, 16).ok();
        let (short, rest) = (part(0)?, part(4));
        Some(Self { short, rest })
    }

    pub fn differs_from(self, other: Self) -> bool {
        self.short != other.short
            || self
                .rest
                .zip(other.rest)
                .is_some_and(|(one, other)| one != other)
    }
}

impl Listing {
    /// A test of whether a path that it lacks was really not there.
    pub fn knows(&self) -> impl Fn(&str) -> bool {
        let scope = (self.scope.as_ref())
            .map(|it| Vec::from_iter(it.iter().map(|it| PathPattern::new(it))));
        move |path| {
            (scope.as_ref()).is_none_or(|scope| scope.iter().any(|it| it.covers(path)))
                && self.gaps.iter().all(|gap| path_within(gap, path).is_none())
        }
    }

    /// The paths nearest the top, which is where a project keeps what steers its build.
    pub fn shallowest(&self, count: usize) -> Vec<&str> {
        let mut paths = Vec::from_iter(self.files.keys().map(String::as_str));
        paths.sort_by_cached_key(|path| memchr::memchr_iter(b'/', path.as_bytes()).count());
        paths.truncate(count);
        paths
    }
}
