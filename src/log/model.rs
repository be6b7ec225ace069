//! What a log says, whichever format it came in.

use serde::Serialize;

use super::output::Output;
use crate::dockerfile::{Dockerfile, Source, StepName};

#[derive(Debug, Clone, Default)]
pub struct Log {
    /// In input order. A lone error line is a build with one failure and no steps.
    pub builds: Vec<Build>,
    /// Grouped and counted, root causes before their echoes.
    pub findings: Vec<Finding>,
    /// The last lines of an input that holds no build. They may be the output of one.
    pub loose_lines: Vec<String>,
}

impl Log {
    pub fn failures(&self) -> impl Iterator<Item = (&Build, &Failure)> {
        let builds = self.builds.iter();
        builds.flat_map(|build| build.failures.iter().map(move |failure| (build, failure)))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Build {
    pub outcome: Outcome,
    /// In order of first appearance.
    pub steps: Vec<Step>,
    /// The step that the final error names comes first. A failure that an earlier build of the
    /// same log already holds is counted there instead.
    pub failures: Vec<Failure>,
    /// buildah ran it, as under podman.
    pub is_buildah: bool,
    /// It did so for the OCI format, which has no `SHELL`.
    pub ignores_shell: bool,
    /// The whole Dockerfile. Text logs lack this and the next two: they come from a build record,
    /// or from whoever ran the build or fetched its log.
    pub dockerfile: Option<Source>,
    /// Values given with `--build-arg`.
    pub arguments: Vec<(String, String)>,
    /// The commit that was built.
    pub revision: Option<String>,
    /// Only ever from this machine or its user, since the text of a log may not name a folder to read.
    pub contexts: Contexts,
}

/// The folders that a build took its files from, as far as they are known.
#[derive(Debug, Clone, Default)]
pub struct Contexts {
    pub main: Option<String>,
    /// Each `--build-context`, by its name.
    pub named: Vec<(String, String)>,
}

impl Build {
    /// `None` for a log alone, which does not say what they were.
    pub fn known_arguments(&self) -> Option<&[(String, String)]> {
        (self.dockerfile.is_some() || !self.arguments.is_empty()).then_some(&self.arguments)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.failures.is_empty()
    }

    pub fn step_of(&self, failure: &Failure) -> Option<&Step> {
        self.steps.get(failure.step?)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The log shows the build reaching its end.
    Passed,
    Failed,
    /// The log stops before either.
    #[default]
    Unfinished,
}

#[derive(Debug, Clone, Default)]
pub struct Step {
    pub name: StepName,
    pub status: StepStatus,
    pub seconds: Option<f32>,
    pub output: Output,
    /// For a `FROM` step: the image digest or id that it resolved to.
    pub image_digest: Option<String>,
    /// It comes from the builder's record, and no log need have shown it, as under `--quiet`.
    pub is_unseen: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StepStatus {
    #[default]
    Running,
    Done,
    Cached,
    Failed,
    Cancelled,
}

impl StepStatus {
    pub fn has_passed(self) -> bool {
        matches!(self, Self::Done | Self::Cached)
    }
}

#[derive(Debug, Clone)]
pub struct Failure {
    /// Index into [`Build::steps`]. A summary block alone also makes a step.
    pub step: Option<usize>,
    pub error: LoggedError,
    pub snippet: Option<Snippet>,
    /// How often the step failed this way. The copies that one build prints count once.
    pub occurrences: u32,
    /// A later build in the same log ran this step and passed it.
    pub passed_later: bool,
}

impl Failure {
    pub fn process(&self) -> Option<&Process> {
        match &self.error {
            LoggedError::Process(process) => Some(process),
            LoggedError::Other(_) => None,
        }
    }
}

#[derive(Debug, Clone)]
pub enum LoggedError {
    /// A process ran and failed, so a command can be blamed.
    Process(Process),
    Other(BuilderError),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Process {
    pub invocation: Invocation,
    pub exit: Exit,
    /// The error was cut short, so the invocation has lost its end.
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Invocation {
    /// The arguments joined by spaces, unescaped: `/bin/sh -c make`.
    Joined(Vec<u8>),
    /// The arguments with their true boundaries.
    Arguments(Vec<String>),
    /// Only the instruction, as buildah names it: `RUN make`.
    Instruction(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// The builder saw an out-of-memory kill and printed no code.
    OutOfMemory,
    Unknown,
}

impl Exit {
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::OutOfMemory => Some(137),
            Self::Unknown => None,
        }
    }
}

/// A failure that no command can be blamed for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BuilderError {
    pub kind: FailureKind,
    /// The error without its outer prefixes.
    pub message: String,
    /// The Dockerfile line that the message itself names.
    pub line: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// A command ran and failed.
    Run,
    Copy,
    Image,
    Syntax,
    Stage,
    Dockerfile,
    Secret,
    Mount,
    /// The container or its shell never started.
    Start,
    OutOfMemory,
    OutOfDisk,
    Cache,
    Push,
    Daemon,
    Other,
}

/// The `>>>` excerpt under an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snippet {
    pub source: Source,
    /// The lines marked `>>>`.
    pub marked: std::ops::RangeInclusive<u32>,
}

impl Snippet {
    /// The marked lines alone, under their own numbers. Those around them can be the end of
    /// another instruction.
    pub fn marked_lines(&self) -> Dockerfile {
        Dockerfile::parse(self.source.lines(self.marked.clone()))
    }
}

/// Trouble around the build that is not a build step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Finding {
    pub kind: FindingKind,
    pub count: u32,
    /// One sentence.
    pub message: String,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Timeout,
    RunnerError,
    ArtifactConflict,
    ExecFailed,
    Cancelled,
    Unfinished,
    LogTruncated,
    ExitCode,
}
