//! Output that a client prints under its error, as Dagger does:
//!
//! ```text
//! Error: process "cargo test" did not complete successfully: exit code: 101
//!
//! Stderr:
//! error: the lock file needs to be updated
//! ```

use super::gathered::{Gathered, Taken};
use crate::grammar::lists::log::{APPENDED_OUTPUT_ENDS, STREAM_HEADINGS};
use crate::log::draft::{Draft, DraftStep, Shown};
use crate::log::syntax::error;
use crate::log::syntax::line::{self, BuilderLine};
use crate::log::syntax::starts_with_any;
use crate::log::{StepStatus, findings};

#[derive(Debug)]
pub struct Appended {
    step: usize,
    after_blank: bool,
    /// The output holds another error, to which any further headings belong.
    is_nested: bool,
}

#[inline]
pub fn is_heading(line: &[u8]) -> bool {
    let is = |heading: &&str| line.trim_ascii() == heading.as_bytes();
    line.trim_ascii_end().ends_with(b":") && STREAM_HEADINGS.iter().any(is)
}

impl Appended {
    pub fn open(text: &str, gathered: &mut Gathered) -> Option<Self> {
        let drafts = &mut gathered.drafts;
        let error = drafts.build.final_errors.last()?;
        let has_step = error
            .step
            .is_some_and(|at| drafts.build.steps[at].status != StepStatus::Running);
        if has_step
            || !is_heading(text.as_bytes())
            || !gathered.unclaimed.is_blank(&gathered.prefix)
        {
            return None;
        }
        let step = drafts.add_step(None, DraftStep::nameless(Shown::FromMiddle));
        drafts.build.steps[step].closed = true;
        drafts.build.final_errors.last_mut()?.step = Some(step);
        Some(Self {
            step,
            after_blank: false,
            is_nested: false,
        })
    }

    pub fn take(&mut self, text: &str, build: &mut Draft) -> Taken {
        let is_blank = text.trim().is_empty();
        let after_blank = std::mem::replace(&mut self.after_blank, is_blank);
        if starts_with_any(text, APPENDED_OUTPUT_ENDS) || findings::is_finding(text) {
            return Taken::No;
        }
        match line::locate(text) {
            Some((_, BuilderLine::Error(error))) if !error::is_from_builder(error) => {}
            Some((_, BuilderLine::Error(_))) if !after_blank => self.is_nested = true,
            Some(_) if after_blank => return Taken::No,
            _ => {}
        }
        let digest = &mut build.steps[self.step].digest;
        if is_heading(text.as_bytes()) && !self.is_nested {
            // The log does not say how the two streams were interleaved.
            digest.push_gap();
        } else if !is_blank || self.is_nested {
            digest.push(b"", text.as_bytes());
        }
        Taken::Yes
    }
}
