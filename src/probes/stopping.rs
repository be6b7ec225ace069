//! Chooses the run of a command to stop at.

use super::placement::Probes;
use super::probe_log::{ProbeLog, ProbedRun};
use super::sites::Member;
use super::stop::Stop;
use crate::shell::SourceId;
use crate::shell::syntax::CommandId;

impl ProbeLog<'_> {
    /// Before the last run in which a command failed or, if it never did, before its last run.
    pub fn stop(&self, command: CommandId) -> Option<Stop> {
        let runs = self.runs.iter().filter(|run| run.command == command);
        let statuses: Vec<Option<i32>> = runs.map(ProbedRun::status).collect();
        let failed = statuses.iter().rposition(|&status| status != Some(0));
        let skipped = failed.or(statuses.len().checked_sub(1))?;
        self.probes
            .stop(command, if self.lost_start { 0 } else { skipped })
    }
}

impl Probes<'_> {
    /// `None` for a command that has no probe, or that no shell reads.
    pub fn stop(&self, id: CommandId, skipped: usize) -> Option<Stop> {
        (self.script.shell().is_some() || self.script.source_of(id) != SourceId::STEP)
            .then_some(())?;
        let sites = &self.sites.commands;
        let innermost = sites.get(&id)?.pipelines.last();
        // A member of a pipeline cannot be run again without the others.
        let pipeline = innermost.and_then(|&Member { pipeline, of, .. }| {
            let members = sites.iter().filter(|(_, site)| {
                site.pipelines
                    .iter()
                    .any(|other| other.pipeline == pipeline)
            });
            let members: Vec<CommandId> = members.map(|(&id, _)| id).collect();
            let mut between = members.windows(2).map(|pair| {
                let gap = sites[&pair[0]].span.end..sites[&pair[1]].span.start;
                self.script.slice(self.script.syntax[id].span.with(gap))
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
}
