//! `runblame confirm`, which `runblame shell` starts with too.

use std::process::ExitCode;

use anyhow::Result;

use super::wrapped::Wrapped;
use crate::cli::streams::say;
use crate::explain::Confirmation;
use crate::log::{Build, Log, Outcome};
use crate::sources::docker::{FailingTarget, Rebuilder};

pub fn run(wrapped: &Wrapped) -> Result<ExitCode> {
    let rebuilder = Rebuilder::new(wrapped.command())?;
    let (confirmation, _) = confirm(wrapped, &rebuilder)?;
    wrapped.options.output.print(&confirmation.report)?;
    Ok(ExitCode::SUCCESS)
}

pub fn confirm<'a>(
    wrapped: &Wrapped,
    rebuilder: &'a Rebuilder,
) -> Result<(Confirmation, Option<FailingTarget<'a>>)> {
    let mut context = wrapped.options.context()?;
    let failing = rebuilder.reproduce(&mut context, say)?;
    let baselines = wrapped.options.baselines.load(&context, Vec::new())?;
    let confirmation = match &failing {
        Some(failing) => context.confirm(failing.log.clone(), failing.probed.as_ref(), &baselines),
        None => context.confirm(passed(), None, &baselines),
    };
    Ok((confirmation, failing))
}

fn passed() -> Log {
    let build = Build {
        outcome: Outcome::Passed,
        ..Build::default()
    };
    Log {
        builds: vec![build],
        ..Log::default()
    }
}
