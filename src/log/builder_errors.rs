//! Names the failures that no command can be blamed for.

use super::syntax::{leading_digits, starts_with_any};
use super::{BuilderError, FailureKind, Output};
use crate::dockerfile::Keyword;
use crate::grammar::lists::log::{EXEC_ERROR_ENDS, RUNTIME_ERROR_STARTS, UNMISTAKABLE_FAILURES};
use FailureKind::*;

/// The phrases and the kind of each rule in `grammar/builder_errors.toml`.
const RULES: &[(&[&str], FailureKind)] = include!(concat!(env!("OUT_DIR"), "/builder_errors.rs"));

fn rule(message: &str) -> Option<FailureKind> {
    let message = message[..message.floor_char_boundary(4096)].to_ascii_lowercase();
    if message.contains("secret ")
        && (message.contains(": not found") || message.contains("required"))
        && !message.contains("checksum")
    {
        return Some(Secret);
    }
    RULES
        .iter()
        .find(|(phrases, ..)| phrases.iter().any(|phrase| message.contains(phrase)))
        .map(|&(_, kind)| kind)
}

pub fn kind(message: &str) -> FailureKind {
    rule(message).unwrap_or(Other)
}

/// Whether words with no builder's prefix are still surely Docker's. `before` precedes them.
pub fn is_unmistakable(before: &str, text: &str) -> bool {
    let before = before.trim_end();
    if text.starts_with("parse error") {
        return before.ends_with("ockerfile");
    }
    if text.starts_with("Docker daemon") {
        return before.ends_with("connect to the");
    }
    (!text.starts_with("failed to ") || starts_with_any(text, UNMISTAKABLE_FAILURES))
        && (!text.starts_with("manifest for") || text.contains("not found"))
        && kind(text) != Other
}

/// `instruction` is that of the failed step, which settles what the words leave open.
pub fn describe(message: &str, instruction: &str, fallback: FailureKind) -> BuilderError {
    let keyword = Keyword::starting(instruction);
    let copies = matches!(keyword, Keyword::Copy | Keyword::Add);
    let pulls = keyword == Keyword::From
        || starts_with_any(instruction, &["load metadata", "resolve image"]);
    let exports_cache =
        instruction.starts_with("exporting") && instruction.to_lowercase().contains("cache");
    let is_pull = pulls || message.contains(": not found") && message.contains("docker.io/");
    let kind = match rule(message).or(copies.then_some(Copy)) {
        Some(Copy) if instruction.contains("--mount") => Mount,
        Some(kind) => kind,
        None if exports_cache => Cache,
        None if is_pull => Image,
        None => fallback,
    };
    BuilderError {
        kind,
        message: message.to_owned(),
        line: named_line(message),
    }
}

fn named_line(message: &str) -> Option<u32> {
    let start = message
        .find("parse error")
        .or_else(|| message.find("(line "));
    let (_, rest) = message[start?..].split_once("line ")?;
    leading_digits(rest).parse().ok()
}

/// The runtime's complaint, if that is all the step printed: then no shell ever ran.
pub fn never_started(output: &Output) -> Option<BuilderError> {
    let lines = output.lines().map(|line| line.text.trim());
    let mut lines = lines.filter(|text| !text.is_empty());
    let first = lines.next().filter(|_| lines.nth(3).is_none())?;
    let from_runtime = starts_with_any(first, RUNTIME_ERROR_STARTS)
        || first.starts_with("exec /") && EXEC_ERROR_ENDS.iter().any(|end| first.ends_with(end));
    from_runtime.then(|| describe(first, "", Start))
}
