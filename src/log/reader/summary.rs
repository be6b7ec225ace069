//! The block between two rules that repeats a failed step's last lines.

use super::loose::{is_elision, is_line_number, is_sign_of_step};
use super::{Block, Reader};
use crate::dockerfile::StepName;
use crate::log::Status;
use crate::log::digest::Digest;
use crate::log::draft::{DraftStep, Shown};
use crate::log::likeness::Gist;
use crate::log::syntax::line::{self, Entry, Line};
use crate::log::syntax::{error, name};

/// Copying from a terminal drops the spaces at the end of a row.
const MOST_DROPPED_SPACES: usize = 3;
/// For a paste that lacks the header, which shows the true width.
const USUAL_WIDTHS: [usize; 4] = [80, 100, 120, 132];

#[derive(Debug, Clone, Copy)]
pub struct Summary {
    step: usize,
    /// The step's own lines were not in the log, so these are wanted.
    wanted: bool,
    /// A long name was wrapped, and its closing colon is still to come.
    in_name: bool,
    /// The width of the row above, if it is a timed line or the rest of one.
    row_above: Option<usize>,
}

impl Reader {
    pub(super) fn summary_rule(&mut self) {
        let (lines, lacks_output) = (self.take_loose(), self.lacks_output());
        match self.current.map(|at| &mut self.build.steps[at]) {
            Some(step) if step.status == Status::Running && step.shown == Shown::FromMiddle => {
                step.closed = true
            }
            _ if lacks_output && lines.iter().any(|line| is_sign_of_step(line)) => {
                self.adopt_orphans(&lines, true)
            }
            _ => {}
        }
    }

    pub(super) fn begin_summary(&mut self, header: &str) {
        let in_name = !header.trim_end().ends_with(':');
        let name = name::step_name(header.trim_end().strip_suffix(':').unwrap_or(header));
        let mut found = self.summarised_step(&name);
        if self.build.has_verdict() && found.is_none() && !self.build.steps.is_empty() {
            self.next_build();
            found = None;
        }
        let at = found.unwrap_or_else(|| self.add_step(None, DraftStep::default()));
        let step = &mut self.build.steps[at];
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
        (step.status, step.summarised) = (Status::Failed, true);
        self.current = Some(at);
        self.block = Block::Summary(Summary {
            step: at,
            wanted,
            in_name,
            row_above: None,
        });
    }

    fn summarised_step(&self, name: &StepName) -> Option<usize> {
        let gist = Gist::of(&name.instruction);
        let steps = || {
            self.build
                .steps
                .iter()
                .enumerate()
                .rev()
                .take(512)
                .filter(|(_, step)| {
                    !step.summarised && matches!(step.status, Status::Failed | Status::Running)
                })
        };
        let same = |step: &DraftStep| {
            let own = Gist::of(&step.name.instruction);
            (&step.name.scope, &step.name.platform, step.name.position)
                == (&name.scope, &name.platform, name.position)
                && (name.position.is_some() || own.begins(&gist))
        };
        steps()
            .find(|(_, step)| same(step))
            .or_else(|| {
                steps().find(|(_, step)| {
                    step.name.instruction.is_empty()
                        && (step.status == Status::Failed || !step.closed)
                })
            })
            .map(|(at, _)| at)
    }

    pub(super) fn continue_summary(&mut self, whole: &str, text: &str) -> bool {
        let Block::Summary(mut summary) = self.block else {
            return false;
        };
        let mut timed = line::timed(text.trim_start());
        if timed.is_none() {
            match line::locate(text) {
                Some((_, Line::Numbered(_, Entry::Output(record)))) => {
                    timed = line::split_time(record)
                }
                Some((_, Line::SummaryRule)) => return self.end_summary(summary.step, true),
                Some((_, Line::Error(error))) if !error::is_from_builder(error) => {}
                Some((_, Line::SnippetRule | Line::Classic(_))) => {}
                Some(_) => return self.end_summary(summary.step, false),
                None if text.trim_start().starts_with("```")
                    || line::snippet_header(text).is_some_and(|file| {
                        file.contains("ockerfile") || file.contains("ontainerfile")
                    }) =>
                {
                    return self.end_summary(summary.step, false);
                }
                None if whole.len() == text.len() => {
                    timed = time_after_prefix(text)
                        .filter(|_| self.prefix.measure(whole.as_bytes()).is_none())
                }
                None => {}
            }
        }
        let dropped = summary.row_above.and_then(|row| self.short_of_full(row));
        let dropped = dropped.filter(|_| summary.wanted && !text.trim().is_empty());
        summary.row_above = (timed.is_some() || dropped.is_some())
            .then(|| text.trim_end_matches('\r').chars().count());
        let step = &mut self.build.steps[summary.step];
        match timed {
            Some((time, text)) => {
                summary.in_name = false;
                if summary.wanted {
                    step.digest.push(time.as_bytes(), text.as_bytes());
                }
            }
            None if let Some(spaces) = dropped.filter(|_| !is_elision(text)) => step
                .digest
                .continue_line((" ".repeat(spaces) + text).as_bytes()),
            None if summary.in_name && text.trim_end().ends_with(':') => {
                summary.in_name = false;
                if step.shown == Shown::InSummary {
                    step.digest = Digest::default();
                }
            }
            None if !summary.wanted || text.trim().is_empty() || is_line_number(text) => {}
            None if is_elision(text) => step.digest.push_gap(),
            None => step.digest.push(b"", text.as_bytes()),
        }
        self.block = Block::Summary(summary);
        true
    }

    /// The columns that a row lacks, if it is so full that the terminal may have wrapped it.
    fn short_of_full(&self, row: usize) -> Option<usize> {
        let shown = self.build.tty.map(|frame| frame.width);
        let lacking = shown.and_then(|width| width.checked_sub(row));
        lacking
            .filter(|&lacking| lacking <= MOST_DROPPED_SPACES)
            .or(USUAL_WIDTHS.contains(&row).then_some(0))
    }

    fn end_summary(&mut self, step: usize, consumed: bool) -> bool {
        self.build.steps[step].closed = true;
        self.block = Block::None;
        consumed
    }
}

/// Finds `0.214 text` behind a prefix of a new shape.
fn time_after_prefix(text: &str) -> Option<(&str, &str)> {
    text.match_indices(' ')
        .take(8)
        .find_map(|(at, _)| line::timed(&text[at + 1..]))
}
