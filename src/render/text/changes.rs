//! The comparison with a good run, in columns where they fit.

use unicode_width::UnicodeWidthStr;

use super::page::{Page, Tone, padded};
use crate::render::wording::{ChangeLine, ChangeList};
use crate::render::{clip, style::Style};

const INDENT: &str = "  ";
const ARROW: &str = " → ";
/// A longer subject does not push the other rows' values aside.
const MAX_SUBJECT_WIDTH: usize = 24;

pub fn draw(page: &mut Page, comparison: &ChangeList, style: &Style) {
    page.gap();
    page.wrapped(&[], (Tone::Strong, &comparison.heading));
    let rows = &comparison.differences;
    let subjects = rows.iter().map(|row| label(row).width());
    let subjects = widest(subjects.filter(|&width| width <= MAX_SUBJECT_WIDTH));
    let room = page.width - INDENT.len() - subjects - "  ".len() - "   ".len();
    let connections = widest(rows.iter().map(|row| row.connection.width()));
    let values = rows.iter().map(|row| row.values.join(ARROW).width());
    let values = widest(values.filter(|width| width + connections <= room));
    for row in rows {
        draw_difference(page, row, subjects, values);
    }
    for line in comparison.closing.iter().map(|line| line.replace('`', "")) {
        page.wrapped(&[(Tone::Plain, INDENT)], (Tone::Plain, &line));
    }
    if let Some(diff) = comparison.script_diff.filter(|_| style.diff) {
        page.gap();
        for line in diff.lines().map(clip::shown) {
            let tone = match line.bytes().next() {
                Some(b'-') => Tone::Bad,
                Some(b'+') => Tone::Good,
                Some(b'@') => Tone::Frame,
                _ => Tone::Plain,
            };
            page.line(&[(Tone::Plain, INDENT), (tone, &line)]);
        }
    }
}

fn widest(widths: impl Iterator<Item = usize>) -> usize {
    widths.max().unwrap_or(0)
}

fn draw_difference(page: &mut Page, difference: &ChangeLine, subjects: usize, values: usize) {
    let subject = format!("{INDENT}{}  ", padded(&label(difference), subjects));
    let under = " ".repeat(INDENT.len() + subjects + "  ".len());
    let joined = difference.values.join(ARROW);
    let space = " ".repeat(values.saturating_sub(joined.width()) + "   ".len());
    let mut connection = Some(difference.connection.as_str()).filter(|it| !it.is_empty());
    if subject.width() + joined.width() <= page.width {
        let width = subject.width() + joined.width() + space.len() + difference.connection.width();
        let beside = connection.take_if(|_| width <= page.width);
        page.line(&[
            (Tone::Strong, &subject),
            (Tone::Plain, &joined),
            (Tone::Plain, &space),
            (Tone::Faint, beside.unwrap_or_default()),
        ]);
    } else {
        let mut lead = subject.as_str();
        if subject.width() > under.len() {
            page.wrapped(&[(Tone::Plain, INDENT)], (Tone::Strong, &label(difference)));
            lead = &under;
        }
        let tenses = match difference.values.len() {
            2 => ["was ", "now "],
            _ => ["", ""],
        };
        for (value, tense) in difference.values.iter().zip(tenses) {
            let prefix = [(Tone::Strong, lead), (Tone::Faint, tense)];
            page.wrapped(&prefix, (Tone::Plain, value));
            lead = &under;
        }
    }
    if let Some(connection) = connection {
        page.wrapped(&[(Tone::Plain, &under)], (Tone::Faint, connection));
    }
}

fn label(difference: &ChangeLine) -> String {
    format!("{}{}", difference.subject, difference.fate)
}
