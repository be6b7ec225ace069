//! The errors of the legacy builder, buildah and kaniko. They escape nothing, so the end of a
//! script is sought backwards.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::combinator::{opt, rest};
use nom::sequence::preceded;

use super::cause::{code, ended};
use super::shortened::without_last_dots;
use super::value::BuildError;
use super::words::{LEGACY_END, PROCESS_END, words};
use crate::grammar::lists::log::BUILDAH_STEP_ENDS;
use crate::log::Invocation;
use crate::log::syntax::{Parsed, name};

/// `The command '/bin/sh -c make' returned a non-zero code: 2`
pub fn docker(text: &str) -> Parsed<'_, BuildError> {
    let (body, _) = tag("The command '").parse(text)?;
    let mut end = preceded(words(LEGACY_END), opt(code));
    let whole = body.rmatch_indices('\'').find_map(|(at, _)| {
        let (_, exit) = end.parse(&body[at + 1..]).ok()?;
        let script = Invocation::Joined(body[..at].into());
        Some(BuildError::exited(Some(script), exit))
    });
    // A paste can lose the middle of `' returned a non-zero code`.
    let cut = || match body.rsplit_once("' returned") {
        Some((script, _)) => BuildError::exited(Some(Invocation::Joined(script.into())), None),
        None => BuildError::cut_short(Invocation::Joined(without_last_dots(body).into())),
    };
    Ok(("", whole.unwrap_or_else(cut)))
}

/// `building at STEP "RUN make": while running runtime: exit status 2`
pub fn buildah(text: &str) -> Parsed<'_, BuildError> {
    let (body, _) = (opt(tag("error ")), tag("building at STEP \"")).parse(text)?;
    let end = BUILDAH_STEP_ENDS.iter().find_map(|end| body.rfind(end));
    let end = end.or_else(|| body.find("\": "));
    let instruction = &body[..end.unwrap_or(body.len())];
    let invocation = Invocation::Instruction(instruction.to_owned());
    let error = match end {
        _ if !name::is_run(instruction) => BuildError::Message(text.trim_end().to_owned()),
        Some(at) => ended(Some(invocation), &body[at + 3..]),
        None => BuildError::cut_short(invocation),
    };
    Ok(("", error))
}

/// kaniko's `waiting for process to exit: exit status 2`, or the end of any other error.
pub fn nameless(text: &str) -> Parsed<'_, BuildError> {
    let before_code = alt((tag(LEGACY_END), tag("exit code:")));
    let before_cause = alt((tag(PROCESS_END), tag("waiting for process to exit:")));
    alt((
        preceded(before_code, opt(code)).map(|exit| BuildError::exited(None, exit)),
        preceded(before_cause, rest).map(|cause| ended(None, cause)),
    ))
    .parse(text)
}
