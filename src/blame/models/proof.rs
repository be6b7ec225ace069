//! The model behind `proven`. It reads only the trace and the shell's messages, knows no tool's
//! entry and no weight, and asks of each run only whether it is possible.

use rustc_hash::FxHashSet;

use crate::blame::callee::Callee;
use crate::blame::evidence::{Evidence, FromShell, Observations};
use crate::blame::graph::{Completion, Edge, Purpose, SiteId, Traced};
use crate::blame::messages::Message;
use crate::blame::records::TraceRecord;
use crate::blame::viterbi::{EntryWeights, LineRole, Phase, Running, Scorer};
use crate::log::Coverage;
use crate::shell::xtrace::Fit;

/// Allowed, but where two runs are both possible, the one with fewer of these is reported.
const POSSIBLE: f64 = 1.0 - 1e-5;
/// Not allowed. It is above zero so that a damaged log still has a closest run to show.
const IMPOSSIBLE: f64 = 1e-4;
/// A run that weighs less has taken an impossible step.
pub const LEAST_POSSIBLE: f64 = 1e-2;

/// The one assumption of a proof: no child traces more than this many of the step's commands in a
/// row, exactly as the step would next run them. Without it, nothing after `./install.sh` is proven.
const MAX_COMMANDS_REPEATED: usize = 4;

const MAX_OBSERVATIONS: usize = 6000;
/// With more commands than this that can be anywhere in the trace, fewer records are aligned.
const MAX_UNPLACED_SITES: usize = 100;

pub struct Proof<'a> {
    evidence: &'a Evidence<'a>,
    /// The lines that the shell wrote.
    pub lines: Observations<usize>,
    /// For each of `lines`, the first since a gap or a record that the script cannot have written.
    run_starts: Vec<usize>,
    /// For each of `lines`, how many different commands the records before it show.
    commands_before: Vec<usize>,
}

impl<'a> Proof<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        let is_unplaced = |&site: &SiteId| {
            evidence.site(site).traced != Traced::Yes || evidence.callee(site) >= Callee::Unknown
        };
        // A trace with nothing missing keeps the search to a few sites at a time.
        let is_narrow = evidence.coverage == Coverage::Whole
            && evidence.from_shell.len() <= MAX_OBSERVATIONS
            && !evidence.lines.iter().any(|line| line.after_gap)
            && evidence.graph.site_ids().filter(is_unplaced).count() < MAX_UNPLACED_SITES;
        let limit = match is_narrow {
            true => MAX_OBSERVATIONS,
            false => MAX_OBSERVATIONS.min(evidence.affordable()),
        };
        let lines = evidence.from_shell.iter().map(|&(line, _)| line).collect();
        let lines = evidence.observed(lines, limit, 1.0, |_| false);
        let (mut run_starts, mut commands_before, mut seen) =
            (Vec::new(), vec![0], FxHashSet::default());
        for (at, line) in lines.items.iter().enumerate() {
            let record = evidence.record_at(line.item);
            let starts_run =
                line.gap.is_some() || record.is_some_and(|record| !record.is_scripts_own);
            if starts_run {
                seen.clear();
            }
            let is_new = record
                .is_some_and(|record| record.is_whole_command() && seen.insert(record.command));
            run_starts.push(if starts_run {
                at
            } else {
                run_starts.last().copied().unwrap_or(0)
            });
            commands_before.push(commands_before[at] + usize::from(is_new));
        }
        Self {
            evidence,
            lines,
            run_starts,
            commands_before,
        }
    }

    /// A record that is not the command's own, seen while it runs.
    fn pass_over(
        &self,
        record: &TraceRecord,
        observation: usize,
        running: Running,
    ) -> (Phase, f64) {
        let (evidence, Running { site, phase, since }) = (self.evidence, running);
        let is_waiting = phase == Phase::Untraced;
        if evidence.neighbour(record, site, is_waiting).is_some()
            || record.is_doubtful
            || evidence.may_be_late(record, site)
            || evidence.is_hidden_command(record, site)
        {
            return (phase, POSSIBLE);
        }
        let is_running = matches!(phase, Phase::Silent | Phase::Talking);
        if !record.is_scripts_own {
            // `+ cd /src` shows that something traces, unless it is a piece of a shuffled record.
            let is_piece = record.is_garbled || evidence.site(site).around.pipeline.is_some();
            let next = if is_running && !is_piece {
                Phase::Tracing
            } else {
                phase
            };
            return (next, POSSIBLE);
        }
        let is_tracing = matches!(phase, Phase::Tracing | Phase::AmbiguousTrace);
        let may_trace = is_tracing || is_running && evidence.callee(site) >= Callee::Unknown;
        // `since` is the record of the call itself.
        let first = self.run_starts[observation].max(since + 1).min(observation);
        let repeated = self.commands_before[observation + 1] - self.commands_before[first];
        match may_trace && repeated <= MAX_COMMANDS_REPEATED {
            true => (Phase::AmbiguousTrace, POSSIBLE),
            false => (phase, IMPOSSIBLE),
        }
    }

    /// Whether a message that is not about this command can turn up while it runs.
    fn may_overhear(&self, message: &Message, site: SiteId, phase: Phase) -> bool {
        let (evidence, graph) = (self.evidence, &self.evidence.graph);
        // A child that is given one line, as by `make`, calls it line 1.
        let from_child = match evidence.callee(site) {
            _ if phase == Phase::Untraced => false,
            Callee::Leaf => false,
            _ => {
                !message.names_line || message.line == Some(1) || evidence.hands_text_to_shell(site)
            }
        };
        from_child
            || evidence.site(site).around.pipeline.is_some()
            || !graph.background_commands.is_empty()
            || message.is_rerouted
            || !message.fits.iter().any(|fit| fit.is_close())
    }
}

impl Scorer for Proof<'_> {
    fn observations(&self) -> usize {
        self.lines.items.len()
    }

    fn gap(&self, observation: usize) -> Option<f64> {
        self.lines.gap(observation)
    }

    fn enter(&self, site: SiteId) -> EntryWeights {
        self.evidence.entry(site, IMPOSSIBLE, 1.0)
    }

    fn observe(
        &self,
        observation: usize,
        running: Running,
        mut step: impl FnMut(Phase, f64, LineRole),
    ) {
        let Running { site, phase, .. } = running;
        match self.evidence.shell_wrote(self.lines[observation]) {
            Some(FromShell::Record(record)) => {
                let starts_pipeline = self.evidence.site(site).purpose == Purpose::PipelineStart;
                match self.evidence.own_fit(record, site) {
                    _ if phase != Phase::Untraced => {}
                    Some(Fit::Exact) => step(Phase::Silent, 1.0, LineRole::Record),
                    Some(Fit::Partial) => step(Phase::Silent, POSSIBLE, LineRole::Record),
                    _ if starts_pipeline && !record.is_scripts_own => {
                        step(Phase::Silent, POSSIBLE, LineRole::Record);
                    }
                    _ => {}
                }
                let (next, weight) = self.pass_over(record, observation, running);
                step(next, weight * POSSIBLE, LineRole::None);
            }
            Some(FromShell::Message(message)) => {
                if let Some((next, fit)) = message.after(self.evidence.site(site), phase)
                    && fit.is_possible()
                {
                    step(next, 1.0, LineRole::Error);
                }
                let is_possible = self.may_overhear(message, site, phase);
                step(
                    phase,
                    if is_possible { POSSIBLE } else { IMPOSSIBLE },
                    LineRole::None,
                );
            }
            None => {}
        }
    }

    fn leave(&self, id: SiteId, phase: Phase, edge: &Edge) -> f64 {
        let (evidence, site) = (self.evidence, self.evidence.site(id));
        let mut files = site.words.files.iter();
        let unheard_redirect =
            site.around.stderr_hidden && files.any(|file| !file.starts_with("/dev/"));
        let possible = match (phase, edge.on) {
            // dash does not trace a command whose redirection fails.
            (Phase::Untraced, completion) => completion == Completion::Failure && unheard_redirect,
            (Phase::Aborted, completion) => completion == Completion::Abort,
            (Phase::Reported, Completion::Success) => site.around.in_background,
            (Phase::Reported, Completion::Abort) => evidence.is_special_builtin(id),
            (Phase::Reported | Phase::Unseen, _) | (_, Completion::Success) => true,
            (_, Completion::Failure) => site.purpose != Purpose::Internal || unheard_redirect,
            (_, Completion::Abort) => {
                evidence.can_end_shell_unheard(id)
                    || site.around.stderr_hidden && evidence.can_fail_to_expand(id)
            }
        };
        f64::from(u8::from(possible))
    }
}
