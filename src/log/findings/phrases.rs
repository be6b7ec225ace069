//! What CI systems say when a job goes wrong, and how that is put in a report.

use crate::grammar::lists::log::findings as lists;
use crate::log::FindingKind::{self, *};
use crate::log::syntax::leading_digits;
use crate::text::words_within;

/// Any of the phrases makes a line a finding of this kind.
pub const RULES: &[(&[&str], FindingKind, &str)] = &[
    (
        lists::TIMEOUTS,
        Timeout,
        "Raise the time limit, or cache the slow steps.",
    ),
    (
        lists::RUNNER_ERRORS,
        RunnerError,
        "Run the job again. If it recurs, the job may be using up the runner's memory or disk.",
    ),
    (
        lists::ARTIFACT_CONFLICTS,
        ArtifactConflict,
        "Give each job's artifact its own name, or set `overwrite: true`.",
    ),
    (
        lists::REPLACED,
        Cancelled,
        "A newer run in the same concurrency group replaced this one. Look at that run.",
    ),
    (
        lists::CANCELLED_BECAUSE,
        Cancelled,
        "Look at the job that failed first, or set `fail-fast: false`.",
    ),
    (lists::CANCELLED_BY, Cancelled, ""),
    (
        lists::TRUNCATED_VIEW,
        LogTruncated,
        "Get the full log with `gh run view RUN --log`, or \"Download log archive\" on the run's page.",
    ),
    (
        lists::TRUNCATED_LOG,
        LogTruncated,
        "Raise the runner's `output_limit`, or save the build's output as an artifact.",
    ),
    (lists::EXIT_CODES, ExitCode, ""),
];

/// The finding in words that leave out what differs between its copies, such as a runner's name.
pub fn sentence(kind: FindingKind, line: &str, at: usize, phrase: &str) -> String {
    let after = words_within(&line[at + phrase.len()..], 200);
    let (detail, _) = after.split_once(". ").unwrap_or((after, ""));
    let detail = detail.trim().trim_end_matches('.');
    let from_number = detail.trim_start_matches(|c: char| !c.is_ascii_digit());
    match kind {
        Timeout if from_number.is_empty() => "The job ran out of time.".to_owned(),
        Timeout => format!(
            "The job ran past its time limit of {}.",
            duration(from_number)
        ),
        RunnerError if phrase.contains("shutdown") => {
            "The runner was shut down during the job.".to_owned()
        }
        RunnerError if phrase.contains("lost") || phrase.contains("hearing") => {
            "The runner lost contact with the server.".to_owned()
        }
        RunnerError => "The runner itself failed while running the job.".to_owned(),
        ArtifactConflict => {
            "An artifact was not uploaded, because the run already has one of that name.".to_owned()
        }
        Cancelled if phrase.contains("priority") => match detail.split('\'').nth(1) {
            Some(group) => format!("The job was cancelled by a newer run of '{group}'."),
            None => "The job was cancelled by a newer run.".to_owned(),
        },
        Cancelled if phrase.contains("because") => {
            format!("The job was cancelled because {detail}.")
        }
        Cancelled if !detail.is_empty() => format!("The job was cancelled by {detail}."),
        Cancelled => "The job was cancelled.".to_owned(),
        LogTruncated => "The CI system shows only part of this log.".to_owned(),
        ExitCode | ExecFailed | Unfinished => format!(
            "A CI step exited with code {}.",
            leading_digits(from_number)
        ),
    }
}

/// The `60 minutes` that a text starts with. GitLab's `1h0m0s` carries its own unit.
fn duration(text: &str) -> String {
    let mut words = Vec::from_iter(text.split(' ').take(2));
    if words[0].contains(['h', 'm', 's']) {
        words.truncate(1);
    }
    words.join(" ").trim_end_matches([')', '.', '"']).to_owned()
}
