//! Names the failures that no command can be blamed for, and says what usually fixes them.

use super::syntax::{leading_digits, starts_with_any};
use super::{BuilderError, FailureKind, Output};
use crate::dockerfile::Keyword;
use crate::grammar::lists::log::{EXEC_ERROR_ENDS, RUNTIME_ERROR_STARTS, UNMISTAKABLE_FAILURES};
use FailureKind::*;

/// The phrases, the kind and the hint of each rule in `grammar/builder_errors.toml`.
const RULES: &[(&[&str], FailureKind, &str)] =
    include!(concat!(env!("OUT_DIR"), "/builder_errors.rs"));

// For the kinds that no phrase alone can tell.
const SECRET_HINT: &str =
    "Pass the secret with `--secret id=NAME,src=FILE` or `--secret id=NAME,env=VARIABLE`.";
const COPY_HINT: &str = "Check the source and the destination of this instruction.";
const MOUNT_HINT: &str =
    "Check that the mount's source exists in the build context or source stage.";

fn rule(message: &str) -> Option<(FailureKind, &'static str)> {
    let message = message[..message.floor_char_boundary(4096)].to_ascii_lowercase();
    if message.contains("secret ")
        && (message.contains(": not found") || message.contains("required"))
        && !message.contains("checksum")
    {
        return Some((Secret, SECRET_HINT));
    }
    RULES
        .iter()
        .find(|(phrases, ..)| phrases.iter().any(|phrase| message.contains(phrase)))
        .map(|&(_, kind, hint)| (kind, hint))
}

pub fn kind(message: &str) -> FailureKind {
    rule(message).map_or(Other, |(kind, _)| kind)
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
    let says = |words| message.contains(words);
    let found = match rule(message) {
        Some(found) => Some(found),
        None if copies && (says("not found") || says("no such file")) => rule("copy failed"),
        None if copies => Some((Copy, COPY_HINT)),
        None if exports_cache => rule("cache exporter"),
        None if pulls || says(": not found") && says("docker.io/") => rule("load metadata for"),
        None => None,
    };
    let found = match found {
        Some((Copy, _)) if instruction.contains("--mount") => Some((Mount, MOUNT_HINT)),
        found => found,
    };
    BuilderError {
        kind: found.map_or(fallback, |(kind, _)| kind),
        message: message.to_owned(),
        line: named_line(message),
        hint: found.map(|(_, hint)| hint.to_owned()),
    }
}

fn named_line(message: &str) -> Option<u32> {
    let (_, rest) = message[message.find("parse error")?..].split_once("line ")?;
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
