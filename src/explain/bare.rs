//! Output that ends in an error, with no word from the builder on how the step ended.

use crate::log::{Build, BuilderError, Coverage, Failure, FailureKind, FindingKind, Line, Log};
use crate::log::{LoggedError, Outcome, Output, Step, StepStatus};

/// The log as it would be if its last step had failed. `None` when it says anything else of its end.
pub fn as_failed(log: &Log) -> Option<Log> {
    (log.findings
        .iter()
        .all(|it| it.kind == FindingKind::Unfinished))
    .then_some(())?;
    let mut build = match log.builds.last() {
        Some(build) => (build.outcome == Outcome::Unfinished).then(|| build.clone())?,
        None => of_lines(&log.loose_lines)?,
    };
    let step = build
        .steps
        .iter()
        .rposition(|it| it.status == StepStatus::Running)?;
    let error = BuilderError {
        kind: FailureKind::Run,
        message: String::new(),
        line: None,
    };
    build.failures.push(Failure {
        step: Some(step),
        error: LoggedError::Other(error),
        snippet: None,
        occurrences: 1,
        passed_later: false,
    });
    Some(Log {
        builds: vec![build],
        ..Log::default()
    })
}

fn of_lines(lines: &[String]) -> Option<Build> {
    let lines = lines
        .iter()
        .filter(|it| !it.starts_with("```"))
        .map(|text| Line {
            text,
            seconds: None,
            after_gap: false,
        });
    let step = Step {
        name: Default::default(),
        status: StepStatus::Running,
        seconds: None,
        output: Output::from_lines(Coverage::Tail, lines),
        image_digest: None,
        is_unseen: false,
    };
    let has_lines = step.output.lines().next().is_some();
    has_lines.then(|| Build {
        steps: vec![step],
        ..Build::default()
    })
}
