//! The Dockerfile excerpt whose `>>>` rows mark the failed instruction.

use super::loose::{is_elision, is_line_number, is_sign_of_step};
use super::{Block, Reader};
use crate::dockerfile::Source;
use crate::log::Snippet;
use crate::log::syntax::line::{self, Line, Row};
use crate::log::syntax::name;

const MOST_BYTES: usize = 4 << 20;
/// How many lines a console may have wrapped one row into.
const MOST_PIECES: usize = 64;

#[derive(Debug, Default)]
pub struct Rows {
    file: Option<String>,
    text: String,
    numbers: Option<(u32, u32)>,
    marked: Option<(u32, u32)>,
    /// Lines that are the rest of a wrapped row, if another row follows.
    pieces: Vec<String>,
    /// Rows were left out, so the later ones would get the wrong numbers.
    broken: bool,
    /// The first row is the middle of an instruction.
    headless: bool,
    /// The rule ends in spaces, so a terminal has padded every line.
    padded: bool,
}

impl Rows {
    fn push(&mut self, row: Row<'_>, crlf: bool) {
        self.broken |= self
            .numbers
            .is_some_and(|(_, last)| last.checked_add(1) != Some(row.number))
            || self.text.len() > MOST_BYTES;
        if self.broken {
            return self.pieces.clear();
        }
        self.join_pieces();
        match &mut self.numbers {
            Some((_, last)) => *last = row.number,
            None => {
                self.headless = row.marked && row.number > 1 && name::keyword(row.text).is_none();
                self.numbers = Some((row.number, row.number));
            }
        }
        if row.marked {
            self.marked.get_or_insert((row.number, row.number)).1 = row.number;
        }
        let text = row
            .text
            .strip_suffix('\r')
            .filter(|_| crlf)
            .unwrap_or(row.text);
        self.text.push_str(if self.padded {
            text.trim_end_matches([' ', '\t'])
        } else {
            text
        });
        self.text.push('\n');
    }

    fn join_pieces(&mut self) {
        if !self.pieces.is_empty() && self.text.pop().is_some() {
            self.text
                .extend(self.pieces.iter().map(|piece| piece.trim_end_matches('\r')));
            self.text.push('\n');
        }
        self.pieces.clear();
    }
}

impl Reader {
    /// Opens a snippet whose rule was lost, at an unmarked row under its header.
    pub(super) fn begin_snippet(&mut self, text: &str) -> bool {
        let row = line::row(text).filter(|_| self.loose.ends_with_header());
        row.inspect(|row| self.open_snippet(Some(*row))).is_some()
    }

    pub(super) fn snippet_rule(&mut self, whole: &str) {
        self.build.crlf = whole.ends_with('\r');
        self.open_snippet(None);
        if let Block::Snippet(rows) = &mut self.block {
            rows.padded = whole.trim_end_matches('\r').ends_with([' ', '\t']);
        }
    }

    pub(super) fn open_snippet(&mut self, first: Option<Row<'_>>) {
        let mut lines = self.take_loose();
        lines.retain(|line| !line.trim().is_empty() && !is_line_number(line));
        let file = lines
            .last()
            .and_then(|line| line::snippet_header(line))
            .map(str::to_owned);
        if self.lacks_output()
            && !self.build.has_verdict()
            && lines.iter().any(|line| is_sign_of_step(line))
        {
            self.adopt_orphans(&lines[..lines.len() - usize::from(file.is_some())], false);
        }
        let mut rows = Rows {
            file,
            ..Rows::default()
        };
        if let Some(row) = first {
            self.build.crlf |= self.build.is_empty() && row.text.ends_with('\r');
            // Unmarked rows mean nothing until a marked one follows them.
            let context: Vec<_> = lines
                .iter()
                .rev()
                .map_while(|line| line::row(line))
                .zip((0..row.number).rev())
                .take_while(|(row, wanted)| row.number == *wanted)
                .collect();
            context
                .into_iter()
                .rev()
                .map(|(row, _)| row)
                .chain([row])
                .for_each(|row| rows.push(row, self.build.crlf));
        }
        self.block = Block::Snippet(rows);
    }

    pub(super) fn continue_snippet(&mut self, whole: &str, text: &str) -> bool {
        let Block::Snippet(rows) = &mut self.block else {
            return false;
        };
        let next = rows
            .numbers
            .map(|(_, last)| format!("{} |", u64::from(last) + 1));
        let behind_prefix = || line::row(&text[text.find(next.as_ref()?)?..]);
        let row = line::row(text).or_else(behind_prefix);
        match row
            .map(Line::SnippetRow)
            .or_else(|| Some(line::locate(text)?.1))
        {
            Some(Line::SnippetRow(row)) => rows.push(row, self.build.crlf),
            Some(Line::SnippetRule) => {
                rows.join_pieces();
                self.close_block();
            }
            None if text.trim().is_empty() || is_line_number(text) => {}
            None if rows.numbers.is_some()
                && rows.pieces.len() < MOST_PIECES
                && !text.starts_with("```") =>
            {
                rows.broken |= is_elision(text);
                rows.pieces.push(whole.to_owned());
            }
            _ => {
                self.close_block();
                return false;
            }
        }
        true
    }

    pub(super) fn close_snippet(&mut self, rows: Rows) {
        rows.pieces
            .iter()
            .for_each(|line| self.findings.observe(line));
        let (Some((first_line, _)), Some((first, last)), false) = (
            rows.numbers,
            rows.marked,
            rows.headless && rows.file.is_none(),
        ) else {
            return;
        };
        if self.build.has_verdict() && !self.build.snippets.is_empty() {
            self.next_build();
        }
        if let Some(step) = self
            .current
            .map(|at| &mut self.build.steps[at])
            .filter(|step| step.name.instruction.is_empty())
        {
            step.closed = true;
        }
        self.budget.charge(rows.text.len());
        let name = rows.file.unwrap_or_else(|| "Dockerfile".to_owned());
        self.build.snippets.push(Snippet {
            source: Source {
                name,
                first_line,
                text: rows.text,
            },
            marked: first..=last,
        });
    }
}
