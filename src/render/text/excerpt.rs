//! The framed part of a failure: its script or instruction beside a gutter, and the output under it.

use super::listing::Listing;
use super::page::{Page, Tone};
use crate::render::{Style, clip, wording};
use crate::report::Failure;

/// How many lines one row or one line of output may wrap to.
const WRAPPED_LINES: usize = 3;
const INSTRUCTION_LINES: usize = 6;
const OUTPUT_LINES: usize = 8;

/// The columns that line numbers take.
pub fn gutter(failure: &Failure) -> usize {
    let rows = failure.script.iter().flat_map(|script| &script.rows);
    let numbers = rows.map(|row| row.dockerfile_line.unwrap_or(row.line));
    let highest = numbers
        .chain(failure.instruction.iter().map(|line| line.line))
        .max();
    highest.unwrap_or(0).to_string().len().max(2)
}

/// Draws the script, or else the instruction.
pub fn source(page: &mut Page, failure: &Failure, style: &Style) {
    let mut frame = Frame {
        gutter: gutter(failure),
        last_number: None,
        page,
    };
    if let Some(script) = failure
        .script
        .as_ref()
        .filter(|script| !script.rows.is_empty())
    {
        return Listing::new(failure, script, style).draw(&mut frame);
    }
    let (lines, folded) = style.fold(&failure.instruction, INSTRUCTION_LINES);
    for line in lines {
        let (lead, hang) = (frame.margin(Some(line.line)), frame.margin(None));
        let text = bounded(&clip::shown(&line.text), frame.room(), style);
        frame.page.hanging(
            &[(Tone::Frame, &lead)],
            &[(Tone::Frame, &hang)],
            (Tone::Plain, &text),
        );
    }
    if folded > 0 {
        frame.aside(&format!("… {}", wording::count(folded, "more line")));
    }
}

/// The builder's message and the lines of output that explain the failure.
pub fn output(page: &mut Page, failure: &Failure, lead: &str, style: &Style) {
    let kept = style.fold(&failure.output, OUTPUT_LINES).0;
    let message = failure
        .message
        .iter()
        .flat_map(|message| message.lines().take(OUTPUT_LINES));
    for line in message.chain(kept.iter().map(String::as_str)) {
        let text = bounded(&clip::shown(line), page.width - lead.len(), style);
        page.wrapped(&[(Tone::Frame, lead)], (Tone::Plain, &text));
    }
}

pub fn bounded(text: &str, room: usize, style: &Style) -> String {
    clip::middle(
        text,
        if style.verbose {
            usize::MAX
        } else {
            room * WRAPPED_LINES
        },
    )
}

pub struct Frame<'a> {
    pub page: &'a mut Page,
    gutter: usize,
    last_number: Option<u32>,
}

impl Frame<'_> {
    /// `12 | `. Rows cut from one line give its number once.
    pub fn margin(&mut self, number: Option<u32>) -> String {
        let fresh = number.filter(|&number| self.last_number.replace(number) != Some(number));
        format!(
            "{:>1$} | ",
            fresh.map(|number| number.to_string()).unwrap_or_default(),
            self.gutter
        )
    }

    /// The columns left after the margin and the mark.
    pub fn room(&self) -> usize {
        self.page.width - self.gutter - " | x ".len()
    }

    pub fn aside(&mut self, text: &str) {
        let margin = self.margin(None);
        self.page.line(&[
            (Tone::Frame, &margin),
            (Tone::Plain, "  "),
            (Tone::Faint, text),
        ]);
    }
}
