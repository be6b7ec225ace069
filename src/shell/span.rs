//! A stretch of a script, and the text that it is in.

use std::ops::Range;

/// One of the texts that a script is made of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(pub u32);

impl SourceId {
    /// The text of the `RUN` itself.
    pub const STEP: Self = Self(0);
}

/// Bytes of one source.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub source: SourceId,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(source: SourceId, range: Range<usize>) -> Self {
        Self {
            source,
            start: range.start,
            end: range.end,
        }
    }

    pub fn in_step(range: Range<usize>) -> Self {
        Self::new(SourceId::STEP, range)
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// Other bytes of the same source.
    pub fn with(self, range: Range<usize>) -> Self {
        Self::new(self.source, range)
    }

    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    pub fn holds_start_of(self, other: Self) -> bool {
        self.source == other.source && self.range().contains(&other.start)
    }
}
