//! Secrets with parts, such as JSON. A program may print one part alone.

use super::bytes::{ByteRange, is_blank, is_line_break, is_quote, run_end};
use super::values;

/// Keeps the scan linear where every word of a line opens a structure.
const MAX_BYTES: usize = 4096;

/// Whether the text opens an object or a list, as `{"a": …` and `[{"a": …` do.
pub fn opens(text: &[u8]) -> bool {
    let inside = run_end(text, 0, |byte| {
        byte.is_ascii_whitespace() || b"{[\\".contains(&byte)
    });
    matches!(text, [b'{' | b'[', next, ..] if [text[0], *next] != *b"{{")
        && text.get(inside).copied().is_some_and(is_quote)
}

/// The structure at `at`, less any quotes around it, as far as its line holds it.
pub fn read(text: &[u8], at: usize) -> Option<ByteRange> {
    let start = run_end(text, at, |byte| is_quote(byte) || byte == b'\\');
    opens(&text[start..]).then_some(())?;
    let mut depth = 0;
    let text = &text[..text.len().min(start + MAX_BYTES)];
    let length = text[start..].iter().position(|&byte| {
        depth += i32::from(b"{[".contains(&byte)) - i32::from(b"}]".contains(&byte));
        depth == 0 || is_line_break(byte)
    });
    let end = length.map(|length| start + length + usize::from(depth == 0));
    Some(start..end.unwrap_or(text.len()))
}

/// A script that fills in `{"token": "$TOKEN"}` holds no secret itself.
pub fn is_template(structure: &[u8]) -> bool {
    structure.split(|&byte| is_quote(byte)).any(|string| {
        values::is_reference(string) && !string.get(1).is_some_and(u8::is_ascii_lowercase)
    })
}

/// The strings of a structure but not its keys, and whatever looks generated in `a=b;c:d`.
pub fn parts(value: &str) -> impl Iterator<Item = &str> {
    let quoted = value.contains("\":") || opens(value.as_bytes());
    let pieces: Vec<&str> = value.split(['"', '\'']).filter(|_| quoted).collect();
    let strings = (1..pieces.len().saturating_sub(1))
        .step_by(2)
        .filter_map(move |at| {
            let after = pieces[at + 1].bytes().find(|&byte| !is_blank(byte));
            (after != Some(b':')).then(|| pieces[at].trim_end_matches('\\'))
        });
    let words = value.split(|c: char| c.is_whitespace() || "\"'=:;,&@".contains(c));
    strings
        .chain(words.filter(|word| values::looks_generated(word.as_bytes())))
        .filter(|part| !values::is_harmless(part.as_bytes()))
}
