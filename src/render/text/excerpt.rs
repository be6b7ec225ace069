//! The framed part of a failure: its script or instruction beside a gutter, and the output under it.

use super::frame::{Frame, bounded};
use super::listing::Listing;
use super::page::{Page, Tone};
use crate::render::{clip, style::Style, wording};
use crate::report::Failure;

const MAX_INSTRUCTION_LINES: usize = 6;
const MAX_OUTPUT_LINES: usize = 8;
const MAX_EDIT_COLUMNS: usize = 400;

/// Draws the script, or else the instruction.
pub fn source(page: &mut Page, failure: &Failure, style: &Style) {
    let mut frame = Frame::new(page, failure);
    let script = failure.script.as_ref();
    if let Some(script) = script.filter(|script| !script.rows.is_empty()) {
        return Listing::new(failure, script, style).draw(&mut frame);
    }
    let (lines, folded) = style.fold(&failure.instruction, MAX_INSTRUCTION_LINES);
    for line in lines {
        let text = bounded(&clip::shown(&line.text), frame.room(), style);
        frame.wrapped(Some(line.line), (Tone::Plain, ""), (Tone::Plain, &text), "");
    }
    if folded > 0 {
        frame.aside(&format!("… {}", wording::count(folded, "more line")));
    }
}

/// The builder's message and the lines of output that explain the failure.
pub fn output(page: &mut Page, failure: &Failure, lead: &str, style: &Style) {
    let lines = wording::output(failure);
    for line in style.fold(&lines, MAX_OUTPUT_LINES).0 {
        let text = bounded(&clip::shown(line), page.width - lead.len(), style);
        page.wrapped(&[(Tone::Frame, lead)], (Tone::Plain, &text));
    }
}

/// The edits, as a diff.
pub fn edits(page: &mut Page, failure: &Failure, style: &Style) {
    let lines = wording::edit_lines(failure);
    let numbers = lines.iter().filter_map(|(number, ..)| *number);
    let width = numbers.max().unwrap_or(0).to_string().len().max(2);
    for (number, sign, text) in lines {
        let Some(number) = number else {
            page.wrapped(
                &[(Tone::Frame, &format!("{:width$}--> ", ""))],
                (Tone::Plain, &text),
            );
            continue;
        };
        // Not wrapped, so that it can be copied.
        let tone = if sign == '-' { Tone::Bad } else { Tone::Good };
        let text = clip::tail(&text, style.limit(MAX_EDIT_COLUMNS));
        page.line(&[
            (Tone::Frame, &format!("{number:>width$} ")),
            (tone, &format!("{sign} {text}")),
        ]);
    }
}
