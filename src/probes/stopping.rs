//! Chooses the run of a command to stop at.

use super::placement::Probes;
use super::sites::Role;
use super::stop::Stop;
use super::trail::Trail;
use crate::shell::Span;
use crate::shell::syntax::CommandId;

impl Trail<'_> {
    /// Before the run that failed: the one that probes blame, or else the last failure of `suspect`.
    pub fn stop(&self, exit_code: Option<i32>, suspect: CommandId) -> Option<Stop> {
        let is_suspect = |&run: &usize| self.runs[self.answering_for(run)].command == suspect;
        let proven = self.culprit(exit_code).filter(is_suspect);
        let run = proven.or_else(|| self.last_failure_of(suspect))?;
        let id = self.runs[run].command;
        let skipped = self.runs[..run]
            .iter()
            .filter(|run| run.command == id)
            .count();
        self.probes
            .stop(id, if self.lost_start { 0 } else { skipped })
    }
}

impl Probes<'_> {
    /// `None` for a command that has no probe.
    pub fn stop(&self, id: CommandId, skipped: usize) -> Option<Stop> {
        let sites = &self.sites.commands;
        let innermost = sites.get(&id)?.frames.last().copied();
        // A member of a pipeline cannot be run again without the others.
        let pipeline = innermost.and_then(|frame| {
            let Role::Member { of, .. } = frame.role else {
                return None;
            };
            let members = sites.iter().filter(|(_, site)| {
                site.frames
                    .iter()
                    .any(|other| other.compound == frame.compound)
            });
            let members: Vec<CommandId> = members.map(|(&id, _)| id).collect();
            let mut between = members.windows(2).map(|pair| {
                self.script.slice(Span::in_step(
                    sites[&pair[0]].span.end..sites[&pair[1]].span.start,
                ))
            });
            (members.len() == of
                && between.all(|gap| gap.trim_matches([' ', '\t', '\n', '\\', '&']) == "|"))
            .then_some(members)
        });
        Some(Stop {
            commands: pipeline.unwrap_or_else(|| vec![id]),
            skipped,
        })
    }

    pub fn stopping_dockerfile(&self, stop: &Stop) -> String {
        self.host.rewritten(self.additions(Some(stop)))
    }
}
