//! The lines of the legacy builder, buildah and kaniko.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while_m_n};
use nom::character::complete::{char, digit1, space0, space1, u32};
use nom::combinator::{opt, rest, value, verify};
use nom::sequence::{delimited, preceded, separated_pair, terminated};

use super::{Parsed, line_end, name};
use crate::dockerfile::Keyword;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Legacy<'a> {
    Step(StepLine<'a>),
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

/// `[1/2] STEP 3/7: RUN make`
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StepLine<'a> {
    /// `STEP` is buildah's, and `Step` the legacy builder's.
    pub is_buildah: bool,
    pub platform: Option<&'a str>,
    pub stage: Option<u32>,
    pub number: u32,
    pub of: Option<u32>,
    pub instruction: &'a str,
}

/// Where `[1/2] STEP` starts, given the text before `STEP`.
pub(super) fn stage_start(before: &str) -> usize {
    let is_start = |&at: &usize| {
        matches!(
            (opt(platform), opt(stage)).parse(&before[at..]),
            Ok(("", _))
        )
    };
    let brackets = before.rmatch_indices('[').take(2).map(|(at, _)| at);
    brackets.filter(is_start).min().unwrap_or(before.len())
}

fn platform(text: &str) -> Parsed<'_, &str> {
    let name = verify(take_until("] "), |it: &str| {
        it.starts_with("linux/") && !it.contains(' ')
    });
    delimited(char('['), name, tag("] ")).parse(text)
}

fn stage(text: &str) -> Parsed<'_, u32> {
    delimited(char('['), name::position, tag("] "))
        .map(|(stage, _)| stage)
        .parse(text)
}

pub(super) fn legacy(text: &str) -> Parsed<'_, Legacy<'_>> {
    let instruction = verify(rest, |text: &str| {
        Keyword::starting(text) != Keyword::Unknown
    });
    let word = alt((tag("Step "), tag("STEP ")));
    let position = (
        opt(platform),
        opt(stage),
        (word, u32),
        opt(preceded(char('/'), u32)),
    );
    let step = separated_pair(position, (space0, char(':'), space1), instruction);
    let step = step.map(
        |((platform, stage, (word, number), of), instruction)| StepLine {
            is_buildah: word == "STEP ",
            platform,
            stage,
            number,
            of,
            instruction,
        },
    );
    let id = || take_while_m_n(11, 64, |c: char| c.is_ascii_hexdigit());
    let result = alt((
        value(Legacy::Started, tag("Running in ")),
        value(Legacy::Cached, tag("Using cache")),
        value(Legacy::Removed, tag("Removed intermediate container")),
        terminated(id(), line_end).map(Legacy::Layer),
    ));
    alt((
        step.map(Legacy::Step),
        preceded(alt((tag("---> "), tag("--> "))), result),
        value(
            Legacy::Removed,
            (tag("Removing intermediate container "), id()),
        ),
        value(Legacy::Built, (tag("Successfully built "), id(), line_end)),
        value(Legacy::Built, tag("Successfully tagged ")),
        value(
            Legacy::Commit,
            (tag("COMMIT"), alt((line_end, value((), char(' '))))),
        ),
        preceded((tag("INFO["), digit1, take_until("] "), tag("] ")), rest)
            .map(|text: &str| Legacy::Kaniko(text.trim_end())),
    ))
    .parse(text)
}
