//! Trouble around the build, grouped and counted.

mod exec;
mod phrases;
mod progress;

use super::{Build, Finding, FindingKind, Outcome, Status};
use FindingKind::*;
use phrases::{RULES, sentence};
use progress::Progress;

const ECHO: &str = "The operation was canceled";
const MOST_GROUPS: usize = 64;

#[derive(Debug, Default)]
pub struct Findings {
    groups: Vec<Finding>,
    /// Cancellations that give no reason. A timeout or a reasoned cancellation is followed by one.
    echoes: u32,
    exec: exec::Record,
    progress: Progress,
    /// The builder said that it was cancelled.
    pub interrupted: bool,
}

impl Findings {
    /// Whether the next line matters even if it holds no cue.
    pub fn is_inside_record(&self) -> bool {
        self.exec.is_open()
    }

    pub fn observe(&mut self, line: &str) {
        if let Some((code, command)) = self.exec.observe(line) {
            let hint = "This is a `docker exec`, not a build step. The cause is in that command's own output.";
            self.add(
                ExecFailed,
                format!("`{command}` exited with code {code} in a container."),
                hint,
                1,
            );
        }
        self.progress.observe(line);
        self.echoes = self
            .echoes
            .saturating_add(line.matches(ECHO).count() as u32);
        for &(phrases, kind, hint) in RULES {
            for (at, phrase) in phrases
                .iter()
                .filter(|phrase| line.contains(**phrase))
                .flat_map(|phrase| line.match_indices(phrase))
            {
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

        let interrupted =
            self.interrupted || steps.iter().any(|step| step.status == Status::Cancelled);
        if interrupted
            && self
                .groups
                .iter()
                .all(|group| !matches!(group.kind, Timeout | Cancelled))
        {
            let place: String = places
                .iter()
                .take(1)
                .map(|place| format!(" {place}"))
                .collect();
            return self.add(Cancelled, format!("The build was cancelled{place}."), "", 1);
        }
        if places.is_empty() {
            return;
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
