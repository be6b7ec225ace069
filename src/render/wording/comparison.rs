//! The phrases for what changed since a good run.

use super::{count, sentence};
use crate::render::{Style, clip};
use crate::report::{BaselineSource, Change, ChangeKind, Failure};

const MOST_LISTED: usize = 5;
/// As many as Docker shows of an image id.
const DIGEST_DIGITS: usize = 12;
const LONGEST_VALUE: usize = 140;

pub struct Comparison<'a> {
    /// Ends in a colon when differences follow.
    pub heading: String,
    pub differences: Vec<Difference>,
    /// What was folded away, and whose side the changes are on.
    pub closing: Vec<String>,
    pub script_diff: Option<&'a str>,
}

pub struct Difference {
    pub subject: String,
    /// False for a phrase such as "no longer runs".
    pub is_name: bool,
    /// " added" or " removed", when the subject has only one value.
    pub fate: &'static str,
    /// The value before, the value after, or both.
    pub values: Vec<String>,
    pub connection: String,
}

impl<'a> Comparison<'a> {
    pub fn new(failure: &'a Failure, style: &Style) -> Option<Self> {
        let baseline = failure.baseline.as_ref()?;
        let label = clip::one_line(&baseline.label, 80);
        let since = match (baseline.known_good, baseline.source) {
            (true, BaselineSource::File) => format!("the good run ({label})"),
            (true, _) => format!("the last good run ({label})"),
            (false, _) => format!("{label}, which is not known to have passed"),
        };
        let repeats_output = |change: &&Change| {
            change.kind == ChangeKind::Output
                && failure
                    .output
                    .iter()
                    .any(|line| change.after.as_deref().map(str::trim) == Some(line.trim()))
        };
        let changes: Vec<_> = failure
            .changes
            .iter()
            .filter(|change| style.verbose || !repeats_output(change))
            .collect();
        let wanted: Vec<_> = changes
            .iter()
            .filter(|change| change.related || style.verbose)
            .collect();
        let (listed, unlisted) = style.fold(&wanted, MOST_LISTED);
        let unrelated = changes.len() - wanted.len();
        let looks = if unrelated == 1 { "looks" } else { "look" };
        let folded = match (unlisted, unrelated) {
            (0, 0) => None,
            (0, _) => Some(format!(
                "{} that {looks} unrelated",
                count(unrelated, "change")
            )),
            (_, 0) => Some(count(unlisted, "more change")),
            _ => Some(format!(
                "{}, and {unrelated} that {looks} unrelated",
                count(unlisted, "more change")
            )),
        };
        let lead = if listed.is_empty() { "only" } else { "and" };
        let mut closing =
            Vec::from_iter(folded.map(|folded| format!("{lead} {folded} (`--verbose`)")));
        if baseline.own_side_unchanged {
            closing.push("nothing that matters changed in your Dockerfile or build arguments: look upstream, or at the files that the build copies".to_owned());
        }
        let heading = if changes.is_empty() {
            format!("no change found since {since}")
        } else {
            format!("changed since {since}:")
        };
        let differences = listed
            .iter()
            .map(|change| Difference::new(change, style))
            .collect();
        Some(Self {
            heading,
            differences,
            closing,
            script_diff: baseline.script_diff.as_deref(),
        })
    }
}

impl Difference {
    fn new(change: &Change, style: &Style) -> Self {
        let mut values: Vec<_> = [&change.before, &change.after]
            .into_iter()
            .flatten()
            .map(|value| clip::one_line(value, usize::MAX))
            .collect();
        if !style.verbose {
            shorten(&mut values);
        }
        for value in values.iter_mut().filter(|value| value.is_empty()) {
            *value = "\"\"".to_owned();
        }
        let line = change.dockerfile_line.map(|line| format!("line {line}"));
        let connection = change
            .connection
            .as_deref()
            .map(sentence)
            .or(line)
            .unwrap_or_default();
        let is_event = matches!(change.kind, ChangeKind::Branch | ChangeKind::Output);
        let name = change.subject.as_ref().filter(|_| !is_event);
        let fate = match (&change.before, &change.after) {
            (None, Some(_)) if !is_event => " added",
            (Some(_), None) if !is_event => " removed",
            _ => "",
        };
        let subject = name.map_or_else(
            || phrase(change).to_owned(),
            |name| clip::one_line(name, 40),
        );
        Self {
            subject,
            is_name: name.is_some(),
            fate,
            values,
            connection,
        }
    }
}

fn phrase(change: &Change) -> &'static str {
    match change.kind {
        ChangeKind::Branch if change.after.is_none() => "no longer runs",
        ChangeKind::Branch if change.before.is_none() => "now runs",
        ChangeKind::Output => "new output",
        ChangeKind::Branch => "branch",
        ChangeKind::Script => "script",
        ChangeKind::Instruction => "instruction",
        ChangeKind::Argument => "build argument",
        ChangeKind::Environment => "environment",
        ChangeKind::Shell => "shell",
        ChangeKind::Image => "base image",
        ChangeKind::Platform => "platform",
        ChangeKind::Cache => "cache",
        ChangeKind::Version => "version",
        ChangeKind::Value => "value",
    }
}

/// Cuts long values so that the place where they part stays in sight.
fn shorten(values: &mut [String]) {
    for value in values.iter_mut() {
        if let Some(digits) = value.find("sha256:").map(|start| start + "sha256:".len())
            && value
                .get(digits..digits + 64)
                .is_some_and(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
        {
            value.replace_range(digits + DIGEST_DIGITS..digits + 64, "…");
        }
    }
    let shared = match &*values {
        [before, after] => before
            .chars()
            .zip(after.chars())
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a.len_utf8())
            .sum(),
        _ => 0,
    };
    let is_long = values.iter().any(|value| value.len() > LONGEST_VALUE);
    for value in values.iter_mut().filter(|_| is_long) {
        let (same, different) = value.split_at(shared);
        *value = clip::tail(same, 30) + &clip::middle(different, LONGEST_VALUE - 30);
    }
}
