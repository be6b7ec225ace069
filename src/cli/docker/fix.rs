//! `runblame fix`.

use std::process::ExitCode;

use anyhow::{Context as _, Result};

use super::wrapped::Wrapped;
use crate::cli::streams::{nothing, print, say};
use crate::sources::docker::Ending;
use crate::text::count;

#[derive(clap::Args)]
#[group(skip)]
#[command(
    after_help = "The patch goes to standard output. The exit status is 0 only if the step then passes."
)]
pub struct Arguments {
    /// Apply the patch, if the step passes with it
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    wrapped: Wrapped,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let options = &self.wrapped.options;
        let rebuilder = self.wrapped.rebuilder()?;
        let explain = |context: &_, log: &_| options.report(context, log, Vec::new());
        let Some(repair) = rebuilder.repair(options.context()?, explain, say)? else {
            return Ok(nothing("the build passes, so there is nothing to fix"));
        };
        let patch = &repair.patch;
        let printable = patch.printable();
        match &printable {
            Some(text) => print(text).context("cannot write the patch")?,
            None => say("the patch is not printed, since the lines around its edits hold a secret"),
        }
        let (report, reason) = match &repair.ending {
            Ending::Passed if self.write => {
                patch.write()?;
                say(format_args!(
                    "the step passes now; {} written",
                    count(patch.file_count(), "file")
                ));
                return Ok(ExitCode::SUCCESS);
            }
            Ending::Passed => {
                say(match printable {
                    Some(_) => {
                        "the step passes with this patch; `--write` or `git apply` applies it"
                    }
                    None => "the step passes with the patch; `--write` applies it",
                });
                return Ok(ExitCode::SUCCESS);
            }
            Ending::NoEdit(report) if patch.file_count() == 0 => {
                (report, "there is no edit to try for this failure")
            }
            Ending::NoEdit(report) => (
                report,
                "the step still fails with this patch, and there is no further edit",
            ),
            Ending::OutOfRounds(report) => (
                report,
                "the step still fails with this patch, and no more edits are tried",
            ),
        };
        options.output.print_to_stderr(report)?;
        Ok(nothing(format_args!(
            "{reason}{}",
            if self.write {
                "; nothing was written"
            } else {
                ""
            }
        )))
    }
}
