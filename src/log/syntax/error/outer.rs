//! Where an error starts, and the prefixes that clients and CI actions wrap around it.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag};
use nom::character::complete::{alpha1, char, space0};
use nom::combinator::{opt, recognize, verify};
use nom::multi::many0_count;

use super::words::{LEGACY_END, PROCESS_END};
use crate::grammar::lists::log as lists;
use crate::log::builder_errors;
use crate::log::syntax::{Parsed, starts_with_any};

/// Whether only a builder could have said this. Other errors may come from any `docker` command.
pub fn is_from_builder(text: &str) -> bool {
    starts_with_any(text, lists::BUILDER_ERROR_STARTS)
}

/// Whether an error starts at `text`, which follows `before` on its line.
pub fn starts_error(before: &str, text: &str) -> bool {
    let lead = before.trim_end();
    if let Some(quoted) = text.strip_prefix("process ") {
        let quoted = quoted.trim_start_matches(['\\', '"', '“']);
        let has_quote = !text.starts_with("process /");
        return text.contains(PROCESS_END)
            || has_quote
                && (starts_with_any(quoted, lists::SHELL_STARTS) || lead.ends_with("ERROR:"));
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
            && builder_errors::is_unmistakable(before, text)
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
    lists::ERROR_LEADS
        .iter()
        .filter_map(|lead| before.find(lead))
        .min()
        .unwrap_or(before.len())
}

/// `failed to solve:`, `target web:`, `rpc error: code = Unknown desc =`
fn outer_prefix(text: &str) -> Parsed<'_, &str> {
    let word = || is_not(" :");
    let action = opt(alt((tag("bake "), tag("call "))));
    let grpc_code = verify(alpha1, |code: &str| lists::GRPC_CODES.contains(&code));
    alt((
        recognize((tag("buildx "), action, tag("failed with:"))),
        fixed_prefix,
        recognize((tag("failed to solve with frontend "), word(), char(':'))),
        recognize((tag("target "), word(), char(':'))),
        recognize((tag("rpc error: code = "), alpha1, tag(" desc ="))),
        recognize((grpc_code, char(':'))),
    ))
    .parse(text)
}

fn fixed_prefix(text: &str) -> Parsed<'_, &str> {
    let mut prefixes = lists::ERROR_PREFIXES.iter();
    let found = prefixes.find_map(|&prefix| Some((text.strip_prefix(prefix)?, prefix)));
    found.ok_or(nom::Err::Error(()))
}

/// The error without its outer prefixes.
pub fn inner(text: &str) -> &str {
    let parsed: Parsed<'_, _> = many0_count((space0, outer_prefix)).parse(text);
    parsed.map_or(text, |(rest, _)| rest).trim_start()
}
