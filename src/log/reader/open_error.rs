//! An error whose next line has not been seen yet, and may be more of it.

use super::final_error::{self, Lead};
use super::gathered::Gathered;
use super::orphans::Author;
use super::prefix::Prefixed;
use crate::grammar::lists::log::{
    FINAL_ERROR_STARTS, MID_SENTENCE_CUES, SCRIPT_OPENINGS, UNLABELLED_ERROR_STARTS,
};
use crate::log::StepStatus;
use crate::log::syntax::error::{self, BuildError};
use crate::log::syntax::line::{self, BuilderLine};
use crate::log::syntax::starts_with_any;
use crate::log::wrapped::WrappedError;

#[derive(Debug)]
pub struct OpenError {
    pub text: WrappedError,
    owner: ErrorOwner,
    /// A `\r` at the end of a line is the log's, and not part of an unescaped script.
    crlf: bool,
}

#[derive(Debug)]
pub enum ErrorOwner {
    Step(usize),
    Build(Lead),
}

impl OpenError {
    /// `error` is the end of the line `whole`.
    pub fn new(owner: ErrorOwner, whole: &str, error: &str, gathered: &Gathered) -> Self {
        let width = gathered.prefix.strip(whole).chars().count();
        let lead_width = width.saturating_sub(error.chars().count());
        let crlf = gathered.drafts.build.crlf || !error.contains("executor failed");
        let first = error.strip_suffix('\r').filter(|_| crlf).unwrap_or(error);
        let text = WrappedError::new(first, lead_width);
        Self { text, owner, crlf }
    }

    /// The builder's words begin at `start`, and `error` is the end of the line from its first cue.
    pub fn of_build(whole: &str, start: usize, error: &str, gathered: &mut Gathered) -> Self {
        let doubtful = !error::is_from_builder(error);
        let mut at = whole.len() - error.len();
        let in_code_span = whole[..at].matches('`').count() % 2 == 1;
        let end = error.rfind('`').filter(|_| in_code_span);
        let mut whole = end.map_or(whole, |end| &whole[..at + end]);
        let restored = restore_start(&whole[..at], &whole[at..], gathered);
        if let Some(restored) = &restored {
            (whole, at) = (restored, 0);
        } else if starts_with_any(error, MID_SENTENCE_CUES) {
            at = whole[..at].rfind(": ").map_or(0, |colon| colon + 2);
        }
        let (before, error) = whole.split_at(at);
        let inner = error::inner(error);
        let follows_output = |text| starts_with_any(text, UNLABELLED_ERROR_STARTS);
        let above = if follows_output(error) || follows_output(inner) {
            Author::Step
        } else {
            Author::Unknown
        };
        let words = whole[start.min(at)..whole.len() - inner.len()].to_owned();
        let lead = Lead {
            words,
            doubtful,
            above,
        };
        gathered.findings.observe(before);
        Self::new(ErrorOwner::Build(lead), whole, error, gathered)
    }

    /// Takes the line if it is part of the error.
    pub fn extend(&mut self, Prefixed { whole, text }: Prefixed<'_>) -> bool {
        let starts_anew = match line::locate(text) {
            _ if text.starts_with("```") => true,
            Some((_, BuilderLine::Error(error))) if self.text.is_complete() => {
                starts_with_any(error, FINAL_ERROR_STARTS) && !self.text.is_cut_in_prefix()
            }
            Some((_, BuilderLine::Error(error))) => {
                starts_with_any(error, FINAL_ERROR_STARTS)
                    || starts_with_any(error, SCRIPT_OPENINGS)
            }
            Some((start, _)) => start <= 1 || text.len() == whole.len(),
            None => false,
        };
        let without_return = text.strip_suffix('\r').filter(|_| self.crlf);
        !starts_anew && self.text.extend(without_return.unwrap_or(text))
    }

    pub fn close(self, gathered: &mut Gathered) {
        let (mention, other_lines) = self.text.finish();
        let drafts = &mut gathered.drafts;
        match self.owner {
            ErrorOwner::Step(at) if mention.error == BuildError::Cancelled => {
                drafts.build.steps[at].status = StepStatus::Cancelled;
            }
            ErrorOwner::Step(at) => {
                drafts.charge_error(&mention.error);
                drafts.build.steps[at].error = Some(mention);
            }
            ErrorOwner::Build(lead) => final_error::add(mention, lead, gathered),
        }
        gathered.unclaimed.clear();
        other_lines
            .iter()
            .for_each(|line| gathered.findings.observe(line));
    }
}

/// The whole of an error whose first words were not pasted, or were put on a line of their own.
fn restore_start(before: &str, end: &str, gathered: &mut Gathered) -> Option<String> {
    let (opening, quote) = error::opening_of(end)?;
    let command = match error::from_shell(before) {
        Some(command) => command.to_owned(),
        None => {
            let above = gathered.unclaimed.take_command(&gathered.prefix)?;
            format!("{above} {}", gathered.prefix.strip(before).trim())
        }
    };
    let command = command.trim_end();
    let is_closed = command.matches(quote).count() % 2 == 1;
    let unclosed = command.strip_suffix(quote).filter(|_| is_closed);
    let command = unclosed.unwrap_or(command);
    Some(format!("{opening}{quote}{command}{quote} {end}"))
}
