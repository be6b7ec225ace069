//! Step names and Dockerfile instructions.

use nom::Parser;
use nom::character::complete::{char, u32};
use nom::combinator::all_consuming;
use nom::sequence::separated_pair;

use super::{Parsed, run_length, starts_with_any};
use crate::dockerfile::{Keyword, StepName};
use crate::grammar::lists::log::{OWN_STEPS, PLATFORM_STARTS};

/// What follows the keyword, if the text starts with one in capitals.
pub fn after_keyword(text: &str) -> Option<&str> {
    let keyword = Some(Keyword::starting(text)).filter(|keyword| *keyword != Keyword::Unknown)?;
    text.strip_prefix(keyword.as_str())
}

pub fn is_run(instruction: &str) -> bool {
    Keyword::starting(instruction.strip_prefix("ONBUILD ").unwrap_or(instruction)) == Keyword::Run
}

pub(super) fn position(text: &str) -> Parsed<'_, (u32, u32)> {
    separated_pair(u32, char('/'), u32).parse(text)
}

/// Whether BuildKit could have given a step this name.
pub fn is_step_name(text: &str) -> bool {
    let own = |text: &str| starts_with_any(text, OWN_STEPS);
    match bracket(text) {
        Some((inside, rest)) => {
            let last = inside.rsplit(' ').next().unwrap_or_default();
            (all_consuming(position).parse(last).is_ok() && !rest.starts_with("STEP "))
                || matches!(last, "internal" | "auth")
                || inside.starts_with("context ")
                || own(rest)
        }
        None => own(text),
    }
}

fn bracket(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('[')?;
    let end = inside.bytes().take(256).position(|byte| byte == b']')?;
    Some((&inside[..end], inside[end + 1..].trim_start()))
}

pub fn step_name(text: &str) -> StepName {
    let (inside, instruction) = bracket(text).unwrap_or(("", text));
    let mut name = StepName {
        instruction: instruction.trim_end().to_owned(),
        ..StepName::default()
    };
    for word in inside.split_ascii_whitespace() {
        if let Ok((_, position)) = all_consuming(position).parse(word) {
            name.position = Some(position);
        } else if starts_with_any(word, PLATFORM_STARTS) && word.contains('/') {
            name.platform = Some(word.to_owned());
        } else {
            name.scope.push(word.to_owned());
        }
    }
    name
}

/// The first `sha256:` digest in the text.
pub fn digest(text: &str) -> Option<&str> {
    let digest = text[text.find("sha256:")?..].get(..71)?;
    (run_length(&digest.as_bytes()[7..], u8::is_ascii_hexdigit) == 64).then_some(digest)
}
