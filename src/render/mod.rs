//! Draws a [`Report`] in each output format. Nothing here does I/O.

mod defuse;

pub use defuse::defuse;

use crate::report::Report;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal or a CI log
    #[default]
    Text,
    /// The whole report, for programs
    Json,
    /// For a pull request comment or a job summary
    Markdown,
    /// GitHub Actions annotations, and the text report
    Github,
    /// A GitLab Code Quality report
    Gitlab,
    /// SARIF 2.1.0
    Sarif,
}

#[derive(Debug, Clone, Copy)]
pub struct Style {
    pub color: bool,
    /// In terminal columns.
    pub width: usize,
    /// Show the whole script, and every candidate and change.
    pub verbose: bool,
    /// Show the script's unified diff against the good run.
    pub diff: bool,
}

pub fn render(report: &Report, _format: Format, _style: &Style) -> String {
    serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
}

/// Markdown that fits in `$GITHUB_STEP_SUMMARY`.
pub fn step_summary(_report: &Report, _style: &Style) -> String {
    String::new()
}

/// The first failure's command, file, line and certainty, to append to `$GITHUB_OUTPUT`.
pub fn step_outputs(_report: &Report) -> String {
    String::new()
}
