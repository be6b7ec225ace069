//! Step names and Dockerfile instructions.

use nom::Parser;
use nom::character::complete::{char, u32};
use nom::combinator::all_consuming;
use nom::sequence::separated_pair;

use super::Parsed;
use crate::dockerfile::StepName;

const KEYWORDS: [&str; 18] = [
    "RUN",
    "FROM",
    "COPY",
    "ADD",
    "WORKDIR",
    "ENV",
    "ARG",
    "CMD",
    "ENTRYPOINT",
    "LABEL",
    "EXPOSE",
    "USER",
    "VOLUME",
    "SHELL",
    "ONBUILD",
    "HEALTHCHECK",
    "MAINTAINER",
    "STOPSIGNAL",
];

/// The names that BuildKit gives its own steps, apart from those that start with a bracket.
const OWN_STEPS: [&str; 9] = [
    "exporting to ",
    "exporting cache",
    "importing cache manifest",
    "importing to docker",
    "resolve image config for ",
    "resolving provenance",
    "docker-image://",
    "preparing layers for",
    "merging manifest list",
];

/// The instruction's keyword, in capitals.
pub fn keyword(instruction: &str) -> Option<&'static str> {
    let word = instruction.split_ascii_whitespace().next()?;
    KEYWORDS
        .into_iter()
        .find(|keyword| keyword.eq_ignore_ascii_case(word))
}

pub fn is_run(instruction: &str) -> bool {
    keyword(instruction.strip_prefix("ONBUILD ").unwrap_or(instruction)) == Some("RUN")
}

pub(super) fn position(text: &str) -> Parsed<'_, (u32, u32)> {
    separated_pair(u32, char('/'), u32).parse(text)
}

/// Whether BuildKit could have given a step this name.
pub fn is_step_name(text: &str) -> bool {
    let own = |text: &str| OWN_STEPS.iter().any(|start| text.starts_with(start));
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
        } else if ["linux/", "windows/", "darwin/", "freebsd/", "wasi"]
            .iter()
            .any(|system| word.starts_with(system) && word.contains('/'))
        {
            name.platform = Some(word.to_owned());
        } else {
            name.scope.push(word.to_owned());
        }
    }
    name
}

/// The first `sha256:` digest in the text.
pub fn digest(text: &str) -> Option<&str> {
    let digest = text.get(text.find("sha256:")?..)?.get(..71)?;
    digest[7..]
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit())
        .then_some(digest)
}
