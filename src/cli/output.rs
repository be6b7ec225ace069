//! How a report is drawn, and where it goes.

use std::env;
use std::fs::OpenOptions;
use std::io::{Write, stderr, stdout};

use anstream::{AutoStream, ColorChoice as Detected};
use anyhow::{Context, Result};
use clap::ColorChoice;
use terminal_size::{Height, Width, terminal_size_of};

use super::streams::{print, say};
use crate::render::{self, Format, Style};
use crate::report::Report;
use crate::sources::variables::path_in;

const USUAL_WIDTH: usize = 100;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Report")]
pub struct Options {
    /// How to write the report
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// Show the whole script, every candidate and every change
    #[arg(short, long)]
    verbose: bool,
    /// Show the script's changes as a unified diff
    #[arg(long)]
    diff: bool,
}

impl Options {
    pub fn names_files_from_root(&self) -> bool {
        matches!(self.format, Format::Github | Format::Gitlab | Format::Sarif)
    }

    pub fn print(&self, report: &Report) -> Result<()> {
        let (color, size) = (AutoStream::choice(&stdout()), terminal_size_of(stdout()));
        print(self.draw(report, color, size)).context("cannot write the report")
    }

    /// For commands whose standard output belongs to the build.
    pub fn print_to_stderr(&self, report: &Report) -> Result<()> {
        let (color, size) = (AutoStream::choice(&stderr()), terminal_size_of(stderr()));
        write!(stderr(), "{}", self.draw(report, color, size)).context("cannot write the report")
    }

    fn draw(&self, report: &Report, detected: Detected, size: Option<(Width, Height)>) -> String {
        let color = self.color == ColorChoice::Always
            || self.color == ColorChoice::Auto && detected != Detected::Never;
        let measured = size.map(|(Width(width), _)| usize::from(width));
        let width = measured.or_else(|| env::var("COLUMNS").ok()?.parse().ok());
        let style = Style {
            color,
            width: width.unwrap_or(USUAL_WIDTH),
            verbose: self.verbose,
            diff: self.diff,
        };
        if matches!(self.format, Format::Github) {
            append("GITHUB_STEP_SUMMARY", &render::step_summary(report, &style));
            append("GITHUB_OUTPUT", &render::step_outputs(report));
        }
        render::render(report, self.format, &style)
    }
}

/// Adds to the file that the runner names in a variable. The report matters more, so trouble here
/// is only mentioned.
fn append(variable: &str, text: &str) {
    let Some(path) = path_in(variable) else {
        return;
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
        let path = path.display();
        say(format!("cannot write to {path} (${variable}): {error}"));
    }
}
