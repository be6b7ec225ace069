//! Follows the step's exit status back through the runs that probes saw, to the one it came from.
//!
//! Every step back is checked against the statuses that were seen. `None` means that something the
//! probes cannot see, such as the redirection of a loop, may have had a part, or that the script
//! gave up for a reason that cannot be followed.

use super::ending::{Code, Ending};
use super::sites::{Owner, Role};
use super::text::PIPE_STATUS;
use super::trail::Trail;
use crate::shell::syntax::{Command, Part, Word};

impl Trail<'_> {
    /// The run whose failure decided the exit code, which is absent after an out-of-memory kill.
    pub(super) fn culprit(&self, exit_code: Option<i32>) -> Option<usize> {
        if self.lost_end {
            return None;
        }
        let code = exit_code.map_or(Code::Failed, Code::Exactly);
        let script = self.parts(None, &Owner::Script);
        let last_own = (0..self.runs.len()).rfind(|&run| !self.is_in_trap(run))?;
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
            before
                if !code.fits(Code::Exactly(before)) && !self.command(in_handler?).gives_up() =>
            {
                None
            }
            before => {
                self.blame_among(&script, Code::Exactly(before), self.runs[first].start.order)
            }
        }
    }

    fn is_in_trap(&self, run: usize) -> bool {
        (self.ancestry(run)).any(|run| self.site(run).owner == Owner::Trap)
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
            // A call that answers for its script is to blame, whatever happened inside.
            let call = self
                .probes
                .script
                .is_embedded_call(self.runs[run].command)
                .then_some(run);
            return self.blame_among(&inside, code, until).or(call);
        }
        let cause = match () {
            // The status is that of a background job, which has no probes.
            () if command.program() == Some("wait") => return None,
            () if command.gives_up() => self.reason_to_give_up(run)?,
            () if command.is_test() => self.status_read_by(run)?,
            () => None,
        };
        cause.map_or(Some(run), |cause| self.blame(cause))
    }

    /// The run that is blamed for this one: the outermost embedded `sh -c` around it, or itself.
    pub(super) fn answering_for(&self, run: usize) -> usize {
        let inside_shells =
            (self.ancestry(run)).filter(|&part| self.site(part).owner == Owner::Shell);
        let calls = inside_shells.filter_map(|part| self.runs[part].parent);
        calls
            .filter(|&call| self.probes.script.is_embedded_call(self.runs[call].command))
            .last()
            .unwrap_or(run)
    }

    /// The failure that led to an `exit`, a `return` or a `false`.
    fn reason_to_give_up(&self, run: usize) -> Option<Option<usize>> {
        if let Some(read) = self.status_read_by(run)? {
            return Some(Some(read));
        }
        let cause = match self.code_chosen_for(run) {
            Some(choice) => self.failure_handled_by(choice)?,
            None => None,
        };
        let cause = match cause {
            None => self.failure_handled_by(run)?,
            noted => noted,
        };
        // A counter, a flag or the end of a loop can stand for an earlier failure.
        let is_direct = cause
            .map(|cause| self.command(cause))
            .is_some_and(|cause| !cause.is_test() || cause.variables().next().is_none());
        let reads_status = |cause| self.status_read_by(cause).flatten().is_some();
        let is_clear = is_direct
            || cause.map_or(self.is_in_trap(run), reads_status)
            || !(0..run).any(|earlier| self.is_noticed_failure(earlier));
        is_clear.then_some(cause)
    }

    /// The run that gave `exit $rc` its code: `rc=1` in `a || rc=1`.
    fn code_chosen_for(&self, run: usize) -> Option<usize> {
        let name = self.command(run).variables().next()?;
        let (choice, value) = self.last_assignment(run, name)?;
        (value.parse::<u8>().ok()? != 0).then_some(choice)
    }

    /// The last run before this one that set a variable, and the value in outline.
    fn last_assignment(&self, run: usize, name: &str) -> Option<(usize, String)> {
        (0..run)
            .rev()
            .find_map(|earlier| Some((earlier, assigned(self.command(earlier), name)?)))
    }

    /// A program failed, and the script may have looked at its status.
    fn is_noticed_failure(&self, run: usize) -> bool {
        let (command, text) = (self.command(run), self.probes.script.text());
        let mut sites = self.ancestry(run).map(|run| self.site(run));
        !command.is_test()
            && !command.gives_up()
            && self.runs[run].end.is_some_and(|(_, status)| status != 0)
            && (sites.any(|site| site.is_asked || site.is_chained)
                || ["$?", "${?", PIPE_STATUS]
                    .iter()
                    .any(|status| text.contains(status)))
    }

    /// The failed run whose status a command reads, in `$?` or in a variable that was set from it.
    fn status_read_by(&self, run: usize) -> Option<Option<usize>> {
        let command = self.command(run);
        let reader = if command.reads_status() {
            Some(run)
        } else {
            command.variables().find_map(|name| {
                let (earlier, value) = self.last_assignment(run, name)?;
                (value == "$?").then_some(earlier)
            })
        };
        reader.map_or(Some(None), |reader| {
            self.ending_at(reader).map(|ending| self.failure(ending))
        })
    }

    /// The failure that led the script into a branch that this run is in: `a` in `a || exit 1`, or in
    /// `until a; do exit 1; done`.
    fn failure_handled_by(&self, run: usize) -> Option<Option<usize>> {
        for run in self.ancestry(run) {
            let (frames, earlier) = (&self.site(run).frames, self.earlier(run));
            for depth in (0..frames.len()).rev() {
                if !matches!(frames[depth].role, Role::Branch(_) | Role::LoopBody) {
                    continue;
                }
                let in_branch =
                    |other: &&usize| self.site(**other).frames.starts_with(&frames[..=depth]);
                let first = earlier.iter().rev().take_while(in_branch).last();
                let decision = self.ending_at(*first.unwrap_or(&run))?;
                let read = match decision.run.filter(|&test| self.command(test).is_test()) {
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

/// The value with `$` for each expansion but `$?`, if the command sets this variable.
fn assigned(command: &Command, name: &str) -> Option<String> {
    let outline = |word: &Word| -> String {
        let parts = word.parts.iter().map(|part| match part {
            Part::Text(text) => text,
            Part::Variable(read) if read == "?" => "$?",
            _ => "$",
        });
        parts.collect()
    };
    let mut assignments = command.assignments.iter();
    let plain = assignments.find(|assignment| assignment.name == name);
    plain
        .map(|assignment| outline(&assignment.value))
        .or_else(|| {
            let mut words = command.words.iter().map(outline);
            words.find_map(|word| Some(word.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        })
}
