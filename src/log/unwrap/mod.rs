//! Undoes what happened to the builder's lines on their way here, in a chain of stages:
//!
//! 1. `gitlab` joins a line that came in pieces.
//! 2. `terminal` drops escape codes.
//! 3. `embedded` opens a string literal. The lines inside go through a chain of their own.
//! 4. `flattened` splits a line that lost its line breaks.
//!
//! The reader then drops the CI system's prefix, which only it can learn.

mod embedded;
mod flattened;
mod gitlab;

use bstr::ByteSlice;

use super::reader::LogReader;
use super::terminal;

/// Strings inside strings are opened this many times.
const MAX_DEPTH: usize = 3;

#[derive(Debug, Default)]
pub struct Chain {
    pieces: gitlab::Pieces,
    whole_lines: WholeLines,
}

/// The stages after the first.
#[derive(Debug, Default)]
struct WholeLines {
    literals: embedded::Literals,
    inside_literals: Option<Box<Chain>>,
    depth: usize,
}

impl Chain {
    /// Takes one line, without its `\n`.
    #[inline]
    pub fn line(&mut self, raw: &[u8], reader: &mut LogReader) {
        if !reader.take_more_output(raw) {
            self.other_line(raw, reader);
        }
    }

    fn other_line(&mut self, raw: &[u8], reader: &mut LogReader) {
        let whole_lines = &mut self.whole_lines;
        if !self.pieces.hold(raw, |line| whole_lines.line(line, reader)) {
            whole_lines.line(raw, reader);
        }
    }

    fn flush(&mut self, reader: &mut LogReader) {
        self.pieces
            .release(|line| self.whole_lines.line(line, reader));
    }

    pub fn end_file(mut self, reader: &mut LogReader) {
        self.flush(reader);
        for line in reader.take_unended_output() {
            self.line(&line, reader);
            reader.end_unlabelled_output();
        }
        reader.end_file();
    }
}

impl WholeLines {
    fn line(&mut self, raw: &[u8], reader: &mut LogReader) {
        if reader.take_more_output(raw)
            || !self.literals.are_expected() && reader.take_ordinary(raw)
        {
            return;
        }
        let text = raw.to_str_lossy();
        let text = terminal::plain(&text);
        let text = embedded::without_html(text.trim_start_matches('\u{feff}'));
        let text = embedded::without_csv(&text);
        if self.depth < MAX_DEPTH
            && let Some(contents) = self.literals.open(&text, reader)
        {
            let inside = self.inside_literals.get_or_insert_default();
            inside.whole_lines.depth = self.depth + 1;
            for line in self.literals.lines(&contents) {
                inside.line(line, reader);
            }
            inside.flush(reader);
        } else if flattened::is_flattened(&text, reader.build()) {
            flattened::split(&text).for_each(|line| reader.flattened_line(line));
        } else {
            reader.line(&text);
        }
    }
}
