//! The block between two rules that repeats a failed step's last lines.

use super::gathered::{Gathered, Taken};
use super::orphans::{self, Author};
use super::prefix::Prefixed;
use super::screen::Screen;
use crate::dockerfile::StepName;
use crate::log::StepStatus;
use crate::log::digest::Digest;
use crate::log::draft::{Draft, DraftStep, Shown};
use crate::log::drafts::Drafts;
use crate::log::squeezed::Squeezed;
use crate::log::syntax::line::{self, BuilderLine, StepEvent};
use crate::log::syntax::paste::{is_elision, is_filler, is_sign_of_step};
use crate::log::syntax::{error, name};

/// How many of the latest steps are searched for the one that a block repeats.
const MAX_SEARCHED: usize = 512;

#[derive(Debug)]
pub struct Summary {
    step: usize,
    /// The step's own lines were not in the log, so these are wanted.
    wanted: bool,
    /// A long name was wrapped, and its closing colon is still to come.
    in_name: bool,
    screen: Screen,
}

/// A rule outside a block may close one whose start was not pasted.
pub fn read_rule(gathered: &mut Gathered) {
    let lines = gathered.unclaimed.take(&gathered.prefix);
    let build = &mut gathered.drafts.build;
    if let Some(step) = build.current_step()
        && (step.status, step.shown) == (StepStatus::Running, Shown::FromMiddle)
    {
        step.closed = true;
    } else if orphans::are_wanted(build) && lines.iter().any(|line| is_sign_of_step(line)) {
        orphans::adopt(&lines, Author::Step, &mut gathered.drafts);
    }
}

impl Summary {
    pub fn open(header: &str, drafts: &mut Drafts) -> Self {
        let whole_name = header.trim_end().strip_suffix(':');
        let name = name::step_name(whole_name.unwrap_or(header));
        let in_name = whole_name.is_none();
        let found = summarised_step(&name, &drafts.build);
        if drafts.build.has_final_error() && found.is_none() && !drafts.build.steps.is_empty() {
            drafts.next_build();
        }
        let at = found.unwrap_or_else(|| drafts.add_step(None, DraftStep::default()));
        drafts.build.current = Some(at);
        let step = &mut drafts.build.steps[at];
        let wanted = step.shown == Shown::Nowhere
            || !step.closed
            || (step.digest.is_empty() && step.shown != Shown::FromStart);
        if wanted && step.digest.is_empty() {
            (step.shown, step.closed) = (Shown::InSummary, false);
        } else if wanted {
            step.digest.push_gap();
        }
        if name.instruction.len() >= step.name.instruction.len() {
            (step.name, step.name_cut) = (name, in_name);
        }
        (step.status, step.summarised) = (StepStatus::Failed, true);
        Self {
            step: at,
            wanted,
            in_name,
            screen: Screen::new(drafts.build.tty),
        }
    }

    pub fn take(&mut self, line: Prefixed<'_>, gathered: &mut Gathered) -> Taken {
        let Prefixed { whole, text } = line;
        let step = &mut gathered.drafts.build.steps[self.step];
        let mut timed = line::timed(text.trim_start());
        if timed.is_none() {
            let found = line::locate(text).map(|(_, line)| line);
            if let Some(taken) = ends_block(text, found) {
                step.closed = true;
                return taken;
            }
            timed = match found {
                Some(BuilderLine::Numbered(_, StepEvent::Output(record))) => {
                    line::split_time(record)
                }
                None if gathered.prefix.measure(whole.as_bytes()).is_none() => {
                    time_after_prefix(text)
                }
                _ => None,
            };
        }
        match timed {
            Some((time, output)) => {
                self.in_name = false;
                if self.wanted {
                    self.screen.note_row(text);
                    step.digest.push(time.as_bytes(), output.as_bytes());
                }
            }
            None if self.screen.join(text, &mut step.digest) => {}
            None if self.in_name && text.trim_end().ends_with(':') => {
                self.in_name = false;
                if step.shown == Shown::InSummary {
                    step.digest = Digest::default();
                }
            }
            None if !self.wanted || is_filler(text) => {}
            None if is_elision(text) => step.digest.push_gap(),
            None => step.digest.push(b"", text.as_bytes()),
        }
        Taken::Yes
    }
}

fn summarised_step(name: &StepName, build: &Draft) -> Option<usize> {
    let instruction = Squeezed::of(&name.instruction);
    let is_open = |step: &DraftStep| {
        !step.summarised && matches!(step.status, StepStatus::Failed | StepStatus::Running)
    };
    let has_name = |step: &DraftStep| {
        (&step.name.scope, &step.name.platform, step.name.position)
            == (&name.scope, &name.platform, name.position)
            && (name.position.is_some()
                || Squeezed::of(&step.name.instruction).begins(&instruction))
    };
    let is_nameless = |step: &DraftStep| {
        step.name.instruction.is_empty() && (step.status == StepStatus::Failed || !step.closed)
    };
    let named = build.latest_step(MAX_SEARCHED, |step| is_open(step) && has_name(step));
    named.or_else(|| build.latest_step(MAX_SEARCHED, |step| is_open(step) && is_nameless(step)))
}

fn ends_block(text: &str, found: Option<BuilderLine<'_>>) -> Option<Taken> {
    let ends = match found {
        Some(BuilderLine::SummaryRule) => return Some(Taken::AsLast),
        Some(BuilderLine::Numbered(_, entry)) => !matches!(entry, StepEvent::Output(_)),
        Some(BuilderLine::Error(error)) => error::is_from_builder(error),
        Some(BuilderLine::SnippetRule | BuilderLine::Legacy(_)) => false,
        Some(_) => true,
        None => {
            let file = line::snippet_header(text).unwrap_or_default();
            text.trim_start().starts_with("```")
                || file.contains("ockerfile")
                || file.contains("ontainerfile")
        }
    };
    ends.then_some(Taken::No)
}

/// Finds `0.214 text` behind a prefix of a new shape.
fn time_after_prefix(text: &str) -> Option<(&str, &str)> {
    text.match_indices(' ')
        .take(8)
        .find_map(|(at, _)| line::timed(&text[at + 1..]))
}
