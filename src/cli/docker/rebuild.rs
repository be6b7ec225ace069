//! `runblame confirm` and `runblame shell`, which both start by building again with probes.

use std::process::ExitCode;

use anyhow::Result;

use super::wrapped::{Wrapped, exit_like};
use crate::cli::streams::{nothing, say};
use crate::explain::Confirmation;
use crate::log::{Build, Log, Outcome};
use crate::sources::docker::{FailingTarget, Rebuilder, signals};

pub fn confirm(wrapped: &Wrapped) -> Result<ExitCode> {
    let rebuilder = wrapped.rebuilder()?;
    let (confirmation, _) = reproduce(wrapped, &rebuilder)?;
    wrapped.options.output.print(&confirmation.report)?;
    Ok(ExitCode::SUCCESS)
}

pub fn shell(wrapped: &Wrapped) -> Result<ExitCode> {
    let output = &wrapped.options.output;
    let rebuilder = wrapped.rebuilder()?;
    let (confirmation, failing) = reproduce(wrapped, &rebuilder)?;
    let failing = failing.as_ref().filter(|_| !confirmation.has_passed);
    let Some((failing, script)) =
        failing.and_then(|failing| Some((failing, failing.script.as_ref()?)))
    else {
        output.print_to_stderr(&confirmation.report)?;
        let reason = "no command fails in this build, so there is no moment to stop at";
        return Ok(nothing(reason));
    };
    say("building the image for the shell");
    let stopped = rebuilder.stop(failing, script, &confirmation)?;
    output.print_to_stderr(&confirmation.report)?;
    stopped.caveats.iter().for_each(say);
    let next = if stopped.is_inside {
        "that command"
    } else {
        "the whole instruction"
    };
    say(format_args!(
        "this shell is at the moment before {next}; `rerun` runs it, and `exit` leaves"
    ));
    let status = stopped.enter()?;
    drop(stopped);
    signals::resume();
    Ok(exit_like(status))
}

fn reproduce<'a>(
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
