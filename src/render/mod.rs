//! Draws a [`Report`] in each output format. Nothing here does I/O.

mod annotation;
mod clip;
mod defuse;
mod focus;
mod github;
mod json;
mod markdown;
mod markup;
mod style;
mod text;
mod wording;

pub use defuse::defuse;
pub use github::{step_outputs, step_summary};
pub use style::Style;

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

pub fn render(report: &Report, format: Format, style: &Style) -> String {
    let whole = report;
    let report = &*focus::on_innermost(whole);
    match format {
        Format::Text => text::render(report, style),
        Format::Json => json::print(whole),
        Format::Markdown => markdown::render(report, style, usize::MAX),
        Format::Github => github::render(report, style),
        Format::Gitlab => json::code_quality(report),
        Format::Sarif => json::sarif(report),
    }
}
