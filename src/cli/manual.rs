//! Shell completions and the man page, made from the argument definitions.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let (mut command, mut text) = (super::Arguments::command(), Vec::new());
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut command, "runblame", &mut text)
            }
            Self::Man => clap_mangen::Man::new(command).render(&mut text)?,
        }
        super::print(text)?;
        Ok(ExitCode::SUCCESS)
    }
}
