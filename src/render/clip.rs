//! Makes foreign text fit to show, and short enough.
//!
//! Text is cut only at spaces. A CI system masks the secrets that it knows by searching for them
//! whole, so half of one would get past it.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::defuse::defuse;

/// A text's only word is kept though it does not fit, unless it is longer than this.
const MAX_WORD_BYTES: usize = 1000;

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

/// A command without its continuations and alignment, in about `columns`.
pub fn one_line(text: &str, columns: usize) -> String {
    let joined = text.replace("\\\n", " ");
    let words = joined.split([' ', '\t', '\n']);
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    middle(&shown(&words.join(" ")), columns)
}

/// Keeps the start.
pub fn head(text: &str, columns: usize) -> String {
    if bytes_within(text.chars(), columns) == text.len() {
        return text.to_owned();
    }
    let room = bytes_within(text.chars(), columns.saturating_sub(" …".width()));
    let indent = text.len() - text.trim_start_matches(' ').len();
    let first_word = indent + text[indent..].find(' ').unwrap_or(text.len() - indent);
    let words = text[..text.ceil_char_boundary(room + 1)].rfind(' ');
    let first_word = Some(first_word).filter(|&end| end <= MAX_WORD_BYTES);
    let (kept, rest) = text.split_at(words.max(first_word).unwrap_or(0));
    match kept.trim_end_matches(' ') {
        kept if rest.trim().is_empty() => kept.to_owned(),
        "" => "…".to_owned(),
        kept => format!("{kept} …"),
    }
}

/// Keeps the end.
pub fn tail(text: &str, columns: usize) -> String {
    if bytes_within(text.chars(), columns) == text.len() {
        return text.to_owned();
    }
    let words = last_words(text, columns.saturating_sub("… ".width()));
    let last_word = &text[text.trim_end().rfind(' ').map_or(0, |space| space + 1)..];
    let is_cut_off = words.len() < last_word.len() && last_word.len() <= MAX_WORD_BYTES;
    match if is_cut_off { last_word } else { words } {
        kept if kept.len() == text.len() => kept.to_owned(),
        kept => format!("… {kept}"),
    }
}

/// Keeps both ends, since an error's reason and a command's target tend to come last.
pub fn middle(text: &str, columns: usize) -> String {
    if bytes_within(text.chars(), columns) == text.len() {
        return text.to_owned();
    }
    let end = last_words(text, columns / 3);
    let start = text[..text.len() - end.len()].trim_end();
    let start = head(start, columns.saturating_sub(end.width() + 1));
    format!("{start} {end}").trim_end().to_owned()
}

/// As many whole words as fit, but never the first.
fn last_words(text: &str, columns: usize) -> &str {
    let start = text.len() - bytes_within(text.chars().rev(), columns);
    let with_space = &text[text.floor_char_boundary(start.saturating_sub(1))..];
    with_space.split_once(' ').map_or("", |(_, words)| words)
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
