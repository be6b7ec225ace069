//! Aligns the output to the graph twice: under the proof, and under the odds.

use super::command_model::CommandModels;
use super::evidence::Evidence;
use super::graph::Ending;
use super::models::odds::Odds;
use super::models::proof::{LEAST_POSSIBLE, Proof};
use super::viterbi::{BestRuns, Phase, Visit, last_visit, search};
use crate::shell::syntax::CommandId;

pub struct Inference<'a> {
    pub evidence: &'a Evidence<'a>,
    pub models: &'a CommandModels,
    pub proof: Proof<'a>,
    pub odds: Odds<'a>,
    pub proof_runs: BestRuns,
    pub odds_runs: BestRuns,
}

/// What the proof says of an ending.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    RuledOut,
    /// Only if its culprit is a child that traced commands which the script has too.
    IfChildTraced,
    Possible,
}

impl<'a> Inference<'a> {
    pub fn new(evidence: &'a Evidence<'a>, models: &'a CommandModels) -> Self {
        let (proof, odds) = (Proof::new(evidence), Odds::new(evidence, models));
        Self {
            evidence,
            models,
            proof_runs: search(&evidence.graph, &proof),
            odds_runs: search(&evidence.graph, &odds),
            proof,
            odds,
        }
    }

    pub fn standing(&self, index: usize) -> Standing {
        let ending = self.evidence.graph.endings[index];
        if !self.evidence.allows(ending) || self.proof_runs.absolute_weight(index) < LEAST_POSSIBLE
        {
            return Standing::RuledOut;
        }
        let Ending::Failed { culprit, .. } = ending else {
            return Standing::Possible;
        };
        let command = self.evidence.site(culprit).command;
        let mut visits = self.proof_runs.back(index);
        match visits.find(|visit| self.evidence.site(visit.site).command == command) {
            Some(visit) if visit.phase == Phase::AmbiguousTrace => Standing::IfChildTraced,
            _ => Standing::Possible,
        }
    }

    /// Of the runs that blame a command, the one that fits the trace best.
    pub fn traced_run(&self, command: CommandId) -> Option<Vec<Visit>> {
        let (evidence, runs) = (self.evidence, &self.proof_runs);
        let blames = |&index: &usize| match evidence.graph.endings[index] {
            ending @ Ending::Failed { culprit, .. } => {
                evidence.site(culprit).blamed() == command
                    && evidence.allows(ending)
                    && runs.weight(index) > 0.0
            }
            Ending::Passed => false,
        };
        let endings = (0..evidence.graph.endings.len()).filter(blames);
        let best =
            endings.max_by(|&one, &other| runs.weight(one).total_cmp(&runs.weight(other)))?;
        Some(runs.run(best))
    }

    pub fn last_visit(&self, run: &[Visit], command: CommandId) -> Option<usize> {
        last_visit(&self.evidence.graph, run, command)
    }

    /// The line of a visit's record, in a run under the proof.
    pub fn record_line(&self, visit: &Visit) -> Option<usize> {
        Some(self.proof.lines[visit.record()?])
    }
}
