//! The errors of every builder. Start at [`parse`], then read `buildkit`.

mod buildkit;
mod cause;
mod legacy;
mod outer;
mod shortened;
mod value;
mod words;

use nom::Parser;
use nom::branch::alt;

pub use outer::{from_shell, inner, is_from_builder, lead_start, opening_of, starts_error};
pub use value::BuildError;
pub use words::PROCESS_END;

/// `ERROR: failed to solve: process "/bin/sh -c make" did not complete successfully: exit code: 2`
pub fn parse(text: &str) -> BuildError {
    let text = inner(text);
    let error = buildkit::error(from_anchor(text))
        .or_else(|_| alt((legacy::docker, legacy::buildah, legacy::nameless)).parse(text));
    let error = error.map_or_else(|_| cause::message(text), |(_, error)| error);
    shortened::cut_at_ellipsis(passed_on(&error).unwrap_or(error))
}

/// Skips prefixes that are not listed, such as `failed to compute cache key: `.
fn from_anchor(text: &str) -> &str {
    let anchors = ["process \"", "executor failed running ["].into_iter();
    let found = anchors.filter_map(|anchor| text.find(anchor));
    let first = found
        .filter(|&at| !text[..at].ends_with("failed to "))
        .min();
    &text[first.unwrap_or(0)..]
}

/// The error of the process that a wrapper ran, where that is given as the wrapper's cause.
fn passed_on(error: &BuildError) -> Option<BuildError> {
    let BuildError::Unstarted { reason, .. } = error else {
        return None;
    };
    let (_, inner) = buildkit::error(&reason[reason.rfind("process \"")?..]).ok()?;
    inner.is_complete().then_some(inner)
}
