//! Shortens and splits long text between words. A CI system can mask only a secret that is whole.

use bstr::ByteSlice;

use crate::text::{SPACES, end_of_words, words_within};

const MAX_NAMED_BYTES: usize = 160;
/// More than is kept of any line, so that both halves of a word split this deep are dropped later.
const SPLIT_DEPTH: usize = 40 << 10;

/// Short enough to be named in a sentence.
pub fn shortened(text: &str) -> String {
    match words_within(text, MAX_NAMED_BYTES) {
        start if start.len() < text.len() => format!("{start} …"),
        whole => whole.to_owned(),
    }
}

/// Adds the line to `kept`, with ` … ` for its middle if it is longer than `max`.
#[inline]
pub fn push_shortened(kept: &mut Vec<u8>, line: &[u8], max: usize) {
    if line.len() <= max {
        kept.extend_from_slice(line);
    } else {
        push_ends(kept, line, max);
    }
}

#[cold]
fn push_ends(kept: &mut Vec<u8>, line: &[u8], max: usize) {
    let end = &line[line.len() - max / 2..];
    let (partial_word, words) = end.split_at(end.find_byteset(SPACES).unwrap_or(end.len()));
    // Output with no last line break runs into the next trace record: `1,2,3,+ grep -q x`.
    let pluses = &partial_word[partial_word.trim_end_with(|c| c == '+').len()..];
    kept.extend_from_slice(&line[..end_of_words(line, max / 2)]);
    kept.extend_from_slice(" …".as_bytes());
    if !pluses.is_empty() && !words.is_empty() {
        kept.push(b' ');
        kept.extend_from_slice(pluses);
    }
    kept.extend_from_slice(words);
}

/// Where to split a line that has grown too long to wait for its end.
pub fn split_point(line: &[u8]) -> usize {
    let from = line.len().saturating_sub(2 * SPLIT_DEPTH);
    let space = line[from..].rfind_byteset(SPACES);
    from + space.map_or(SPLIT_DEPTH.min(line.len()), |at| at + 1)
}
