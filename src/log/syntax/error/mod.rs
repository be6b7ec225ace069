//! The errors of every builder.

mod cause;
mod outer;

use super::{name, quote};
use crate::log::{Exit, Invocation};
use cause::{after_words, code, ended, exit, is_cancellation, stops_within};
pub use outer::{from_shell, inner, is_from_builder, lead_start, opening_of, starts_error};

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
    let trailing = body.len() - body.trim_end_matches(['.', '…', '`', ' ', '\r']).len();
    let mut rest = body;
    while let (_, Some(after)) = quote::split_at_closing_quote(rest) {
        let script = &body[..body.len() - after.len() - 1];
        if let Some(cause) = after_words(after, PROCESS_END) {
            return Some(ended(joined(script), cause));
        }
        if stops_within(&after[..after.len().saturating_sub(trailing)], PROCESS_END)
            && !is_elided(script)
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
