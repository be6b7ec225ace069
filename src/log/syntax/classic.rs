//! The lines of the legacy builder, buildah and kaniko.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while_m_n};
use nom::character::complete::{char, digit1, space0, space1, u32};
use nom::combinator::{opt, rest, value, verify};
use nom::sequence::{delimited, preceded, terminated};

use super::line::end;
use super::{Parsed, name};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Classic<'a> {
    Step {
        stage: Option<u32>,
        number: u32,
        of: Option<u32>,
        instruction: &'a str,
    },
    Started,
    Cached,
    /// The container is gone, whether it passed or not.
    Removed,
    Layer(&'a str),
    /// buildah has begun to write the image.
    Commit,
    Built,
    Kaniko(&'a str),
}

/// Where `[1/2] STEP` starts, given the text before `STEP`.
pub(super) fn stage_start(before: &str) -> usize {
    before
        .rfind('[')
        .filter(|&at| matches!(stage(&before[at..]), Ok(("", _))))
        .unwrap_or(before.len())
}

fn stage(text: &str) -> Parsed<'_, u32> {
    delimited(char('['), name::position, tag("] "))
        .map(|(stage, _)| stage)
        .parse(text)
}

pub(super) fn classic(text: &str) -> Parsed<'_, Classic<'_>> {
    let instruction = verify(rest, |text: &str| name::keyword(text).is_some());
    let step = (
        opt(stage),
        alt((tag("Step "), tag("STEP "))),
        u32,
        opt(preceded(char('/'), u32)),
        (space0, char(':'), space1),
        instruction,
    )
        .map(|(stage, _, number, of, _, instruction)| Classic::Step {
            stage,
            number,
            of,
            instruction,
        });
    let id = || take_while_m_n(11, 64, |c: char| c.is_ascii_hexdigit());
    let result = alt((
        value(Classic::Started, tag("Running in ")),
        value(Classic::Cached, tag("Using cache")),
        value(Classic::Removed, tag("Removed intermediate container")),
        terminated(id(), end).map(Classic::Layer),
    ));
    alt((
        step,
        preceded(alt((tag("---> "), tag("--> "))), result),
        value(
            Classic::Removed,
            (tag("Removing intermediate container "), id()),
        ),
        value(Classic::Built, (tag("Successfully built "), id(), end)),
        value(Classic::Built, tag("Successfully tagged ")),
        value(
            Classic::Commit,
            (tag("COMMIT"), alt((end, value((), char(' '))))),
        ),
        preceded((tag("INFO["), digit1, take_until("] "), tag("] ")), rest)
            .map(|text: &str| Classic::Kaniko(text.trim_end())),
    ))
    .parse(text)
}
