//! The options that say where good runs come from.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use runblame::compare::{Baselines, GoodBuild};
use runblame::explain::Context;
use runblame::history::Recording;
use runblame::log::{Build, Log, Outcome};

use super::say;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Good runs")]
pub struct Options {
    /// A good run's log, Dockerfile or .dockerbuild record (repeatable)
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// Compare with the Dockerfile at this commit
    #[arg(long, value_name = "GIT_REV")]
    since: Option<String>,
    /// Neither read nor write the history of good runs
    #[arg(long)]
    pub no_history: bool,
}

impl Options {
    pub fn load(&self, _context: &Context, _good_builds: Vec<GoodBuild>) -> Result<Baselines> {
        Ok(Baselines::default())
    }

    /// Keeps the builds of this log that passed, unless `--no-history` is given.
    pub fn record(&self, context: &Context, log: &Log) -> Result<()> {
        if self.no_history {
            return Ok(());
        }
        let has_steps = |build: &Build| build.steps.iter().any(|step| step.name.position.is_some());
        let any_ended = |outcome| log.builds.iter().any(|build| build.outcome == outcome);
        let builds = log.builds.iter();
        let passed: Vec<_> = builds
            .filter(|build| build.outcome == Outcome::Passed && has_steps(build))
            .collect();
        if passed.is_empty() {
            let reason = if any_ended(Outcome::Failed) {
                "the build failed"
            } else if any_ended(Outcome::Unfinished) {
                "the log stops before the build ends"
            } else {
                "the log shows no build steps"
            };
            say(format_args!("nothing was recorded: {reason}"));
        }
        for build in passed {
            let history = super::history::of(&context.project)?;
            history
                .record(&Recording::new(context, build))
                .with_context(|| format!("cannot record in {}", history.folder.display()))?;
        }
        Ok(())
    }
}
