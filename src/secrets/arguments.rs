//! Splits a command into arguments, and finds the value in one.

use bstr::ByteSlice;

use super::bytes::{ByteRange, is_line_break, is_quote, run_end};
use super::values;

/// A command's arguments, split loosely enough for scripts, traces and JSON arrays alike.
pub struct CommandLine<'a> {
    pub text: &'a [u8],
    pub arguments: Vec<ByteRange>,
    pub end: usize,
}

impl<'a> CommandLine<'a> {
    pub fn read(text: &'a [u8], mut at: usize) -> Self {
        let mut arguments = Vec::new();
        let end = loop {
            match text[at..] {
                [b' ' | b'\t' | b',', ..] => at += 1,
                [b'\\', b'\n', ..] => at += 2,
                [b'\\', b'\r', b'\n', ..] => at += 3,
                [] | [b'\n' | b'\r' | b';' | b'|' | b'&', ..] => break at,
                _ => {
                    let end = argument_end(text, at);
                    arguments.push(at..end);
                    at = end;
                }
            }
        };
        Self {
            text,
            arguments,
            end,
        }
    }

    pub fn word(&self, argument: &ByteRange) -> &'a [u8] {
        self.text[argument.clone()].trim_with(|c| "\"',]".contains(c))
    }

    /// The value in `argument`, after `skipped` bytes that follow any opening quote.
    pub fn value(&self, argument: &ByteRange, skipped: usize) -> Option<ByteRange> {
        let text = &self.text[..argument.end];
        let quote = Some(text[argument.start]).filter(|&byte| is_quote(byte) && skipped > 0);
        let start = argument.start + usize::from(quote.is_some()) + skipped;
        values::read(text, start.min(text.len()), quote)
    }

    pub fn after_colon(&self, argument: &ByteRange) -> Option<ByteRange> {
        let bytes = &self.text[argument.clone()];
        let colon = bytes.find_byte(b':')?;
        if matches!(bytes.get(colon + 1), Some(b'-' | b'/')) {
            return None;
        }
        self.value(argument, colon + 1 - usize::from(is_quote(bytes[0])))
    }

    pub fn position(&self, wanted: impl Fn(&[u8]) -> bool) -> Option<usize> {
        self.arguments.iter().position(|at| wanted(self.word(at)))
    }

    /// The `X` of `-p X` or `-pX`.
    pub fn flag_value(&self, letter: u8) -> Option<ByteRange> {
        let index = self.position(|word| word.starts_with(&[b'-', letter]))?;
        match self.word(&self.arguments[index]) {
            [_, _] => self.value(self.arguments.get(index + 1)?, 0),
            _ => self.joined_flag_value(letter),
        }
    }

    /// The `X` of `-pX`.
    pub fn joined_flag_value(&self, letter: u8) -> Option<ByteRange> {
        let argument = &self.arguments[self.position(|word| word.starts_with(&[b'-', letter]))?];
        match self.word(argument) {
            [_, _] | b"-password" => None,
            _ => self.value(argument, 2),
        }
    }
}

fn argument_end(text: &[u8], mut at: usize) -> usize {
    loop {
        at = match text[at..] {
            [] | [b' ' | b'\t' | b'\n' | b'\r' | b';' | b'|', ..] | [b'&', b'&' | b' ', ..] => {
                return at;
            }
            [b'\\', next, ..] if !is_line_break(next) => at + 2,
            [quote, ..] if is_quote(quote) => {
                let close = run_end(text, at + 1, |byte| byte != quote && !is_line_break(byte));
                match text[close..] {
                    [byte, b',', ..] if byte == quote => return close + 1,
                    [byte, ..] if byte == quote => close + 1,
                    _ => at + 1,
                }
            }
            _ => at + 1,
        };
    }
}
