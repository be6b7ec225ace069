//! The framed part of a failure: its script or instruction beside a gutter, and the output under it.

use super::frame::{Frame, bounded};
use super::listing::Listing;
use super::page::{Page, Tone};
use crate::render::{clip, style::Style, wording};
use crate::report::Failure;

const MAX_INSTRUCTION_LINES: usize = 6;
const MAX_OUTPUT_LINES: usize = 8;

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
    let (kept, _) = style.fold(&failure.output, MAX_OUTPUT_LINES);
    let message = failure.message.iter().flat_map(|message| message.lines());
    let kept = kept.iter().map(String::as_str);
    for line in message.take(MAX_OUTPUT_LINES).chain(kept) {
        let text = bounded(&clip::shown(line), page.width - lead.len(), style);
        page.wrapped(&[(Tone::Frame, lead)], (Tone::Plain, &text));
    }
}
