//! A report as remarks on Dockerfile lines, which is what GitHub, GitLab and SARIF each take.

use serde::Serialize;

use super::wording::{self, Comparison};
use super::{Style, clip};
use crate::report::{Failure, Finding, Location, Report, Warning};

const BRIEF: Style = Style {
    color: false,
    width: 0,
    verbose: false,
    diff: false,
};
const LINE: usize = 300;
const OUTPUT_LINES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Notice,
}

pub struct Annotation<'a> {
    pub level: Level,
    /// The kind of failure or finding, as the JSON report names it.
    pub rule: String,
    pub location: Option<&'a Location>,
    pub title: String,
    /// Defused lines from the script and the log: the command, then its output.
    pub quotations: Vec<String>,
    /// Defused lines of explanation.
    pub remarks: Vec<String>,
    /// What stays the same while the failure does, even if its line moves.
    pub identity: String,
}

impl Annotation<'_> {
    pub fn body(&self) -> String {
        [&self.quotations[..], &self.remarks].concat().join("\n")
    }
}

pub fn annotations(report: &Report) -> impl Iterator<Item = Annotation<'_>> {
    let failures = report.failures.iter().map(of_failure);
    failures
        .chain(report.warnings.iter().map(of_warning))
        .chain(report.findings.iter().map(of_finding))
}

fn of_failure(failure: &Failure) -> Annotation<'_> {
    let culprit = failure.candidates.first();
    let output = failure
        .message
        .iter()
        .chain(failure.output.iter().take(OUTPUT_LINES));
    let quotations = one_line_each(
        culprit
            .map(|culprit| &culprit.command)
            .into_iter()
            .chain(output),
    );
    let mut remarks = Vec::from_iter(
        culprit
            .map(wording::circumstances)
            .filter(|text| !text.is_empty()),
    );
    let step = failure.step.iter().flat_map(wording::step);
    let identity = step.chain(quotations.first().cloned()).collect();
    remarks.extend(
        wording::suspects(failure, &BRIEF)
            .iter()
            .skip(1)
            .map(|rival| {
                let (odds, place) = (
                    wording::odds(rival.probability),
                    wording::line(rival.line, rival.dockerfile_line),
                );
                format!(
                    "or else ({odds}): `{}` on {place}",
                    wording::command(rival, 80)
                )
            }),
    );
    remarks.extend(
        wording::remarks(failure, &BRIEF)
            .iter()
            .map(|(label, remark)| format!("{label}: {remark}")),
    );
    if let Some(comparison) =
        Comparison::new(failure, &BRIEF).filter(|found| !found.differences.is_empty())
    {
        remarks.push(comparison.heading);
        remarks.extend(comparison.differences.iter().map(|difference| {
            format!(
                "  {}{}: {}",
                difference.subject,
                difference.fate,
                difference.values.join(" → ")
            )
        }));
    }
    let verdict = wording::verdict(failure).map(|verdict| format!(" ({verdict})"));
    Annotation {
        level: if failure.passed_later {
            Level::Warning
        } else {
            Level::Error
        },
        rule: json_name(failure.kind),
        location: failure.location.as_ref(),
        title: wording::headline(failure) + &verdict.unwrap_or_default(),
        quotations,
        remarks,
        identity,
    }
}

fn of_warning(warning: &Warning) -> Annotation<'_> {
    let lines = [&warning.failure.command]
        .into_iter()
        .chain(&warning.failure.output);
    Annotation {
        level: Level::Warning,
        rule: "unnoticed_failure".to_owned(),
        location: warning.location.as_ref(),
        title: wording::warning(warning),
        quotations: one_line_each(lines),
        remarks: vec![wording::sentence(&warning.failure.reason)],
        identity: wording::step(&warning.step).concat()
            + &clip::one_line(&warning.failure.command, LINE),
    }
}

fn of_finding(finding: &Finding) -> Annotation<'_> {
    Annotation {
        level: Level::Notice,
        rule: json_name(finding.kind),
        location: None,
        title: wording::finding_label(finding),
        quotations: Vec::new(),
        remarks: [&finding.message]
            .into_iter()
            .chain(&finding.hint)
            .map(|line| wording::sentence(line))
            .collect(),
        identity: wording::sentence(&finding.message),
    }
}

fn one_line_each<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    texts.map(|text| clip::one_line(text, LINE)).collect()
}

/// The string that stands for an enum's variant in the JSON report.
pub fn json_name(variant: impl Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}

/// With forward slashes and no leading `./`, as every CI system wants it.
pub fn repository_path(location: &Location) -> String {
    location
        .file
        .replace('\\', "/")
        .trim_start_matches("./")
        .to_owned()
}
