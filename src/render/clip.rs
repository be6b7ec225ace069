//! Makes foreign text fit to show, and short enough.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::defuse;

/// One line, defused, with tabs as spaces. A masked run becomes `***`, which hides its length.
pub fn shown(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in defuse(text).chars() {
        match character {
            '\t' => line.push_str("    "),
            '\n' => line.push(' '),
            '*' if line.ends_with("***") => {}
            _ => line.push(character),
        }
    }
    line
}

/// A command without its continuations and alignment, in at most `columns`.
pub fn one_line(text: &str, columns: usize) -> String {
    let joined = text.replace("\\\n", " ");
    let words: Vec<_> = joined
        .split([' ', '\t', '\n'])
        .filter(|word| !word.is_empty())
        .collect();
    middle(&shown(&words.join(" ")), columns)
}

/// Keeps the start.
pub fn head(text: &str, columns: usize) -> String {
    if columns == 0 {
        return String::new();
    }
    if fits(text, columns) {
        return text.to_owned();
    }
    format!(
        "{}…",
        text[..bytes_within(text.chars(), columns.saturating_sub(1))].trim_end()
    )
}

/// Keeps the end.
pub fn tail(text: &str, columns: usize) -> String {
    if fits(text, columns) {
        return text.to_owned();
    }
    format!(
        "…{}",
        &text[text.len() - bytes_within(text.chars().rev(), columns.saturating_sub(1))..]
    )
}

/// Keeps both ends, since an error's reason and a command's target tend to come last.
pub fn middle(text: &str, columns: usize) -> String {
    if fits(text, columns) {
        return text.to_owned();
    }
    let end = &text[text.len() - bytes_within(text.chars().rev(), columns / 3)..];
    head(text, columns.saturating_sub(end.width())) + end
}

fn fits(text: &str, columns: usize) -> bool {
    bytes_within(text.chars(), columns) == text.len()
}

/// Combining marks take no column, so bytes are bounded as well.
fn bytes_within(characters: impl Iterator<Item = char>, columns: usize) -> usize {
    let (mut width, mut bytes) = (0, 0);
    for character in characters {
        width += character.width().unwrap_or(0);
        if width > columns || bytes > columns.saturating_mul(8) {
            break;
        }
        bytes += character.len_utf8();
    }
    bytes
}
