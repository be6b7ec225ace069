//! The shell's rules for the status of a stretch of runs: pipelines, `!`, conditions and calls.

use super::sites::{Frame, Owner, Role};
use super::trail::Trail;
use crate::shell::syntax::{Command, Kind, Stream};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Code {
    Exactly(i32),
    /// `set -e` ended the shell before a probe could print the status.
    Failed,
    Unknown,
}

impl Code {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Exactly(0) | Self::Unknown)
    }

    pub fn fits(self, other: Self) -> bool {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => true,
            (Self::Exactly(one), Self::Exactly(other)) => one == other,
            _ => self.is_failure() == other.is_failure(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Ending {
    /// The run that the status comes from.
    pub run: Option<usize>,
    pub code: Code,
    /// It left the shell or the function, so no `!` or `if` around it had a say.
    leaves: bool,
}

const NOTHING_RAN: Ending = Ending {
    run: None,
    code: Code::Exactly(0),
    leaves: false,
};

impl Trail<'_> {
    /// The runs directly inside a run, or at the top, that belong to one piece of code.
    pub(super) fn parts(&self, parent: Option<usize>, owner: &Owner) -> Vec<usize> {
        (parent.unwrap_or(0)..self.runs.len())
            .filter(|&run| self.runs[run].parent == parent && self.site(run).owner == *owner)
            .collect()
    }

    /// The runs inside a run that give it its status. Empty for a command that has its own.
    pub(super) fn deciding_parts(&self, run: usize) -> Option<Vec<usize>> {
        let command = self.command(run);
        let mut owners = (run..self.runs.len())
            .filter(|&part| self.runs[part].parent == Some(run))
            .map(|part| &self.site(part).owner);
        let mut functions = owners
            .clone()
            .filter(|owner| matches!(owner, Owner::Function(_)));
        let owner = match command.program() {
            _ if command.inner.is_some() => Owner::Shell,
            _ if command.kind != Kind::Simple => return Some(Vec::new()),
            _ if command.words.is_empty() => Owner::Substitution,
            // `eval break` leaves the command unfinished while its function goes on.
            Some("eval") if owners.any(|owner| *owner == self.site(run).owner) => return None,
            Some(name) => Owner::Function(name.to_owned()),
            None => match functions.next() {
                Some(called) if functions.all(|other| other == called) => called.clone(),
                Some(_) => return None,
                None => return Some(Vec::new()),
            },
        };
        let parts = self.parts(Some(run), &owner);
        let mut sites = self.probes.sites.commands.values();
        let were_lost = parts.is_empty()
            && self.runs[run].status_before.is_none()
            && sites.any(|site| site.owner == owner);
        (!were_lost).then_some(parts)
    }

    /// The runs that came before this one in the same code and the same process.
    pub(super) fn earlier(&self, run: usize) -> Vec<usize> {
        let site = self.site(run);
        let runs_beside = |(ours, theirs): (&Frame, &Frame)| {
            matches!(ours.role, Role::Member { .. })
                && ours.compound == theirs.compound
                && ours != theirs
        };
        let mut earlier = self.parts(self.runs[run].parent, &site.owner);
        earlier.retain(|&other| {
            other < run
                && !site
                    .frames
                    .iter()
                    .zip(&self.site(other).frames)
                    .any(runs_beside)
        });
        earlier
    }

    /// Where `$?` came from when a run started.
    pub(super) fn ending_at(&self, run: usize) -> Option<Ending> {
        let earlier = self.earlier(run);
        let Some(&last) = earlier.last() else {
            return match self.runs[run].parent {
                _ if self.lost_start => None,
                Some(parent) if self.site(run).owner != Owner::Trap => self.ending_at(parent),
                _ => Some(NOTHING_RAN),
            };
        };
        // A compound command that both are in has not ended yet.
        let shared = self.site(run).frames.iter().zip(&self.site(last).frames);
        let depth = shared
            .take_while(|(ours, theirs)| ours.compound == theirs.compound)
            .count();
        let ending = self.ending_before(&earlier, depth, self.runs[run].start.order)?;
        let seen = self.runs[run]
            .status_before
            .map_or(Code::Unknown, Code::Exactly);
        ending.code.fits(seen).then_some(ending)
    }

    /// How a stretch ended, unless something without a probe may have failed after it.
    pub(super) fn ending_before(
        &self,
        runs: &[usize],
        depth: usize,
        until: usize,
    ) -> Option<Ending> {
        let ending = self.ending(runs, depth)?;
        let last = &self.runs[*runs.last()?];
        let since = last.end.map_or(last.start, |(end, _)| end).order;
        let complained = self.complaints.iter().any(|&at| since < at && at <= until);
        (ending.leaves || !complained && !self.can_fail_unheard()).then_some(ending)
    }

    /// `depth` is the number of frames around the runs that are not to be looked at.
    fn ending(&self, runs: &[usize], depth: usize) -> Option<Ending> {
        let last = *runs.last()?;
        let frame_of = |run: usize| self.site(run).frames.get(depth).copied();
        let Some(Frame { compound, role }) = frame_of(last) else {
            return self.own_ending(last);
        };
        let in_role = |role| move |run: &usize| frame_of(*run) == Some(Frame { compound, role });
        let ending_of = |role| {
            let part: Vec<usize> = runs.iter().copied().filter(in_role(role)).collect();
            self.ending(&part, depth + 1)
        };
        let contained = |ending| Ending {
            leaves: false,
            ..ending
        };
        if let Role::Member { of, .. } = role {
            let member = |index| ending_of(Role::Member { index, of }).map(contained);
            if self.may_use_pipefail() {
                for index in (0..of).rev() {
                    match member(index)? {
                        Ending {
                            code: Code::Exactly(0),
                            ..
                        } => {}
                        Ending {
                            code: Code::Unknown,
                            ..
                        } => return None,
                        failed => return Some(failed),
                    }
                }
            }
            return member(of - 1);
        }
        let inner = ending_of(role)?;
        match role {
            Role::Subshell => Some(contained(inner)),
            _ if inner.leaves => Some(inner),
            Role::Negated => Some(Ending {
                code: match inner.code {
                    Code::Unknown => Code::Unknown,
                    code => Code::Exactly(i32::from(!code.is_failure())),
                },
                ..inner
            }),
            Role::IfCondition => Some(NOTHING_RAN),
            // A loop ends with the status of its body's last turn.
            Role::LoopCondition => {
                let mut turns = runs.iter().rev().skip_while(|run| in_role(role)(run));
                match turns.next().filter(|run| in_role(Role::LoopBody)(run)) {
                    Some(_) => ending_of(Role::LoopBody),
                    None => (!self.lost_start).then_some(NOTHING_RAN),
                }
            }
            _ => Some(inner),
        }
    }

    pub(super) fn own_ending(&self, run: usize) -> Option<Ending> {
        let command = self.command(run);
        let operand = command
            .words
            .get(1)
            .map(|word| word.literal()?.parse::<i32>().ok());
        let (code, leaves) = match (self.runs[run].end, command.program()) {
            (Some((_, status)), _) => (Code::Exactly(status), false),
            (_, Some("break" | "continue")) => (Code::Exactly(0), false),
            (_, Some("exit" | "return")) => {
                let status = operand.unwrap_or(self.runs[run].status_before);
                let status =
                    status.filter(|_| operand.is_some() || self.site(run).owner != Owner::Trap);
                (
                    status.map_or(Code::Unknown, |status| Code::Exactly(status & 0xff)),
                    true,
                )
            }
            (_, Some("exec" | "eval" | "." | "source")) => (Code::Unknown, true),
            // A function can leave through `exit 0`.
            _ => match self.deciding_parts(run)?[..] {
                [.., last] => match self.own_ending(last)? {
                    Ending {
                        code, leaves: true, ..
                    } if !code.is_failure() => (Code::Unknown, true),
                    _ => (Code::Failed, true),
                },
                [] => (Code::Failed, true),
            },
        };
        Some(Ending {
            run: Some(run),
            code,
            leaves,
        })
    }

    fn may_use_pipefail(&self) -> bool {
        let script = self.probes.script;
        script.text().contains("pipefail")
            || script.shell().is_some_and(|shell| shell.options.pipefail)
    }

    /// The heads of loops and the redirections of compound commands have no probes. When they fail
    /// the shell says so, unless the script has sent its messages elsewhere.
    fn can_fail_unheard(&self) -> bool {
        let script = self.probes.script;
        let mut commands = script.syntax.commands.iter();
        let can_fail = |command: &Command| match command.kind {
            Kind::ForHeader | Kind::CaseHeader => command.variables().next().is_some(),
            Kind::Redirects => command
                .files()
                .any(|file| file.literal() != Some("/dev/null")),
            _ => false,
        };
        let silences_the_shell = |command: &Command| {
            let is_call = |name: &str| {
                let mut sites = self.probes.sites.commands.values();
                name == "exec"
                    || sites.any(
                        |site| matches!(&site.owner, Owner::Function(function) if function == name),
                    )
            };
            (command.kind == Kind::Redirects
                || command.inner.is_some()
                || command.program().is_some_and(is_call))
                && command
                    .redirects
                    .iter()
                    .any(|redirect| matches!(redirect.stream, Stream::Stderr | Stream::Both))
        };
        commands.clone().any(can_fail) && commands.any(silences_the_shell)
    }
}
