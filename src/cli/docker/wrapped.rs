//! What the commands that are put in front of a build command share.

use std::ffi::OsString;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context as _, Result};

use super::plugin;
use crate::cli::explain;
use crate::cli::streams::say;
use crate::sources::docker::{BuildCommand, Builder, Rebuilder};

#[derive(clap::Args)]
#[group(skip)]
pub struct Wrapped {
    /// docker build, buildx build, buildx bake or compose build, with its arguments
    #[arg(trailing_var_arg = true, value_name = "BUILD COMMAND")]
    words: Vec<OsString>,
    #[command(flatten)]
    pub options: explain::Options,
}

impl Wrapped {
    pub fn command(&self) -> BuildCommand {
        BuildCommand::parse(plugin::with_global_flags(self.words.clone()))
    }

    /// Without a command, it repeats this project's last failed build.
    pub fn rebuilder(&self) -> Result<Rebuilder> {
        if !self.words.is_empty() {
            return Ok(Rebuilder::new(self.command())?);
        }
        let context = self.options.context()?;
        let builders = Builder::open_with_default(plugin::client(), &context.project)?;
        let none = "the builder remembers no failed build of this project; give the build's command after `--`";
        let (builder, record, log) = Builder::last_failure(&builders, false)?.context(none)?;
        say(format_args!(
            "repeating the build of {}",
            record.created_at.strftime("%F %R UTC")
        ));
        Ok(Rebuilder::new(builder.command_of(record, &log)?)?)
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
