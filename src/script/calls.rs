//! The calls by which a step runs script files, and what is known of those files.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::shell::syntax::CommandId;
use crate::shell::{Shell, SourceId};

#[derive(Debug, Clone)]
pub struct ScriptFile {
    /// In the container. It starts with [`UNKNOWN`](crate::text::UNKNOWN) if that is not known.
    pub path: String,
    pub provenance: Provenance,
    /// A shell replaced the variables in the heredoc that wrote it.
    pub expanded: bool,
    /// A mount of the step lends it.
    pub is_mounted: bool,
    pub doubt: Option<Doubt>,
}

/// Why the container may have run another text. Nothing in such a file is proven or probed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// A command such as `sed -i` works on it first.
    Rewritten,
    /// It can have come from another folder.
    Context,
}

/// How a file came into the container.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Provenance {
    /// It is this file of the project, copied or mounted.
    Project(String),
    /// Only its name says that it is this file of the project.
    Assumed(String),
    /// A heredoc of `COPY` made it.
    Inline,
    /// A command made it, as in `cat <<EOF >run.sh`.
    Written,
}

/// A command as it may start a script file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Call {
    pub words: Vec<String>,
    pub folder: String,
    /// The value of `PATH`.
    pub search_path: String,
}

/// How a call gets into a file.
#[derive(Debug, Clone)]
pub struct Entry {
    pub source: SourceId,
    pub runner: Runner,
    pub arguments: Vec<String>,
}

#[derive(Debug, Clone)]
pub enum Runner {
    /// The caller's own shell reads it: `. ./lib.sh`.
    Caller,
    Child(Rc<Shell>),
    /// It has no `#!` line, so the caller starts a shell of its own kind.
    CallersKind,
}

/// What has been looked up in the container.
#[derive(Debug, Clone, Default)]
pub struct Lookups {
    pub calls: FxHashMap<Call, Entry>,
    /// The paths that each pattern matches.
    pub globs: FxHashMap<String, Vec<String>>,
    /// Each file, with a command that runs it.
    pub callers: BTreeSet<(SourceId, CommandId)>,
    /// The texts of sourced files such as `.env`, which are for the masker alone.
    pub secret_texts: BTreeSet<String>,
}

impl Provenance {
    pub fn project_file(&self) -> Option<&str> {
        match self {
            Self::Project(name) | Self::Assumed(name) => Some(name),
            Self::Inline | Self::Written => None,
        }
    }
}
