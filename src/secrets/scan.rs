//! One pass over a text's words, offering each to the rules. No rule returns a line break.

use super::commands::Commands;
use super::private_keys::Blocks;
use super::{Span, pairs, tokens, urls};

pub fn secrets(text: &[u8]) -> Vec<Span> {
    let mut found = Vec::new();
    let mut commands = Commands::default();
    let mut blocks = Blocks::default();
    let mut at = 0;
    while let Some(word) = next_word(text, at) {
        commands.visit(text, &word, &mut found);
        blocks.visit(text, &word, &mut found);
        let secret = tokens::starting_at(text, word.start)
            .or_else(|| urls::credentials(text, &word))
            .or_else(|| urls::channel_token(text, &word))
            .or_else(|| pairs::value_after(text, &word));
        // Skipping what was found keeps the pass linear.
        at = secret
            .as_ref()
            .map_or(word.end, |secret| secret.end.max(word.end));
        found.extend(secret);
    }
    found
}

/// The next run of letters and digits. The `n` of a written `\n` is no part of it.
fn next_word(text: &[u8], from: usize) -> Option<Span> {
    let mut start = from + text[from..].iter().position(u8::is_ascii_alphanumeric)?;
    let end = run_end(text, start, |byte| byte.is_ascii_alphanumeric());
    if end - start > 1 && text[..=start].ends_with(b"\\n") {
        start += 1;
    }
    Some(start..end)
}

/// Where the bytes from `from` stop being accepted.
pub fn run_end(text: &[u8], from: usize, accept: impl Fn(u8) -> bool) -> usize {
    from + text[from..]
        .iter()
        .take_while(|&&byte| accept(byte))
        .count()
}

/// Where the accepted bytes before `end` start, looking back no further than any real name or indent.
pub fn run_start(text: &[u8], end: usize, accept: impl Fn(u8) -> bool) -> usize {
    end - text[..end]
        .iter()
        .rev()
        .take(100)
        .take_while(|&&byte| accept(byte))
        .count()
}

/// Where `value` stands with no letter or digit against it.
pub fn whole_matches<'a>(text: &'a str, value: &'a str) -> impl Iterator<Item = Span> {
    let spans = text.match_indices(value);
    let spans = spans.map(|(start, value)| start..start + value.len());
    spans.filter(|span| {
        !text[..span.start].ends_with(char::is_alphanumeric)
            && !text[span.end..].starts_with(char::is_alphanumeric)
    })
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'')
}

/// Whether `word` is in a list of words with spaces between them, in any case.
pub fn is_one_of(word: &[u8], list: &str) -> bool {
    list.as_bytes()
        .split(|&byte| byte == b' ')
        .any(|entry| entry.eq_ignore_ascii_case(word))
}

pub fn ends_with_one_of(word: &[u8], list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|ending| {
        let start = word.len().checked_sub(ending.len());
        start.is_some_and(|start| word[start..].eq_ignore_ascii_case(ending))
    })
}
