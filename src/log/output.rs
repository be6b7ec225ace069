//! The lines that one step printed, as far as the log holds them.

/// No terminal is so narrow that it would break a line after fewer bytes of text.
const MIN_ROW_BYTES: u32 = 40;

#[derive(Debug, Clone, Default)]
pub struct Output {
    /// All lines end to end, so that a step costs two allocations.
    text: String,
    entries: Vec<StoredLine>,
    pub(super) coverage: Coverage,
}

#[derive(Debug, Clone, Copy)]
struct StoredLine {
    length: u32,
    seconds: Option<f32>,
    after_gap: bool,
}

/// How much of a step's output the log holds. Silence is evidence only where nothing is missing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Coverage {
    /// The log does not show this step's output.
    #[default]
    Absent,
    /// From the first line to the last, apart from marked gaps.
    Whole,
    /// A summary block that is short enough to be everything, unless someone trimmed it.
    ProbablyWhole,
    /// The last lines only.
    Tail,
    /// The end is missing: clipped with no replay, or the log was cut.
    Head,
}

/// One line, without colour codes or its line break.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Line<'a> {
    pub text: &'a str,
    /// Since the step started.
    pub seconds: Option<f32>,
    /// Lines are missing just before this one, clipped by the builder or left out of the digest.
    pub after_gap: bool,
}

impl Output {
    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.entries.iter().scan(self.text.as_str(), |rest, entry| {
            let text;
            (text, *rest) = rest.split_at_checked(entry.length as usize)?;
            Some(Line {
                text,
                seconds: entry.seconds,
                after_gap: entry.after_gap,
            })
        })
    }

    /// Whether the line at this index of [`Self::lines`] may be only a piece of what was printed.
    /// A terminal breaks a line at the screen's edge, and the rest has no time of its own:
    ///
    /// ```text
    /// 0.868 + rm -rf /var/lib/apt/lists/lock /va
    /// r/lib/apt/lists/partial
    /// ```
    pub fn may_be_cut(&self, index: usize) -> bool {
        matches!(self.entries.get(index..), Some([row, below, ..])
            if row.seconds.is_some() && row.length >= MIN_ROW_BYTES && below.seconds.is_none())
    }

    pub fn from_lines<'a>(coverage: Coverage, lines: impl IntoIterator<Item = Line<'a>>) -> Self {
        let mut output = Self {
            coverage,
            ..Self::default()
        };
        lines.into_iter().for_each(|line| output.push(line));
        output
    }

    pub(super) fn reserve(&mut self, bytes: usize) {
        self.text.reserve_exact(bytes);
    }

    pub(super) fn push(&mut self, line: Line<'_>) {
        self.text.push_str(line.text);
        self.entries.push(StoredLine {
            length: line.text.len() as u32,
            seconds: line.seconds,
            after_gap: line.after_gap,
        });
    }
}
