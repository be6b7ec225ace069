//! Reads a verdict on a step with its files one level at a time: which of the step's commands failed,
//! and which command of each file below it.

use super::verdict::{Basis, Certainty, Descent, Execution, RowState, Suspect, Verdict};
use crate::grammar::weights::blame::ranking as weight;
use crate::script::Script;
use crate::shell::SourceId;
use crate::shell::syntax::CommandId;

/// One command on the way down to the first suspect.
pub struct Level {
    pub command: CommandId,
    pub certainty: Certainty,
    pub basis: Basis,
    pub probability: f64,
}

impl Verdict {
    /// From the step's own command to the first suspect.
    pub fn levels(&self) -> Vec<Level> {
        let way = &self.suspects[0].way;
        let level = |(depth, &command): (usize, &CommandId)| {
            let probability = self
                .descent
                .probability(&way[..=depth])
                .min(weight::CEILING);
            let is_seen = self.certainty == Certainty::Likely || self.basis == Basis::Trace;
            let (certainty, probability) = match self.certainty {
                Certainty::Proven => (Certainty::Proven, 1.0),
                _ if depth < self.descent.proven_calls => (Certainty::Proven, 1.0),
                own if depth + 1 == way.len() => (own, self.suspects[0].probability),
                _ if is_seen && probability >= weight::LIKELY => (Certainty::Likely, probability),
                _ => (Certainty::Guess, probability),
            };
            let basis = match self.basis {
                Basis::Output if certainty == Certainty::Proven => Basis::ShellMessage,
                Basis::Syntax if depth + 1 < way.len() => Basis::Output,
                basis => basis,
            };
            Level {
                command,
                certainty,
                basis,
                probability,
            }
        };
        way.iter().enumerate().map(level).collect()
    }

    /// Takes in what `deep`, the verdict on the same step with its `files`, has found.
    pub fn learn_from(&mut self, deep: &Verdict, files: &Script) {
        let top = deep.levels().remove(0);
        let is_settled = self.certainty == Certainty::Proven && deep.basis != Basis::Probe;
        let agrees = self.suspects[0].command == top.command;
        if !is_settled && deep.descent.changed_file.is_none() && !deep.descent.is_lost {
            if !agrees || self.certainty == Certainty::Guess || deep.basis == Basis::Probe {
                self.execution = in_step(&deep.execution, top.command, files);
            }
            self.certainty = match top.certainty {
                Certainty::Guess if agrees && top.probability >= weight::LIKELY => self.certainty,
                certainty => certainty,
            };
            self.basis = top.basis;
            self.suspects = self.reweighed(deep, &top, files);
            self.descent = Descent::of(&self.suspects);
        }
        if self.suspects[0].command == top.command && !deep.descent.is_lost {
            self.output.clone_from(&deep.output);
        }
        self.effort += deep.effort;
    }

    /// The step's commands that the deep suspects lie below.
    fn reweighed(&self, deep: &Verdict, top: &Level, files: &Script) -> Vec<Suspect> {
        let mut suspects: Vec<Suspect> = Vec::new();
        for below in &deep.suspects {
            let command = below.way[0];
            if suspects.iter().any(|known| known.command == command) {
                continue;
            }
            let known = self.suspects.iter().find(|it| it.command == command);
            let described = known.or(Some(below).filter(|it| it.command == command));
            suspects.push(Suspect {
                probability: match command == top.command {
                    true => top.probability,
                    false => deep.descent.probability(&[command]),
                },
                reasons: below.reasons.clone(),
                ..described
                    .cloned()
                    .unwrap_or_else(|| Suspect::bare(files, command, 0.0))
            });
        }
        if top.certainty == Certainty::Proven {
            suspects.truncate(1);
        }
        suspects[1..].sort_by(|one, other| other.probability.total_cmp(&one.probability));
        suspects
    }
}

fn in_step(deep: &Execution, failed: CommandId, files: &Script) -> Execution {
    let is_own = |command: CommandId| files.source_of(command) == SourceId::STEP;
    let mut own = deep.clone();
    own.states.retain(|&command, _| is_own(command));
    own.states.insert(failed, RowState::Failed);
    own.swallowed.retain(|it| is_own(it.command));
    own.records.retain(|&(command, _)| is_own(command));
    own.values.retain(|it| is_own(it.command));
    own
}
