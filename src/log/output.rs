//! A bounded digest of what one step printed.

#[derive(Debug, Clone, Default)]
pub struct Output {
    /// All lines end to end, so that a step costs two allocations.
    text: String,
    entries: Vec<Entry>,
    pub(super) coverage: Coverage,
}

#[derive(Debug, Clone, Copy)]
struct Entry {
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
        self.entries.push(Entry {
            length: line.text.len() as u32,
            seconds: line.seconds,
            after_gap: line.after_gap,
        });
    }
}
