//! The phrases for what changed since a good run.

use super::phrases::{json_name, sentence};
use crate::render::{clip, style::Style};
use crate::report::{Baseline, BaselineSource, Change, ChangeKind, Failure, NotCompared};
use crate::text::count;

const MAX_LISTED: usize = 5;
/// As many as Docker shows of an image id.
const DIGEST_DIGITS: usize = 12;
const MAX_VALUE_BYTES: usize = 140;

pub struct ChangeList<'a> {
    /// Ends in a colon when differences follow.
    pub heading: String,
    pub differences: Vec<ChangeLine>,
    /// What was folded away, and what was not compared.
    pub closing: Vec<String>,
    pub script_diff: Option<&'a str>,
}

pub struct ChangeLine {
    pub subject: String,
    /// False for a phrase such as "no longer runs".
    pub is_name: bool,
    /// " added" or " removed", when the subject has only one value.
    pub fate: &'static str,
    /// The value before, the value after, or both.
    pub values: Vec<String>,
    pub connection: String,
}

impl<'a> ChangeList<'a> {
    pub fn new(failure: &'a Failure, style: &Style) -> Option<Self> {
        let baseline = failure.baseline.as_ref()?;
        let label = clip::one_line(&baseline.label, 80);
        let since = match (baseline.known_good, baseline.source) {
            (true, BaselineSource::File) => format!("the good run ({label})"),
            (true, _) => format!("the last good run ({label})"),
            (false, _) => format!("{label}, which is not known to have passed"),
        };
        let is_quoted = |text: &String| failure.output.iter().any(|it| it.trim() == text.trim());
        let repeats = |it: &Change| it.kind == ChangeKind::Output && it.after.iter().any(is_quoted);
        let changes =
            Vec::from_iter((failure.changes.iter()).filter(|it| style.verbose || !repeats(it)));
        let wanted =
            Vec::from_iter((changes.iter().copied()).filter(|it| it.related || style.verbose));
        let (listed, unlisted) = style.fold(&wanted, MAX_LISTED);
        let lead = if listed.is_empty() { "only" } else { "and" };
        let folded = folded(unlisted, changes.len() - wanted.len());
        let mut closing = Vec::from_iter(folded.map(|it| format!("{lead} {it} (`--verbose`)")));
        closing.extend(extent(baseline, listed, style));
        let heading = match (&*changes, &*baseline.own_side.not_compared) {
            ([], []) => format!("no change found since {since}"),
            ([], _) => format!("no change in what could be compared with {since}"),
            _ => format!("changed since {since}:"),
        };
        Some(Self {
            heading,
            differences: listed.iter().map(|it| ChangeLine::new(it, style)).collect(),
            closing,
            script_diff: baseline.script_diff.as_deref(),
        })
    }
}

fn folded(related: usize, unrelated: usize) -> Option<String> {
    let more = count(related, "more change");
    let looks = if unrelated == 1 { "looks" } else { "look" };
    Some(match (related, unrelated) {
        (0, 0) => return None,
        (0, _) => format!("{} that {looks} unrelated", count(unrelated, "change")),
        (_, 0) => more,
        _ => format!("{more}, and {unrelated} that {looks} unrelated"),
    })
}

/// How far the comparison went, for a reader who has not been shown an edit of their own.
fn extent(baseline: &Baseline, listed: &[&Change], style: &Style) -> Option<String> {
    use ChangeKind::{Argument, Environment, Instruction, Output, Script, Shell};
    let own_side = &baseline.own_side;
    if own_side.is_unchanged && listed.iter().all(|change| change.kind == Output) {
        return Some("the instructions and build arguments behind this step are the same; other flags were not compared".into());
    }
    let edits = [Script, Instruction, Argument, Environment, Shell];
    let shows_edit = listed.iter().any(|change| edits.contains(&change.kind));
    let parts = Vec::from_iter(own_side.not_compared.iter().map(|part| match part {
        NotCompared::Dockerfile => "the Dockerfile",
        NotCompared::SpacingAndSecrets => "spacing and masked secrets",
        NotCompared::Arguments => "build arguments",
        NotCompared::Files => "copied or mounted files",
        NotCompared::Output => "the step's output",
    }));
    (!parts.is_empty() && (style.verbose || !shows_edit))
        .then(|| format!("not compared: {}", parts.join(", ")))
}

impl ChangeLine {
    fn new(change: &Change, style: &Style) -> Self {
        let values = change.before.iter().chain(&change.after);
        let mut values = Vec::from_iter(values.map(|value| clip::one_line(value, usize::MAX)));
        if !style.verbose {
            shorten(&mut values);
        }
        for value in values.iter_mut().filter(|value| value.is_empty()) {
            *value = "\"\"".to_owned();
        }
        let line = change.dockerfile_line.map(|line| format!("line {line}"));
        let connection = change.connection.as_deref().map(sentence).or(line);
        let is_event = matches!(change.kind, ChangeKind::Branch | ChangeKind::Output);
        let name = change.subject.as_ref().filter(|_| !is_event);
        Self {
            subject: name.map_or(phrase(change), |name| clip::one_line(name, 40)),
            is_name: name.is_some(),
            fate: match (&change.before, &change.after) {
                (None, Some(_)) if !is_event => " added",
                (Some(_), None) if !is_event => " removed",
                _ => "",
            },
            values,
            connection: connection.unwrap_or_default(),
        }
    }
}

fn phrase(change: &Change) -> String {
    match change.kind {
        ChangeKind::Branch if change.after.is_none() => "no longer runs".to_owned(),
        ChangeKind::Branch if change.before.is_none() => "now runs".to_owned(),
        ChangeKind::Output => "new output".to_owned(),
        ChangeKind::Argument => "build argument".to_owned(),
        ChangeKind::Image => "base image".to_owned(),
        kind => json_name(kind),
    }
}

/// Cuts long values so that the place where they part stays in sight.
fn shorten(values: &mut [String]) {
    for value in values.iter_mut() {
        if let Some(digits) = value.find("sha256:").map(|start| start + "sha256:".len())
            && let Some(hex) = value.get(digits..digits + 64)
            && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            value.replace_range(digits + DIGEST_DIGITS..digits + 64, "…");
        }
    }
    let shared = match &*values {
        [before, after] => (before.chars().zip(after.chars()))
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a.len_utf8())
            .sum(),
        _ => 0,
    };
    let is_long = values.iter().any(|value| value.len() > MAX_VALUE_BYTES);
    for value in values.iter_mut().filter(|_| is_long) {
        let word_start = value[..shared].rfind(' ').map_or(0, |space| space + 1);
        let (same, different) = value.split_at(word_start);
        *value = clip::tail(same, 30) + &clip::middle(different, MAX_VALUE_BYTES - 30);
    }
}
