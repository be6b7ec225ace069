//! The phrases for what changed since a good run.

use super::phrases::{json_name, sentence};
use crate::render::{clip, style::Style};
use crate::report::{
    Baseline, BaselineSource, Change, ChangeKind, Failure, FileEvent, NotCompared,
};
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
    /// " added" or the like, when the subject has one value or none.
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
        let unrelated = Vec::from_iter(
            changes
                .iter()
                .copied()
                .filter(|it| !it.related && !style.verbose),
        );
        let folded = folded(unlisted, &unrelated);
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

fn folded(related: usize, unrelated: &[&Change]) -> Option<String> {
    let several = unrelated
        .iter()
        .find(|it| it.event == Some(FileEvent::Several));
    let others = unrelated.len() - usize::from(several.is_some());
    let mut parts = Vec::from_iter(several.and_then(|it| it.subject.clone()));
    parts.extend((others > 0).then(|| {
        count(
            others,
            if several.is_some() {
                "other change"
            } else {
                "change"
            },
        )
    }));
    let (more, rest) = (count(related, "more change"), parts.join(" and "));
    let looks = if unrelated.len() == 1 && several.is_none() {
        "looks"
    } else {
        "look"
    };
    Some(match (related, unrelated) {
        (0, []) => return None,
        (0, _) => format!("{rest} that {looks} unrelated"),
        (_, []) => more,
        _ if several.is_none() => format!("{more}, and {others} that {looks} unrelated"),
        _ => format!("{more}, and {rest} that {looks} unrelated"),
    })
}

/// How far the comparison went, for a reader who has not been shown an edit of their own.
fn extent(baseline: &Baseline, listed: &[&Change], style: &Style) -> Option<String> {
    use ChangeKind::{Argument, Environment, File, Instruction, Output, Script, Shell};
    let own_side = &baseline.own_side;
    if own_side.is_unchanged && listed.iter().all(|change| change.kind == Output) {
        return Some("the instructions, arguments and files behind this step are the same; other flags were not compared".into());
    }
    let edits = [Script, Instruction, Argument, Environment, Shell, File];
    let shows_edit = listed.iter().any(|change| edits.contains(&change.kind));
    let parts = Vec::from_iter(own_side.not_compared.iter().map(|part| match part {
        NotCompared::Dockerfile => "the Dockerfile",
        NotCompared::SpacingAndSecrets => "spacing and masked secrets",
        NotCompared::Arguments => "build arguments",
        NotCompared::Files => "copied or mounted files",
        NotCompared::SomeFiles => "some of what is copied or mounted",
        NotCompared::Output => "the step's output",
    }));
    (!parts.is_empty() && (style.verbose || !shows_edit))
        .then(|| format!("not compared: {}", parts.join(", ")))
}

impl ChangeLine {
    fn new(change: &Change, style: &Style) -> Self {
        let values = change.before.iter().chain(&change.after);
        let mut values = Vec::from_iter(values.map(|value| clip::one_line(value, usize::MAX)));
        // `uuid 3.4.0 → 9.0.1`, and `VERSION=1.2 → 1.3`.
        if let [before, after] = &mut *values
            && change.kind == ChangeKind::File
            && change.event.is_none()
            && let Some(name) = before.split_inclusive([' ', '=']).next()
            && let Some(rest) = after
                .strip_prefix(name)
                .filter(|it| !it.is_empty() && !it.contains(' ') && name != before)
        {
            *after = rest.to_owned();
        }
        if change.event == Some(FileEvent::Renamed) {
            values.pop();
        }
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
        let commit = change
            .commit
            .as_deref()
            .map(|it| format!("in commit {}", clip::one_line(it, 60)));
        let place = change
            .line
            .map(|line| format!(":{line}"))
            .unwrap_or_default();
        let width = if change.kind == ChangeKind::File {
            200
        } else {
            40
        };
        Self {
            subject: name.map_or(phrase(change), |name| clip::one_line(name, width) + &place),
            is_name: name.is_some() && change.event != Some(FileEvent::Several),
            fate: if is_event { "" } else { fate(change) },
            values,
            connection: Vec::from_iter(connection.into_iter().chain(commit)).join("; "),
        }
    }

    /// On one line, with code in no backticks.
    pub fn sentence(&self) -> String {
        let Self { subject, fate, .. } = self;
        let colon = if self.values.is_empty() { "" } else { ": " };
        format!("{subject}{fate}{colon}{}", self.values.join(" → "))
    }
}

/// "apt-get removed libfoo" would read as though apt had uninstalled it.
fn fate(change: &Change) -> &'static str {
    let is_part = change.context.is_some() || change.kind == ChangeKind::File;
    match (change.event, &change.before, &change.after) {
        (Some(FileEvent::Edited), ..) => " edited",
        (Some(FileEvent::Added), ..) => " added",
        (Some(FileEvent::Removed), ..) => " removed",
        (Some(FileEvent::Renamed), ..) => " was named",
        (Some(FileEvent::Excluded), ..) => " is now excluded by",
        (Some(FileEvent::Several), ..) => " changed",
        (None, None, Some(_)) if is_part => " now has",
        (None, Some(_), None) if is_part => " no longer has",
        (None, None, Some(_)) => " added",
        (None, Some(_), None) => " removed",
        _ => "",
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
