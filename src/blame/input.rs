//! What blame is given.

use crate::grammar::weights::blame::risk;
use crate::log::{Exit, Output};
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::tools::Knowledge;

#[derive(Clone, Copy)]
pub struct BlameInput<'a> {
    pub script: &'a Script,
    pub output: Option<&'a Output>,
    /// `None` for a step that passed.
    pub exit: Option<Exit>,
    pub base_images: &'a [String],
    pub knowledge: &'a Knowledge,
    pub suspicions: &'a [Suspicion],
    /// The step's command that is already proven to have failed.
    pub within: Option<CommandId>,
}

/// A change since the last good run that makes a command likelier to fail.
#[derive(Debug, Clone)]
pub struct Suspicion {
    pub command: CommandId,
    /// The chance that the change breaks it.
    pub risk: f64,
    pub program_changed: bool,
    pub reason: String,
}

impl BlameInput<'_> {
    pub fn has_telling_change(&self) -> bool {
        self.suspicions
            .iter()
            .any(|it| it.risk >= risk::TELLING_CHANGE)
    }
}
