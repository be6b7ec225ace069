//! What the formats share while a log is read.

use super::prefix::Prefix;
use super::unclaimed::Unclaimed;
use crate::log::drafts::Drafts;
use crate::log::findings::Findings;

#[derive(Debug, Default)]
pub struct Gathered {
    pub drafts: Drafts,
    pub findings: Findings,
    pub unclaimed: Unclaimed,
    pub prefix: Prefix,
}

/// Whether a line is part of the open block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Taken {
    Yes,
    AsLast,
    No,
}
