//! Words: counted, and cut apart. A CI system masks a secret only where it finds the whole of it.

use bstr::ByteSlice;

pub const SPACES: &str = " \t\r\n";

/// The whole words in the first `max` bytes.
pub fn words_within(text: &str, max: usize) -> &str {
    &text[..end_of_words(text.as_bytes(), max)]
}

pub fn end_of_words(text: &[u8], max: usize) -> usize {
    text.get(..=max)
        .map_or(text.len(), |start| start.rfind_byteset(SPACES).unwrap_or(0))
}

/// `1 run`, `2 runs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
