//! The end of a process error: an exit code, or why there is none.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{i64, multispace0, space0};
use nom::combinator::value;
use nom::sequence::preceded;

use super::value::BuildError;
use super::words::{cut_words, words};
use crate::log::syntax::Parsed;
use crate::log::{Exit, FailureKind, Invocation, builder_errors};

/// The error of a process that stopped for this cause.
pub fn ended(invocation: Option<Invocation>, cause: &str) -> BuildError {
    let names_trouble = || builder_errors::kind(cause) != FailureKind::Other;
    match alt((exit.map(Some), value(None, lost_exit))).parse(cause) {
        _ if is_cancellation(cause) => BuildError::Cancelled,
        Ok((_, exit)) if exit != Some(Exit::Unknown) || !names_trouble() => {
            BuildError::exited(invocation, exit)
        }
        _ => BuildError::Unstarted {
            invocation,
            reason: cause.trim().to_owned(),
        },
    }
}

/// An error that is not about a process.
pub fn message(text: &str) -> BuildError {
    if is_cancellation(text) {
        return BuildError::Cancelled;
    }
    BuildError::Message(text.trim_end().to_owned())
}

/// `exit code: 137: context canceled`
fn is_cancellation(text: &str) -> bool {
    text.trim_end().ends_with("context canceled")
}

/// `exit code: 2`, `while running runtime: exit status 2`, `cannot allocate memory`
pub fn exit(cause: &str) -> Parsed<'_, Exit> {
    alt((
        preceded(words("exit code:"), code),
        preceded(last_exit_status, code),
        value(Exit::Code(137), take_until("signal: killed")),
        value(
            Exit::OutOfMemory,
            (multispace0, tag("cannot allocate memory")),
        ),
        value(Exit::Unknown, take_until("did not terminate suc")),
    ))
    .parse(cause)
}

fn last_exit_status(cause: &str) -> Parsed<'_, ()> {
    let mut starts = cause.rmatch_indices("exit").map(|(at, _)| &cause[at..]);
    let found = starts.find_map(|text| words("exit status")(text).ok());
    found.ok_or(nom::Err::Error(()))
}

/// `exit code: ***`, `exit co`
fn lost_exit(cause: &str) -> Parsed<'_, ()> {
    alt((
        words("exit code"),
        cut_words("exit code:"),
        cut_words("cannot allocate memory"),
        cut_words("while running runtime: exit status"),
        cut_words("runc did not terminate"),
    ))
    .parse(cause)
}

/// ` 2`. Windows prints its codes unsigned, so `4294967295` is -1.
pub fn code(text: &str) -> Parsed<'_, Exit> {
    preceded(space0, i64)
        .map(|code| Exit::Code(code as i32))
        .parse(text)
}
