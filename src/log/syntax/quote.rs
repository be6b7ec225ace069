//! Go's `%q`, and the JSON and Python escapes that nearly coincide with it.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while_m_n};
use nom::character::complete::{anychar, char, one_of};
use nom::combinator::{eof, opt, recognize, value};
use nom::multi::{fold_many0, many0_count};
use nom::sequence::preceded;

use super::Parsed;

/// What stands between quotes, still escaped: `echo \"hi\"` in `echo \"hi\"" did not`.
pub fn quoted_text(text: &str) -> Parsed<'_, &str> {
    let escape = recognize((char('\\'), opt(anychar)));
    recognize(many0_count(alt((ordinary, escape)))).parse(text)
}

/// A run with no quote and no backslash.
fn ordinary(text: &str) -> Parsed<'_, &str> {
    match memchr::memchr2(b'"', b'\\', text.as_bytes()).unwrap_or(text.len()) {
        0 => Err(nom::Err::Error(())),
        length => Ok((&text[length..], &text[..length])),
    }
}

/// The text up to the first unescaped `"`, and what follows that quote if there is one.
pub fn split_at_closing_quote(text: &str) -> (&str, Option<&str>) {
    let (rest, inside) = quoted_text(text).unwrap_or(("", text));
    (inside, rest.strip_prefix('"'))
}

#[derive(Clone)]
enum Decoded<'a> {
    Text(&'a str),
    Character(char),
    Byte(u8),
}

/// Gives bytes, because `\xHH` need not be UTF-8. An unknown escape is kept as written.
pub fn unescape(text: &str) -> Vec<u8> {
    let piece = alt((
        ordinary.map(Decoded::Text),
        preceded(char('\\'), escape),
        anychar.map(Decoded::Character),
    ));
    let append = |mut bytes: Vec<u8>, piece| {
        match piece {
            Decoded::Text(text) => bytes.extend_from_slice(text.as_bytes()),
            Decoded::Character(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            Decoded::Byte(byte) => bytes.push(byte),
        }
        bytes
    };
    let decoded = fold_many0(piece, || Vec::with_capacity(text.len()), append).parse(text);
    decoded.map(|(_, bytes)| bytes).unwrap_or_default()
}

/// What follows a backslash: `n`, `xff`, `u00e9`, or the start of one at the end of a cut text.
fn escape(text: &str) -> Parsed<'_, Decoded<'_>> {
    let some_digits = take_while_m_n(0, 7, |c: char| c.is_ascii_hexdigit());
    alt((
        one_of("\"\\/'").map(Decoded::Character),
        control.map(Decoded::Byte),
        preceded(char('x'), hex(2)).map(|byte| Decoded::Byte(byte as u8)),
        code_point.map(Decoded::Character),
        value(Decoded::Text(""), (opt((one_of("xuU"), some_digits)), eof)),
    ))
    .parse(text)
}

/// `n`, `t` and the other letters of C, which stand for the bytes from 7 on in this order.
fn control(text: &str) -> Parsed<'_, u8> {
    let byte = |letter| Some(7 + "abtnvfr".find(letter)? as u8);
    anychar.map_opt(byte).parse(text)
}

/// `u00e9`, `U000e0001`, or JSON's pair `ud83d\ude00`.
fn code_point(text: &str) -> Parsed<'_, char> {
    let pair = |(high, low): (u32, u32)| char::decode_utf16([high as u16, low as u16]).next()?.ok();
    alt((
        preceded(char('u'), hex(4)).map_opt(char::from_u32),
        preceded(char('U'), hex(8)).map_opt(char::from_u32),
        (preceded(char('u'), hex(4)), preceded(tag("\\u"), hex(4))).map_opt(pair),
    ))
    .parse(text)
}

fn hex<'a>(width: usize) -> impl Parser<&'a str, Output = u32, Error = ()> {
    take_while_m_n(width, width, |c: char| c.is_ascii_hexdigit())
        .map_res(|digits| u32::from_str_radix(digits, 16))
}
