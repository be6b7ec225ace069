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
        say("building up to the failing command");
        let stopped = rebuilder.stop(scene.broken, scene.script, scene.probed, scene.suspect)?;
        output.print_to_stderr(&findings.report)?;
        stopped.caveats.iter().for_each(say);
        say("this shell is at the moment before that command; `rerun` runs it, and `exit` leaves");
        let status = stopped.enter()?;
        drop(stopped);
        Ok(exit_like(status))
    })
}
