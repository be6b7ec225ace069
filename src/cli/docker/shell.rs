//! `runblame shell`.

use std::process::ExitCode;

use anyhow::Result;

use super::confirm::confirm;
use super::wrapped::{Wrapped, exit_like};
use crate::cli::streams::{NOTHING_RECOGNISED, say};
use crate::sources::docker::{Rebuilder, signals};

pub fn run(wrapped: &Wrapped) -> Result<ExitCode> {
    let output = &wrapped.options.output;
    let rebuilder = Rebuilder::new(wrapped.command())?;
    let (confirmation, failing) = confirm(wrapped, &rebuilder)?;
    let failing = failing.as_ref().filter(|_| !confirmation.has_passed);
    let Some((failing, script)) =
        failing.and_then(|failing| Some((failing, failing.script.as_ref()?)))
    else {
        output.print_to_stderr(&confirmation.report)?;
        say("no command fails in this build, so there is no moment to stop at");
        return Ok(ExitCode::from(NOTHING_RECOGNISED));
    };
    say("building the image for the shell");
    let stopped = rebuilder.stop(failing, script, confirmation.stop)?;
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
