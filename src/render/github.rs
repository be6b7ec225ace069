//! What a GitHub Actions step writes: annotations, its log, its summary and its outputs.

use std::hash::{BuildHasher, RandomState};

use super::annotation::{Annotation, Level, annotations, json_name, repository_path};
use super::defuse::break_ci_commands;
use super::{Style, clip, markdown, text};
use crate::report::Report;

/// GitHub drops a step's further annotations of each level.
const ANNOTATIONS_PER_LEVEL: usize = 10;
/// GitHub's limit is 4,096 UTF-16 units, and no character has more units than bytes.
const MESSAGE_BYTES: usize = 4000;
/// GitHub drops a summary over 1 MiB whole. The rest is left for whatever else the step writes.
const SUMMARY_BYTES: usize = 900 * 1024;
const OUTPUT_COLUMNS: usize = 1000;

pub fn render(report: &Report, style: &Style) -> String {
    // `RandomState` is keyed by the operating system, so a log's author cannot foresee the token.
    let keys = RandomState::new();
    let token = format!("{:016x}{:016x}", keys.hash_one(0), keys.hash_one(1));
    let mut log = format!(
        "::stop-commands::{token}\n{}::{token}::\n",
        text::render(report, style)
    );
    let mut counts = [0; 2];
    // Findings repeat what the runner has already annotated.
    for annotation in annotations(report).filter(|annotation| annotation.level != Level::Notice) {
        let count = &mut counts[annotation.level as usize];
        *count += 1;
        if *count <= ANNOTATIONS_PER_LEVEL {
            log.push_str(&command(&annotation));
        }
    }
    log
}

fn command(annotation: &Annotation) -> String {
    let name = if annotation.level == Level::Error {
        "error"
    } else {
        "warning"
    };
    let place = annotation.location.map(|location| {
        let file = property(&clip::shown(&repository_path(location)));
        format!(
            "file={file},line={},col={},",
            location.line, location.column
        )
    });
    let body = break_ci_commands(&annotation.body());
    let body = if body.is_empty() {
        &annotation.title
    } else {
        &body
    };
    let message = data(&body[..body.floor_char_boundary(MESSAGE_BYTES)]);
    format!(
        "::{name} {}title={}::{message}\n",
        place.unwrap_or_default(),
        property(&annotation.title)
    )
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Markdown that fits in `$GITHUB_STEP_SUMMARY`.
pub fn step_summary(report: &Report, style: &Style) -> String {
    markdown::render(report, style, SUMMARY_BYTES)
}

/// The first failure's command, file, line and certainty, to append to `$GITHUB_OUTPUT`.
/// Each value is one line, so none can start another output.
pub fn step_outputs(report: &Report) -> String {
    let failure = report.failures.first();
    let location = failure.and_then(|failure| failure.location.as_ref());
    let outputs = [
        (
            "command",
            failure
                .and_then(|failure| failure.candidates.first())
                .map(|culprit| culprit.command.clone()),
        ),
        ("file", location.map(repository_path)),
        ("line", location.map(|location| location.line.to_string())),
        (
            "certainty",
            failure.and_then(|failure| failure.certainty).map(json_name),
        ),
    ];
    let line = |(name, value): (_, Option<String>)| {
        format!(
            "{name}={}\n",
            clip::one_line(&value.unwrap_or_default(), OUTPUT_COLUMNS)
        )
    };
    outputs.map(line).concat()
}
