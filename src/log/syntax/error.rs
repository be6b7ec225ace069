//! The errors of every builder, with the prefixes that clients and CI actions wrap around them.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1, take_until};
use nom::character::complete::{alpha1, char, i64, space0};
use nom::combinator::{opt, recognize, value, verify};
use nom::multi::many0_count;
use nom::sequence::preceded;

use super::{Parsed, name, quote};
use crate::log::{Exit, FailureKind, Invocation, trouble};

#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    Process {
        /// kaniko names no command, and a paste may begin after it.
        invocation: Option<Invocation>,
        /// `None` if the text stops before the exit code.
        exit: Option<Exit>,
        truncated: bool,
    },
    /// The process could not be run, for this reason.
    Unstarted {
        invocation: Option<Invocation>,
        reason: String,
    },
    /// Stopped from outside, so never the culprit.
    Cancelled,
    Message(String),
}

impl Error {
    pub fn invocation(&self) -> Option<&Invocation> {
        match self {
            Self::Process { invocation, .. } | Self::Unstarted { invocation, .. } => {
                invocation.as_ref()
            }
            Self::Cancelled | Self::Message(_) => None,
        }
    }

    pub fn is_complete(&self) -> bool {
        !matches!(self, Self::Process { exit: None, .. })
    }
}

const PROCESS_END: &str = "did not complete successfully:";
const LEGACY_END: &str = "returned a non-zero code:";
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
            || has_quote && (quoted.starts_with("/bin/") || lead.ends_with("ERROR:"));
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

pub fn parse(text: &str) -> Error {
    let text = inner(text);
    // Wrappers that are not listed, such as `failed to compute cache key: `, may come first.
    let anchored = ["process \"", "executor failed running ["]
        .iter()
        .filter_map(|anchor| text.find(anchor))
        .filter(|&at| !text[..at].ends_with("failed to "))
        .min();
    let anchored = &text[anchored.unwrap_or(0)..];
    buildkit(anchored)
        .or_else(|| old_buildkit(anchored))
        .or_else(|| legacy(text))
        .or_else(|| buildah(text))
        .or_else(|| nameless(text))
        .unwrap_or_else(|| {
            let message = text.trim_end();
            if is_cancellation(message) {
                Error::Cancelled
            } else {
                Error::Message(message.to_owned())
            }
        })
}

fn is_cancellation(text: &str) -> bool {
    text.trim_end().ends_with("context canceled")
}

/// Matches `words` whatever a wrap did to the spaces, and returns what follows them.
fn after_words<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    words
        .chars()
        .filter(|c| *c != ' ')
        .try_fold(text, |rest, c| rest.trim_start().strip_prefix(c))
        .map(str::trim_start)
}

fn stops_within(text: &str, words: &str) -> bool {
    let mut wanted = words.chars().filter(|c| *c != ' ');
    text.chars()
        .filter(|c| !c.is_whitespace())
        .all(|c| wanted.next() == Some(c))
}

fn buildkit(text: &str) -> Option<Error> {
    let body = text.strip_prefix("process ")?;
    let Some(body) = body.strip_prefix('"') else {
        // Some viewers drop the quotes, or curl them.
        let (arguments, cause) = body.rsplit_once(PROCESS_END)?;
        let arguments = arguments
            .trim()
            .trim_matches(['“', '”'])
            .replace(['“', '”'], "\"");
        return (!arguments.is_empty())
            .then(|| ended(Some(Invocation::Joined(quote::unescape(&arguments))), cause));
    };
    let joined = |text| Some(Invocation::Joined(quote::unescape(text)));
    // Rendered Markdown loses the backslash of `\"`, so only the words after a quote end the script.
    let mut rest = body;
    while let (_, Some(after)) = quote::split_at_closing_quote(rest) {
        let script = &body[..body.len() - after.len() - 1];
        if let Some(cause) = after_words(after, PROCESS_END) {
            return Some(ended(joined(script), cause));
        }
        if stops_within(
            after.trim_end_matches(['.', '…', '`', ' ', '\r']),
            PROCESS_END,
        ) && !is_elided(script)
        {
            return Some(Error::Process {
                invocation: joined(script),
                exit: None,
                truncated: false,
            });
        }
        rest = after;
    }
    // One quote closes the script, whatever unknown words follow it.
    if let (script, Some(after)) = quote::split_at_closing_quote(body)
        && after.starts_with([' ', ':'])
        && !after.contains('"')
        && !is_elided(script)
    {
        let exit = after
            .split_once("exit code")
            .and_then(|(_, rest)| code(rest.trim_start_matches(':')));
        return Some(Error::Process {
            invocation: joined(script),
            exit,
            truncated: false,
        });
    }
    Some(cut_short(joined(without_ellipsis(body))))
}

fn is_elided(script: &str) -> bool {
    script.ends_with('…') || (script.ends_with("...") && !script.ends_with("/..."))
}

fn without_ellipsis(text: &str) -> &str {
    let bare = text.trim_end().trim_end_matches(['"', '`']);
    if is_elided(bare) {
        bare.trim_end_matches(['.', '…'])
    } else {
        text
    }
}

fn cut_short(invocation: Option<Invocation>) -> Error {
    Error::Process {
        invocation,
        exit: None,
        truncated: true,
    }
}

fn unescaped(arguments: &str) -> Option<Invocation> {
    Some(Invocation::Joined(arguments.into()))
}

fn old_buildkit(text: &str) -> Option<Error> {
    let body = text.strip_prefix("executor failed running [")?;
    let known = body
        .rmatch_indices("]:")
        .map(|(at, _)| at)
        .take(8)
        .find(|&at| exit(&body[at + 2..]).is_some());
    let last_line = body.rfind('\n').unwrap_or(0);
    Some(
        match known.or_else(|| body.rfind("]: ").filter(|&at| at >= last_line)) {
            Some(at) => ended(unescaped(&body[..at]), &body[at + 2..]),
            None => cut_short(unescaped(without_ellipsis(body))),
        },
    )
}

fn legacy(text: &str) -> Option<Error> {
    let body = text.strip_prefix("The command '")?;
    let end = body
        .rmatch_indices('\'')
        .find_map(|(at, _)| Some((at, after_words(&body[at + 1..], LEGACY_END)?)));
    Some(match end {
        Some((at, rest)) => Error::Process {
            invocation: unescaped(&body[..at]),
            exit: code(rest),
            truncated: false,
        },
        None => cut_short(unescaped(without_ellipsis(body))),
    })
}

fn buildah(text: &str) -> Option<Error> {
    let body = text
        .strip_prefix("error ")
        .unwrap_or(text)
        .strip_prefix("building at STEP \"")?;
    let ends = [
        "\": while running runtime",
        "\": error while running runtime",
        "\": exit status",
    ];
    let end = ends
        .iter()
        .find_map(|end| body.rfind(end))
        .or_else(|| body.find("\": "));
    let (instruction, cause) = end.map_or((body, None), |at| (&body[..at], Some(&body[at + 3..])));
    let invocation = Some(Invocation::Instruction(instruction.to_owned()));
    Some(match cause {
        _ if !name::is_run(instruction) => Error::Message(text.trim_end().to_owned()),
        Some(cause) => ended(invocation, cause),
        None => cut_short(invocation),
    })
}

/// kaniko's error, or the end of another whose start was not pasted.
fn nameless(text: &str) -> Option<Error> {
    if let Some(rest) = text
        .strip_prefix(LEGACY_END)
        .or(text.strip_prefix("exit code:"))
    {
        return Some(Error::Process {
            invocation: None,
            exit: code(rest),
            truncated: false,
        });
    }
    [PROCESS_END, "waiting for process to exit:"]
        .iter()
        .find_map(|start| text.strip_prefix(start))
        .map(|cause| ended(None, cause))
}

fn code(text: &str) -> Option<Exit> {
    let parsed: Parsed<'_, _> = preceded(space0, i64).parse(text);
    // Windows prints its codes unsigned.
    parsed.ok().map(|(_, code)| Exit::Code(code as i32))
}

fn exit(cause: &str) -> Option<Exit> {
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

fn ended(invocation: Option<Invocation>, cause: &str) -> Error {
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
