//! How a report is drawn, and where it goes.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::{env, path::PathBuf};

use crate::render::{self, Format, Style};
use crate::report::Report;
use anyhow::{Context, Result};
use clap::ColorChoice;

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
        let drawn = self.draw(
            report,
            anstream::AutoStream::choice(&io::stdout()),
            terminal_size::terminal_size_of(io::stdout()),
        );
        super::print(drawn).context("cannot write the report")
    }

    /// For commands whose standard output belongs to the build.
    pub fn print_to_stderr(&self, report: &Report) -> Result<()> {
        let drawn = self.draw(
            report,
            anstream::AutoStream::choice(&io::stderr()),
            terminal_size::terminal_size_of(io::stderr()),
        );
        io::stderr()
            .write_all(drawn.as_bytes())
            .context("cannot write the report")
    }

    fn draw(
        &self,
        report: &Report,
        detected: anstream::ColorChoice,
        terminal: Option<(terminal_size::Width, terminal_size::Height)>,
    ) -> String {
        let color = self.color == ColorChoice::Always
            || self.color == ColorChoice::Auto && detected != anstream::ColorChoice::Never;
        let columns = env::var("COLUMNS")
            .ok()
            .and_then(|columns| columns.parse().ok());
        let width = terminal
            .map(|(width, _)| usize::from(width.0))
            .or(columns)
            .unwrap_or(USUAL_WIDTH);
        let style = Style {
            color,
            width,
            verbose: self.verbose,
            diff: self.diff,
        };
        if matches!(self.format, Format::Github) {
            append("GITHUB_STEP_SUMMARY", || {
                render::step_summary(report, &style)
            });
            append("GITHUB_OUTPUT", || render::step_outputs(report));
        }
        render::render(report, self.format, &style)
    }
}

/// Adds to the file that the runner names in a variable. The report itself matters more, so trouble here is only mentioned.
fn append(variable: &str, text: impl FnOnce() -> String) {
    let Some(path) = env::var_os(variable)
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
    else {
        return;
    };
    if let Err(error) = OpenOptions::new()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(text().as_bytes()))
    {
        super::say(format_args!(
            "cannot write to {} (${variable}): {error}",
            path.display()
        ));
    }
}
