//! The model behind `runblame confirm`. An observation is one run of one command, with its status,
//! and a way through the graph either gives exactly those runs or is impossible.

use rustc_hash::FxHashSet;

use crate::blame::evidence::Evidence;
use crate::blame::graph::{Completion, Edge, Purpose, Site, SiteId};
use crate::blame::viterbi::{EntryWeights, LineRole, Phase, Running, Scorer};
use crate::probes::{ProbeLog, ProbedRun};
use crate::shell::Builtin;
use crate::shell::syntax::{CommandId, Kind};

pub struct Probed<'a> {
    evidence: &'a Evidence<'a>,
    probe_log: &'a ProbeLog<'a>,
    /// In the order in which the graph has them.
    pub runs: Vec<&'a ProbedRun>,
    /// Shells whose probes were heard. `sudo` closes the descriptor that they write to.
    heard_shells: FxHashSet<CommandId>,
}

impl<'a> Probed<'a> {
    pub fn new(evidence: &'a Evidence<'a>, probe_log: &'a ProbeLog<'a>) -> Self {
        let graph = &evidence.graph;
        let entered = graph
            .sites
            .iter()
            .filter(|site| site.purpose != Purpose::Run && site.is_command());
        let entered: FxHashSet<CommandId> = entered.map(|site| site.command).collect();
        let mut runs = probe_log.in_script_order(|call| entered.contains(&call));
        runs.retain(|run| !graph.background_commands.contains(&run.command));
        let callers = probe_log.runs.iter().filter_map(|run| run.parent);
        Self {
            evidence,
            probe_log,
            runs,
            heard_shells: callers
                .map(|caller| probe_log.runs[caller].command)
                .collect(),
        }
    }

    fn has_probe(&self, site: &Site) -> bool {
        site.is_command()
            && self.probe_log.has_probe(site.command)
            && !self
                .evidence
                .graph
                .background_commands
                .contains(&site.command)
            && site
                .around
                .launcher
                .is_none_or(|shell| self.heard_shells.contains(&shell))
    }
}

impl Scorer for Probed<'_> {
    fn observations(&self) -> usize {
        self.runs.len()
    }

    fn gap(&self, observation: usize) -> Option<f64> {
        (observation == 0 && self.probe_log.lost_start).then_some(1.0)
    }

    fn enter(&self, site: SiteId) -> EntryWeights {
        let awaiting_record = f64::from(u8::from(self.has_probe(self.evidence.site(site))));
        EntryWeights {
            awaiting_record,
            running: 1.0 - awaiting_record,
        }
    }

    fn observe(
        &self,
        observation: usize,
        running: Running,
        mut step: impl FnMut(Phase, f64, LineRole),
    ) {
        let Running { site, phase, .. } = running;
        let run = self.runs[observation];
        if phase == Phase::Untraced && run.command == self.evidence.site(site).command {
            let next = match run.status() {
                Some(0) => Phase::Finished,
                Some(_) => Phase::Fatal,
                None if self.probe_log.shell_complained_since(run) => Phase::Reported,
                None => Phase::Talking,
            };
            step(next, 1.0, LineRole::Record);
        }
    }

    fn leave(&self, id: SiteId, phase: Phase, edge: &Edge) -> f64 {
        let (site, command) = (self.evidence.site(id), self.evidence.command(id));
        let runs = site.purpose == Purpose::Run;
        let may_end_well_unseen = command
            .builtin()
            .is_some_and(|builtin| builtin == Builtin::Exec || builtin.runs_unread_text());
        let possible = match (phase, edge.on) {
            (Phase::Untraced, _) => false,
            (Phase::Unseen, _) | (Phase::Silent, Completion::Success) => true,
            // The head of a loop has no probe, but the shell says so when it fails.
            (Phase::Silent, completion) if !runs && command.kind != Kind::Simple => {
                let can_fail =
                    completion == Completion::Failure || command.variables().next().is_some();
                can_fail && (site.around.stderr_hidden || self.probe_log.shell_complained())
            }
            (Phase::Silent, _) => true,
            (Phase::Finished, completion) => completion == Completion::Success,
            // The status of a call or an assignment comes from the commands in it.
            (_, Completion::Success) if !runs => true,
            (Phase::Fatal, completion) => completion == Completion::Failure,
            // From here on the second probe never ran, so the shell ended or left the command.
            (_, Completion::Success) => may_end_well_unseen,
            (_, Completion::Failure) => true,
            (_, Completion::Abort) => runs || phase == Phase::Reported || site.around.stderr_hidden,
        };
        f64::from(u8::from(possible))
    }
}
