//! What the cause stage is given, and what it concludes.

use serde::{Deserialize, Serialize};

use crate::log::Exit;
use crate::tools::Knowledge;

#[derive(Clone, Copy)]
pub struct CauseInput<'a> {
    /// What the failing command printed, without trace records.
    pub own: &'a [&'a str],
    /// What the step printed before that.
    pub earlier: &'a [&'a str],
    /// The builder's error, for a failure that is not a command's.
    pub message: Option<&'a str>,
    pub exit: Exit,
    /// The failing command's name.
    pub command: Option<&'a str>,
    pub base_images: &'a [String],
    /// The user that the Dockerfile names for the step, unless that is root.
    pub unprivileged_user: Option<&'a str>,
    pub script_has_crlf: bool,
    /// The whole stage is known, and nothing in it fetches package lists.
    pub never_updates_index: bool,
    pub is_in_good_run: &'a dyn Fn(&str) -> bool,
    pub knowledge: &'a Knowledge,
}

#[derive(Debug, Clone)]
pub struct Explanation {
    /// `None` when there is no output, and the exit code says nothing.
    pub cause: Option<Cause>,
    /// At most eight lines in the log's order, the cause's line among them.
    pub quoted: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Cause {
    pub kind: CauseKind,
    /// What it is about: the program, package, host or path.
    pub subject: Option<String>,
    /// A clause for a headline, with code in backticks. Absent when the kind is unknown.
    pub summary: Option<String>,
    /// The line that states it best. Absent when there is only an exit code to go by.
    pub line: Option<String>,
    #[serde(skip)]
    pub place: Option<Place>,
}

/// Where an error points, as the container names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    pub line: u32,
    pub column: Option<u32>,
}

/// What a person has to mend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    CommandMissing,
    LibraryMissing,
    ModuleMissing,
    PackageUnavailable,
    DependencyConflict,
    RuntimeVersion,
    ReleaseExpired,
    IndexStale,
    DownloadGone,
    Network,
    Certificate,
    Signature,
    Authentication,
    FileMissing,
    Permission,
    Lockfile,
    CodeError,
    TestFailure,
    Usage,
    Prompt,
    AlreadyExists,
    Resources,
    Platform,
    ScriptSyntax,
    Unknown,
}
