//! The phrases that every format for people shares. Each is one defused line, with code in backticks.

mod comparison;

pub use comparison::{Comparison, Difference};

use super::{Style, clip};
use crate::report::{
    Basis, Candidate, Certainty, EarlierFailure, Failure, FailureKind, Finding, FindingKind,
    Location, Outcome, Report, Script, Step, Warning,
};

/// Further failures get a line each.
pub const FAILURES_IN_FULL: usize = 3;
/// The length of a list of further failures, warnings or findings.
pub const LISTED: usize = 10;
/// The most columns that a command takes inside a sentence.
const QUOTED: usize = 120;
/// A command that failed sooner than this did not keep anyone waiting.
const NOTABLE_SECONDS: f32 = 5.0;
/// Rivals are listed until the odds left over fall below this.
const NEGLIGIBLE: f64 = 0.02;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn code(text: &str) -> String {
    format!("`{}`", clip::one_line(text, QUOTED))
}

pub fn sentence(text: &str) -> String {
    clip::one_line(text, 600)
}

/// What to say when no step failed.
pub fn outcome(report: &Report) -> Option<String> {
    let says_unfinished = report
        .findings
        .iter()
        .any(|finding| finding.kind == FindingKind::Unfinished);
    Some(
        match report.outcome.filter(|_| report.failures.is_empty())? {
            Outcome::Passed if report.warnings.is_empty() => "the build passed".to_owned(),
            Outcome::Passed => format!(
                "the build passed, with {}",
                count(report.warnings.len(), "warning")
            ),
            Outcome::Failed => {
                "the build failed, but the log does not show in which step".to_owned()
            }
            Outcome::Unfinished if says_unfinished => return None,
            Outcome::Unfinished => {
                "the log stops before the build ends, and no step had failed".to_owned()
            }
        },
    )
}

pub fn headline(failure: &Failure) -> String {
    let is_handled = failure
        .candidates
        .first()
        .is_some_and(|culprit| culprit.handled)
        && failure.certainty != Some(Certainty::Guess);
    let exit = match (failure.exit_code, failure.kind) {
        (Some(code), _) if is_handled => format!("failed, so the script exited with {code}"),
        (Some(code), _) => format!("failed with exit code {code}"),
        (None, FailureKind::OutOfMemory) => "ran out of memory".to_owned(),
        (None, _) => "failed".to_owned(),
    };
    let Some(culprit) = failure.candidates.first() else {
        return trouble(failure.kind).map_or_else(|| format!("the step {exit}"), str::to_owned);
    };
    let name = clip::one_line(&culprit.name, 40);
    // An `exit` does not fail: it does what it was told.
    let stop = failure.exit_code.filter(|_| name == "exit");
    match failure.certainty {
        _ if failure.basis == Some(Basis::Syntax) => {
            format!("the script has a syntax error, at `{name}`")
        }
        Some(Certainty::Proven) if let Some(code) = stop => format!("the script ran `exit {code}`"),
        Some(Certainty::Likely) if let Some(code) = stop => {
            format!("the script probably ran `exit {code}`")
        }
        Some(Certainty::Proven) => format!("`{name}` {exit}"),
        Some(Certainty::Likely) => format!("`{name}` probably {exit}"),
        Some(Certainty::Guess) | None => format!("the step {exit}, perhaps in `{name}`"),
    }
}

fn trouble(kind: FailureKind) -> Option<&'static str> {
    Some(match kind {
        FailureKind::Run => return None,
        FailureKind::Copy => "files could not be copied into the image",
        FailureKind::Image => "an image could not be fetched",
        FailureKind::Syntax => "the Dockerfile has a syntax error",
        FailureKind::Stage => "a build stage could not be resolved",
        FailureKind::Dockerfile => "the Dockerfile could not be read",
        FailureKind::Secret => "a build secret is not available",
        FailureKind::Mount => "a mount could not be set up",
        FailureKind::Start => "the step could not start",
        FailureKind::OutOfMemory => "the build ran out of memory",
        FailureKind::OutOfDisk => "the build ran out of disk space",
        FailureKind::Cache => "the build cache could not be read or written",
        FailureKind::Push => "the image could not be pushed",
        FailureKind::Daemon => "the builder could not be reached",
        FailureKind::Other => "the build failed",
    })
}

/// How sure the headline is.
pub fn verdict(failure: &Failure) -> Option<String> {
    let odds = odds(failure.candidates.first()?.probability);
    Some(match (failure.certainty?, failure.basis) {
        (Certainty::Proven, Some(Basis::Trace)) => "proven by the trace".to_owned(),
        (Certainty::Proven, Some(Basis::ShellMessage)) => {
            "proven by the shell's message".to_owned()
        }
        (Certainty::Proven, Some(Basis::Probe)) => "proven by a probed rebuild".to_owned(),
        (Certainty::Proven, Some(Basis::OnlyCommand)) => "proven by elimination".to_owned(),
        (Certainty::Proven, _) => "proven".to_owned(),
        (Certainty::Likely, _) => format!("likely, {odds}"),
        (Certainty::Guess, _) if failure.candidates[0].probability >= 0.9 => {
            format!("a strong guess, {odds}")
        }
        (Certainty::Guess, _) => format!("a guess, {odds}"),
    })
}

/// Never 100%, which only proof earns.
pub fn odds(probability: f64) -> String {
    match (probability * 100.0).round() {
        ..1.0 => "<1%".to_owned(),
        percent => format!("{}%", percent.min(99.0)),
    }
}

pub fn is_proven(failure: &Failure) -> bool {
    failure.certainty == Some(Certainty::Proven)
}

/// The candidates worth listing, the culprit first. None when it is proven or stands alone.
pub fn suspects<'a>(failure: &'a Failure, style: &Style) -> &'a [Candidate] {
    let rivals = failure.candidates.iter().skip(1).take(3);
    let listed = 1 + rivals
        .take_while(|rival| rival.probability >= NEGLIGIBLE)
        .count();
    if is_proven(failure) && !style.verbose {
        &[]
    } else {
        style.fold(&failure.candidates, listed).0
    }
}

/// The command in `columns`. Leading assignments give way before its name does.
pub fn command(candidate: &Candidate, columns: usize) -> String {
    let whole = clip::one_line(&candidate.command, usize::MAX);
    let program = candidate.name.split(' ').next().unwrap_or_default();
    let has_assignments = whole
        .split(' ')
        .next()
        .is_some_and(|word| word.contains('='));
    match whole.find(&format!(" {program} ")) {
        Some(start) if has_assignments && whole.len() > columns => {
            clip::middle(&format!("…{}", &whole[start..]), columns)
        }
        _ => clip::middle(&whole, columns),
    }
}

pub fn reasons(candidate: &Candidate, style: &Style) -> String {
    let reasons: Vec<_> = style
        .fold(&candidate.evidence, 3)
        .0
        .iter()
        .map(|reason| sentence(reason))
        .collect();
    reasons.join("; ")
}

/// What would turn the answer into proof, in two parts so that the command need not be wrapped.
pub fn way_to_proof(failure: &Failure) -> Option<[&'static str; 2]> {
    let first = match failure.basis {
        _ if is_proven(failure)
            || failure
                .candidates
                .first()
                .is_none_or(|culprit| culprit.probability >= 0.95) =>
        {
            return None;
        }
        _ if failure.probed => return None,
        Some(Basis::Syntax) => return None,
        Some(Basis::Trace) => "the trace fits more than one command, so",
        _ if failure.step.is_none() => "paste the whole log, add `set -x` to the script, or",
        _ => "add `set -x` to the script, or",
    };
    Some([first, "run `runblame confirm -- docker build ...`"])
}

pub fn position(location: &Location) -> String {
    format!(
        "{}:{}:{}",
        clip::one_line(&location.file, 200),
        location.line,
        location.column
    )
}

/// The Dockerfile line where that is known, else the script's.
pub fn line(script_line: u32, dockerfile_line: Option<u32>) -> String {
    dockerfile_line.map_or_else(
        || format!("script line {script_line}"),
        |line| format!("line {line}"),
    )
}

/// Where it failed. Says so when the lines shown are the script's lines and not the Dockerfile's.
pub fn place(failure: &Failure) -> Option<String> {
    let position = failure.location.as_ref().map(position);
    if failure.script.as_ref().is_none_or(has_dockerfile_lines) {
        return position;
    }
    let line = script_line(failure).map(|line| format!("line {line} of the script"));
    match (line, position) {
        (Some(line), Some(position)) => Some(format!("{line} at {position}")),
        (line, position) => line.or(position),
    }
}

pub fn has_dockerfile_lines(script: &Script) -> bool {
    script.rows.iter().any(|row| row.dockerfile_line.is_some())
}

/// The culprit's line in the script.
fn script_line(failure: &Failure) -> Option<u32> {
    let culprit = failure.candidates.first()?;
    Some(
        culprit
            .inner_line
            .as_ref()
            .map_or(culprit.line, |inner| inner.line),
    )
}

/// `[build 3/5]`, `linux/arm64`.
pub fn step(step: &Step) -> Vec<String> {
    let label = Some(&step.label).filter(|label| !label.is_empty());
    let label = label.map(|label| format!("[{}]", clip::one_line(label, 60)));
    label
        .into_iter()
        .chain(
            step.platform
                .iter()
                .map(|platform| clip::one_line(platform, 40)),
        )
        .collect()
}

/// The step, its platform and its shell.
pub fn setting(failure: &Failure) -> Vec<String> {
    let interpreter = failure
        .script
        .as_ref()
        .and_then(|script| script.interpreter.as_deref());
    let mut parts = failure.step.as_ref().map(step).unwrap_or_default();
    parts.extend(interpreter.map(|interpreter| clip::one_line(interpreter, 40)));
    parts
}

/// How the culprit ran: "ran as `make -j2`, for 41 s".
pub fn circumstances(culprit: &Candidate) -> String {
    let time = culprit
        .seconds
        .filter(|&seconds| seconds >= NOTABLE_SECONDS)
        .map(|seconds| match seconds.round() as u64 {
            seconds @ ..120 => format!("for {seconds} s"),
            seconds @ ..7200 => format!("for {} min", (seconds + 30) / 60),
            seconds => format!("for {} h {} min", seconds / 3600, seconds % 3600 / 60),
        });
    let parts = [
        culprit
            .expanded
            .as_ref()
            .map(|expanded| format!("as `{}`", clip::one_line(expanded, 200))),
        culprit
            .loop_turn
            .map(|turn| format!("on turn {turn} of the loop")),
        time,
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        String::new()
    } else {
        format!("ran {}", parts.join(", "))
    }
}

/// Labelled one-line remarks on a failure, in the order to show them.
pub fn remarks(failure: &Failure, style: &Style) -> Vec<(&'static str, String)> {
    let mut remarks = Vec::new();
    let calls = failure
        .candidates
        .first()
        .map_or(&[][..], |culprit| &culprit.call_chain);
    for call in calls.iter().rev().take(style.fold(calls, 3).0.len()) {
        let place = line(call.line, call.dockerfile_line);
        remarks.push(("called from", format!("{} on {place}", code(&call.command))));
    }
    let (earlier, folded) = style.fold(&failure.earlier_failures, 3);
    remarks.extend(
        earlier
            .iter()
            .map(|earlier| ("earlier", swallowed(earlier))),
    );
    if folded > 0 {
        remarks.push((
            "earlier",
            format!("{} failed too (`--verbose`)", count(folded, "more command")),
        ));
    }
    remarks.extend(failure.hints.iter().map(|hint| ("hint", sentence(hint))));
    remarks.extend(failure.notes.iter().map(|note| ("note", sentence(note))));
    if failure.occurrences > 1 {
        remarks.push((
            "note",
            format!("the log holds this failure {} times", failure.occurrences),
        ));
    }
    if failure.passed_later {
        remarks.push((
            "note",
            "a later build in this log passed the step, so it may be flaky".to_owned(),
        ));
    }
    remarks
}

fn swallowed(earlier: &EarlierFailure) -> String {
    let place = line(earlier.line, earlier.dockerfile_line);
    let output = earlier
        .output
        .as_ref()
        .map(|output| format!(" with {}", code(output)))
        .unwrap_or_default();
    format!(
        "{} on {place} failed{output}, and the script went on: {}",
        code(&earlier.command),
        sentence(&earlier.reason)
    )
}

pub fn warning(warning: &Warning) -> String {
    format!(
        "`{}` failed, but its step passed",
        clip::one_line(&warning.failure.command, 40)
    )
}

pub fn warning_place(warning: &Warning) -> String {
    let in_script = || line(warning.failure.line, warning.failure.dockerfile_line);
    warning.location.as_ref().map_or_else(in_script, position)
}

pub fn finding_label(finding: &Finding) -> String {
    let label = match finding.kind {
        FindingKind::Timeout => "timeout",
        FindingKind::RunnerError => "runner error",
        FindingKind::ArtifactConflict => "artifact conflict",
        FindingKind::ExecFailed => "failed in a container",
        FindingKind::Cancelled => "cancelled",
        FindingKind::Unfinished => "unfinished",
        FindingKind::LogTruncated => "log truncated",
        FindingKind::ExitCode => "exit code",
    };
    if finding.count > 1 {
        format!("{label} ({} times)", finding.count)
    } else {
        label.to_owned()
    }
}
