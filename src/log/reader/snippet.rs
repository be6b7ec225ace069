//! The Dockerfile excerpt whose `>>>` rows mark the failed instruction.

use std::ops::RangeInclusive;

use super::gathered::{Gathered, Taken};
use super::orphans::{self, Author};
use super::prefix::Prefixed;
use crate::dockerfile::{Keyword, Source};
use crate::log::Snippet;
use crate::log::draft::Draft;
use crate::log::syntax::line::{self, BuilderLine, SnippetRow};
use crate::log::syntax::paste::{is_elision, is_filler, is_sign_of_step};

const MAX_BYTES: usize = 4 << 20;
/// How many lines a console may have wrapped one row into.
const MAX_PIECES: usize = 64;

#[derive(Debug, Default)]
pub struct SnippetRows {
    file: Option<String>,
    text: String,
    numbers: Option<RangeInclusive<u32>>,
    marked: Option<RangeInclusive<u32>>,
    /// Lines that are the rest of a wrapped row, if another row follows.
    pieces: Vec<String>,
    /// Rows were left out, so the later ones would get the wrong numbers.
    broken: bool,
    /// The first row is the middle of an instruction.
    headless: bool,
    /// The rule ends in spaces, so a terminal has padded every line.
    padded: bool,
}

impl SnippetRows {
    pub fn at_rule(rule: &str, gathered: &mut Gathered) -> Self {
        gathered.drafts.build.crlf = rule.ends_with('\r');
        let (mut rows, _) = Self::open(gathered);
        rows.padded = rule.trim_end_matches('\r').ends_with([' ', '\t']);
        rows
    }

    /// Opens a snippet whose rule was lost, at an unmarked row under its header.
    pub fn under_header(text: &str, gathered: &mut Gathered) -> Option<Self> {
        let row = line::row(text).filter(|_| gathered.unclaimed.ends_with_header())?;
        Some(Self::at_row(row, gathered))
    }

    pub fn at_row(row: SnippetRow<'_>, gathered: &mut Gathered) -> Self {
        let (mut rows, above) = Self::open(gathered);
        let build = &mut gathered.drafts.build;
        build.crlf |= build.is_empty() && row.text.ends_with('\r');
        // Unmarked rows mean nothing until a marked one follows them.
        let numbered = above.iter().rev().zip((0..row.number).rev());
        let context: Vec<_> = numbered
            .map_while(|(line, number)| line::row(line).filter(|row| row.number == number))
            .collect();
        for row in context.into_iter().rev().chain([row]) {
            rows.push(row, build);
        }
        rows
    }

    /// Also gives the lines above the snippet.
    fn open(gathered: &mut Gathered) -> (Self, Vec<String>) {
        let mut above = gathered.unclaimed.take(&gathered.prefix);
        above.retain(|line| !is_filler(line));
        let file = above.last().and_then(|line| line::snippet_header(line));
        if orphans::are_wanted(&gathered.drafts.build) && !gathered.drafts.build.has_final_error() {
            let mut output = &above[..above.len() - usize::from(file.is_some())];
            if !output.iter().any(|line| is_sign_of_step(line)) {
                // A page can have shortened the rule, so that the header is further up.
                let is_header =
                    |line: &String| line::snippet_header(line).is_some() && !line.contains(' ');
                output = orphans::last_error(
                    &output[..output.iter().rposition(is_header).unwrap_or(output.len())],
                );
            }
            orphans::adopt(output, Author::Unknown, &mut gathered.drafts);
        }
        let rows = Self {
            file: file.map(str::to_owned),
            ..Self::default()
        };
        (rows, above)
    }

    pub fn take(&mut self, Prefixed { whole, text }: Prefixed<'_>, build: &Draft) -> Taken {
        let behind_prefix = || {
            let start = match self.next_number() {
                Some(next) => text.find(&format!("{next} |"))?,
                None => text
                    .split_once(" |")?
                    .0
                    .trim_end_matches(|c: char| c.is_ascii_digit())
                    .len(),
            };
            line::row(&text[start..])
        };
        let row = line::row(text)
            .or_else(behind_prefix)
            .map(BuilderLine::SnippetRow);
        match row.or_else(|| line::locate(text).map(|(_, line)| line)) {
            Some(BuilderLine::SnippetRow(row)) => self.push(row, build),
            Some(BuilderLine::SnippetRule) => {
                self.join_pieces();
                return Taken::AsLast;
            }
            None if is_filler(text) => {}
            None if self.numbers.is_some()
                && self.pieces.len() < MAX_PIECES
                && !text.starts_with("```") =>
            {
                self.broken |= is_elision(text);
                self.pieces.push(whole.to_owned());
            }
            _ => return Taken::No,
        }
        Taken::Yes
    }

    fn next_number(&self) -> Option<u32> {
        self.numbers.as_ref().map(|numbers| numbers.end() + 1)
    }

    fn push(&mut self, row: SnippetRow<'_>, build: &Draft) {
        self.broken |= self.next_number().is_some_and(|next| next != row.number)
            || self.text.len() > MAX_BYTES;
        if self.broken {
            return self.pieces.clear();
        }
        self.join_pieces();
        if self.numbers.is_none() {
            self.headless =
                row.marked && row.number > 1 && Keyword::starting(row.text) == Keyword::Unknown;
        }
        let extend = |range: &mut Option<RangeInclusive<u32>>| {
            *range = Some(range.as_ref().map_or(row.number, |range| *range.start())..=row.number);
        };
        extend(&mut self.numbers);
        if row.marked {
            extend(&mut self.marked);
        }
        let without_return = row.text.strip_suffix('\r').filter(|_| build.crlf);
        let mut text = without_return.unwrap_or(row.text);
        if self.padded {
            text = text.trim_end_matches([' ', '\t']);
        }
        self.text.extend([text, "\n"]);
    }

    fn join_pieces(&mut self) {
        if !self.pieces.is_empty() && self.text.pop().is_some() {
            let pieces = self.pieces.iter().map(|piece| piece.trim_end_matches('\r'));
            self.text.extend(pieces.chain(["\n"]));
        }
        self.pieces.clear();
    }

    pub fn close(self, gathered: &mut Gathered) {
        let drafts = &mut gathered.drafts;
        for line in &self.pieces {
            gathered.findings.observe(line);
        }
        let is_usable = !self.headless || self.file.is_some();
        let Some((numbers, marked)) = self.numbers.zip(self.marked).filter(|_| is_usable) else {
            return;
        };
        if drafts.build.has_final_error() && !drafts.build.snippets.is_empty() {
            drafts.next_build();
        }
        if let Some(step) = drafts.build.current_step() {
            step.closed |= step.name.instruction.is_empty();
        }
        drafts.charge(self.text.len());
        let source = Source {
            name: self.file.unwrap_or_else(|| "Dockerfile".to_owned()),
            first_line: *numbers.start(),
            text: self.text,
        };
        drafts.build.snippets.push(Snippet { source, marked });
    }
}
