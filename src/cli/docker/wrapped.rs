//! What the commands that are put in front of a build command share.

use std::ffi::OsString;
use std::process::{ExitCode, ExitStatus};

use super::plugin;
use crate::cli::explain;
use crate::sources::docker::BuildCommand;

#[derive(clap::Args)]
#[group(skip)]
pub struct Wrapped {
    /// docker build, buildx build, buildx bake or compose build, with its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "BUILD COMMAND")]
    words: Vec<OsString>,
    #[command(flatten)]
    pub options: explain::Options,
}

impl Wrapped {
    pub fn command(&self) -> BuildCommand {
        BuildCommand::parse(plugin::with_global_flags(self.words.clone()))
    }
}

/// Ends the way that a child did. A shell stops its loop only for a command that died of the signal.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map_or(ExitCode::FAILURE, ExitCode::from)
}
