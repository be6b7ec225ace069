//! Where a value ends, and what it looks like.

use bstr::ByteSlice;

use super::bytes::{
    ByteRange, alphabetic_or, alphanumeric_or, ends_with_one_of, is_line_break, is_one_of,
    is_quote, run_end, starts_with_one_of,
};
use crate::grammar::lists::secrets::values::{FILE_ENDINGS, HARMLESS_WORDS, LOCATION_STARTS};

/// The value that starts at `at`, less its quotes. `enclosing` is a quote that opened before its
/// name, as in bash's trace `export 'A=b c'`. A reference to a variable is no value.
pub fn read(text: &[u8], at: usize, enclosing: Option<u8>) -> Option<ByteRange> {
    let (start, quote) = match text[at..] {
        [quote, ..] if is_quote(quote) => (at + 1, Some(&text[at..=at])),
        [b'\\', quote, ..] if is_quote(quote) => (at + 2, Some(&text[at..at + 2])),
        [b'$', b'\'', ..] => (at + 2, Some(&text[at + 1..at + 2])),
        _ => (at, None),
    };
    // A quote before a space closes a string, as in `grep "token=" file`.
    if text.get(start).is_none_or(u8::is_ascii_whitespace) || is_reference(&text[start..]) {
        return None;
    }
    let end = match quote {
        Some(quote) => quoted_end(text, start, quote),
        None => bare_end(text, start, enclosing),
    };
    (start < end).then_some(start..end)
}

fn quoted_end(text: &[u8], mut at: usize, quote: &[u8]) -> usize {
    while at < text.len() && !is_line_break(text[at]) && !starts_expansion(&text[at..]) {
        match written_quote(&text[at..]) {
            Some(length) if quote != b"\\\"" => at += length,
            _ if text[at..].starts_with(quote) => break,
            _ => at += 1,
        }
    }
    at
}

/// The length of a quote that is part of a value, as bash, ash and JSON write one.
fn written_quote(text: &[u8]) -> Option<usize> {
    [r"'\''", r#"'"'"'"#, r#"\""#, r"\\"]
        .into_iter()
        .find(|written| text.starts_with(written.as_bytes()))
        .map(str::len)
}

/// dash traces a value without quotes, so punctuation ends one only where more text plainly starts.
fn bare_end(text: &[u8], start: usize, enclosing: Option<u8>) -> usize {
    let mut end = start;
    loop {
        let rest = &text[end..];
        end += match rest {
            [] | [b'\n' | b'\r', ..] | [b'\\', b'n', ..] | [b'&', b'&', ..] | [b'<', b'/', ..] => {
                break;
            }
            [b';' | b'&' | b',' | b' ', next @ ..] if starts_pair(next) => break,
            _ if starts_expansion(rest) => break,
            [b'\'', ..] if let Some(length) = written_quote(rest) => length,
            [b'\\', b' ', ..] => 2,
            [byte, ..] if Some(*byte) == enclosing => return end,
            [b' ' | b'\t', ..] if enclosing.is_none() => break,
            [b'"' | b'\'', b',' | b'>' | b'|' | b':' | b']' | b'}', ..] => break,
            _ => 1,
        };
    }
    let value = text[start..end].trim_end_with(|c| ";,)}]\"'\\ ".contains(c));
    start + value.len()
}

fn starts_pair(text: &[u8]) -> bool {
    let name = run_end(text, 0, alphabetic_or(b"_-"));
    name > 0
        && text.get(name) == Some(&b'=')
        && text.get(name + 1).is_some_and(|&b| b > b' ' && b != b'=')
}

fn starts_expansion(text: &[u8]) -> bool {
    matches!(text, [b'$', b'{' | b'(', ..])
}

/// `$TOKEN`, `$(cat file)`, `{{ token }}` and the like, but not a password such as `$ecR3t!`.
pub fn is_reference(text: &[u8]) -> bool {
    let text = text.strip_prefix(b"\\").unwrap_or(text);
    match text {
        [b'$', b'{' | b'(' | b'@' | b'*', ..] | [b'`', ..] | [b'{', b'{', ..] => true,
        [b'%', b's', rest @ ..] => !rest.first().is_some_and(u8::is_ascii_alphanumeric),
        [b'$', rest @ ..] => {
            let (name, after) = rest.split_at(run_end(rest, 0, alphanumeric_or(b"_")));
            let is_hash = name.len() <= 2 && after.starts_with(b"$");
            let is_password = after.first().is_some_and(|byte| b"!#%^*+".contains(byte))
                || character_kinds(name) == 3 && !name.contains(&b'_');
            !name.is_empty() && !is_hash && !is_password
        }
        _ => false,
    }
}

/// Whether a value is safe to show even under a secret's name.
pub fn is_harmless(value: &[u8]) -> bool {
    value.len() < 2
        || !value
            .iter()
            .any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        || is_one_of(value.trim_end_with(|c| c == '.'), HARMLESS_WORDS)
        || value.starts_with(b"<") && value.ends_with(b">")
        || is_reference(value)
        || is_version(value)
        || is_location(value)
}

fn is_version(value: &[u8]) -> bool {
    let value = value.trim_start_with(|c| "v^~<>=".contains(c));
    let ([_, b':', value @ ..] | value) = value;
    let major = run_end(value, 0, |byte| byte.is_ascii_digit());
    (1..=4).contains(&major)
        && matches!(value[major..], [b'.', b'0'..=b'9', ..])
        && value
            .iter()
            .all(|&b| b.is_ascii_lowercase() || b.is_ascii_digit() || b".-+~_*".contains(&b))
}

/// Says where a secret is kept, or names a digest. A base64 secret can start with `/` too.
fn is_location(value: &[u8]) -> bool {
    let is_base64 = value.len() >= 20 && character_kinds(value) == 3 && !value.contains(&b'.');
    value.starts_with(b"/") && !is_base64
        || starts_with_one_of(value, LOCATION_STARTS)
        || ends_with_one_of(value, FILE_ENDINGS)
}

/// How many of lower case, upper case and digits occur.
pub fn character_kinds(value: &[u8]) -> usize {
    let has = |kind: fn(&u8) -> bool| usize::from(value.iter().any(kind));
    has(u8::is_ascii_lowercase) + has(u8::is_ascii_uppercase) + has(u8::is_ascii_digit)
}

/// Unlike a word, a name or a number.
pub fn looks_generated(value: &[u8]) -> bool {
    let is_mixed = |part: &[u8]| {
        let changes = |kind: fn(&u8) -> bool| {
            part.windows(2)
                .filter(|p| kind(&p[0]) != kind(&p[1]))
                .count()
        };
        part.len() >= 8
            && (changes(u8::is_ascii_digit) >= 2
                || changes(u8::is_ascii_uppercase) * 2 > part.len())
            || part.len() >= 12 && changes(u8::is_ascii_digit) > 0
    };
    !value.contains(&b' ')
        && (value
            .split(|byte| !byte.is_ascii_alphanumeric())
            .any(is_mixed)
            || value.len() >= 12 && character_kinds(value) == 3)
}

/// A GPG key id or fingerprint.
pub fn is_key_fingerprint(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"0x").unwrap_or(value);
    matches!(digits.len(), 8 | 16 | 40) && digits.iter().all(u8::is_ascii_hexdigit)
}
