//! The grammar of single lines. `grammar/formats` describes each with a sample.

pub mod cue;
pub mod error;
pub mod legacy;
pub mod line;
pub mod name;
pub mod paste;
pub mod quote;

use nom::Parser;
use nom::character::complete::{char, space0};
use nom::combinator::{eof, opt, value};

type Parsed<'a, T> = nom::IResult<&'a str, T, ()>;

fn line_end(text: &str) -> Parsed<'_, ()> {
    value((), (space0, opt(char('\r')), opt(char('\r')), eof)).parse(text)
}

pub fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

/// How many bytes in a row pass the test, from the first on.
#[inline]
pub fn run_length(bytes: &[u8], test: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().take_while(|byte| test(byte)).count()
}

pub fn leading_digits(text: &str) -> &str {
    &text[..run_length(text.as_bytes(), u8::is_ascii_digit)]
}
