//! The comparison with a good run, in columns where they fit.

use unicode_width::UnicodeWidthStr;

use super::page::{Page, Tone, padded};
use crate::render::wording::{Comparison, Difference};
use crate::render::{Style, clip};

const INDENT: &str = "  ";
const ARROW: &str = " → ";
/// A longer subject does not push the other rows' values aside.
const WIDEST_SUBJECT: usize = 22;

pub fn draw(page: &mut Page, comparison: &Comparison, style: &Style) {
    page.gap();
    page.wrapped(&[], (Tone::Strong, &comparison.heading));
    let differences = &comparison.differences;
    let subjects = differences
        .iter()
        .map(|difference| label(difference).width());
    let subjects = subjects
        .filter(|&width| width <= WIDEST_SUBJECT)
        .max()
        .unwrap_or(0);
    let room = page.width - INDENT.len() - subjects - "  ".len() - "   ".len();
    let longest_connection = differences
        .iter()
        .map(|difference| difference.connection.width())
        .max();
    let values = differences
        .iter()
        .map(|difference| difference.values.join(ARROW).width());
    let values = values
        .filter(|width| width + longest_connection.unwrap_or(0) <= room)
        .max()
        .unwrap_or(0);
    for difference in differences {
        draw_difference(page, difference, subjects, values);
    }
    for line in &comparison.closing {
        page.wrapped(
            &[(Tone::Plain, INDENT)],
            (Tone::Plain, &line.replace('`', "")),
        );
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

fn draw_difference(page: &mut Page, difference: &Difference, subjects: usize, values: usize) {
    let subject = format!("{INDENT}{}  ", padded(&label(difference), subjects));
    let under = " ".repeat(INDENT.len() + subjects + "  ".len());
    let joined = difference.values.join(ARROW);
    let space = " ".repeat(values.saturating_sub(joined.width()) + "   ".len());
    let mut connection = difference.connection.as_str();
    if subject.width() + joined.width() <= page.width {
        let fits =
            subject.width() + joined.width() + space.len() + connection.width() <= page.width;
        let beside = if fits {
            std::mem::take(&mut connection)
        } else {
            ""
        };
        page.line(&[
            (Tone::Strong, &subject),
            (Tone::Plain, &joined),
            (Tone::Plain, &space),
            (Tone::Faint, beside),
        ]);
    } else {
        let mut lead = subject.as_str();
        if subject.width() > under.len() {
            page.wrapped(&[(Tone::Plain, INDENT)], (Tone::Strong, &label(difference)));
            lead = &under;
        }
        let tenses: &[_] = if difference.values.len() == 2 {
            &["was ", "now "]
        } else {
            &[""]
        };
        for (value, tense) in difference.values.iter().zip(tenses) {
            page.wrapped(
                &[(Tone::Strong, lead), (Tone::Faint, tense)],
                (Tone::Plain, value),
            );
            lead = &under;
        }
    }
    if !connection.is_empty() {
        page.wrapped(&[(Tone::Plain, &under)], (Tone::Faint, connection));
    }
}

fn label(difference: &Difference) -> String {
    format!("{}{}", difference.subject, difference.fate)
}
