//! Follows the step's exit status back through the runs that probes saw, to the one it came from.
//!
//! Every step back is checked against the statuses that were seen. `None` means that something the
//! probes cannot see, such as the redirection of a loop, may have had a part.

use super::ending::{Code, Ending};
use super::sites::{Owner, Role};
use super::trail::Trail;
use crate::script::syntax::{Command, Kind, Part};

impl Trail<'_> {
    /// The run whose failure decided the exit code, which is absent after an out-of-memory kill.
    pub(super) fn culprit(&self, exit_code: Option<i32>) -> Option<usize> {
        if self.lost_end {
            return None;
        }
        let code = exit_code.map_or(Code::Failed, Code::Exactly);
        let script = self.parts(None, &Owner::Script);
        let in_trap = |run| (self.ancestry(run)).any(|run| self.site(run).owner == Owner::Trap);
        let last_own = (0..self.runs.len()).rfind(|&run| !in_trap(run))?;
        let trap: Vec<usize> = (last_own..self.runs.len())
            .filter(|&run| self.site(run).owner == Owner::Trap)
            .collect();
        let Some(&first) = trap.first() else {
            return self.blame_among(&script, code, usize::MAX);
        };
        let in_handler = self.blame_among(&trap, code, usize::MAX);
        match self.runs[first].status_before? {
            0 => in_handler,
            // The trap failed too, and its status replaced the script's.
            before if !code.fits(Code::Exactly(before)) && !gives_up(self.command(in_handler?)) => {
                None
            }
            before => {
                self.blame_among(&script, Code::Exactly(before), self.runs[first].start.order)
            }
        }
    }

    fn blame_among(&self, runs: &[usize], code: Code, until: usize) -> Option<usize> {
        let ending = self.ending_before(runs, 0, until)?;
        ending.code.fits(code).then(|| self.blame(ending.run?))?
    }

    fn blame(&self, run: usize) -> Option<usize> {
        let command = self.command(run);
        let inside = self.deciding_parts(run)?;
        let code = match self.runs[run].end {
            // Its success is the failure, as in `! grep`.
            Some((_, 0)) => return Some(run),
            Some((_, status)) => Code::Exactly(status),
            None => Code::Failed,
        };
        if !inside.is_empty() {
            let until = self.runs[run].end.map_or(usize::MAX, |(end, _)| end.order);
            return self.blame_among(&inside, code, until);
        }
        let cause = match () {
            () if gives_up(command) => match self.status_read_by(run)? {
                None => self.failure_handled_by(run)?,
                read => read,
            },
            () if is_test(command) => self.status_read_by(run)?,
            () => None,
        };
        cause.map_or(Some(run), |cause| self.blame(cause))
    }

    /// The failed run whose status a command reads, in `$?` or in a variable that was set from it.
    fn status_read_by(&self, run: usize) -> Option<Option<usize>> {
        let command = self.command(run);
        let is_bare =
            matches!(command.program(), Some("exit" | "return")) && command.words.len() == 1;
        let reader = if is_bare || command.variables().any(|name| name == "?") {
            Some(run)
        } else {
            command.variables().find_map(|name| {
                (0..run).rev().find_map(|earlier| {
                    let is_status = assigns_status(self.command(earlier), name)?;
                    Some(is_status.then_some(earlier))
                })?
            })
        };
        reader.map_or(Some(None), |reader| {
            self.ending_at(reader).map(|ending| self.failure(ending))
        })
    }

    /// The failure that led the script into a branch that this run is in: `a` in `a || exit 1`.
    fn failure_handled_by(&self, run: usize) -> Option<Option<usize>> {
        for run in self.ancestry(run) {
            let (frames, earlier) = (&self.site(run).frames, self.earlier(run));
            for depth in (0..frames.len()).rev() {
                if !matches!(frames[depth].role, Role::Branch(_)) {
                    continue;
                }
                let in_branch =
                    |other: &&usize| self.site(**other).frames.starts_with(&frames[..=depth]);
                let first = earlier.iter().rev().take_while(in_branch).last();
                let decision = self.ending_at(*first.unwrap_or(&run))?;
                let read = match decision.run.filter(|&test| is_test(self.command(test))) {
                    Some(test) => self.status_read_by(test)?,
                    None => None,
                };
                if let Some(failure) = read.or(self.failure(decision)) {
                    return Some(Some(failure));
                }
            }
        }
        Some(None)
    }

    fn failure(&self, ending: Ending) -> Option<usize> {
        let failed = |run: &usize| {
            self.own_ending(*run)
                .is_some_and(|own| own.code.is_failure())
        };
        ending.run.filter(failed)
    }
}

/// It fails because the script tells it to.
pub(super) fn gives_up(command: &Command) -> bool {
    matches!(command.program(), Some("exit" | "return" | "false"))
}

pub(super) fn is_test(command: &Command) -> bool {
    matches!(command.kind, Kind::Test | Kind::Arithmetic)
        || matches!(command.program(), Some("[" | "test"))
}

/// Whether the value is `$?`, if the command sets this variable.
fn assigns_status(command: &Command, name: &str) -> Option<bool> {
    let declared = command
        .words
        .iter()
        .find_map(|word| match word.parts.split_first()? {
            (Part::Text(text), value) if text.split_once('=')?.0 == name => Some(value),
            _ => None,
        });
    let assigned = command
        .assignments
        .iter()
        .find(|assignment| assignment.name == name);
    let value = assigned
        .map(|assignment| &assignment.value.parts[..])
        .or(declared)?;
    Some(matches!(value, [Part::Variable(read)] if read == "?"))
}
