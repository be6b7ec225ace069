//! Trouble around the build, grouped and counted.

use super::{Build, Finding, FindingKind, Outcome, Status};
use FindingKind::*;

/// Any of the phrases makes a line a finding of this kind. Each holds a word from `syntax::cue`.
const RULES: &[(&[&str], FindingKind, &str)] = &[
    (
        &[
            "has exceeded the maximum execution time",
            "execution took longer than",
            "ran longer than the maximum time",
            "has timed out after",
            "Build timed out",
            "Timeout has been exceeded",
            "ERROR: context deadline exceeded",
        ],
        Timeout,
        "Raise the time limit, or cache the slow steps.",
    ),
    (
        &[
            "hosted runner encountered an error",
            "runner has received a shutdown signal",
            "lost communication with the server",
            "Job failed (system failure)",
            "We stopped hearing from agent",
        ],
        RunnerError,
        "Run the job again. If it recurs, the job may be using up the runner's memory or disk.",
    ),
    (
        &["an artifact with this name already exists on"],
        ArtifactConflict,
        "Give each job's artifact its own name, or set `overwrite: true`.",
    ),
    (
        &["Canceling since a higher priority waiting request"],
        Cancelled,
        "A newer run in the same concurrency group replaced this one. Look at that run.",
    ),
    (
        &["was canceled because", "was cancelled because"],
        Cancelled,
        "Look at the job that failed first, or set `fail-fast: false`.",
    ),
    (
        &[
            "run was canceled by",
            "run was cancelled by",
            "Aborted by ",
            "Job failed: canceled",
        ],
        Cancelled,
        "",
    ),
    (
        &["has been truncated due to its large size"],
        LogTruncated,
        "Get the full log with `gh run view RUN --log`, or \"Download log archive\" on the run's page.",
    ),
    (
        &["log exceeded limit"],
        LogTruncated,
        "Raise the runner's `output_limit`, or save the build's output as an artifact.",
    ),
    (
        &[
            "Process completed with exit code",
            "Job failed: exit code",
            "script returned exit code",
            "Bash exited with code",
            "command terminated with exit code",
        ],
        ExitCode,
        "",
    ),
];
const ECHO: &str = "The operation was canceled";
const MOST_GROUPS: usize = 64;

#[derive(Debug, Default)]
pub struct Findings {
    groups: Vec<Finding>,
    /// Cancellations that give no reason. A timeout or a reasoned cancellation is followed by one.
    echoes: u32,
    exec: Option<Exec>,
    pub progress: Progress,
}

/// A `docker exec` inspect record, part read.
#[derive(Debug)]
struct Exec {
    text: String,
    lines: usize,
}

/// How far a build tool had come.
#[derive(Debug, Default)]
pub struct Progress {
    nix_phase: Option<String>,
    bazel_actions: Option<(String, String)>,
    slowest: Option<(u32, String)>,
}

impl Findings {
    /// Whether the next line matters even if it holds no cue.
    pub fn is_inside_record(&self) -> bool {
        self.exec.is_some()
    }

    pub fn observe(&mut self, line: &str) {
        self.follow_exec(line);
        self.progress.observe(line);
        self.echoes = self
            .echoes
            .saturating_add(line.matches(ECHO).count() as u32);
        for &(phrases, kind, hint) in RULES {
            for (at, phrase) in phrases.iter().flat_map(|phrase| line.match_indices(phrase)) {
                self.add(kind, sentence(kind, line, at, phrase), hint, 1);
            }
        }
    }

    fn add(&mut self, kind: FindingKind, message: String, hint: &str, count: u32) {
        let crowded = self.groups.len() >= MOST_GROUPS;
        match self
            .groups
            .iter_mut()
            .find(|group| group.kind == kind && (crowded || group.message == message))
        {
            Some(group) => group.count = group.count.saturating_add(count),
            None => self.groups.push(Finding {
                kind,
                count,
                message,
                hint: Some(hint.to_owned()).filter(|hint| !hint.is_empty()),
            }),
        }
    }

    fn follow_exec(&mut self, line: &str) {
        if let Some(at) = line.find("\"ExitCode\"") {
            self.exec = Some(Exec {
                text: String::new(),
                lines: 0,
            });
            return self.read_exec(&line[at..]);
        }
        self.read_exec(line);
    }

    fn read_exec(&mut self, line: &str) {
        let Some(mut exec) = self.exec.take() else {
            return;
        };
        exec.text.push_str(&line[..line.floor_char_boundary(4096)]);
        exec.lines += 1;
        match exec_failure(&exec.text) {
            Some((0, _)) => {}
            Some((code, command)) => self.add(ExecFailed, format!("`{command}` exited with code {code} in a container."), "This is a `docker exec`, not a build step. The cause is in that command's own output.", 1),
            None => self.exec = Some(exec).filter(|exec| exec.lines < 40),
        }
    }

    pub fn finish(mut self, builds: &[Build]) -> Vec<Finding> {
        let explained = self
            .groups
            .iter()
            .filter(|group| matches!(group.kind, Timeout | Cancelled | RunnerError))
            .fold(0u32, |sum, group| sum.saturating_add(group.count));
        if self.echoes > explained {
            self.add(
                Cancelled,
                "The job was cancelled, and the log does not say why.".to_owned(),
                "",
                self.echoes - explained,
            );
        }
        let has_failure = builds.iter().any(|build| build.outcome == Outcome::Failed);
        let stopped = builds.last().filter(|build| {
            build.outcome == Outcome::Unfinished && !build.steps.is_empty() && !has_failure
        });
        if stopped.is_some()
            || (builds.is_empty() && self.groups.iter().all(|group| group.kind != ExitCode))
        {
            self.add_unfinished(stopped);
        }
        // Next to a failed build, one exit code per failure is only its echo.
        let failures: u32 = builds
            .iter()
            .flat_map(|build| &build.failures)
            .filter(|failure| failure.step.is_some())
            .map(|failure| failure.occurrences)
            .sum();
        if self
            .groups
            .iter()
            .filter(|group| group.kind == ExitCode)
            .map(|group| u64::from(group.count))
            .sum::<u64>()
            <= u64::from(failures)
        {
            self.groups.retain(|group| group.kind != ExitCode);
        }
        self.groups.sort_by_key(|group| group.kind);
        self.groups
    }

    fn add_unfinished(&mut self, build: Option<&Build>) {
        let steps = build.map_or(&[][..], |build| &build.steps);
        let running = steps.iter().rfind(|step| {
            matches!(step.status, Status::Running | Status::Cancelled)
                && step.name.position.is_some()
        });
        let step = running.or(steps.last());
        step.iter()
            .flat_map(|step| step.output.lines())
            .for_each(|line| self.progress.observe(line.text));
        let mut places = Vec::new();
        if let Some(step) = step {
            let name = &step.name.instruction;
            let place = if matches!(step.status, Status::Done | Status::Cached) {
                "after"
            } else {
                "in"
            };
            places.push(if name.is_empty() {
                format!("{place} a build step")
            } else {
                format!("{place} `{}`", shortened(name))
            });
        }
        places.extend(
            self.progress
                .nix_phase
                .take()
                .map(|phase| format!("in Nix's `{phase}`")),
        );
        places.extend(
            self.progress
                .bazel_actions
                .take()
                .map(|(done, all)| format!("with Bazel at {done} of {all} actions")),
        );
        if places.is_empty() {
            return;
        }
        if steps.iter().any(|step| step.status == Status::Cancelled)
            && self
                .groups
                .iter()
                .all(|group| !matches!(group.kind, Timeout | Cancelled))
        {
            return self.add(
                Cancelled,
                format!("The build was cancelled {}.", places.join(", ")),
                "",
                1,
            );
        }
        let slowest = self.progress.slowest.take().map(|(seconds, action)| {
            format!(" The longest-running action was `{action}`, at {seconds} s.")
        });
        let hint = format!(
            "Check the job's time limit and memory, or get the rest of the log.{}",
            slowest.unwrap_or_default()
        );
        self.add(
            Unfinished,
            format!(
                "The log stops {}, so it was cut, killed or timed out.",
                places.join(", ")
            ),
            &hint,
            1,
        );
    }
}

/// Cut between words, so that no secret is halved before it is masked.
fn shortened(text: &str) -> String {
    if text.len() <= 160 {
        return text.to_owned();
    }
    format!(
        "{} …",
        text[..text.floor_char_boundary(160)]
            .rsplit_once(' ')
            .map_or("", |(start, _)| start)
    )
}

/// The finding in words that leave out what differs between its copies, such as a runner's name.
fn sentence(kind: FindingKind, line: &str, at: usize, phrase: &str) -> String {
    let after = &line[at + phrase.len()..];
    let after = &after[..after.floor_char_boundary(200)];
    let detail = after
        .split(". ")
        .next()
        .unwrap_or_default()
        .trim()
        .trim_end_matches('.');
    let amount = || {
        let from_number = detail.trim_start_matches(|c: char| !c.is_ascii_digit());
        from_number
            .split(' ')
            .take(2)
            .collect::<Vec<_>>()
            .join(" ")
            .trim_end_matches([')', '.', '"'])
            .to_owned()
    };
    match kind {
        Timeout if amount().is_empty() => "The job ran out of time.".to_owned(),
        Timeout => format!("The job ran past its time limit of {}.", amount()),
        RunnerError if phrase.contains("shutdown") => {
            "The runner was shut down during the job.".to_owned()
        }
        RunnerError if phrase.contains("lost") || phrase.contains("hearing") => {
            "The runner lost contact with the server.".to_owned()
        }
        RunnerError => "The runner itself failed while running the job.".to_owned(),
        ArtifactConflict => {
            "An artifact was not uploaded, because the run already has one of that name.".to_owned()
        }
        Cancelled if phrase.contains("priority") => match detail.split('\'').nth(1) {
            Some(group) => format!("The job was cancelled by a newer run of '{group}'."),
            None => "The job was cancelled by a newer run.".to_owned(),
        },
        Cancelled if phrase.contains("because") => {
            format!("The job was cancelled because {detail}.")
        }
        Cancelled if !detail.is_empty() => format!("The job was cancelled by {detail}."),
        Cancelled => "The job was cancelled.".to_owned(),
        LogTruncated => "The CI system shows only part of this log.".to_owned(),
        ExitCode | ExecFailed | Unfinished => format!(
            "A CI step exited with code {}.",
            amount()
                .split(|c: char| !c.is_ascii_digit())
                .next()
                .unwrap_or_default()
        ),
    }
}

/// The exit code and the command, once the record has shown both.
fn exec_failure(record: &str) -> Option<(i64, String)> {
    fn field<T: serde::de::DeserializeOwned>(record: &str, name: &str) -> Option<T> {
        let (_, value) = record.split_once(name)?;
        T::deserialize(&mut serde_json::Deserializer::from_str(
            value.trim_start().strip_prefix(':')?,
        ))
        .ok()
    }
    let mut words: Vec<String> = vec![field(record, "\"entrypoint\"")?];
    let (_, arguments) = record.split_once("\"arguments\"")?;
    // A CI prefix may stand between the items, so they are picked out one by one.
    let mut rest = arguments.split_once('[')?.1;
    while let Some(at) = rest.find('"').filter(|&at| !rest[..at].contains("],")) {
        let (word, after) = super::syntax::quote::split_at_closing_quote(&rest[at + 1..]);
        words.push(String::from_utf8_lossy(&super::syntax::quote::unescape(word)).into_owned());
        rest = after?;
    }
    rest.contains("],")
        .then_some((field(record, "\"ExitCode\"")?, shortened(&words.join(" "))))
}

impl Progress {
    fn observe(&mut self, line: &str) {
        if let Some((_, phase)) = line.rsplit_once("Running phase: ") {
            self.nix_phase = phase.split_whitespace().next().map(shortened);
        }
        for (at, _) in line.match_indices(" / ") {
            self.read_bazel(&line[..at], &line[at + 3..]);
        }
        if [
            "Build completed",
            "Build did NOT complete",
            "error: builder for",
        ]
        .iter()
        .any(|end| line.contains(end))
        {
            *self = Self::default();
        }
    }

    /// Reads `[12 / 40] Compiling a.cc; 61s local`, split at its slash.
    fn read_bazel(&mut self, before: &str, after: &str) -> Option<()> {
        let is_count = |c: char| c.is_ascii_digit() || c == ',';
        let opening = before.trim_end_matches(is_count);
        let closing = after.trim_start_matches(is_count);
        let action = closing
            .strip_prefix("] ")
            .filter(|_| opening.ends_with('[') && opening.len() < before.len())?;
        let (action, time) = action[..action.floor_char_boundary(400)].split_once("; ")?;
        let seconds = time.split_once('s')?.0.parse().ok()?;
        self.bazel_actions = Some((
            shortened(&before[opening.len()..]),
            shortened(&after[..after.len() - closing.len()]),
        ));
        if !action.contains(" / ")
            && self
                .slowest
                .as_ref()
                .is_none_or(|(longest, _)| seconds > *longest)
        {
            self.slowest = Some((seconds, action.to_owned()));
        }
        Some(())
    }
}
