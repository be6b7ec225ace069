//! What the cause stage is given, and what it concludes.

use serde::{Deserialize, Serialize};

use crate::log::{Exit, FailureKind};
use crate::tools::Knowledge;

#[derive(Clone, Copy)]
pub struct CauseInput<'a> {
    /// What the failing command printed, without trace records.
    pub own: &'a [&'a str],
    /// What the step printed before that.
    pub earlier: &'a [&'a str],
    /// The builder's error, for a failure that is not a command's.
    pub message: Option<&'a str>,
    pub failure: FailureKind,
    pub exit: Exit,
    /// The failing command's name.
    pub command: Option<&'a str>,
    pub base_images: &'a [String],
    /// The user that the Dockerfile names for the step, unless that is root.
    pub unprivileged_user: Option<&'a str>,
    /// Answers the facts that are about the script.
    pub is_so: &'a dyn Fn(Fact) -> bool,
    pub is_in_good_run: &'a dyn Fn(&str) -> bool,
    pub knowledge: &'a Knowledge,
}

#[derive(Debug, Clone, Default)]
pub struct Explanation {
    /// `None` when there is no output, and the exit code says nothing.
    pub cause: Option<Cause>,
    /// At most eight lines in the log's order, the cause's line among them.
    pub quoted: Vec<String>,
    pub place: Option<Place>,
    /// The rule's own advice, for where its remedy finds nothing better.
    pub advice: Option<String>,
    pub remedy: Option<Remedy>,
    /// What the rule's patterns captured, by name.
    pub values: Vec<(String, String)>,
    /// The output ends in an error that needs no exit code to vouch for it.
    pub is_clear: bool,
}

/// What a rule can require. `grammar/causes/README.md` describes each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    NamedReleaseGone,
    BaseReleaseGone,
    NotRoot,
    OutOfMemory,
    OwnFile,
    LibraryFile,
    Crlf,
    NeverUpdated,
    BashSyntax,
    ScriptEaten,
    RunsTimeout,
    HasPipeline,
}

/// The kind of edit that a rule asks the advice stage for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    Command,
    Header,
    Link,
    Shared,
    Library,
    Python,
    Certificates,
    Package,
    Pin,
    Update,
    Release,
    Runtime,
    NpmOrRuntime,
    GemOrRuntime,
    Bundler,
    AddOption,
    DroppedOption,
    Confirmation,
    Keyserver,
    GitProtocol,
    Download,
    Folder,
    Existing,
    Root,
    Owner,
    Bash,
    LineEnds,
    RunBit,
    File,
    CopySource,
    Code,
    ImageName,
    HeredocEnd,
}

/// A place in one of the project's files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Location {
    /// A path where the file was found, else the name that the log gives it.
    pub file: String,
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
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
    /// The place in the project's own files that the error points at.
    pub location: Option<Location>,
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
