//! The rows of a script around the culprit, with their marks and its carets.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::frame::{Frame, bounded};
use super::page::{Piece, Tone, wrap};
use crate::render::{clip, style::Style, wording};
use crate::report::{Certainty, Failure, Row, RowState, Script};

const ROWS_BEFORE: usize = 3;
const ROWS_AFTER: usize = 2;
/// Of a command over many rows, those shown at its start. Its last row is shown too.
const MAX_CULPRIT_ROWS: usize = 3;
const NO_MARK: Piece = (Tone::Plain, "  ");

pub struct Listing<'a> {
    script: &'a Script,
    style: &'a Style,
    by_dockerfile: bool,
    /// The bytes to underline, and the rows that hold them.
    culprit: Range<usize>,
    culprit_rows: Range<usize>,
    mark: Piece<'static>,
    label: String,
    has_carets: bool,
    /// The bytes of indent that all shown rows share.
    indent: usize,
    /// The columns that the culprit has covered so far.
    covered: Option<Range<usize>>,
    said_never_ran: bool,
}

impl<'a> Listing<'a> {
    pub fn new(failure: &Failure, script: &'a Script, style: &'a Style) -> Self {
        let first = failure.candidates.first();
        let culprit = first.map_or(0..0, |candidate| match &candidate.inner_line {
            Some(inner) => inner.offset..inner.offset + inner.text.len(),
            None => candidate.offset..candidate.offset + candidate.command.len(),
        });
        let rows = &script.rows;
        let start = rows.partition_point(|row| row.offset + row.length <= culprit.start);
        let end = rows.partition_point(|row| row.offset < culprit.end);
        Self {
            script,
            style,
            by_dockerfile: wording::has_dockerfile_lines(script),
            culprit,
            culprit_rows: start.min(end)..end,
            mark: match failure.certainty {
                Some(Certainty::Guess) => (Tone::Doubt, "? "),
                _ => (Tone::Bad, "✗ "),
            },
            label: label(failure),
            has_carets: !wording::is_lone(failure)
                || first.is_some_and(|it| it.inner_line.is_some()),
            indent: 0,
            covered: None,
            said_never_ran: false,
        }
    }

    /// A row's text, less the shared indent.
    fn text(&self, index: usize) -> &'a str {
        let Row { offset, length, .. } = self.script.rows[index];
        let text = self.script.text.get(offset + self.indent..offset + length);
        text.unwrap_or_default()
    }

    fn number(&self, index: usize) -> Option<u32> {
        let row = &self.script.rows[index];
        row.dockerfile_line
            .or((!self.by_dockerfile).then_some(row.line))
    }

    /// Which rows to show. Blank rows do not use up the few shown on each side.
    fn chosen(&self) -> Vec<bool> {
        let mut chosen = vec![self.style.verbose; self.script.rows.len()];
        let Range { start, end } = self.culprit_rows;
        let is_filled = |&index: &usize| !self.text(index).trim().is_empty();
        let wanted_after = ROWS_AFTER + if start == end { ROWS_BEFORE } else { 0 };
        let before = (0..start).rev().filter(is_filled).take(ROWS_BEFORE);
        let after = (end..chosen.len()).filter(is_filled).take(wanted_after);
        chosen[before.last().unwrap_or(start)..end.min(start + MAX_CULPRIT_ROWS)].fill(true);
        chosen[end.saturating_sub(1)..after.last().map_or(end, |last| last + 1)].fill(true);
        // A fold would take as much room as the one row that it hides.
        for run in chosen.chunk_by_mut(|a, b| a == b) {
            run[0] |= run.len() == 1;
        }
        chosen
    }

    pub fn draw(mut self, frame: &mut Frame) {
        let chosen = self.chosen();
        let shown = (0..chosen.len()).filter(|&index| chosen[index]);
        let indents = shown.filter_map(|index| self.text(index).find(|c| !" \t".contains(c)));
        self.indent = indents.min().unwrap_or(0);
        let mut start = 0;
        for run in chosen.chunk_by(|a, b| a == b) {
            if run[0] {
                (start..start + run.len()).for_each(|index| self.draw_row(frame, index));
            } else {
                let side = if start == 0 { "earlier" } else { "more" };
                let lines = wording::count(run.len(), &format!("{side} line"));
                frame.aside(&format!("… {lines}"));
            }
            start += run.len();
        }
        if !self.script.complete {
            frame.aside("… the rest of the script is not in the log");
        }
    }

    fn draw_row(&mut self, frame: &mut Frame, index: usize) {
        if self.culprit_rows.contains(&index) {
            return self.draw_culprit_row(frame, index);
        }
        let state = self.script.rows[index].state;
        let (mark, note) = match state {
            Some(RowState::Ran) => ((Tone::Good, "✓ "), ""),
            Some(RowState::Tolerated) => ((Tone::Doubt, "! "), "failed, and the script went on"),
            Some(RowState::Failed) => (self.mark, ""),
            Some(RowState::NeverRan) if !self.said_never_ran => (NO_MARK, "never ran"),
            Some(RowState::NeverRan) | None => (NO_MARK, ""),
        };
        let never_ran = state == Some(RowState::NeverRan);
        self.said_never_ran = never_ran || state.is_none() && self.said_never_ran;
        let tone = if never_ran { Tone::Faint } else { Tone::Plain };
        let taken = if note.is_empty() { 0 } else { note.len() + 2 };
        let room = self.style.limit(frame.room().saturating_sub(taken));
        let text = clip::head(clip::shown(self.text(index)).trim_end(), room);
        frame.wrapped(self.number(index), mark, (tone, &text), note);
    }

    /// The row as shown, cut to the neighbourhood of the culprit, and the culprit's place in it.
    fn around_culprit(&self, index: usize, room: usize) -> (String, Range<usize>) {
        let (rows, text) = (&self.script.rows, self.text(index));
        let offset = rows[index].offset + self.indent;
        let within = |at: usize| text.floor_char_boundary(at.saturating_sub(offset));
        let (start, end) = (within(self.culprit.start), within(self.culprit.end));
        let start = end - text[start..end].trim_start().len();
        let [mut before, command, mut after] =
            [&text[..start], &text[start..end], &text[end..]].map(clip::shown);
        // Rows that Docker joined into one line come without their indent.
        if index > self.culprit_rows.start && rows[index - 1].line == rows[index].line {
            before.insert_str(0, "  ");
        }
        if before.width() + command.width() + after.width() > self.style.limit(room) {
            (before, after) = (clip::tail(&before, room / 2), clip::head(&after, room / 3));
        }
        let command = bounded(&command, room, self.style);
        let span = before.len()..before.len() + command.len();
        (before + &command + &after, span)
    }

    /// Carets go under the culprit's last line and are as wide as all of its lines. Where it shares
    /// a line with another command, they go under that line and mark only its own part.
    fn draw_culprit_row(&mut self, frame: &mut Frame, index: usize) {
        let room = frame.room();
        let (line, span) = self.around_culprit(index, room);
        let mut mark = (index == self.culprit_rows.start).then_some(self.mark);
        for part in wrap(&line, room) {
            let [start, end] = [span.start, span.end].map(|at| at.clamp(part.start, part.end));
            let (before, command) = (&line[part.start..start], &line[start..end]);
            // What follows the culprit is not wrapped, or it would come between it and its carets.
            let ends_row = line[end..span.end.max(end)].trim().is_empty();
            let left = room.saturating_sub(before.width() + command.width());
            let after = clip::head(if ends_row { &line[span.end..] } else { "" }, left);
            let after = if after.width() <= left { &after } else { "" };
            let pieces = [
                mark.take().unwrap_or(NO_MARK),
                (Tone::Plain, before),
                (Tone::Strong, command),
                (Tone::Plain, after),
            ];
            frame.line(self.number(index), &pieces);

            let own =
                before.width()..before.width() + command.trim_end_matches([' ', '\\']).width();
            let is_last = ends_row && index + 1 == self.culprit_rows.end;
            let is_shared = format!("{before}{after}").contains(char::is_alphanumeric);
            let all = match self.covered.take() {
                Some(covered) if own.is_empty() => covered,
                Some(covered) if !is_shared => {
                    covered.start.min(own.start)..covered.end.max(own.end)
                }
                _ => own,
            };
            if is_last {
                return self.draw_carets(frame, all, &self.label);
            } else if is_shared && !all.is_empty() {
                self.draw_carets(frame, all, "");
            } else {
                self.covered = Some(all).filter(|all| !all.is_empty());
            }
            if ends_row {
                break;
            }
        }
    }

    fn draw_carets(&self, frame: &mut Frame, columns: Range<usize>, label: &str) {
        if !self.has_carets {
            return if label.is_empty() {
                Default::default()
            } else {
                frame.aside(label)
            };
        }
        let length = columns.end.min(frame.room()).saturating_sub(columns.start);
        let carets = " ".repeat(columns.start) + &"^".repeat(length.max(1)) + " ";
        let fits = carets.len() + label.width() <= frame.room();
        let ((tone, _), beside) = (self.mark, if fits { label } else { "" });
        frame.line(None, &[NO_MARK, (tone, &carets), (Tone::Plain, beside)]);
        if beside != label {
            frame.wrapped(None, NO_MARK, (Tone::Plain, label), "");
        }
    }
}

/// What goes beside the carets: "exit code 2, ran as `make -j2`".
fn label(failure: &Failure) -> String {
    let exit_code = wording::exit_code(failure).filter(|_| !wording::is_lone(failure));
    let circumstances = failure.candidates.first().map(wording::circumstances);
    Vec::from_iter(
        exit_code
            .into_iter()
            .chain(circumstances)
            .filter(|it| !it.is_empty()),
    )
    .join(", ")
}
