//! The part of a shell's state that decides where it goes next and who is blamed if it stops.

use std::rc::Rc;

use super::model::{Completion, SiteId, StatusCode};
use super::saved::MAX_STATUS_VARIABLES;
use crate::shell::ShellOptions;
use crate::shell::syntax::CommandId;

/// `$?`, and which command it is down to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LastStatus {
    pub failed: bool,
    pub by: Option<SiteId>,
    /// `by` failed. After `! a` or `[ $? -ne 0 ]` that can be so while the status is zero.
    pub trouble: bool,
    pub code: StatusCode,
}

impl LastStatus {
    pub const ZERO: Self = Self {
        failed: false,
        by: None,
        trouble: false,
        code: StatusCode::Own,
    };

    pub fn success(site: SiteId) -> Self {
        Self {
            by: Some(site),
            ..Self::ZERO
        }
    }

    pub fn failure(site: SiteId) -> Self {
        Self {
            failed: true,
            trouble: true,
            ..Self::success(site)
        }
    }

    pub fn failing_with(self, code: StatusCode) -> Self {
        Self {
            failed: true,
            code,
            ..self
        }
    }

    /// A second failure gives the exit code, but the first keeps the blame.
    pub fn down_to(self, first: Self) -> Self {
        match self.code {
            _ if !self.failed || self.by == first.by => self,
            StatusCode::Own => first.failing_with(StatusCode::Any),
            code => first.failing_with(code),
        }
    }

    /// Successes are all alike, which lets the paths that carry them share sites.
    pub fn or_zero(self) -> Self {
        if self.failed { self } else { Self::ZERO }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub options: ShellOptions,
    /// A sourced file or `eval` may have changed the options.
    pub unsure: bool,
    /// The trace has been given another prefix or sent elsewhere.
    pub trace_diverted: bool,
    pub exit_trap: Option<CommandId>,
    pub error_trap: Option<CommandId>,
    /// The failures whose handlers are running, innermost last. An `exit` here is down to them.
    pub handling: Vec<Option<LastStatus>>,
    /// Inside a trap: the status that the script had before it.
    pub before_trap: Option<LastStatus>,
    /// The failures that `rc=$?` has stored, by variable.
    pub saved: [Option<LastStatus>; MAX_STATUS_VARIABLES],
    /// A failure in the latest turn of a loop, which may be retrying it.
    pub retried: Option<LastStatus>,
    /// A failure earlier in this pipeline, or in this assignment's `$(...)`.
    pub carried: Option<LastStatus>,
    /// Inside a subshell: the state to go back to.
    pub outer: Option<Rc<State>>,
}

impl State {
    pub fn handled(&self) -> Option<LastStatus> {
        *self.handling.last()?
    }
}

/// Execution as it leaves one site by one completion, before it is known where it arrives.
#[derive(Debug, Clone)]
pub struct Flow {
    /// `None` at the start of the script.
    pub from: Option<(SiteId, Completion)>,
    pub surprises: u8,
    pub state: Rc<State>,
    pub status: LastStatus,
}

impl Flow {
    pub fn changed(mut self, change: impl FnOnce(&mut State)) -> Self {
        change(Rc::make_mut(&mut self.state));
        self
    }

    pub fn retrying(self, status: Option<LastStatus>) -> Self {
        if self.state.retried == status {
            self
        } else {
            self.changed(|state| state.retried = status)
        }
    }

    pub fn with_status(self, status: LastStatus) -> Self {
        Self { status, ..self }
    }

    pub fn surprising(self) -> Self {
        Self {
            surprises: self.surprises.saturating_add(1),
            ..self
        }
    }
}

/// Flows that are leaving the constructs around them.
#[derive(Debug, Default)]
pub struct Jumps {
    pub exits: Vec<Flow>,
    pub returns: Vec<Flow>,
    pub breaks: Vec<Flow>,
    pub continues: Vec<Flow>,
}

impl Jumps {
    /// Sets aside the `break`s and `continue`s of the loop around this one.
    pub fn enter_loop(&mut self) -> [Vec<Flow>; 2] {
        [&mut self.breaks, &mut self.continues].map(std::mem::take)
    }

    /// Puts them back, and returns this loop's `break`s.
    pub fn leave_loop(&mut self, [breaks, continues]: [Vec<Flow>; 2]) -> Vec<Flow> {
        self.continues = continues;
        std::mem::replace(&mut self.breaks, breaks)
    }
}
