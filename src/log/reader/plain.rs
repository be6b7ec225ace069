//! `--progress=plain`, where each line starts with its step's number.

use super::Reader;
use crate::log::Status;
use crate::log::draft::{DraftStep, Shown};
use crate::log::likeness::Gist;
use crate::log::syntax::line::{self, Entry};
use crate::log::syntax::name;

#[derive(Debug, Default)]
pub struct State {
    /// A greeting came while steps were running, so numbering may or may not restart.
    greeted: bool,
    /// The last numbered line was output.
    in_output: bool,
}

impl Reader {
    pub(super) fn numbered(&mut self, number: u32, entry: Entry<'_>, whole: &str) {
        let in_output = std::mem::take(&mut self.plain.in_output);
        let known = self.build.keys.get(&number.to_string()).copied();
        if let Some(step) = known.filter(|_| in_output && known == self.current) {
            self.adopt_strays(step);
        }
        match entry {
            Entry::Greeting => self.greeting(),
            Entry::Name(text) => self.name_line(number, known, text),
            Entry::Output(record) => self.output_line(number, known, record),
            Entry::Error(error) => {
                let step = self.running_step(number, known);
                self.build.steps[step].end(Status::Failed);
                self.begin_step_error(step, whole, error);
            }
            Entry::Done(seconds) => self.end_step(known, Status::Done, seconds),
            Entry::Cached => self.end_step(known, Status::Cached, None),
            Entry::Cancelled => self.end_step(known, Status::Cancelled, None),
            Entry::Other(text) => {
                if let Some(step) = known
                    .map(|at| &mut self.build.steps[at])
                    .filter(|step| step.image_digest.is_none() && text.starts_with("resolve "))
                {
                    step.image_digest = name::digest(text).map(str::to_owned);
                }
            }
        }
    }

    fn greeting(&mut self) {
        if self.build.is_over()
            || self
                .build
                .steps
                .iter()
                .rev()
                .take(64)
                .all(|step| step.closed)
        {
            self.next_build();
            self.build.seen_from_start = true;
        } else {
            self.plain.greeted = true;
        }
    }

    fn name_line(&mut self, number: u32, known: Option<usize>, text: &str) {
        let name = name::step_name(text);
        let restarts = match known.map(|at| &self.build.steps[at]) {
            Some(step) if step.name.instruction.is_empty() => step.closed,
            Some(step) => {
                let renamed = step.name != name
                    && Gist::of(&step.name.instruction) != Gist::of(&name.instruction);
                renamed
                    || (step.closed
                        && (self.build.has_verdict()
                            || step.status == Status::Failed && name::is_run(&name.instruction)
                            || (number == 1 && self.build.reached_end)))
                    || (number == 1 && self.plain.greeted)
            }
            None => {
                self.build.has_verdict()
                    || (number == 1
                        && !self.build.steps.is_empty()
                        && (self.build.reached_end || !self.build.seen_from_start))
            }
        };
        if restarts {
            self.next_build();
        }
        self.build.seen_from_start |= number == 1;
        self.build.reached_end &= name.position.is_none();
        match known.filter(|_| !restarts) {
            Some(at) => {
                let step = &mut self.build.steps[at];
                if step.name.instruction.is_empty() {
                    step.name = name;
                }
                self.current = Some(at);
            }
            None => {
                let shown = if self.build.seen_from_start {
                    Shown::FromStart
                } else {
                    Shown::FromName
                };
                self.add_step(Some(number.to_string()), DraftStep::named(name, shown));
            }
        }
    }

    fn output_line(&mut self, number: u32, known: Option<usize>, record: &str) {
        // Old clients label a step's first lines `#0`.
        let known = known.or(self
            .current
            .filter(|&at| number == 0 && !self.build.steps[at].closed));
        let at = self.running_step(number, known);
        let step = &mut self.build.steps[at];
        if let Some((time, text)) = line::split_time(record) {
            step.digest.push(time.as_bytes(), text.as_bytes());
        }
        if step.status != Status::Failed {
            (step.status, step.closed) = (Status::Running, false);
        }
        self.plain.in_output = true;
        self.streaming = Some((number, at));
    }

    /// The step with this number, or a nameless one if the log starts in the middle of it.
    fn running_step(&mut self, number: u32, known: Option<usize>) -> usize {
        let over = self.build.has_verdict();
        if let Some(at) = known.filter(|&at| !(over && self.build.steps[at].closed)) {
            self.current = Some(at);
            return at;
        }
        if over {
            self.next_build();
        }
        self.add_step(
            Some(number.to_string()),
            DraftStep {
                shown: Shown::FromMiddle,
                ..DraftStep::default()
            },
        )
    }

    fn end_step(&mut self, known: Option<usize>, status: Status, seconds: Option<f32>) {
        let Some(step) = known
            .map(|at| &mut self.build.steps[at])
            .filter(|step| step.status != Status::Failed)
        else {
            return;
        };
        step.end(status);
        step.seconds = seconds;
        self.build.reached_end |= status == Status::Done && step.is_export();
    }
}
