//! The part of a report that compares a failure with earlier good runs.

use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Baseline {
    pub source: BaselineSource,
    /// What to call it: "2 days ago, 3f2a91c", "good.log".
    pub label: String,
    /// False for a commit that is only the previous version.
    pub known_good: bool,
    #[serde(flatten)]
    pub own_side: OwnSide,
    /// A unified diff of the failed step's script, one command to a line, and then of each file whose
    /// edits are shown.
    pub script_diff: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct OwnSide {
    /// The instructions, build arguments and files that the step builds on were all seen in both
    /// runs, and are the same.
    #[serde(rename = "own_side_unchanged")]
    pub is_unchanged: bool,
    /// Where a change would have gone unseen.
    pub not_compared: Vec<NotCompared>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum NotCompared {
    /// One run's Dockerfile is not known, or not which of its stages the step builds on.
    Dockerfile,
    /// The instructions differ only in white space, or where a secret is masked.
    SpacingAndSecrets,
    /// The value of some build argument is not known in both runs, or differs in a way that is not listed.
    Arguments,
    /// Whatever the build copies or mounts from outside.
    Files,
    /// Some of that: a cache, a download, or files that only one run is known to have had.
    SomeFiles,
    /// No good run shows what the step printed.
    Output,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum BaselineSource {
    File,
    History,
    Builder,
    Git,
    Github,
}

/// One fact that differs from the good run.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Change {
    pub kind: ChangeKind,
    /// What changed: a variable, a package, a file, or a command's short name.
    pub subject: Option<String>,
    /// Absent when the thing is new.
    pub before: Option<String>,
    /// Absent when the thing is gone.
    pub after: Option<String>,
    /// Its tie to the failure, in one clause: "used on line 11".
    pub connection: Option<String>,
    /// False for changes that a short report folds into one line.
    pub related: bool,
    pub dockerfile_line: Option<u32>,
    /// The whole command that an edited word is in.
    pub context: Option<String>,
    /// For a change inside a file: its line there.
    pub line: Option<u32>,
    /// For a change to a file as a whole.
    pub event: Option<FileEvent>,
    /// Only for the first change: the id and the subject of the commit that made it.
    pub commit: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FileEvent {
    Edited,
    Added,
    Removed,
    /// `before` is its old name.
    Renamed,
    /// It is still there. `after` is the line of the ignore file that keeps it from the builder.
    Excluded,
    RunBit,
    LineEnds,
    /// The subject counts files that look unrelated, and `after` names the first.
    Several,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Words of a command were edited, or a command was added or removed.
    Script,
    /// Another instruction that the step builds on was edited, added or removed.
    Instruction,
    Argument,
    Environment,
    Shell,
    Image,
    Platform,
    /// A step was cached then and ran now.
    Cache,
    /// A package resolved to another version.
    Version,
    /// The same text expanded to another value.
    Value,
    /// Commands ran then and not now (`before`), or now and not then (`after`).
    Branch,
    /// An output line that no good run had.
    Output,
    /// A file that the build copies or mounts.
    File,
}
