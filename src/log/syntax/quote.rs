//! Undoes Go's `%q`, and the JSON and Python escapes that nearly coincide with it.

/// The text up to the first unescaped `"`, and what follows that quote if there is one.
pub fn split_at_closing_quote(text: &str) -> (&str, Option<&str>) {
    let mut from = 0;
    while let Some(found) = text
        .as_bytes()
        .get(from..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        let at = from + found;
        if text.as_bytes()[at] == b'"' {
            return (&text[..at], Some(&text[at + 1..]));
        }
        from = at + 2;
    }
    (text, None)
}

/// Gives bytes, because `\xHH` is one raw byte. An escape that the end cuts short is dropped, and
/// an unknown one is kept as written.
pub fn unescape(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some((before, escape)) = text.split_once('\\') {
        bytes.extend_from_slice(before.as_bytes());
        text = decode(escape, &mut bytes).unwrap_or_else(|| {
            if is_cut_short(escape) {
                return "";
            }
            bytes.push(b'\\');
            escape
        });
    }
    bytes.extend_from_slice(text.as_bytes());
    bytes
}

fn is_cut_short(escape: &str) -> bool {
    escape.is_empty()
        || (escape.len() < 9
            && escape
                .strip_prefix(['x', 'u', 'U'])
                .is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit())))
}

/// Decodes the escape that follows a backslash, and returns the text after it.
fn decode<'a>(escape: &'a str, bytes: &mut Vec<u8>) -> Option<&'a str> {
    let (letter, rest) = escape.split_at_checked(1)?;
    let (character, rest) = match letter {
        "a" => ('\x07', rest),
        "b" => ('\x08', rest),
        "t" => ('\t', rest),
        "n" => ('\n', rest),
        "v" => ('\x0b', rest),
        "f" => ('\x0c', rest),
        "r" => ('\r', rest),
        "\"" | "\\" | "/" | "'" => (letter.chars().next()?, rest),
        "x" => {
            let (byte, rest) = hex(rest, 2)?;
            bytes.push(byte as u8);
            return Some(rest);
        }
        "u" | "U" => code_point(rest, if letter == "u" { 4 } else { 8 })?,
        _ => return None,
    };
    bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(rest)
}

fn code_point(text: &str, width: usize) -> Option<(char, &str)> {
    let (first, rest) = hex(text, width)?;
    if let Some(character) = char::from_u32(first) {
        return Some((character, rest));
    }
    let (second, rest) = hex(rest.strip_prefix("\\u")?, 4)?;
    Some((
        char::decode_utf16([first as u16, second as u16])
            .next()?
            .ok()?,
        rest,
    ))
}

fn hex(text: &str, width: usize) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at_checked(width)?;
    Some((
        digits
            .chars()
            .try_fold(0, |value, digit| Some(value << 4 | digit.to_digit(16)?))?,
        rest,
    ))
}
