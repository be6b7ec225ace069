//! Errors: a step's own, and the final one with its copies.

use super::Reader;
use crate::log::copies::{fuller, is_same};
use crate::log::draft::{Mention, Shown, Verdict};
use crate::log::syntax::error::{self, Error};
use crate::log::syntax::line::{self, Line};
use crate::log::wrapped::Wrapped;
use crate::log::{FailureKind, Status, trouble};

const MOST_VERDICTS_PER_BUILD: usize = 16;

/// An error whose next line has not been seen yet.
#[derive(Debug)]
pub struct Unfinished {
    text: Wrapped,
    owner: Owner,
    crlf: bool,
}

#[derive(Debug)]
enum Owner {
    Step(usize),
    Build {
        lead: String,
        doubtful: bool,
        /// Its builder prints output with no label, so the lines above it are the step's.
        after_output: bool,
    },
}

impl Unfinished {
    pub fn is_complete(&self) -> bool {
        self.text.is_complete()
    }
}

impl Reader {
    pub(super) fn begin_step_error(&mut self, step: usize, whole: &str, error: &str) {
        self.begin_error(Owner::Step(step), whole, error);
    }

    /// The builder's words begin at `start`, and `error` is the end of the line from its first cue.
    pub(super) fn begin_verdict(&mut self, whole: &str, start: usize, error: &str) {
        let doubtful = !error::is_from_builder(error);
        let in_code_span = whole[..whole.len() - error.len()].matches('`').count() % 2 == 1;
        let (whole, error) = match error.rfind('`').filter(|_| in_code_span) {
            Some(end) => (&whole[..whole.len() - error.len() + end], &error[..end]),
            None => (whole, error),
        };
        let restored = self.restore_start(&whole[..whole.len() - error.len()], error);
        let (whole, start, error) = restored
            .as_deref()
            .map_or((whole, start, error), |text| (text, 0, text));
        // Such a cue may be in the middle of its sentence.
        let clause = whole[..whole.len() - error.len()]
            .rfind(": ")
            .map_or(0, |at| at + 2);
        let mid_sentence = ["parse error", "Docker daemon", "is not"]
            .iter()
            .any(|cue| error.starts_with(cue));
        let error = if mid_sentence {
            &whole[clause..]
        } else {
            error
        };
        let lead = whole
            [start.min(whole.len() - error.len())..whole.len() - error::inner(error).len()]
            .to_owned();
        let after_output = ["The command", "returned a", "building at", "error building"]
            .iter()
            .any(|start| error.starts_with(start) || error::inner(error).starts_with(start));
        self.findings.observe(&whole[..whole.len() - error.len()]);
        self.begin_error(
            Owner::Build {
                lead,
                doubtful,
                after_output,
            },
            whole,
            error,
        );
    }

    /// The whole of an error whose first words were not pasted, or were put on a line of their own.
    fn restore_start(&mut self, before: &str, end: &str) -> Option<String> {
        let (opening, quote) = error::opening_of(end)?;
        let command = match error::from_shell(before) {
            Some(command) => command.to_owned(),
            None => format!(
                "{} {}",
                self.take_command()?,
                self.prefix.strip(before).trim()
            ),
        };
        let command = command.trim_end();
        let is_closed = command.matches(quote).count() % 2 == 1;
        let command = command
            .strip_suffix(quote)
            .filter(|_| is_closed)
            .unwrap_or(command);
        Some(format!("{opening}{quote}{command}{quote} {end}"))
    }

    fn begin_error(&mut self, owner: Owner, whole: &str, error: &str) {
        let lead_width = self
            .prefix
            .strip(whole)
            .chars()
            .count()
            .saturating_sub(error.chars().count());
        let crlf = self.build.crlf || !error.contains("executor failed");
        let first = error.strip_suffix('\r').filter(|_| crlf).unwrap_or(error);
        self.error = Some(Unfinished {
            text: Wrapped::new(first, lead_width),
            owner,
            crlf,
        });
    }

    /// Returns true if the line is part of the last error.
    pub(super) fn continue_error(&mut self, whole: &str, text: &str) -> bool {
        let Some(unfinished) = &mut self.error else {
            return false;
        };
        let starts_anew = text.starts_with("```")
            || line::locate(text).is_some_and(|(start, line)| match line {
                Line::Error(error) => {
                    [
                        "failed to solve",
                        "failed to build",
                        "buildx ",
                        "The command",
                    ]
                    .iter()
                    .any(|lead| error.starts_with(lead))
                        && !unfinished.text.is_cut_in_prefix()
                }
                _ => start <= 1 || text.len() == whole.len(),
            });
        if !starts_anew
            && unfinished.text.extend(
                text.strip_suffix('\r')
                    .filter(|_| unfinished.crlf)
                    .unwrap_or(text),
            )
        {
            return true;
        }
        self.finish_error();
        false
    }

    pub(super) fn finish_error(&mut self) {
        let Some(Unfinished { text, owner, .. }) = self.error.take() else {
            return;
        };
        self.budget.charge(text.bytes());
        let (error, exact, others) = text.finish();
        let mention = Mention { error, exact };
        match owner {
            Owner::Step(at) if mention.error == Error::Cancelled => {
                self.build.steps[at].status = Status::Cancelled
            }
            Owner::Step(at) => self.build.steps[at].error = Some(mention),
            Owner::Build {
                lead,
                doubtful,
                after_output,
            } => self.add_verdict(mention, lead, doubtful, after_output),
        }
        self.loose.clear();
        others.iter().for_each(|line| self.findings.observe(line));
    }

    pub(super) fn add_verdict(
        &mut self,
        mention: Mention,
        lead: String,
        doubtful: bool,
        after_output: bool,
    ) {
        let vague = matches!(&mention.error, Error::Message(message) if trouble::kind(message) == FailureKind::Other);
        let explained = self.build.has_verdict();
        self.findings.interrupted |= mention.error == Error::Cancelled;
        match self
            .build
            .verdicts
            .iter()
            .position(|verdict| is_same(&verdict.mention.error, &mention.error))
        {
            Some(at)
                if self.build.verdicts[at].leads.contains(&lead)
                    || self.build.verdicts[at].leads.len() > 8 =>
            {
                self.next_build()
            }
            Some(at) => {
                let verdict = &mut self.build.verdicts[at];
                verdict.mention = fuller(verdict.mention.clone(), mention);
                verdict.leads.push(lead);
                verdict.doubtful &= doubtful;
                return;
            }
            // The GitHub action repeats only the last line of an error.
            None if explained && (doubtful || (vague && lead.contains("buildx"))) => return,
            None if matches!(&mention.error, Error::Message(message) if message.is_empty())
                && self.build.is_empty() =>
            {
                return;
            }
            None if self.build.verdicts.len() >= MOST_VERDICTS_PER_BUILD => self.next_build(),
            None if explained
                && self.build.steps.is_empty()
                && self.build.snippets.len()
                    <= usize::from(
                        self.build
                            .verdicts
                            .iter()
                            .any(|verdict| verdict.snippet.is_some()),
                    ) =>
            {
                self.next_build()
            }
            None => {}
        }
        let ran = matches!(mention.error, Error::Process { .. });
        if ran && self.lacks_output() {
            let lines = self.take_loose();
            self.adopt_orphans(&lines, after_output);
        }
        // With no label on its output, a step ends where the error begins.
        if let Some(step) = self
            .current
            .map(|at| &mut self.build.steps[at])
            .filter(|step| self.classic.is_active() || step.shown == Shown::FromMiddle)
        {
            step.closed = true;
        }
        let snippet = self.build.snippets.len().checked_sub(1);
        self.build.verdicts.push(Verdict {
            mention,
            leads: vec![lead],
            step: self.current,
            snippet,
            doubtful,
        });
    }
}
