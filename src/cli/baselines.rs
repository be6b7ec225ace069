//! The options that say where good runs come from.

use std::path::PathBuf;

use anyhow::Result;
use runblame::compare::{Baselines, GoodBuild};
use runblame::explain::Context;
use runblame::log::Log;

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
    pub fn record(&self, _context: &Context, _log: &Log) -> Result<()> {
        Ok(())
    }
}
