//! What an error says.

use crate::log::{Exit, Invocation};

#[derive(Debug, Clone, PartialEq)]
pub enum BuildError {
    Process {
        /// kaniko names no command, and a paste may begin after it.
        invocation: Option<Invocation>,
        /// `None` if the text stops before the exit code.
        exit: Option<Exit>,
        truncated: bool,
    },
    /// The process could not be run, for this reason.
    Unstarted {
        invocation: Option<Invocation>,
        reason: String,
    },
    /// Stopped from outside, so never the culprit.
    Cancelled,
    Message(String),
}

impl BuildError {
    pub fn invocation(&self) -> Option<&Invocation> {
        match self {
            Self::Process { invocation, .. } | Self::Unstarted { invocation, .. } => {
                invocation.as_ref()
            }
            Self::Cancelled | Self::Message(_) => None,
        }
    }

    pub fn text_bytes(&self) -> usize {
        let command = match self.invocation() {
            Some(Invocation::Joined(bytes)) => bytes.len(),
            Some(Invocation::Instruction(text)) => text.len(),
            Some(Invocation::Arguments(_)) | None => 0,
        };
        match self {
            Self::Message(text) | Self::Unstarted { reason: text, .. } => command + text.len(),
            Self::Process { .. } | Self::Cancelled => command,
        }
    }

    pub fn is_complete(&self) -> bool {
        !matches!(self, Self::Process { exit: None, .. })
    }

    pub fn is_truncated(&self) -> bool {
        matches!(self, Self::Process { truncated, .. } if *truncated)
    }

    pub(super) fn exited(invocation: Option<Invocation>, exit: Option<Exit>) -> Self {
        Self::Process {
            invocation,
            exit,
            truncated: false,
        }
    }

    pub(super) fn cut_short(invocation: Invocation) -> Self {
        Self::Process {
            invocation: Some(invocation),
            exit: None,
            truncated: true,
        }
    }
}
