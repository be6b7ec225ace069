//! A build while its log is still being read.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::digest::{Clipping, Digest};
use super::streams::Streams;
use super::syntax::error::BuildError;
use super::syntax::name;
use super::{Build, Coverage, Invocation, Line, Output, Snippet, Step, StepStatus};
use crate::dockerfile::{Keyword, StepName};

/// BuildKit's plain summary block holds this many lines at most.
const MAX_SUMMARY_LINES: usize = 10;

#[derive(Debug, Default)]
pub struct Draft {
    pub steps: Vec<DraftStep>,
    /// The step that the log spoke of last.
    pub current: Option<usize>,
    /// The errors that closed the build, each perhaps printed several times.
    pub final_errors: Vec<FinalError>,
    pub snippets: Vec<Snippet>,
    /// The steps by the number, digest or label that their format knows them by.
    pub keys: FxHashMap<String, usize>,
    /// The log shows this build from its first line.
    pub seen_from_start: bool,
    /// The builder said that it was done, and no step has started since.
    pub reached_end: bool,
    /// Plain progress greeted while steps were running, so numbering may or may not restart.
    pub greeted_again: bool,
    pub tty: Option<TtyFrame>,
    pub legacy: LegacyBuild,
    /// The log's own lines end in `\r\n`.
    pub crlf: bool,
    /// What only a build record holds.
    pub recorded: Build,
}

/// How far a build by the legacy builder, buildah or kaniko has come.
#[derive(Debug, Default)]
pub struct LegacyBuild {
    /// The stage and the number on the last step line.
    pub last_step: Option<(Option<u32>, u32)>,
    pub is_kaniko: bool,
    /// buildah ends a good build with the image's id alone on a line.
    pub awaits_image_id: bool,
}

impl LegacyBuild {
    pub fn is_active(&self) -> bool {
        self.last_step.is_some() || self.is_kaniko
    }
}

/// The header of the newest tty frame.
#[derive(Debug, Clone, Copy)]
pub struct TtyFrame {
    pub finished: bool,
    /// The terminal's columns.
    pub width: usize,
}

#[derive(Debug, Default)]
pub struct DraftStep {
    pub name: StepName,
    pub status: StepStatus,
    pub seconds: Option<f32>,
    pub is_unseen: bool,
    pub image_digest: Option<String>,
    pub digest: Digest,
    /// While status updates show it running.
    pub streams: Option<Box<Streams>>,
    pub shown: Shown,
    /// The log holds the end of the output.
    pub closed: bool,
    pub summarised: bool,
    /// The name is from a tty row, which may have cut it.
    pub name_cut: bool,
    pub error: Option<Mention>,
    /// The arguments, where the log gives them apart from the error.
    pub invocation: Option<Invocation>,
}

/// Where a step's output comes from.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    #[default]
    Nowhere,
    FromStart,
    /// Under its name line, which plain progress also repeats in the middle of a step.
    FromName,
    FromMiddle,
    InSummary,
}

/// One printed copy of an error.
#[derive(Debug, Clone)]
pub struct Mention {
    pub error: BuildError,
    /// It was not put together from wrapped lines.
    pub exact: bool,
}

#[derive(Debug)]
pub struct FinalError {
    pub mention: Mention,
    /// The wording around each copy. The same wording twice means that the build failed twice.
    pub leads: Vec<String>,
    /// The step and the snippet that were printed last before it.
    pub step: Option<usize>,
    pub snippet: Option<usize>,
    /// No builder's prefix vouches for it, so it may be from another `docker` command.
    pub doubtful: bool,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.final_errors.is_empty() && self.snippets.is_empty()
    }

    pub fn current_step(&mut self) -> Option<&mut DraftStep> {
        self.steps.get_mut(self.current?)
    }

    /// The last step that fits, among the latest few so that reading stays linear.
    pub fn latest_step(&self, among: usize, fits: impl Fn(&DraftStep) -> bool) -> Option<usize> {
        let mut latest = (0..self.steps.len()).rev().take(among);
        latest.find(|&at| fits(&self.steps[at]))
    }

    pub fn has_final_error(&self) -> bool {
        self.final_errors.iter().any(|error| !error.doubtful)
    }

    /// Whether the build is over, one way or the other.
    pub fn is_over(&self) -> bool {
        self.reached_end || self.has_final_error()
    }
}

impl DraftStep {
    pub fn named(name: StepName, shown: Shown) -> Self {
        let image_digest = name::digest(&name.instruction)
            .filter(|_| Keyword::starting(&name.instruction) == Keyword::From)
            .map(str::to_owned);
        Self {
            name,
            shown,
            image_digest,
            ..Self::default()
        }
    }

    pub fn nameless(shown: Shown) -> Self {
        Self::named(StepName::default(), shown)
    }

    /// Reads a line of progress, such as `resolve docker.io/library/debian:12@sha256:...`.
    pub fn note_detail(&mut self, text: &str) {
        if self.image_digest.is_none() && text.starts_with("resolve ") {
            self.image_digest = name::digest(text).map(str::to_owned);
        }
    }

    pub fn flush_streams(&mut self) {
        if let Some(streams) = self.streams.take() {
            streams.flush(&mut self.digest);
        }
    }

    pub fn is_export(&self) -> bool {
        self.name.position.is_none() && self.name.instruction.starts_with("exporting ")
    }

    pub fn end(&mut self, status: StepStatus) {
        self.status = status;
        self.closed = true;
    }

    /// Moves the name and the output into the finished step.
    pub fn finish(&mut self, build: &Draft) -> Step {
        self.flush_streams();
        let line_end = build.crlf.then_some('\r');
        let (mut output, clipping) = take(&mut self.digest).into_output(line_end);
        let count = output.lines().count();
        if self.shown == Shown::InSummary && count <= MAX_SUMMARY_LINES + 1 {
            output = in_time_order(&output);
        }
        let is_early = |line: Line| line.seconds.is_some_and(|seconds| seconds < 2.0);
        let starts_early = output.lines().next().is_none_or(is_early);
        let from_start = match self.shown {
            Shown::Nowhere => Coverage::Absent,
            _ if self.status == StepStatus::Cached && count == 0 => Coverage::Absent,
            Shown::FromStart => Coverage::Whole,
            Shown::FromName if starts_early => Coverage::ProbablyWhole,
            // The terminal display repeats all of a failed step's output.
            Shown::InSummary if build.tty.is_some() && starts_early => Coverage::Whole,
            Shown::InSummary if count < MAX_SUMMARY_LINES => Coverage::ProbablyWhole,
            Shown::InSummary if count > MAX_SUMMARY_LINES + 1 && starts_early => {
                Coverage::ProbablyWhole
            }
            Shown::FromName | Shown::FromMiddle | Shown::InSummary => Coverage::Tail,
        };
        // BuildKit replays the end of clipped output only when the step fails.
        let end_lost = !self.closed
            || clipping == Clipping::ToTheEnd
            || (clipping == Clipping::Resumed && self.status != StepStatus::Failed);
        output.coverage = from_start;
        if end_lost && from_start != Coverage::Absent {
            let lines = output.lines().enumerate().map(|(at, line)| Line {
                after_gap: line.after_gap || (at == 0 && from_start != Coverage::Whole),
                ..line
            });
            output = Output::from_lines(Coverage::Head, lines);
        }
        Step {
            name: take(&mut self.name),
            status: self.status,
            seconds: self.seconds,
            output,
            image_digest: self.image_digest.take(),
            is_unseen: self.is_unseen,
        }
    }
}

/// BuildKit's summary loses the lines that arrive together with an unfinished one. If that line is
/// the last, it comes first, perhaps twice. If it was finished later, only its untimed end is left.
fn in_time_order(output: &Output) -> Output {
    let mut lines: Vec<_> = output.lines().collect();
    if let [first, rest @ ..] = lines.as_slice()
        && first.seconds.is_some()
    {
        let first = *first;
        let is_copy = |line: &Line| {
            *line == first || line.seconds.is_none() && first.text.ends_with(line.text)
        };
        let copies = usize::from(rest.first().is_some_and(is_copy));
        let newest = rest[copies..].iter().rev().find_map(|line| line.seconds);
        if newest.is_some()
            && (newest < first.seconds
                || copies == 1 && newest == first.seconds && rest.last() != Some(&first))
        {
            lines.drain(..=copies);
            lines.push(Line {
                after_gap: true,
                ..first
            });
        }
    }
    if lines.iter().any(|line| line.seconds.is_some()) {
        lines
            .iter_mut()
            .for_each(|line| line.after_gap |= line.seconds.is_none());
    }
    Output::from_lines(output.coverage(), lines)
}
