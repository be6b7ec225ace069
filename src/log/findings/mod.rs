//! Trouble around the build, grouped and counted.

mod exec;
mod phrases;
mod progress;

use super::cuts::shortened;
use super::syntax::cue::{self, Cue};
use super::{Build, Finding, FindingKind, Outcome, Step, StepStatus};
use FindingKind::*;
use phrases::{RULES, sentence};
use progress::ToolProgress;

const ECHO: &str = "The operation was canceled";
const MAX_GROUPS: usize = 64;

#[derive(Debug, Default)]
pub struct Findings {
    groups: Vec<Finding>,
    /// Cancellations that give no reason. A timeout or a reasoned cancellation is followed by one.
    echoes: u32,
    exec: exec::Inspection,
    progress: ToolProgress,
    /// The builder said that it was cancelled.
    pub interrupted: bool,
}

pub fn is_finding(line: &str) -> bool {
    let mut phrases = RULES.iter().flat_map(|&(phrases, ..)| phrases);
    line.contains(ECHO) || phrases.any(|phrase| line.contains(phrase))
}

impl Findings {
    /// Whether the next line matters even if it holds no cue.
    pub fn is_inside_record(&self) -> bool {
        self.exec.is_open()
    }

    pub fn observe_if_cued(&mut self, line: &str) {
        let mut cues = cue::find(line.as_bytes());
        if self.is_inside_record() || cues.any(|(_, cue)| cue == Cue::Finding) {
            self.observe(line);
        }
    }

    pub fn observe(&mut self, line: &str) {
        if let Some((code, command)) = self.exec.observe(line) {
            let hint = "This is a `docker exec`, not a build step. The cause is in that command's own output.";
            let message = format!("`{command}` exited with code {code} in a container.");
            self.add(ExecFailed, message, hint, 1);
        }
        self.progress.observe(line);
        self.echoes = self
            .echoes
            .saturating_add(line.matches(ECHO).count() as u32);
        for &(phrases, kind, hint) in RULES {
            let present = phrases.iter().filter(|phrase| line.contains(**phrase));
            for (at, phrase) in present.flat_map(|phrase| line.match_indices(phrase)) {
                self.add(kind, sentence(kind, line, at, phrase), hint, 1);
            }
        }
    }

    fn add(&mut self, kind: FindingKind, message: String, hint: &str, count: u32) {
        let crowded = self.groups.len() >= MAX_GROUPS;
        let fits = |it: &&mut Finding| it.kind == kind && (crowded || it.message == message);
        match self.groups.iter_mut().find(fits) {
            Some(group) => group.count = group.count.saturating_add(count),
            None => self.groups.push(Finding {
                kind,
                count,
                message,
                hint: Some(hint.to_owned()).filter(|hint| !hint.is_empty()),
            }),
        }
    }

    fn count(&self, kinds: &[FindingKind]) -> u32 {
        let of_kinds = self.groups.iter().filter(|it| kinds.contains(&it.kind));
        of_kinds.map(|it| it.count).fold(0, u32::saturating_add)
    }

    pub fn finish(mut self, builds: &[Build]) -> Vec<Finding> {
        let explained = self.count(&[Timeout, Cancelled, RunnerError]);
        if self.echoes > explained {
            let message = "The job was cancelled, and the log does not say why.".to_owned();
            self.add(Cancelled, message, "", self.echoes - explained);
        }
        let has_failure = builds.iter().any(|build| build.outcome == Outcome::Failed);
        let stopped = builds.last().filter(|build| {
            build.outcome == Outcome::Unfinished && !build.steps.is_empty() && !has_failure
        });
        if stopped.is_some() || (builds.is_empty() && self.count(&[ExitCode]) == 0) {
            self.add_unfinished(stopped);
        }
        // Next to a failed build, one exit code per failure is only its echo.
        let failures = builds.iter().flat_map(|build| &build.failures);
        let of_steps = failures.filter(|failure| failure.step.is_some());
        if self.count(&[ExitCode]) <= of_steps.map(|failure| failure.occurrences).sum() {
            self.groups.retain(|group| group.kind != ExitCode);
        }
        self.groups.sort_by_key(|group| group.kind);
        self.groups
    }

    fn add_unfinished(&mut self, build: Option<&Build>) {
        let steps = build.map_or(&[][..], |build| &build.steps);
        let running = steps.iter().rfind(|step| {
            matches!(step.status, StepStatus::Running | StepStatus::Cancelled)
                && step.name.position.is_some()
        });
        let step = running.or(steps.last());
        for line in step.iter().flat_map(|step| step.output.lines()) {
            self.progress.observe(line.text);
        }
        let places = Vec::from_iter(step.map(place_of).into_iter().chain(self.progress.places()));
        let is_cancelled = |step: &Step| step.status == StepStatus::Cancelled;
        let interrupted = self.interrupted || steps.iter().any(is_cancelled);
        if interrupted && self.count(&[Timeout, Cancelled]) == 0 {
            let place = places.first().map(|place| format!(" {place}"));
            let place = place.unwrap_or_default();
            return self.add(Cancelled, format!("The build was cancelled{place}."), "", 1);
        }
        if places.is_empty() {
            return;
        }
        let mut hint =
            "Check the job's time limit and memory, or get the rest of the log.".to_owned();
        if let Some((seconds, action)) = &self.progress.slowest {
            hint += &format!(" The longest-running action was `{action}`, at {seconds} s.");
        }
        let places = places.join(", ");
        // Under `--output type=cacheonly`, a build ends without a word after its last step.
        let is_last = |step: &&Step| {
            step.status != StepStatus::Running
                && step.name.position.is_some_and(|(at, count)| at == count)
        };
        let or_passed = step
            .filter(is_last)
            .map_or("", |_| ", unless the build exports nothing");
        let message =
            format!("The log stops {places}, so it was cut, killed or timed out{or_passed}.");
        self.add(Unfinished, message, &hint, 1);
    }
}

fn place_of(step: &Step) -> String {
    let is_over = step.status.has_passed();
    let place = if is_over { "after" } else { "in" };
    match step.name.instruction.as_str() {
        "" => format!("{place} a build step"),
        name => format!("{place} `{}`", shortened(name)),
    }
}
