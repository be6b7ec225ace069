//! What a terminal would have made of a line: no escape codes, no overwritten progress bars.

use std::borrow::Cow;

use memchr::{memchr, memchr3};

use super::syntax::run_length;
use crate::grammar::lists::log::{ESCAPE_STAND_INS, OVERWRITTEN_EVIDENCE, SPELT_ESCAPES};
use crate::shell::xtrace::TraceLine;

/// Where to remove the legacy builder's colour codes that have lost their escape character.
#[derive(Clone, Copy, PartialEq)]
enum BareColours {
    AtStart,
    /// Safe in output only: a script may spell such codes out.
    Anywhere,
}

/// The line without escape sequences.
pub fn plain(text: &str) -> Cow<'_, str> {
    without_sequences(text, BareColours::AtStart)
}

fn without_sequences(text: &str, bare: BareColours) -> Cow<'_, str> {
    let anywhere = bare == BareColours::Anywhere;
    let (mut kept, mut done, mut from) = (String::new(), 0, 0);
    while let Some(found) = memchr::memchr2(0x1b, b'[', &text.as_bytes()[from..]) {
        let at = from + found;
        let (before, rest) = (&text[done..at], &text[at..]);
        from = at + 1;
        let (before, length) = if rest.starts_with('\x1b') {
            (before, sequence_length(rest.as_bytes()))
        } else {
            let Some(length) = colour_length(rest.as_bytes()) else {
                continue;
            };
            let stand_in = ESCAPE_STAND_INS
                .iter()
                .find_map(|escape| before.strip_suffix(escape));
            let orphan = matches!(&rest[..length], "[91m" | "[0m")
                && ((before.is_empty() && kept.is_empty()) || (anywhere && !spells_escape(before)));
            let Some(before) = stand_in.or(orphan.then_some(before)) else {
                continue;
            };
            (before, length)
        };
        kept.push_str(before);
        done = at + length;
        from = done;
    }
    if done == 0 {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(kept + &text[done..])
    }
}

fn spells_escape(text: &str) -> bool {
    SPELT_ESCAPES.iter().any(|escape| text.ends_with(escape))
}

fn colour_length(bytes: &[u8]) -> Option<usize> {
    let digits = run_length(&bytes[1..], |byte| matches!(byte, b'0'..=b'9' | b';'));
    matches!(bytes.get(1 + digits), Some(b'm' | b'K')).then_some(digits + 2)
}

fn sequence_length(bytes: &[u8]) -> usize {
    let through = |is_body: fn(&u8) -> bool, start: usize| {
        let end = start + run_length(&bytes[start..], is_body);
        end + usize::from(bytes.get(end).is_some_and(u8::is_ascii))
    };
    match bytes.get(1) {
        // Jenkins hides its notes between "conceal" and "reset".
        Some(b'[') if bytes.starts_with(b"\x1b[8mha:") => {
            1 + memchr(0x1b, &bytes[1..]).unwrap_or(bytes.len() - 1)
        }
        Some(b'[') => through(|byte| (0x20..0x40).contains(byte), 2),
        Some(b']' | b'_' | b'P') => match memchr::memchr2(0x07, 0x1b, &bytes[2..]) {
            Some(end) => end + 2 + usize::from(bytes[end + 2] == 0x07),
            None => bytes.len(),
        },
        _ => through(|byte| (0x20..0x30).contains(byte), 1),
    }
}

/// Passes on what stays visible of an output line, and any trace or error that was overwritten.
pub fn shown_lines(text: &str, mut each: impl FnMut(&str)) {
    if memchr3(0x1b, b'[', b'\r', text.as_bytes()).is_none() {
        return each(text);
    }
    let text = without_sequences(text, BareColours::Anywhere);
    if memchr(b'\r', text.as_bytes()).is_none() {
        return each(&text);
    }
    let body = text.trim_end_matches(['\r', ' ']);
    let mut start = 0;
    for (at, _) in body.match_indices('\r') {
        let piece = &body[start..at];
        let is_trace = TraceLine::parse(piece).is_some();
        // A script with Windows line ends has `\r` in the words that the shell prints back.
        if body[at + 1..].starts_with([':', '\'', '"', '’'])
            || (is_trace && body[at + 1..].starts_with(' '))
        {
            continue;
        }
        if is_trace || OVERWRITTEN_EVIDENCE.iter().any(|mark| piece.contains(mark)) {
            each(piece);
        }
        start = at + 1;
    }
    let end = text[body.len()..]
        .find('\r')
        .map_or(text.len(), |at| body.len() + at + 1);
    each(&text[start..end]);
}
