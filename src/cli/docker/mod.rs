//! The commands that drive the user's `docker` client.

mod confirm;
mod last;
mod plugin;
mod run;
mod shell;

use std::ffi::OsString;
use std::process::{ExitCode, ExitStatus};

use crate::sources::docker::BuildCommand;
pub use plugin::as_plugin;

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

/// The arguments of the commands that are put in front of a build command.
#[derive(clap::Args)]
#[group(skip)]
pub struct Wrapped {
    /// docker build, buildx build, buildx bake or compose build, with its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "BUILD COMMAND")]
    words: Vec<OsString>,
    #[command(flatten)]
    options: super::explain::Options,
}

impl Wrapped {
    fn command(&self) -> BuildCommand {
        BuildCommand::parse(plugin::with_global_flags(self.words.clone()))
    }
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(wrapped) => run::run(&wrapped),
            Self::Last(arguments) => arguments.run(),
            Self::Confirm(wrapped) => confirm::run(&wrapped),
            Self::Shell(wrapped) => shell::run(&wrapped),
        }
    }
}

/// Ends the way that a child did. A shell stops its loop only for a command that died of the signal.
fn exit_like(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}
