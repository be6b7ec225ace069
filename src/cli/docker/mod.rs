//! The commands that drive the user's `docker` client.

mod confirm;
mod last;
mod plugin;
mod run;
mod shell;
mod wrapped;

use std::process::ExitCode;

use crate::sources::docker::signals;
pub use plugin::as_plugin;
use wrapped::Wrapped;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a build with its normal output; explain it if it fails, record it if it passes
    Run(Wrapped),
    /// Explain the builder's newest failed build
    Last(last::Arguments),
    /// Rebuild with probes in the failing RUN, to turn a guess into proof
    Confirm(Wrapped),
    /// Open a shell at the moment before the failing command
    Shell(Wrapped),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let result = match self {
            Self::Run(wrapped) => run::run(&wrapped),
            Self::Last(arguments) => arguments.run(),
            Self::Confirm(wrapped) => confirm::run(&wrapped),
            Self::Shell(wrapped) => shell::run(&wrapped),
        };
        signals::resume();
        result
    }
}
