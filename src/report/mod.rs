//! The one value that every output format is drawn from. Its serialised form is the JSON report.

mod mask;
mod strings;

use serde::Serialize;

pub use crate::advice::Edit;
pub use crate::blame::{Basis, Certainty, RowState};
pub use crate::cause::{Cause, CauseKind, Location};
pub use crate::compare::{
    Baseline, BaselineSource, Change, ChangeKind, FileEvent, NotCompared, OwnSide,
};
pub use crate::log::{FailureKind, Finding, FindingKind, Outcome};

/// The version of the JSON report. Adding a field does not change it.
pub const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Report {
    pub version: u32,
    /// How the input ended. Absent when it holds no build.
    pub outcome: Option<Outcome>,
    /// Distinct failed steps, in input order.
    pub failures: Vec<Failure>,
    /// Commands that failed unnoticed in steps that passed.
    pub warnings: Vec<Warning>,
    /// Trouble that is not a build step.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Failure {
    pub kind: FailureKind,
    /// The builder's error, when no command can be blamed.
    pub message: Option<String>,
    pub exit_code: Option<i64>,
    pub occurrences: u32,
    /// A later build in the same log passed this step.
    pub passed_later: bool,
    /// How sure the first candidate is. Absent when there are no candidates.
    pub certainty: Option<Certainty>,
    /// What the certainty rests on.
    pub basis: Option<Basis>,
    /// `runblame confirm` has tried to prove it.
    pub probed: bool,
    /// `runblame confirm` could build it again, as it cannot a build of podman's.
    pub can_be_probed: bool,
    pub step: Option<Step>,
    /// The first candidate, or else the instruction.
    pub location: Option<Location>,
    /// The instruction's Dockerfile lines, when there is no script to show.
    pub instruction: Vec<SourceLine>,
    pub script: Option<Script>,
    /// Simple commands, best first.
    pub candidates: Vec<Candidate>,
    /// The way from the first candidate down to the failing command: one frame for each script file,
    /// outermost first.
    pub inside: Vec<Frame>,
    /// Why it failed. Absent when the log holds none of its output.
    pub cause: Option<Cause>,
    /// The few output lines that explain the failure.
    pub output: Vec<String>,
    /// Commands that failed before the culprit without stopping the script.
    pub earlier_failures: Vec<EarlierFailure>,
    /// What to do, one line each.
    pub hints: Vec<String>,
    /// The first hint as a change to the project's files, where that is mechanical.
    pub edits: Vec<Edit>,
    /// What is missing from the input or was inferred, one line each.
    pub notes: Vec<String>,
    /// The run that `changes` are measured against.
    pub baseline: Option<Baseline>,
    /// Differences from that run, likeliest cause first.
    pub changes: Vec<Change>,
}

/// The command of one script file that the failure lies at or below.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Frame {
    /// A file of the project. For a script that a heredoc wrote, the Dockerfile, or else the path
    /// in the container.
    pub file: String,
    pub line: u32,
    /// In characters, from 1. Absent when `file` is a path in the container.
    pub column: Option<u32>,
    pub command: String,
    pub certainty: Certainty,
    pub basis: Basis,
    pub probability: f64,
    /// Only its name says that this is the file that ran.
    pub assumed: bool,
    /// Only in the last frame: the file's text.
    pub script: Option<Script>,
    /// Only in the last frame: the commands that may have failed, in any file, this one first.
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Step {
    /// `build 3/5`.
    pub label: String,
    pub platform: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct SourceLine {
    pub line: u32,
    pub text: String,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Script {
    /// What the innermost shell or interpreter ran.
    pub text: String,
    /// `bash -ex`, `/bin/sh`, `python3`. Absent when the program ran without a shell.
    pub interpreter: Option<String>,
    /// It has `set -x` on where it failed.
    pub traces: bool,
    /// False when the end of the script is missing.
    pub complete: bool,
    /// The text cut for display: its lines, and a joined `a && b` one command to a row.
    pub rows: Vec<Row>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Row {
    /// The row's first byte in the script's text. A row holds no line break.
    pub offset: usize,
    pub length: usize,
    pub line: u32,
    pub dockerfile_line: Option<u32>,
    /// Absent where no command starts on the row, or the evidence does not say.
    pub state: Option<RowState>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Candidate {
    /// As written.
    pub command: String,
    /// The script file that it is in. Its `offset` and `line` then count from that file's start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The command's first byte in the script's text, leading assignments included.
    pub offset: usize,
    pub line: u32,
    pub dockerfile_line: Option<u32>,
    pub dockerfile_column: Option<u32>,
    pub probability: f64,
    /// Reasons for and against, one clause each.
    pub evidence: Vec<String>,
    /// A short name for a headline: `make`, `apt-get install`.
    pub name: String,
    /// As the trace shows it, where that differs from `command`.
    pub expanded: Option<String>,
    /// The script noticed the failure and chose the exit code itself, as in `a || exit 1`.
    pub handled: bool,
    pub seconds: Option<f32>,
    /// The turn of the innermost loop in which it failed, from 1.
    pub loop_turn: Option<u32>,
    /// The function calls that led to it, outermost first.
    pub call_chain: Vec<Call>,
    /// The line of its heredoc that a traceback names, or the command of its `sh -c` script that the
    /// output points at.
    pub inner_line: Option<InnerLine>,
    /// For a script that was not read: the last command of its own trace, less any clean-up.
    pub last_traced: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Call {
    pub command: String,
    pub line: u32,
    pub dockerfile_line: Option<u32>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct InnerLine {
    /// The line's first byte in the script's text.
    pub offset: usize,
    pub text: String,
    pub line: u32,
    pub dockerfile_line: Option<u32>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct EarlierFailure {
    pub command: String,
    /// The script file that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u32,
    pub dockerfile_line: Option<u32>,
    /// Why the script went on: "the script does not use `set -e`".
    pub reason: String,
    /// The output line that shows the failure.
    pub output: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Warning {
    pub step: Step,
    pub location: Option<Location>,
    #[serde(flatten)]
    pub failure: EarlierFailure,
}
