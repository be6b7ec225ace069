//! What a GitHub Actions step writes: annotations, its log, its summary and its outputs.

use xxhash_rust::xxh3::xxh3_128;

use super::annotation::{Annotation, Level, annotations, repository_path};
use super::defuse::break_ci_commands;
use super::style::Style;
use super::wording::json_name;
use super::{clip, focus, markdown, text};
use crate::report::{Location, Report};

/// GitHub drops a step's further annotations of each level.
const MAX_ANNOTATIONS_PER_LEVEL: usize = 10;
/// GitHub's limit is 4,096 UTF-16 units, and no character has more units than bytes.
const MAX_MESSAGE_BYTES: usize = 4000;
/// GitHub drops a summary over 1 MiB whole. The rest is left for whatever else the step writes.
const MAX_SUMMARY_BYTES: usize = 900 * 1024;
const MAX_OUTPUT_COLUMNS: usize = 1000;

pub fn render(report: &Report, style: &Style) -> String {
    let text = text::render(report, style);
    // Only a line that starts with `::token::` ends the stop, and no line of the text starts with `::`.
    let token = format!("{:032x}", xxh3_128(text.as_bytes()));
    let mut log = format!("::stop-commands::{token}\n{text}::{token}::\n");
    let mut counts = [0; 2];
    // Findings repeat what the runner has already annotated.
    for annotation in annotations(report).filter(|annotation| annotation.level != Level::Note) {
        let count = &mut counts[annotation.level as usize];
        *count += 1;
        if *count <= MAX_ANNOTATIONS_PER_LEVEL {
            log.push_str(&command(&annotation));
        }
    }
    log
}

fn command(annotation: &Annotation) -> String {
    let name = json_name(annotation.level);
    let place = annotation
        .location
        .as_ref()
        .map_or(String::new(), |location| {
            let file = property(&clip::shown(&repository_path(&location.file)));
            let Location { line, column, .. } = location;
            format!("file={file},line={line},col={column},")
        });
    let (title, body) = (&annotation.title, break_ci_commands(&annotation.body()));
    let body = if body.is_empty() { title } else { &body };
    let message = data(crate::text::words_within(body, MAX_MESSAGE_BYTES));
    format!("::{name} {place}title={}::{message}\n", property(title))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Markdown that fits in `$GITHUB_STEP_SUMMARY`.
pub fn step_summary(report: &Report, style: &Style) -> String {
    markdown::render(&focus::on_innermost(report), style, MAX_SUMMARY_BYTES)
}

/// The first failure's command, file, line and certainty, to append to `$GITHUB_OUTPUT`.
/// Each value is one line, so none can start another output.
pub fn step_outputs(report: &Report) -> String {
    let failure = report.failures.first();
    let location = failure.and_then(|failure| failure.location.as_ref());
    let culprit = failure.and_then(|failure| failure.candidates.first());
    let certainty = failure.and_then(|failure| failure.certainty);
    let outputs = [
        ("command", culprit.map(|culprit| culprit.command.clone())),
        ("file", location.map(|it| repository_path(&it.file))),
        ("line", location.map(|location| location.line.to_string())),
        ("certainty", certainty.map(json_name)),
    ];
    let line = |(name, value): (_, Option<String>)| {
        let value = clip::one_line(&value.unwrap_or_default(), MAX_OUTPUT_COLUMNS);
        format!("{name}={value}\n")
    };
    outputs.map(line).concat()
}
