//! Shell completions and the man page, made from the argument definitions.

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

impl Command {
    pub fn run(self, mut command: clap::Command) -> Result<ExitCode> {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut command, "runblame", &mut text)
            }
            Self::Man => clap_mangen::Man::new(command).render(&mut text)?,
        }
        super::streams::print(text)?;
        Ok(ExitCode::SUCCESS)
    }
}
