//! The commands that drive the user's `docker` client.

use std::ffi::OsString;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Explain the builder's newest failed build
    Last(super::explain::Options),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Self::Last(options) = self;
        let report = options.report(&options.context()?, &Default::default(), Vec::new())?;
        options.output.print_to_stderr(&report)?;
        anyhow::bail!("not built yet")
    }
}

/// The arguments meant for runblame. `Err` when Docker only asked for the plugin's metadata.
pub fn as_plugin(arguments: Vec<OsString>) -> Result<Vec<OsString>, ExitCode> {
    Ok(arguments)
}
