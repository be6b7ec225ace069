//! How much a report shows, and how it looks.

#[derive(Debug, Clone, Copy, Default)]
pub struct Style {
    pub color: bool,
    /// In terminal columns.
    pub width: usize,
    /// Show the whole script, and every candidate and change.
    pub verbose: bool,
    /// Show the script's unified diff against the good run.
    pub diff: bool,
}

impl Style {
    /// A limit that `--verbose` lifts.
    pub(super) fn limit(&self, max: usize) -> usize {
        if self.verbose { usize::MAX } else { max }
    }

    /// The items that a report shows, and how many it folds away.
    pub(super) fn fold<'a, T>(&self, items: &'a [T], max: usize) -> (&'a [T], usize) {
        let shown = self.limit(max).min(items.len());
        (&items[..shown], items.len() - shown)
    }
}
