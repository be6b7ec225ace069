//! A report as remarks on lines of the project's files, which is what GitHub, GitLab and SARIF each take.

use serde::Serialize;

use super::wording::{self, ChangeList, json_name};
use super::{clip, focus, style::Style};
use crate::report::{Edit, Failure, Finding, Location, Report, Warning};

const MAX_LINE_COLUMNS: usize = 300;

/// Named as SARIF and GitHub name them.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
}

pub struct Annotation {
    pub level: Level,
    /// The kind of failure or finding, as the JSON report names it.
    pub rule: String,
    pub location: Option<Location>,
    pub title: String,
    /// Defused lines from the script and the log: the command, then its output.
    pub quotations: Vec<String>,
    /// Defused lines of explanation.
    pub remarks: Vec<String>,
    /// The first of the changes among the remarks.
    pub top_change: Option<String>,
    /// A hint, and its edits.
    pub fix: Option<(String, Vec<Edit>)>,
    /// What stays the same while the failure does, even if its line moves.
    pub identity: String,
}

impl Annotation {
    pub fn body(&self) -> String {
        [&self.quotations[..], &self.remarks].concat().join("\n")
    }
}

pub fn annotations(report: &Report) -> impl Iterator<Item = Annotation> {
    let failures = report.failures.iter().map(of_failure);
    failures
        .chain(report.failures.iter().filter_map(of_cause))
        .chain(report.warnings.iter().map(of_warning))
        .chain(report.findings.iter().map(of_finding))
}

fn of_failure(failure: &Failure) -> Annotation {
    let (culprit, brief) = (failure.candidates.first(), Style::default());
    let command = culprit.map(|culprit| culprit.command.as_str());
    let mut output = wording::output(failure);
    // Code Quality has room for one line.
    let cause = failure
        .cause
        .as_ref()
        .and_then(|cause| cause.line.as_deref());
    let first = output.iter().position(|line| Some(*line) == cause);
    output.drain(..first.unwrap_or(0));
    let quotations = Vec::from_iter(command.into_iter().chain(output).map(quotation));
    let step = failure.step.iter().flat_map(wording::step);
    let identity = step.chain(quotations.first().cloned()).collect();

    let mut remarks = Vec::from_iter(culprit.map(wording::circumstances));
    remarks.extend(wording::callers(failure));
    remarks.retain(|text| !text.is_empty());
    for rival in wording::suspects(failure, &brief).iter().skip(1) {
        let odds = wording::odds(rival.probability);
        let command = wording::command(rival, 80);
        let place = wording::line(&rival.file, rival.line, rival.dockerfile_line);
        remarks.push(format!("or else ({odds}): `{command}` on {place}"));
    }
    for (label, remark) in wording::remarks(failure, &brief) {
        remarks.push(format!("{label}: {remark}"));
    }
    let comparison = ChangeList::new(failure, &brief);
    let mut top_change = None;
    if let Some(comparison) = comparison.filter(|found| !found.differences.is_empty()) {
        remarks.push(comparison.heading);
        remarks.extend(
            comparison
                .differences
                .iter()
                .map(|it| format!("  {}", it.sentence())),
        );
        top_change = Some(comparison.differences[0].sentence());
    }
    remarks.extend(
        failure
            .hints
            .iter()
            .map(|it| format!("hint: {}", wording::sentence(it))),
    );
    let edits = wording::edit_lines(failure).into_iter();
    remarks.extend(edits.map(|(_, sign, text)| quotation(format!("{sign} {text}"))));
    let verdict = wording::verdict(failure).map(|verdict| format!(" ({verdict})"));
    Annotation {
        level: if failure.passed_later {
            Level::Warning
        } else {
            Level::Error
        },
        rule: json_name(failure.kind),
        location: focus::location(failure),
        title: wording::headline(failure) + &verdict.unwrap_or_default(),
        quotations,
        remarks,
        top_change,
        fix: (failure.hints.first().filter(|_| !failure.edits.is_empty()))
            .map(|it| (wording::sentence(it), failure.edits.clone())),
        identity,
    }
}

/// On the line of the project's own file that the error points at.
fn of_cause(failure: &Failure) -> Option<Annotation> {
    let cause = failure.cause.as_ref().filter(|_| !failure.passed_later)?;
    let location = cause.location.clone().filter(|it| {
        focus::location(failure).is_none_or(|own| (&own.file, own.line) != (&it.file, it.line))
    })?;
    let quotations = Vec::from_iter(cause.line.iter().map(quotation));
    Some(Annotation {
        level: Level::Error,
        rule: json_name(cause.kind),
        location: Some(location),
        title: wording::headline(failure),
        identity: quotations.concat(),
        quotations,
        remarks: Vec::new(),
        top_change: None,
        fix: None,
    })
}

fn of_warning(warning: &Warning) -> Annotation {
    let failure = &warning.failure;
    let lines = [&failure.command].into_iter().chain(&failure.output);
    Annotation {
        level: Level::Warning,
        rule: "unnoticed_failure".to_owned(),
        location: warning.location.clone(),
        title: wording::warning(warning),
        quotations: lines.map(quotation).collect(),
        remarks: vec![wording::sentence(&failure.reason)],
        top_change: None,
        fix: None,
        identity: wording::step(&warning.step).concat() + &quotation(&failure.command),
    }
}

fn of_finding(finding: &Finding) -> Annotation {
    let lines = [&finding.message].into_iter().chain(&finding.hint);
    Annotation {
        level: Level::Note,
        rule: json_name(finding.kind),
        location: None,
        title: wording::finding_label(finding),
        quotations: Vec::new(),
        remarks: lines.map(|line| wording::sentence(line)).collect(),
        top_change: None,
        fix: None,
        identity: wording::sentence(&finding.message),
    }
}

fn quotation(text: impl AsRef<str>) -> String {
    clip::one_line(text.as_ref(), MAX_LINE_COLUMNS)
}

/// With forward slashes and no leading `./`, as every CI system wants it.
pub fn repository_path(file: &str) -> String {
    file.replace('\\', "/").trim_start_matches("./").to_owned()
}
