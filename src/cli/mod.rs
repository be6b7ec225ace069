//! The command line: arguments in, exit status out.

mod baselines;
mod docker;
mod explain;
mod github;
mod history;
mod output;
mod read;
mod script;
mod streams;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use docker::wrapped::Wrapped;
use streams::{TROUBLE, say};

use crate::sources::docker::signals;

const EXAMPLES: &str = "\
Examples:
  runblame                          paste an error, then press Ctrl-D
  runblame build.log                explain a saved log
  runblame run -- docker build .    build, and explain it if it fails

Exit status: 0 when a report was made, 1 when nothing was recognised, 2 on bad usage or input.";

/// Shows which command in a failed Docker RUN step failed, how sure that is, and what changed since
/// it last worked.
#[derive(Parser)]
#[command(name = "runblame", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explain: explain::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Print the rebuilt script, byte for byte as the shell got it
    Script(script::Arguments),
    /// Run a build with its normal output; explain it if it fails, record it if it passes
    Run(Wrapped),
    /// Explain the builder's newest failed build
    Last(docker::last::Arguments),
    /// Rebuild with probes in the failing RUN, to turn a guess into proof
    Confirm(Wrapped),
    /// Open a shell at the moment before the failing command
    Shell(Wrapped),
    /// Try the suggested edits on a real build, and print the patch
    Fix(docker::fix::Arguments),
    /// Explain a finished GitHub Actions run against its last good one
    Github(github::Arguments),
    /// List, show or clear the recorded good runs
    #[command(subcommand)]
    History(history::Action),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

pub fn main() -> ExitCode {
    let arguments = match docker::plugin::as_plugin(std::env::args_os().collect()) {
        Ok(arguments) => Arguments::parse_from(arguments),
        Err(status) => return status,
    };
    let result = match arguments.command {
        None => arguments.explain.run(),
        Some(Command::Script(arguments)) => arguments.run(),
        Some(Command::Run(wrapped)) => docker::run::run(&wrapped),
        Some(Command::Last(arguments)) => arguments.run(),
        Some(Command::Confirm(wrapped)) => docker::rebuild::confirm(&wrapped),
        Some(Command::Shell(wrapped)) => docker::rebuild::shell(&wrapped),
        Some(Command::Fix(arguments)) => arguments.run(),
        Some(Command::Github(arguments)) => arguments.run(),
        Some(Command::History(action)) => action.run(),
        Some(Command::Completions { shell }) => print_manual(Some(shell)),
        Some(Command::Man) => print_manual(None),
    };
    signals::resume();
    result.unwrap_or_else(|error| {
        say(format_args!("{error:#}"));
        ExitCode::from(TROUBLE)
    })
}

/// The completion script for a shell, or else the man page.
fn print_manual(shell: Option<clap_complete::Shell>) -> anyhow::Result<ExitCode> {
    let (mut command, mut text) = (Arguments::command(), Vec::new());
    match shell {
        Some(shell) => clap_complete::generate(shell, &mut command, "runblame", &mut text),
        None => clap_mangen::Man::new(command).render(&mut text)?,
    }
    streams::print(text)?;
    Ok(ExitCode::SUCCESS)
}
