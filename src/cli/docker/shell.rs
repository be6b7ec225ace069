//! `runblame shell`.

use std::process::ExitCode;

use anyhow::Result;

use super::{Wrapped, confirm, exit_like};
use crate::cli::{NOTHING_RECOGNISED, say};

pub fn run(wrapped: &Wrapped) -> Result<ExitCode> {
    let output = &wrapped.options.output;
    confirm::investigate(wrapped, |rebuilder, findings| {
        let Some(scene) = findings.scene else {
            output.print_to_stderr(&findings.report)?;
            say("no command fails in this build, so there is no moment to stop at");
            return Ok(ExitCode::from(NOTHING_RECOGNISED));
        };
        say("building the image for the shell");
        let stopped = rebuilder.stop(scene.broken, scene.script, scene.probed, scene.suspect)?;
        output.print_to_stderr(&findings.report)?;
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
        Ok(exit_like(status))
    })
}
