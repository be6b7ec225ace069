//! `runblame script`.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::{NOTHING_RECOGNISED, print, read, say};
use crate::log::Cause;
use crate::render::defuse;
use crate::script::Extent;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// A build log or a pasted error
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The Dockerfile that was built [default: the one under the working directory that holds the script]
    #[arg(long, value_name = "PATH")]
    dockerfile: Option<PathBuf>,
    /// Which failed RUN step, when the input holds several [default: 1]
    #[arg(long, value_name = "N")]
    failure: Option<NonZeroUsize>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let context = super::explain::context(self.dockerfile.as_deref(), false)?;
        let log = read::log(&self.file)?;
        let runs: Vec<_> = log
            .failures()
            .filter(|(_, failure)| matches!(failure.cause, Cause::Process(_)))
            .collect();
        let wanted = self.failure.map_or(1, NonZeroUsize::get);
        let script = match runs
            .get(wanted - 1)
            .and_then(|(build, failure)| context.script(build, failure))
        {
            Some(script) if script.extent != Extent::Missing => script,
            Some(_) => {
                return nothing("the log does not hold this heredoc's text: pass --dockerfile");
            }
            None if runs.is_empty() => return nothing("no failed RUN step in this input"),
            None => bail!(
                "--failure {wanted} is past the last failed RUN step, number {}",
                runs.len()
            ),
        };
        if runs.len() > 1 && self.failure.is_none() {
            say(format_args!(
                "this is the first of {} scripts; choose another with --failure N",
                runs.len()
            ));
        }
        if script.extent == Extent::Cut {
            say("the error is cut short, so the end of the script is missing");
        }
        if script.expanded && script.text().contains('$') {
            say(
                "the heredoc's name is not quoted, so an outer shell replaced each $variable before this script ran",
            );
        }
        if io::stdout().is_terminal() {
            let shown = script.text().split_inclusive(['\n', '\t']).map(|piece| {
                let text = piece.trim_end_matches(['\n', '\t']);
                format!("{}{}", defuse(text), &piece[text.len()..])
            });
            print(
                shown.collect::<String>()
                    + if script.text().ends_with('\n') {
                        ""
                    } else {
                        "\n"
                    },
            )
        } else {
            print(script.bytes())
        }
        .context("cannot write the script")?;
        Ok(ExitCode::SUCCESS)
    }
}

fn nothing(message: &str) -> Result<ExitCode> {
    say(message);
    Ok(ExitCode::from(NOTHING_RECOGNISED))
}
