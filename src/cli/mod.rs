//! The command line: arguments in, exit status out.

mod baselines;
mod docker;
mod explain;
mod github;
mod history;
mod manual;
mod output;
mod read;
mod script;
mod streams;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use streams::{TROUBLE, say};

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
    #[command(flatten)]
    Docker(docker::Command),
    /// Explain a finished GitHub Actions run against its last good one
    Github(github::Arguments),
    /// List, show or clear the recorded good runs
    History(history::Arguments),
    #[command(flatten)]
    Manual(manual::Command),
}

pub fn main() -> ExitCode {
    let arguments = match docker::as_plugin(std::env::args_os().collect()) {
        Ok(arguments) => Arguments::parse_from(arguments),
        Err(status) => return status,
    };
    let result = match arguments.command {
        None => arguments.explain.run(),
        Some(Command::Script(arguments)) => arguments.run(),
        Some(Command::Docker(command)) => command.run(),
        Some(Command::Github(arguments)) => arguments.run(),
        Some(Command::History(arguments)) => arguments.run(),
        Some(Command::Manual(command)) => command.run(Arguments::command()),
    };
    result.unwrap_or_else(|error| {
        say(format_args!("{error:#}"));
        ExitCode::from(TROUBLE)
    })
}
