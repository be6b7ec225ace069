//! `runblame github`.

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {}

impl Arguments {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("not built yet")
    }
}
