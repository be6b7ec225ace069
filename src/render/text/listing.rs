//! The rows of a script around the culprit, with their marks and its carets.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::excerpt::{Frame, bounded};
use super::page::{Piece, Tone, wrap};
use crate::render::{Style, clip, wording};
use crate::report::{Certainty, Failure, Row, RowState, Script};

const ROWS_BEFORE: usize = 3;
const ROWS_AFTER: usize = 2;
/// Of a command over many rows, those shown at its start. Its last row is shown too.
const CULPRIT_ROWS: usize = 3;

pub struct Listing<'a> {
    script: &'a Script,
    style: &'a Style,
    by_dockerfile: bool,
    /// The bytes to underline, and the rows that hold them.
    culprit: Range<usize>,
    culprit_rows: Range<usize>,
    mark: Piece<'static>,
    label: String,
}

impl<'a> Listing<'a> {
    pub fn new(failure: &Failure, script: &'a Script, style: &'a Style) -> Self {
        let first = failure.candidates.first();
        let culprit = first.map_or(0..0, |candidate| match &candidate.inner_line {
            Some(inner) => inner.offset..inner.offset + inner.text.len(),
            None => candidate.offset..candidate.offset + candidate.command.len(),
        });
        let start = script
            .rows
            .iter()
            .take_while(|row| row.offset + row.length <= culprit.start)
            .count();
        let end = script
            .rows
            .iter()
            .take_while(|row| row.offset < culprit.end)
            .count();
        let is_guess = failure.certainty == Some(Certainty::Guess);
        Self {
            script,
            style,
            by_dockerfile: wording::has_dockerfile_lines(script),
            culprit,
            culprit_rows: start.min(end)..end,
            mark: if is_guess {
                (Tone::Doubt, "? ")
            } else {
                (Tone::Bad, "✗ ")
            },
            label: first.map(wording::circumstances).unwrap_or_default(),
        }
    }

    fn text(&self, row: &Row) -> &'a str {
        self.script
            .text
            .get(row.offset..row.offset + row.length)
            .unwrap_or_default()
    }

    /// Which rows to show. Blank rows do not use up the few shown on each side.
    fn chosen(&self) -> Vec<bool> {
        let rows = &self.script.rows;
        let mut chosen = vec![self.style.verbose; rows.len()];
        let Range { start, end } = self.culprit_rows;
        let is_filled = |&index: &usize| !self.text(&rows[index]).trim().is_empty();
        let first = (0..start)
            .rev()
            .filter(is_filled)
            .take(ROWS_BEFORE)
            .last()
            .unwrap_or(start);
        let after = if start == end {
            ROWS_BEFORE + ROWS_AFTER
        } else {
            ROWS_AFTER
        };
        let last = (end..rows.len())
            .filter(is_filled)
            .take(after)
            .last()
            .map_or(end, |last| last + 1);
        chosen[first..end.min(start + CULPRIT_ROWS)].fill(true);
        chosen[end.saturating_sub(1)..last].fill(true);
        // A fold would take as much room as the one row that it hides.
        for run in chosen.chunk_by_mut(|a, b| a == b) {
            run[0] |= run.len() == 1;
        }
        chosen
    }

    pub fn draw(&self, frame: &mut Frame) {
        let chosen = self.chosen();
        let rows = &self.script.rows;
        let shown = rows
            .iter()
            .zip(&chosen)
            .filter(|(_, chosen)| **chosen)
            .map(|(row, _)| self.text(row));
        let indents = shown.filter(|text| !text.trim().is_empty());
        let indent = indents
            .map(|text| text.len() - text.trim_start_matches([' ', '\t']).len())
            .min()
            .unwrap_or(0);
        let mut pen = Pen {
            indent,
            underlined: None,
            said_never_ran: false,
        };
        let mut start = 0;
        for run in chosen.chunk_by(|a, b| a == b) {
            let indices = start..start + run.len();
            start = indices.end;
            if run[0] {
                indices.for_each(|index| self.draw_row(frame, &mut pen, index));
            } else {
                let side = if indices.start == 0 {
                    "earlier line"
                } else {
                    "more line"
                };
                frame.aside(&format!("… {}", wording::count(run.len(), side)));
            }
        }
        if !self.script.complete {
            frame.aside("… the rest of the script is not in the log");
        }
    }

    fn draw_row(&self, frame: &mut Frame, pen: &mut Pen, index: usize) {
        let row = &self.script.rows[index];
        let number = if self.by_dockerfile {
            row.dockerfile_line
        } else {
            Some(row.line)
        };
        let text = self.text(row).get(pen.indent..).unwrap_or_default();
        if self.culprit_rows.contains(&index) {
            let is_first = index == self.culprit_rows.start;
            // Rows that Docker joined into one line come without their indent.
            let indent = if is_first || self.script.rows[index - 1].line != row.line {
                ""
            } else {
                "  "
            };
            let (line, span) =
                self.around_culprit(indent, text, row.offset + pen.indent, frame.room());
            let mark = if is_first {
                self.mark
            } else {
                (Tone::Plain, "  ")
            };
            self.draw_culprit(frame, pen, number, mark, &line, span);
            if index + 1 == self.culprit_rows.end {
                self.draw_carets(frame, pen.underlined.take().unwrap_or(0..1));
            }
            return;
        }
        let (mark, tone, note) = match row.state {
            Some(RowState::Ran) => ((Tone::Good, "✓ "), Tone::Plain, ""),
            Some(RowState::Tolerated) => (
                (Tone::Doubt, "! "),
                Tone::Plain,
                "failed, and the script went on",
            ),
            Some(RowState::Failed) => (self.mark, Tone::Plain, ""),
            Some(RowState::NeverRan) if pen.said_never_ran => {
                ((Tone::Plain, "  "), Tone::Faint, "")
            }
            Some(RowState::NeverRan) => ((Tone::Plain, "  "), Tone::Faint, "never ran"),
            None => ((Tone::Plain, "  "), Tone::Plain, ""),
        };
        if row.state.is_some() {
            pen.said_never_ran = row.state == Some(RowState::NeverRan);
        }
        let room = frame
            .room()
            .saturating_sub(if note.is_empty() { 0 } else { note.len() + 2 });
        let text = clip::head(
            clip::shown(text).trim_end(),
            if self.style.verbose { usize::MAX } else { room },
        );
        let (margin, hang) = (frame.margin(number), frame.margin(None) + "  ");
        let lead = [(Tone::Frame, margin.as_str()), mark];
        if note.is_empty()
            || !frame
                .page
                .line_with_note(&[&lead[..], &[(tone, &text)]].concat(), (Tone::Faint, note))
        {
            frame
                .page
                .hanging(&lead, &[(Tone::Frame, &hang)], (tone, &text));
            if !note.is_empty() {
                frame.aside(&format!("({note})"));
            }
        }
    }

    /// The row as shown, cut to the neighbourhood of the culprit, and the culprit's place in it.
    fn around_culprit(
        &self,
        indent: &str,
        text: &str,
        offset: usize,
        room: usize,
    ) -> (String, Range<usize>) {
        let within = |at: usize| text.floor_char_boundary(at.saturating_sub(offset));
        let (start, end) = (within(self.culprit.start), within(self.culprit.end));
        let start = end - text[start..end].trim_start().len();
        let [mut before, command, mut after] =
            [&text[..start], &text[start..end], &text[end..]].map(clip::shown);
        before.insert_str(0, indent);
        if !self.style.verbose && before.width() + command.width() + after.width() > room {
            (before, after) = (clip::tail(&before, room / 2), clip::head(&after, room / 3));
        }
        let command = bounded(&command, room, self.style);
        let span = before.len()..before.len() + command.len();
        (before + &command + &after, span)
    }

    fn draw_culprit(
        &self,
        frame: &mut Frame,
        pen: &mut Pen,
        number: Option<u32>,
        mut mark: Piece,
        line: &str,
        span: Range<usize>,
    ) {
        // What follows the culprit on a later line would come between it and its carets.
        for part in wrap(line, frame.room())
            .into_iter()
            .filter(|part| part.start < span.end.max(1))
        {
            let (start, end) = (
                span.start.clamp(part.start, part.end),
                span.end.clamp(part.start, part.end),
            );
            let (before, command) = (&line[part.start..start], &line[start..end]);
            let is_cut = end == span.end && !line[part.end..].trim().is_empty();
            let after = &line[end..if is_cut { line.len() } else { part.end }];
            let columns =
                before.width()..before.width() + command.trim_end_matches([' ', '\\']).width();
            let after = clip::head(
                after,
                frame
                    .room()
                    .saturating_sub(before.width() + command.width()),
            );
            let margin = frame.margin(number);
            frame.page.line(&[
                (Tone::Frame, &margin),
                mark,
                (Tone::Plain, before),
                (Tone::Strong, command),
                (Tone::Plain, &after),
            ]);
            mark = (Tone::Plain, "  ");
            if !columns.is_empty() {
                let so_far = pen.underlined.take().unwrap_or(columns.clone());
                pen.underlined = Some(so_far.start.min(columns.start)..so_far.end.max(columns.end));
            }
        }
    }

    fn draw_carets(&self, frame: &mut Frame, columns: Range<usize>) {
        let margin = frame.margin(None) + "  ";
        let carets = " ".repeat(columns.start) + &"^".repeat(columns.len()) + " ";
        let fits = carets.len() + self.label.width() <= frame.room();
        let lead = (Tone::Frame, margin.as_str());
        frame.page.line(&[
            lead,
            (self.mark.0, &carets),
            (Tone::Plain, if fits { &self.label } else { "" }),
        ]);
        if !fits && !self.label.is_empty() {
            frame
                .page
                .hanging(&[lead], &[lead], (Tone::Plain, &self.label));
        }
    }
}

/// What drawing carries from row to row.
struct Pen {
    /// The bytes of indent that all shown rows share.
    indent: usize,
    /// The columns that the culprit has covered so far.
    underlined: Option<Range<usize>>,
    said_never_ran: bool,
}
