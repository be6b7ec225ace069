//! `--progress=plain`, where each line starts with its step's number.

use super::gathered::Gathered;
use super::open_error::{ErrorOwner, OpenError};
use super::orphans;
use crate::dockerfile::StepName;
use crate::log::StepStatus;
use crate::log::draft::{Draft, DraftStep, Shown};
use crate::log::drafts::Drafts;
use crate::log::squeezed::Squeezed;
use crate::log::syntax::line::{self, StepEvent};
use crate::log::syntax::name;

#[derive(Debug, Default)]
pub struct Plain {
    /// The number and the index of the step, if the line just above was its output.
    pub printing: Option<(u32, usize)>,
    /// The last numbered line was output, whatever has come since.
    in_output: bool,
}

impl Plain {
    /// Gives the error that the line begins, if any.
    pub fn read(
        &mut self,
        number: u32,
        entry: StepEvent<'_>,
        whole: &str,
        gathered: &mut Gathered,
    ) -> Option<OpenError> {
        let drafts = &mut gathered.drafts;
        let in_output = std::mem::take(&mut self.in_output);
        let mut known = drafts.build.keys.get(&number.to_string()).copied();
        if let Some(at) = known.filter(|_| in_output && known == drafts.build.current) {
            let digest = &mut drafts.build.steps[at].digest;
            gathered.unclaimed.move_into(digest, &gathered.prefix);
        }
        match (entry, known) {
            (StepEvent::Greeting, _) => greet(drafts),
            (StepEvent::Name(text), _) => open_step(number, known, name::step_name(text), drafts),
            (StepEvent::Output(record), _) => {
                if drafts.build.is_empty() {
                    let mut above = gathered.unclaimed.take(&gathered.prefix);
                    above.retain(|line| !line.trim().is_empty());
                    let at = running_step(number, known, drafts);
                    let digest = &mut drafts.build.steps[at].digest;
                    orphans::last_error(&above)
                        .iter()
                        .for_each(|line| digest.push(b"", line.as_bytes()));
                    known = Some(at);
                }
                self.printing = Some((number, add_output(number, known, record, drafts)));
                self.in_output = true;
            }
            (StepEvent::Error(error), _) => {
                let at = running_step(number, known, drafts);
                drafts.build.steps[at].end(StepStatus::Failed);
                return Some(OpenError::new(ErrorOwner::Step(at), whole, error, gathered));
            }
            (StepEvent::End(status, seconds), Some(at)) => {
                let step = &mut drafts.build.steps[at];
                if step.status != StepStatus::Failed {
                    step.end(status);
                    step.seconds = seconds;
                    drafts.build.reached_end |= status == StepStatus::Done && step.is_export();
                }
            }
            (StepEvent::Other(text), Some(at)) => drafts.build.steps[at].note_detail(text),
            (StepEvent::End(..) | StepEvent::Other(_), None) => {}
        }
        None
    }
}

fn greet(drafts: &mut Drafts) {
    let mut latest = drafts.build.steps.iter().rev().take(64);
    if drafts.build.is_over() || latest.all(|step| step.closed) {
        drafts.next_build();
        drafts.build.seen_from_start = true;
    } else {
        drafts.build.greeted_again = true;
    }
}

fn open_step(number: u32, mut known: Option<usize>, name: StepName, drafts: &mut Drafts) {
    if starts_new_build(number, known, &name, &drafts.build) {
        drafts.next_build();
        known = None;
    }
    let build = &mut drafts.build;
    build.seen_from_start |= number == 1;
    build.reached_end &= name.position.is_none();
    if let Some(at) = known {
        if build.steps[at].name.instruction.is_empty() {
            build.steps[at].name = name;
        }
        build.current = known;
    } else {
        let shown = if build.seen_from_start {
            Shown::FromStart
        } else {
            Shown::FromName
        };
        drafts.add_step(Some(number.to_string()), DraftStep::named(name, shown));
    }
}

fn starts_new_build(number: u32, known: Option<usize>, name: &StepName, build: &Draft) -> bool {
    let Some(step) = known.map(|at| &build.steps[at]) else {
        let follows_other =
            !build.steps.is_empty() && (build.reached_end || !build.seen_from_start);
        return build.has_final_error() || (number == 1 && follows_other);
    };
    if step.name.instruction.is_empty() {
        return step.closed;
    }
    let renamed = step.name != *name
        && Squeezed::of(&step.name.instruction) != Squeezed::of(&name.instruction);
    let cannot_reopen = build.has_final_error()
        || step.status == StepStatus::Failed && name::is_run(&name.instruction)
        || (number == 1 && build.reached_end);
    renamed || (step.closed && cannot_reopen) || (number == 1 && build.greeted_again)
}

fn add_output(number: u32, known: Option<usize>, record: &str, drafts: &mut Drafts) -> usize {
    // Old clients label a step's first lines `#0`.
    let build = &drafts.build;
    let known = known.or(build
        .current
        .filter(|&at| number == 0 && !build.steps[at].closed));
    let at = running_step(number, known, drafts);
    let step = &mut drafts.build.steps[at];
    if let Some((time, text)) = line::split_time(record) {
        step.digest.push(time.as_bytes(), text.as_bytes());
    }
    if step.status != StepStatus::Failed {
        (step.status, step.closed) = (StepStatus::Running, false);
    }
    at
}

/// The step with this number, or a nameless one if the log starts in the middle of it.
fn running_step(number: u32, known: Option<usize>, drafts: &mut Drafts) -> usize {
    let over = drafts.build.has_final_error();
    if let Some(at) = known.filter(|&at| !(over && drafts.build.steps[at].closed)) {
        drafts.build.current = known;
        return at;
    }
    // People paste the error first, and then what was printed above it.
    let is_afterthought = drafts.build.steps.is_empty() && drafts.build.final_errors.len() == 1;
    if over && !is_afterthought {
        drafts.next_build();
    }
    let at = drafts.add_step(
        Some(number.to_string()),
        DraftStep::nameless(Shown::FromMiddle),
    );
    if is_afterthought {
        drafts.build.final_errors[0].step = Some(at);
    }
    at
}
