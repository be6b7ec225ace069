//! The end of a process error: an exit code, or why there is none.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{i64, space0};
use nom::combinator::value;
use nom::sequence::preceded;

use super::Error;
use crate::log::syntax::Parsed;
use crate::log::{Exit, FailureKind, Invocation, trouble};

pub fn is_cancellation(text: &str) -> bool {
    text.trim_end().ends_with("context canceled")
}

/// Matches `words` whatever a wrap did to the spaces, and returns what follows them.
pub fn after_words<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    words
        .chars()
        .filter(|c| *c != ' ')
        .try_fold(text, |rest, c| rest.trim_start().strip_prefix(c))
        .map(str::trim_start)
}

pub fn stops_within(text: &str, words: &str) -> bool {
    let mut wanted = words.chars().filter(|c| *c != ' ');
    text.chars()
        .filter(|c| !c.is_whitespace())
        .all(|c| wanted.next() == Some(c))
}

pub fn code(text: &str) -> Option<Exit> {
    let parsed: Parsed<'_, _> = preceded(space0, i64).parse(text);
    // Windows prints its codes unsigned.
    parsed.ok().map(|(_, code)| Exit::Code(code as i32))
}

pub fn exit(cause: &str) -> Option<Exit> {
    if let Some(rest) = after_words(cause, "exit code:") {
        return code(rest);
    }
    if let Some(rest) = cause
        .rmatch_indices("exit")
        .find_map(|(at, _)| after_words(&cause[at..], "exit status"))
    {
        return code(rest);
    }
    let parsed: Parsed<'_, _> = alt((
        value(Exit::Code(137), take_until("signal: killed")),
        value(Exit::OutOfMemory, tag("cannot allocate memory")),
        value(Exit::Unknown, take_until("did not terminate suc")),
    ))
    .parse(cause.trim_start());
    parsed.ok().map(|(_, exit)| exit)
}

pub fn ended(invocation: Option<Invocation>, cause: &str) -> Error {
    if is_cancellation(cause) {
        return Error::Cancelled;
    }
    let exit = exit(cause);
    let unfinished = [
        "exit code:",
        "cannot allocate memory",
        "while running runtime: exit status",
        "runc did not terminate",
    ]
    .iter()
    .any(|words| stops_within(cause.trim_end_matches(['.', '…', '`', ' ']), words))
        || after_words(cause, "exit code").is_some();
    if (exit.is_some() || unfinished)
        && (exit != Some(Exit::Unknown) || trouble::kind(cause) == FailureKind::Other)
    {
        let truncated = matches!(&invocation, Some(Invocation::Joined(script)) if script.ends_with(b" ...") || script.ends_with("…".as_bytes()));
        return Error::Process {
            invocation,
            exit,
            truncated,
        };
    }
    Error::Unstarted {
        invocation,
        reason: cause.trim().to_owned(),
    }
}
