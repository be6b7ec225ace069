//! The options that say where good runs come from.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::streams::say;
use super::{history, read};
use crate::compare::{Baselines, GoodRun};
use crate::log::{Build, Log, Outcome};
use crate::sources::baselines::{self, Request};
use crate::sources::history::History;
use crate::sources::project::Context;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Good runs")]
pub struct Options {
    /// A good run's log, Dockerfile or .dockerbuild record (repeatable)
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// Compare with the Dockerfile and the files at this commit
    #[arg(long, value_name = "GIT_REV")]
    since: Option<String>,
    /// Neither read nor write the history of good runs
    #[arg(long)]
    pub no_history: bool,
}

impl Options {
    /// `found` are the good builds that the calling command has found, newest first.
    pub fn load<'a>(&'a self, context: &'a Context, found: Vec<GoodRun>) -> Result<Baselines<'a>> {
        let (project, keeps_history) = (&context.project, !self.no_history);
        let history = keeps_history.then(|| History::of_project(&project.root, say));
        let request = Request {
            project,
            files: &self.baseline,
            since: self.since.as_deref(),
            history: history.flatten(),
            read_log: read::log,
            warn: say,
        };
        baselines::load(request, found)
    }

    /// Keeps the builds of this log that passed, unless `--no-history` is given.
    pub fn record(&self, context: &Context, log: &Log) -> Result<()> {
        if self.no_history {
            return Ok(());
        }
        let any_ended = |outcome| log.builds.iter().any(|build| build.outcome == outcome);
        let passed = Vec::from_iter(log.builds.iter().filter(|build| is_good(build)));
        if passed.is_empty() {
            let reason = if any_ended(Outcome::Failed) {
                "the build failed"
            } else if any_ended(Outcome::Unfinished) {
                "the log stops before the build ends"
            } else {
                "the log shows no build steps"
            };
            say(format_args!("nothing was recorded: {reason}"));
            return Ok(());
        }
        let history = history::of(&context.project)?;
        let recorded = history.record(context, &passed);
        recorded.with_context(|| format!("cannot record in {}", history.folder.display()))
    }
}

/// Whether it passed, and shows steps to compare with.
pub fn is_good(build: &Build) -> bool {
    build.outcome == Outcome::Passed && build.steps.iter().any(|step| step.name.position.is_some())
}
