//! The lines of a private key, inside a PEM block or astray.

use bstr::ByteSlice;

use super::bytes::{
    ByteRange, alphanumeric_or, is_blank, is_line_break, is_quote, run_end, run_start,
};
use super::values::character_kinds;

/// Above the size of an armoured 8192-bit key. A block with no end is taken to stop here.
const MAX_BLOCK_BYTES: usize = 16 * 1024;
/// The widths at which PEM, OpenSSH and `base64` wrap.
const LINE_WIDTHS: [usize; 3] = [64, 70, 76];

#[derive(Default)]
pub struct Blocks {
    read_until: usize,
}

impl Blocks {
    pub fn visit(&mut self, text: &[u8], word: &ByteRange, found: &mut Vec<ByteRange>) {
        if word.start < self.read_until {
            return;
        }
        if &text[word.clone()] == b"BEGIN" && text[..word.start].ends_with(b"-----") {
            let label = &text[word.end..run_end(text, word.end, alphanumeric_or(b" "))];
            let start = word.end + label.len();
            let rest = &text[start..text.len().min(start + MAX_BLOCK_BYTES)];
            let end = rest.find("-----END").map(|length| start + length);
            if label.contains_str("PRIVATE KEY") {
                self.read_until = end.unwrap_or(start + rest.len());
                found.extend(key_material(&text[..self.read_until], start));
            } else if let Some(end) =
                end.filter(|&end| !text[start..end].contains_str("-----BEGIN"))
            {
                self.read_until = end;
            }
        } else if word.len() >= 8 {
            let run = run_start(text, word.start, is_base64)..run_end(text, word.end, is_base64);
            self.read_until = run.end;
            let run = after_written_line_break(text, run);
            if LINE_WIDTHS.contains(&run.len())
                && is_random(&text[run.clone()])
                && stands_alone(text, &run)
            {
                found.push(run);
            }
        }
    }
}

/// The header of a private key that `text` leaves open, while its lines may still be coming.
pub fn unclosed(text: &str) -> Option<&'static str> {
    const HEADER: &str = "-----BEGIN PRIVATE KEY-----";
    // Making a searcher costs more than most lines take to read.
    memchr::memchr(b'Y', text.as_bytes())?;
    let (before, after) = text.as_bytes().rsplit_once_str("PRIVATE KEY")?;
    let opens = before.rfind("-----BEGIN") > before.rfind("-----END");
    let last_line = after.lines().skip(1).last().unwrap_or_default();
    let goes_on = last_line.is_empty()
        || key_material(last_line, 0).next().is_some()
        || last_line.contains_str(": ");
    (opens && goes_on).then_some(HEADER)
}

/// A script may build a key with `echo`, so only the base64 between the markers is taken.
fn key_material(text: &[u8], mut at: usize) -> impl Iterator<Item = ByteRange> {
    let runs = std::iter::from_fn(move || {
        let start = run_end(text, at, |byte| !is_base64(byte));
        at = run_end(text, start, is_base64);
        (start < at).then(|| after_written_line_break(text, start..at))
    });
    runs.filter(|run| {
        let bytes = &text[run.clone()];
        let is_last_line = bytes.len() > 2 && bytes.ends_with(b"=")
            || bytes.len().is_multiple_of(4) && character_kinds(bytes) > 1;
        bytes.len() >= 40
            || bytes.len() >= 16 && is_random(bytes)
            || is_last_line && stands_alone(text, run)
    })
}

fn after_written_line_break(text: &[u8], run: ByteRange) -> ByteRange {
    run.start + usize::from(text[..=run.start].ends_with(b"\\n"))..run.end
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Unlike a digest, which has one case, and a path, which has few capitals.
fn is_random(run: &[u8]) -> bool {
    run.iter().any(u8::is_ascii_lowercase)
        && run.iter().filter(|byte| byte.is_ascii_uppercase()).count() * 5 > run.len()
}

fn stands_alone(text: &[u8], run: &ByteRange) -> bool {
    let is_edge = |byte: u8| is_line_break(byte) || is_quote(byte) || is_blank(byte);
    let before = &text[..run.start];
    (before.last().copied().is_none_or(is_edge) || before.ends_with(b"\\n"))
        && text
            .get(run.end)
            .is_none_or(|&byte| is_edge(byte) || byte == b'\\')
}
