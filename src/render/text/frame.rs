//! The gutter of line numbers beside a script.

use super::page::{Page, Piece, Tone};
use crate::render::{clip, style::Style};
use crate::report::Failure;

/// How many lines one row or one line of output may wrap to.
const MAX_WRAPPED_LINES: usize = 3;

/// The columns that line numbers take.
pub fn gutter(failure: &Failure) -> usize {
    let rows = failure.script.iter().flat_map(|script| &script.rows);
    let numbers = rows.map(|row| row.dockerfile_line.unwrap_or(row.line));
    let numbers = numbers.chain(failure.instruction.iter().map(|line| line.line));
    numbers.max().unwrap_or(0).to_string().len().max(2)
}

/// A text cut to what can be wrapped in `room` columns.
pub fn bounded(text: &str, room: usize, style: &Style) -> String {
    clip::middle(text, style.limit(room * MAX_WRAPPED_LINES))
}

pub struct Frame<'a> {
    page: &'a mut Page,
    gutter: usize,
    last_number: Option<u32>,
}

impl<'a> Frame<'a> {
    pub fn new(page: &'a mut Page, failure: &Failure) -> Self {
        Self {
            page,
            gutter: gutter(failure),
            last_number: None,
        }
    }

    /// `12 | `. Rows cut from one line give its number once.
    fn margin(&mut self, number: Option<u32>) -> String {
        let fresh = number.filter(|&number| self.last_number.replace(number) != Some(number));
        let number = fresh.map_or(String::new(), |number| number.to_string());
        format!("{number:>0$} | ", self.gutter)
    }

    /// The columns left after the margin and the mark.
    pub fn room(&self) -> usize {
        self.page.width - self.gutter - " | x ".len()
    }

    pub fn line(&mut self, number: Option<u32>, pieces: &[Piece]) {
        let margin = self.margin(number);
        let lead = [(Tone::Frame, &*margin)];
        self.page.line(&[&lead, pieces].concat());
    }

    /// `note` goes at the right edge, or else under the text.
    pub fn wrapped(&mut self, number: Option<u32>, mark: Piece, text: Piece, note: &str) {
        let margin = self.margin(number);
        let (lead, (_, sign), page) = ((Tone::Frame, &*margin), mark, &mut *self.page);
        if !note.is_empty() && page.line_with_note(&[lead, mark, text], (Tone::Faint, note)) {
            return;
        }
        let hang = self.margin(None) + &" ".repeat(sign.chars().count());
        (self.page).hanging(&[lead, mark], &[(Tone::Frame, &hang)], text);
        if !note.is_empty() {
            self.aside(&format!("({note})"));
        }
    }

    pub fn aside(&mut self, text: &str) {
        self.line(None, &[(Tone::Plain, "  "), (Tone::Faint, text)]);
    }
}
