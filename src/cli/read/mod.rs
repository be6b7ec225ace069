//! Reads logs from files, a pipe or a terminal.

#[cfg(unix)]
mod paste;
mod progress;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::log::{Log, input};
use anyhow::{Context, Result};
use progress::Progress;

/// All the files as one log. No file means standard input.
pub fn logs(paths: &[PathBuf]) -> Result<Log> {
    let mut all = if paths.is_empty() {
        log(Path::new("-"))?
    } else {
        Log::default()
    };
    for path in paths {
        let Log { builds, findings } = log(path)?;
        all.builds.extend(builds);
        all.findings.extend(findings);
    }
    Ok(all)
}

pub fn log(path: &Path) -> Result<Log> {
    if path != Path::new("-") {
        let read = || anyhow::Ok(input::read(Progress::new(File::open(path)?))?);
        return read().with_context(|| format!("cannot read {}", path.display()));
    }
    if io::stdin().is_terminal() {
        from_terminal()
    } else {
        Ok(input::read(Progress::new(io::stdin().lock()))?)
    }
    .context("cannot read standard input")
}

#[cfg(unix)]
fn from_terminal() -> Result<Log> {
    Ok(input::read(paste::read()?.as_slice())?)
}

#[cfg(not(unix))]
fn from_terminal() -> Result<Log> {
    super::say("paste the error or the log, then press Ctrl-Z and Enter on a new line");
    Ok(input::read(io::stdin().lock())?)
}
