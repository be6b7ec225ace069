//! Reads logs from files, a pipe or a terminal.

#[cfg(unix)]
mod paste;
mod progress;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::log::{Log, input};
use anyhow::{Context, Result};
use progress::ShowingProgress;

/// All the files as one log. No file means standard input.
pub fn logs(paths: &[PathBuf]) -> Result<Log> {
    if paths.is_empty() {
        return log(Path::new("-"));
    }
    let mut all = Log::default();
    for path in paths {
        let Log {
            builds,
            findings,
            loose_lines,
        } = log(path)?;
        all.loose_lines = loose_lines;
        all.builds.extend(builds);
        all.findings.extend(findings);
    }
    Ok(all)
}

pub fn log(path: &Path) -> Result<Log> {
    if path != Path::new("-") {
        let read = || anyhow::Ok(input::read(ShowingProgress::new(File::open(path)?))?);
        return read().with_context(|| cannot_read(path));
    }
    if io::stdin().is_terminal() {
        from_terminal()
    } else {
        Ok(input::read(ShowingProgress::new(io::stdin().lock()))?)
    }
    .context("cannot read standard input")
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

#[cfg(unix)]
fn from_terminal() -> Result<Log> {
    Ok(input::read(paste::read()?.as_slice())?)
}

#[cfg(not(unix))]
fn from_terminal() -> Result<Log> {
    super::streams::say("paste the error or the log, then press Ctrl-Z and Enter on a new line");
    Ok(input::read(io::stdin().lock())?)
}
