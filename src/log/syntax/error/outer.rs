//! Where an error starts, and the prefixes that clients and CI actions wrap around it.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1};
use nom::character::complete::{alpha1, char, space0};
use nom::combinator::{opt, recognize, verify};
use nom::multi::many0_count;

use super::{LEGACY_END, PROCESS_END};
use crate::log::syntax::Parsed;
use crate::log::trouble;

const GRPC_CODES: [&str; 13] = [
    "Canceled",
    "Unknown",
    "InvalidArgument",
    "DeadlineExceeded",
    "NotFound",
    "AlreadyExists",
    "PermissionDenied",
    "ResourceExhausted",
    "FailedPrecondition",
    "Aborted",
    "Unimplemented",
    "Internal",
    "Unavailable",
];

/// Whether only a builder could have said this. Other errors may come from any `docker` command.
pub fn is_from_builder(text: &str) -> bool {
    [
        "failed to solve:",
        "failed to solve with frontend",
        "failed to build: ",
        "buildx ",
        "executor failed running",
        "The command '",
        "building at STEP",
        "error building image",
        "process ",
        PROCESS_END,
        LEGACY_END,
        "COPY failed",
        "ADD failed",
    ]
    .iter()
    .any(|start| text.starts_with(start))
}

/// Whether an error starts at `text`, which follows `before` on its line.
pub fn starts_error(before: &str, text: &str) -> bool {
    let lead = before.trim_end();
    if let Some(quoted) = text.strip_prefix("process ") {
        let quoted = quoted.trim_start_matches(['\\', '"', '“']);
        let has_quote = !text.starts_with("process /");
        return text.contains(PROCESS_END)
            || has_quote
                && (["/bin/", "/usr/bin/", "sh -c", "bash -", "cmd /"]
                    .iter()
                    .any(|shell| quoted.starts_with(shell))
                    || lead.ends_with("ERROR:"));
    }
    if let Some(command) = text.strip_prefix("The command '") {
        return command.starts_with("/bin/") || text.contains(LEGACY_END);
    }
    if text.starts_with("failed to build: ") {
        return lead.ends_with("ERROR:") || lead.ends_with('\'');
    }
    if text.starts_with(PROCESS_END) {
        return text.contains("exit code");
    }
    let stands_alone = lead.is_empty()
        || !lead.ends_with(char::is_lowercase)
        || lead.ends_with("error")
        || text.starts_with("Docker daemon")
        || text.starts_with("is not");
    is_from_builder(text)
        || (stands_alone || text.starts_with("parse error"))
            && trouble::is_unmistakable(before, text)
}

/// The words and the quote that open the error which `end` closes.
pub fn opening_of(end: &str) -> Option<(&'static str, char)> {
    let legacy = end
        .starts_with(LEGACY_END)
        .then_some(("The command ", '\''));
    legacy.or(end.starts_with(PROCESS_END).then_some(("process ", '"')))
}

/// The text from `/bin/sh -c` on, if only marks or the rest of an error's opening come before it.
pub fn from_shell(text: &str) -> Option<&str> {
    let (before, command) = text.split_at(text.find('/')?);
    let lead = before.trim_matches(|c: char| !c.is_alphanumeric());
    let (shell, rest) = command.split_once(' ')?;
    let opens = ["command", "process"]
        .iter()
        .any(|word| lead.ends_with(word));
    (shell.ends_with("sh")
        && rest.starts_with('-')
        && (opens || lead.is_empty() && !before.contains('+')))
    .then_some(command)
}

/// Where the builder's own words begin in the text before an error.
pub fn lead_start(before: &str) -> usize {
    ["##[error]", "ERROR: ", "Error: ", "error: ", "target "]
        .iter()
        .filter_map(|lead| before.find(lead))
        .min()
        .unwrap_or(before.len())
}

fn outer_prefix(text: &str) -> Parsed<'_, &str> {
    let word = || take_till1(|c| c == ' ' || c == ':');
    alt((
        recognize((
            tag("buildx "),
            opt(alt((tag("bake "), tag("call ")))),
            tag("failed with:"),
        )),
        alt((
            tag("ERROR:"),
            tag("error:"),
            tag("Error:"),
            tag("Error response from daemon:"),
        )),
        alt((
            tag("failed to build:"),
            tag("failed to solve:"),
            tag("failed to build LLB:"),
        )),
        recognize((tag("failed to solve with frontend "), word(), char(':'))),
        recognize((tag("target "), word(), char(':'))),
        recognize((tag("rpc error: code = "), alpha1, tag(" desc ="))),
        recognize((
            verify(alpha1, |code: &str| GRPC_CODES.contains(&code)),
            char(':'),
        )),
        alt((
            tag("error building image:"),
            tag("error building stage:"),
            tag("failed to execute command:"),
        )),
    ))
    .parse(text)
}

/// The error without its outer prefixes.
pub fn inner(text: &str) -> &str {
    let parsed: Parsed<'_, _> = many0_count((space0, outer_prefix)).parse(text);
    parsed.map_or(text, |(rest, _)| rest).trim_start()
}
