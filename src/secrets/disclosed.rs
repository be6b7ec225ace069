//! Which build arguments may be kept or printed. A name such as `FONTAWESOME` does not say that it
//! holds a secret, so a value is secret unless there is a reason to think otherwise.

use std::rc::Rc;

use super::bytes::whole_matches;
use super::names;
use crate::dockerfile::{Dockerfile, Keyword};
use crate::grammar::lists::secrets::values::PLATFORM_PARTS;
use crate::log::Step;

/// Enough for a port or a user id, and too few for a six-digit PIN.
const MAX_DIGITS: usize = 5;
const MAX_WORD_LENGTH: usize = 11;
const MAX_NAME_LENGTH: usize = 16;

/// What anyone who can read a build's log and Dockerfiles already knows.
pub struct Disclosed<'a> {
    steps: &'a [Step],
    dockerfiles: &'a [Rc<Dockerfile>],
}

impl<'a> Disclosed<'a> {
    pub fn of(steps: &'a [Step], dockerfiles: &'a [Rc<Dockerfile>]) -> Self {
        Self { steps, dockerfiles }
    }

    /// Whether a build argument's value may be kept or printed. One that is allowed still has to be
    /// masked, since the log may have shown a URL with a password in it.
    pub fn allows(&self, name: &str, value: &str) -> bool {
        if names::is_secret_name(name) {
            // `PASSWORD=test` is secret even though some step prints the word.
            value.is_empty() || !names::is_secret_variable(name, value) && self.shows(value)
        } else {
            is_plainly_harmless(value) || self.shows(value)
        }
    }

    pub(super) fn shows(&self, value: &str) -> bool {
        let written = self.dockerfiles.iter().map(|file| &*file.source.text);
        // The name of an image is no secret, wherever it is read.
        let steps =
            (self.steps.iter()).filter(|it| !it.is_unseen || it.name.keyword() == Keyword::From);
        let names = steps.clone().map(|step| &*step.name.instruction);
        let output = steps.flat_map(|step| step.output.lines());
        let mut texts = written.chain(names).chain(output.map(|line| line.text));
        texts.any(|text| whole_matches(text, value).next().is_some())
    }
}

pub fn is_plainly_harmless(value: &str) -> bool {
    value.is_empty()
        || is_number(value.strip_prefix('v').unwrap_or(value))
        || is_version(value)
        || is_platform(value)
        || value.len() <= MAX_NAME_LENGTH && value.split(['-', '_']).all(is_word)
}

fn is_number(text: &str) -> bool {
    (1..=MAX_DIGITS).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `slim`, `Release` or `ON`, but not `hunter2`, `qWzXk` or `deadbeef`.
fn is_word(text: &str) -> bool {
    let is_one_case = text.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
        || text.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_hex = text.len() >= 6 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    (1..=MAX_WORD_LENGTH).contains(&text.len())
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && is_one_case
        && !is_hex
}

/// `v1.2.3`, `3.13.0rc1`, `22-alpine`, `3.12-slim-bookworm` or `ubuntu22.04`.
fn is_version(value: &str) -> bool {
    const MAX_PARTS: usize = 7;
    let is_digit = |character: char| character.is_ascii_digit();
    let is_part = |part: &str| {
        let word = part.trim_matches(is_digit);
        is_number(part) || is_word(word) && part.len() - word.len() <= 3
    };
    let (first, _) = value.split_once('-').unwrap_or((value, ""));
    let is_dotted = value.split_once('.').is_some_and(|(major, minor)| {
        major.ends_with(is_digit) && minor.starts_with(|c| is_digit(c) || c == 'x')
    });
    let parts = value.split(['.', '-', '+', '~', '_']);
    (is_dotted || first.len() <= 2 && is_number(first))
        && parts.clone().count() <= MAX_PARTS
        && parts.into_iter().all(is_part)
}

fn is_platform(value: &str) -> bool {
    let mut parts = value.split(['/', '-', ',']);
    parts.all(|part| PLATFORM_PARTS.contains(&part))
}
