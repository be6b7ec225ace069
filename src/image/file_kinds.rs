//! What a file's name says of it.

use std::sync::LazyLock;

use crate::grammar::READ_BY_TOOLS;
use crate::grammar::lists::project::{DOCUMENT_FOLDERS, DOCUMENTS, PLAIN_INPUTS, SECRET_FILES};
use crate::grammar::lists::shell::SCRIPT_ENDINGS;
use crate::manifests::Format;
use crate::text::{Glob, base_name, path_within};

static SECRETS: LazyLock<Vec<Glob>> = LazyLock::new(|| globs(SECRET_FILES));
static SETTINGS: LazyLock<Vec<Glob>> =
    LazyLock::new(|| globs(&[READ_BY_TOOLS, PLAIN_INPUTS].concat()));
static FOR_PEOPLE: LazyLock<Vec<Glob>> = LazyLock::new(|| globs(DOCUMENTS));

fn globs(patterns: &[&str]) -> Vec<Glob> {
    patterns.iter().map(|it| Glob::new(it)).collect()
}

/// The files whose content is stored and shown. Any other is only named.
#[derive(Clone, Copy)]
pub enum FileKind {
    Script,
    Manifest(&'static Format),
    /// A Makefile, say.
    Settings,
}

impl FileKind {
    /// `is_run` says that a step runs it as a shell script.
    pub fn of(path: &str, is_run: bool) -> Option<Self> {
        let name = base_name(path);
        let kind = match Format::of(path) {
            Some(format) => Self::Manifest(format),
            None if is_run || SCRIPT_ENDINGS.iter().any(|it| name.ends_with(it)) => Self::Script,
            None if SETTINGS.iter().any(|it| it.fits(name)) => Self::Settings,
            None => return None,
        };
        (!may_hold_secrets(path)).then_some(kind)
    }
}

/// Such a file is named, but never quoted or stored.
pub fn may_hold_secrets(path: &str) -> bool {
    let name = base_name(path).to_ascii_lowercase();
    SECRETS.iter().any(|it| it.fits(&name))
}

/// It is for people or for CI, so a build seldom reads it. `path` starts at the project's top.
pub fn is_document(path: &str) -> bool {
    FOR_PEOPLE.iter().any(|it| it.fits(base_name(path)))
        || DOCUMENT_FOLDERS
            .iter()
            .any(|it| path_within(it, path).is_some())
}
