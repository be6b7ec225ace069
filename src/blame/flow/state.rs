//! The part of a shell's state that decides where it goes next and who is blamed if it stops.

use std::rc::Rc;

use crate::blame::graph::{Code, Outcome, SiteId};
use crate::shell::Options;
use crate::shell::syntax::CommandId;

/// `$?`, and which command it is down to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Status {
    pub failed: bool,
    pub by: Option<SiteId>,
    /// `by` failed. After `! a` or `[ $? -ne 0 ]` that can be so while the status is zero.
    pub trouble: bool,
    pub code: Code,
}

impl Status {
    pub const ZERO: Self = Self {
        failed: false,
        by: None,
        trouble: false,
        code: Code::Own,
    };

    pub fn of(site: SiteId, failed: bool) -> Self {
        Self {
            failed,
            by: Some(site),
            trouble: failed,
            code: Code::Own,
        }
    }

    /// Successes are all alike, which lets the paths that carry them share sites.
    pub fn or_zero(self) -> Self {
        if self.failed { self } else { Self::ZERO }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub options: Options,
    /// A sourced file or `eval` may have changed the options.
    pub unsure: bool,
    /// The trace has been given another prefix or sent elsewhere.
    pub trace_diverted: bool,
    pub exit_trap: Option<CommandId>,
    pub error_trap: Option<CommandId>,
    /// The failures whose handlers are running, innermost last. An `exit` here is down to them.
    pub handling: Vec<Option<Status>>,
    /// Inside a trap: the status that the script had before it.
    pub before_trap: Option<Status>,
    /// The failure that `rc=$?` has stored.
    pub saved: Option<Status>,
    /// A failure in the latest turn of a loop, which may be retrying it.
    pub retried: Option<Status>,
    /// A failure earlier in this pipeline, or in this assignment's `$(...)`.
    pub carried: Option<Status>,
    /// Inside a subshell: the state to go back to.
    pub outer: Option<Rc<State>>,
}

/// Execution as it leaves one site by one outcome, before it is known where it arrives.
#[derive(Debug, Clone)]
pub struct Flow {
    /// `None` at the start of the script.
    pub from: Option<(SiteId, Outcome)>,
    pub weight: f32,
    pub state: Rc<State>,
    pub status: Status,
}

impl Flow {
    pub fn changed(mut self, change: impl FnOnce(&mut State)) -> Self {
        change(Rc::make_mut(&mut self.state));
        self
    }

    pub fn retrying(self, status: Option<Status>) -> Self {
        if self.state.retried == status {
            self
        } else {
            self.changed(|state| state.retried = status)
        }
    }

    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub fn unusual(self) -> Self {
        Self {
            weight: self.weight * 0.05,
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
