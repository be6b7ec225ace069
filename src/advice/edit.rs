//! Changes to the project's files: as pieces of text while they are made, and as whole lines after.

use std::ops::Range;

use serde::Serialize;

use crate::dockerfile::Source;

/// Replaces whole lines of a file.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Edit {
    pub file: String,
    /// The first line of `old`. When that is empty, `new` goes before this line.
    pub line: u32,
    /// Lines, with a line feed between them. A carriage return is there only if the edit removes it.
    pub old: String,
    pub new: String,
}

pub struct Splice {
    pub file: Source,
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn new(file: &Source, range: Range<usize>, text: impl Into<String>) -> Self {
        Self {
            file: file.clone(),
            range,
            text: text.into(),
        }
    }

    pub fn insert(file: &Source, at: usize, text: impl Into<String>) -> Self {
        Self::new(file, at..at, text)
    }

    /// The lines that it touches.
    fn lines(&self) -> Range<usize> {
        let text = &self.file.text;
        let start = text[..self.range.start].rfind('\n').map_or(0, |at| at + 1);
        start
            ..text[self.range.end..]
                .find('\n')
                .map_or(text.len(), |at| self.range.end + at)
    }
}

impl Edit {
    /// Splices that touch the same line become one edit.
    pub(super) fn of(mut splices: Vec<Splice>) -> Vec<Self> {
        splices.sort_by(|one, other| {
            (&one.file.name, one.range.start).cmp(&(&other.file.name, other.range.start))
        });
        splices.dedup_by(|next, last| {
            let is_repeat = next.range == last.range && next.text == last.text;
            next.file.name == last.file.name && (is_repeat || next.range.start < last.range.end)
        });
        let is_joined = |one: &Splice, next: &Splice| {
            one.file.name == next.file.name && next.lines().start <= one.lines().end
        };
        splices
            .chunk_by(is_joined)
            .filter_map(Self::of_neighbours)
            .collect()
    }

    fn of_neighbours(splices: &[Splice]) -> Option<Self> {
        let (file, range) = (
            &splices.first()?.file,
            splices.first()?.lines().start..splices.last()?.lines().end,
        );
        let mut new = file.text[range.clone()].to_owned();
        for Splice {
            range: own, text, ..
        } in splices.iter().rev()
        {
            new.replace_range(own.start - range.start..own.end - range.start, text);
        }
        let old = &file.text[range.clone()];
        let removes_returns = old.contains('\r') && old.replace('\r', "") == new;
        let [mut old, mut new] = [old, &new].map(|text| {
            let lines = text.split('\n').map(|it| {
                if removes_returns {
                    it
                } else {
                    it.trim_end_matches('\r')
                }
            });
            Vec::from_iter(lines)
        });
        while old.last().is_some() && old.last() == new.last() {
            old.pop();
            new.pop();
        }
        let same = old
            .iter()
            .zip(&new)
            .take_while(|(one, other)| one == other)
            .count();
        let before = file.text[..range.start].matches('\n').count() + same;
        (old != new).then(|| Self {
            file: file.name.clone(),
            line: file.first_line + before as u32,
            old: old[same..].join("\n"),
            new: new[same..].join("\n"),
        })
    }

    pub fn old_lines(&self) -> impl Iterator<Item = &str> {
        self.old.split('\n').filter(|_| !self.old.is_empty())
    }

    pub fn new_lines(&self) -> impl Iterator<Item = &str> {
        self.new.split('\n').filter(|_| !self.new.is_empty())
    }

    /// It changes nothing but line ends.
    pub fn is_invisible(&self) -> bool {
        self.old.replace('\r', "") == self.new
    }

    /// `None` when the text does not have the old lines there. The file keeps its kind of line end.
    pub fn apply(&self, text: &str) -> Option<String> {
        let (lines, start) = (
            Vec::from_iter(text.split_inclusive('\n')),
            self.line.checked_sub(1)? as usize,
        );
        let end = start + self.old_lines().count();
        let bare = |line: &str| line.trim_end_matches(['\r', '\n']).to_owned();
        (lines.get(start..end)?.iter().map(|it| bare(it)))
            .eq(self.old_lines().map(bare))
            .then_some(())?;
        let keeps_returns = text.contains("\r\n") && !self.is_invisible();
        let line_end = if keeps_returns { "\r\n" } else { "\n" };
        let mut result = lines[..start].concat();
        if !result.is_empty() && !result.ends_with('\n') {
            result += line_end;
        }
        result.extend(self.new_lines().flat_map(|line| [line, line_end]));
        Some(result + &lines[end..].concat())
    }
}
