//! The phrases that every format for people shares. Each is one defused line, with code in backticks.

mod comparison;
mod phrases;

pub use comparison::{ChangeLine, ChangeList};
pub use phrases::{json_name, sentence};

pub use crate::text::count;

use super::{clip, style::Style};
use crate::report::{
    Basis, Candidate, Certainty, EarlierFailure, Failure, FailureKind, Finding, FindingKind,
    Location, Outcome, Report, Script, Step, Warning,
};

/// Further failures get a line each.
pub const MAX_FAILURES_IN_FULL: usize = 3;
/// The length of a list of further failures, warnings or findings.
pub const MAX_LISTED: usize = 10;
/// The most columns that a command takes inside a sentence.
const MAX_QUOTED_COLUMNS: usize = 120;
/// A command that failed sooner than this did not keep anyone waiting.
const NOTABLE_SECONDS: f32 = 5.0;
/// Rivals are listed until the odds left over fall below this.
const NEGLIGIBLE: f64 = 0.02;
const STRONG: f64 = 0.9;
/// From these odds, a rebuild is not worth suggesting.
const NEARLY_SURE: f64 = 0.95;

fn code(text: &str) -> String {
    format!("`{}`", clip::one_line(text, MAX_QUOTED_COLUMNS))
}

/// What to say when no step failed.
pub fn outcome(report: &Report) -> Option<String> {
    let mut kinds = report.findings.iter().map(|finding| finding.kind);
    let warnings = count(report.warnings.len(), "warning");
    let text = match report.outcome.filter(|_| report.failures.is_empty())? {
        Outcome::Passed if report.warnings.is_empty() => "the build passed",
        Outcome::Passed => &format!("the build passed, with {warnings}"),
        Outcome::Failed => "the build failed, but the log does not show in which step",
        Outcome::Unfinished if kinds.any(|kind| kind == FindingKind::Unfinished) => return None,
        Outcome::Unfinished => "the log stops before the build ends, and no step had failed",
    };
    Some(text.to_owned())
}

/// What failed, and why if that is known.
pub fn headline(failure: &Failure) -> String {
    match summary(failure) {
        Some(summary) if failure.kind == FailureKind::Run => {
            format!("{}: {}", what_failed(failure, None), sentence(summary))
        }
        Some(_) if !failure.candidates.is_empty() => what_failed(failure, None),
        Some(summary) => sentence(summary),
        None => what_failed(failure, failure.exit_code),
    }
}

fn summary(failure: &Failure) -> Option<&str> {
    failure.cause.as_ref()?.summary.as_deref()
}

/// "exit code 2", unless the headline has it.
pub fn exit_code(failure: &Failure) -> Option<String> {
    let code = summary(failure).and(failure.exit_code)?;
    Some(format!("exit code {code}"))
}

/// There is one command, so there is nothing to prove.
pub fn is_lone(failure: &Failure) -> bool {
    failure.basis == Some(Basis::OnlyCommand)
}

fn what_failed(failure: &Failure, exit_code: Option<i64>) -> String {
    let culprit = failure.candidates.first();
    let is_guess = failure.certainty == Some(Certainty::Guess);
    let is_handled = !is_guess && culprit.is_some_and(|culprit| culprit.handled);
    let exit = match (exit_code, failure.kind) {
        (Some(code), _) if is_handled => format!("failed, so the script exited with {code}"),
        (Some(code), _) => format!("failed with exit code {code}"),
        (None, FailureKind::OutOfMemory) => "ran out of memory".to_owned(),
        (None, _) => "failed".to_owned(),
    };
    let Some(culprit) = culprit else {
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
    let probability = failure.candidates.first()?.probability;
    let odds = odds(probability);
    let text = match (failure.certainty?, failure.basis) {
        (Certainty::Proven, Some(Basis::Trace)) => "proven by the trace",
        (Certainty::Proven, Some(Basis::ShellMessage)) => "proven by the shell's message",
        (Certainty::Proven, Some(Basis::Probe)) => "proven by a probed rebuild",
        (Certainty::Proven, Some(Basis::OnlyCommand)) => return None,
        (Certainty::Proven, _) => "proven",
        (Certainty::Likely, _) => &format!("likely, {odds}"),
        (Certainty::Guess, _) if probability >= STRONG => &format!("a strong guess, {odds}"),
        (Certainty::Guess, _) => &format!("a guess, {odds}"),
    };
    Some(text.to_owned())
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

/// The candidates worth listing, the culprit first. None when it is proven or has no real rival.
pub fn suspects<'a>(failure: &'a Failure, style: &Style) -> &'a [Candidate] {
    let rivals = failure.candidates.iter().skip(1).take(3);
    let rivals = rivals.take_while(|rival| rival.probability >= NEGLIGIBLE);
    let (listed, _) = match rivals.count() {
        // Low odds with no rival have a reason of their own.
        0 if failure
            .candidates
            .first()
            .is_some_and(|it| it.probability < STRONG) =>
        {
            style.fold(&failure.candidates, 1)
        }
        count if count == 0 || is_proven(failure) => style.fold(&failure.candidates, 0),
        count => style.fold(&failure.candidates, 1 + count),
    };
    listed
}

/// The command in `columns`. Leading assignments give way before its name does.
pub fn command(candidate: &Candidate, columns: usize) -> String {
    let whole = clip::one_line(&candidate.command, usize::MAX);
    let program = candidate.name.split(' ').next().unwrap_or_default();
    let (first_word, _) = whole.split_once(' ').unwrap_or_default();
    match whole.find(&format!(" {program} ")) {
        Some(start) if first_word.contains('=') && whole.len() > columns => {
            clip::middle(&format!("…{}", &whole[start..]), columns)
        }
        _ => clip::middle(&whole, columns),
    }
}

pub fn reasons(candidate: &Candidate, style: &Style) -> String {
    let (reasons, _) = style.fold(&candidate.evidence, 3);
    Vec::from_iter(reasons.iter().map(|reason| sentence(reason))).join("; ")
}

/// What would turn the answer into proof, in two parts so that the command need not be wrapped.
pub fn way_to_proof(failure: &Failure) -> Option<[&'static str; 2]> {
    let is_sure = is_proven(failure) || failure.candidates.first()?.probability >= NEARLY_SURE;
    let traces = failure.script.as_ref().is_some_and(|script| script.traces);
    let first = match failure.basis {
        _ if is_sure || failure.probed => return None,
        Some(Basis::Syntax) => return None,
        _ if !failure.can_be_probed => {
            return (!traces).then_some(["add `set -x` to the script, and", "build it again"]);
        }
        Some(Basis::Trace) => "the trace fits more than one command, so",
        _ if traces && failure.step.is_none() => "paste the whole log, or",
        _ if traces => "give the step's whole output, or",
        _ if failure.step.is_none() => "paste the whole log, add `set -x` to the script, or",
        _ => "add `set -x` to the script, or",
    };
    Some([first, "run `runblame confirm -- docker build ...`"])
}

pub fn position(location: &Location) -> String {
    let Location { file, line, column } = location;
    format!("{}:{column}", file_and_line(file, *line))
}

/// The line of the Dockerfile or of another file where that is known, else the script's.
pub fn line(file: &Option<String>, script_line: u32, file_line: Option<u32>) -> String {
    match (file, file_line) {
        (Some(file), Some(line)) => file_and_line(file, line),
        (None, Some(line)) => format!("line {line}"),
        (_, None) => format!("script line {script_line}"),
    }
}

fn file_and_line(file: &str, line: u32) -> String {
    format!("{}:{line}", clip::one_line(file, 200))
}

/// The way back from a script file: "called from ci/main.sh:4, from Dockerfile:22".
pub fn callers(failure: &Failure) -> Option<String> {
    let (_, outer) = failure.inside.split_last()?;
    let files = outer.iter().rev().map(|it| (&it.file, it.line));
    let step = failure.location.iter().map(|it| (&it.file, it.line));
    let places = Vec::from_iter(
        files
            .chain(step)
            .map(|(file, line)| file_and_line(file, line)),
    );
    (!places.is_empty()).then(|| format!("called from {}", places.join(", from ")))
}

/// Where it failed. Says so when the lines shown are the script's lines and not the Dockerfile's.
pub fn place(failure: &Failure) -> Option<String> {
    if let Some(frame) = failure.inside.last() {
        let column = frame.column.map(|column| format!(":{column}"));
        return Some(file_and_line(&frame.file, frame.line) + &column.unwrap_or_default());
    }
    let position = failure.location.as_ref().map(position);
    if failure.script.as_ref().is_none_or(has_dockerfile_lines) {
        return position;
    }
    let line = failure.candidates.first().map(|culprit| {
        let line = (culprit.inner_line.as_ref()).map_or(culprit.line, |inner| inner.line);
        format!("line {line} of the script")
    });
    match (line, position) {
        (Some(line), Some(position)) => Some(format!("{line} at {position}")),
        (line, position) => line.or(position),
    }
}

pub fn has_dockerfile_lines(script: &Script) -> bool {
    script.rows.iter().any(|row| row.dockerfile_line.is_some())
}

/// `[build 3/5]`, `linux/arm64`.
pub fn step(step: &Step) -> Vec<String> {
    let label = Some(&step.label).filter(|label| !label.is_empty());
    let label = label.map(|label| format!("[{}]", clip::one_line(label, 60)));
    let platform = step.platform.as_ref().map(|name| clip::one_line(name, 40));
    label.into_iter().chain(platform).collect()
}

/// Its callers, the step, its platform and its shell.
pub fn setting(failure: &Failure) -> Vec<String> {
    let interpreter = failure.script.iter().flat_map(|script| &script.interpreter);
    let mut parts = Vec::from_iter(callers(failure));
    parts.extend(failure.step.iter().flat_map(step));
    parts.extend(interpreter.map(|interpreter| clip::one_line(interpreter, 40)));
    parts.extend(exit_code(failure).filter(|_| is_lone(failure) || failure.candidates.is_empty()));
    parts
}

/// How the culprit ran: "ran as `make -j2`, for 41 s".
pub fn circumstances(culprit: &Candidate) -> String {
    let mut parts = Vec::new();
    if let Some(expanded) = &culprit.expanded {
        parts.push(format!("as `{}`", clip::one_line(expanded, 200)));
    }
    if let Some(turn) = culprit.loop_turn {
        parts.push(format!("on turn {turn} of the loop"));
    }
    if let Some(seconds @ NOTABLE_SECONDS..) = culprit.seconds {
        parts.push(match seconds.round() as u64 {
            seconds @ ..120 => format!("for {seconds} s"),
            seconds @ ..7200 => format!("for {} min", (seconds + 30) / 60),
            seconds => format!("for {} h {} min", seconds / 3600, seconds % 3600 / 60),
        });
    }
    let verb = if parts.is_empty() { "" } else { "ran " };
    format!("{verb}{}", parts.join(", "))
}

/// Labelled one-line remarks on a failure, in the order to show them.
pub fn remarks(failure: &Failure, style: &Style) -> Vec<(&'static str, String)> {
    let mut remarks = Vec::new();
    let culprit = failure.candidates.first();
    let last_traced = culprit.and_then(|it| it.last_traced.as_deref());
    remarks.extend(last_traced.map(|it| {
        (
            "inside it",
            format!("the last that it traced was {}", code(it)),
        )
    }));
    let calls = culprit.iter().flat_map(|culprit| &culprit.call_chain);
    for call in calls.rev().take(style.limit(3)) {
        let place = line(&None, call.line, call.dockerfile_line);
        remarks.push(("called from", format!("{} on {place}", code(&call.command))));
    }
    let (earlier, folded) = style.fold(&failure.earlier_failures, 3);
    remarks.extend(earlier.iter().map(|it| ("earlier", swallowed(it))));
    if folded > 0 {
        let commands = count(folded, "more command");
        remarks.push(("earlier", format!("{commands} failed too (`--verbose`)")));
    }
    let location = failure
        .cause
        .as_ref()
        .and_then(|cause| cause.location.as_ref());
    remarks.extend(location.map(|it| ("see", file_and_line(&it.file, it.line))));
    remarks.extend(failure.notes.iter().map(|note| ("note", sentence(note))));
    if let times @ 2.. = failure.occurrences {
        remarks.push(("note", format!("the log holds this failure {times} times")));
    }
    if failure.passed_later {
        let note = "a later build in this log passed the step, so it may be flaky";
        remarks.push(("note", note.to_owned()));
    }
    remarks
}

/// The builder's message and the quoted output, each line once.
pub fn output(failure: &Failure) -> Vec<&str> {
    let message = Vec::from_iter(failure.message.iter().flat_map(|it| it.lines()));
    let quoted = failure.output.iter().map(String::as_str);
    let quoted =
        Vec::from_iter(quoted.filter(|line| !message.iter().any(|it| it.trim() == line.trim())));
    [message, quoted].concat()
}

/// The lines of the edits: each with its number, its sign and its text. A file's name comes before
/// its lines, unless it is the Dockerfile.
pub fn edit_lines(failure: &Failure) -> Vec<(Option<u32>, char, String)> {
    let (mut lines, mut file) = (
        Vec::new(),
        failure
            .location
            .as_ref()
            .filter(|_| failure.inside.is_empty())
            .map(|it| &it.file),
    );
    for edit in failure.edits.iter().filter(|it| !it.is_invisible()) {
        if file.replace(&edit.file) != Some(&edit.file) {
            lines.push((None, ' ', clip::one_line(&edit.file, 200)));
        }
        let old = (edit.line..)
            .zip(edit.old_lines())
            .map(|(at, text)| (at, '-', text));
        let new = (edit.line..)
            .zip(edit.new_lines())
            .map(|(at, text)| (at, '+', text));
        lines.extend(
            old.chain(new)
                .map(|(at, sign, text)| (Some(at), sign, clip::shown(text))),
        );
    }
    lines
}

fn swallowed(earlier: &EarlierFailure) -> String {
    let (command, reason) = (code(&earlier.command), sentence(&earlier.reason));
    let place = line(&earlier.file, earlier.line, earlier.dockerfile_line);
    let output = earlier.output.as_deref().map(code);
    let output = output.map_or(String::new(), |output| format!(" with {output}"));
    format!("{command} on {place} failed{output}, and the script went on: {reason}")
}

pub fn warning(warning: &Warning) -> String {
    let command = clip::one_line(&warning.failure.command, 40);
    format!("`{command}` failed, but its step passed")
}

pub fn warning_place(warning: &Warning) -> String {
    let in_script = || line(&None, warning.failure.line, warning.failure.dockerfile_line);
    warning.location.as_ref().map_or_else(in_script, position)
}

pub fn finding_label(finding: &Finding) -> String {
    let label = match finding.kind {
        FindingKind::ExecFailed => "failed in a container".to_owned(),
        kind => json_name(kind).replace('_', " "),
    };
    match finding.count {
        times @ 2.. => format!("{label} ({times} times)"),
        _ => label,
    }
}
