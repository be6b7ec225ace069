//! The verdict on a step that ran with probes.

use std::collections::{BTreeMap, BTreeSet};

use super::certainty::may_stand_for_earlier_failure;
use super::conclusion::shell_at;
use super::evidence::Evidence;
use super::graph::{self, Ending, Purpose, SiteId, StatusCode, Way};
use super::models::probes::Probed;
use super::reason::{Reason, Tolerance};
use super::verdict::{Basis, Certainty, Descent, Execution, RowState, Suspect, Swallowed, Verdict};
use super::viterbi::{Visit, last_visit, search};
use crate::log::Exit;
use crate::probes::{ProbeLog, ProbedRun};
use crate::shell::Builtin;
use crate::shell::syntax::CommandId;
use crate::text::sounds_like_error;

/// The command that probes prove to have failed. `inferred` is the verdict on the same output
/// without its probes, which has read the tools' words.
pub fn blame_by_probes(
    probe_log: &ProbeLog,
    exit: Exit,
    inferred: Option<&Verdict>,
) -> Option<Verdict> {
    with_runs(probe_log, exit, |runs| {
        let culprits: BTreeSet<Way> = runs.iter().map(FittingRun::way).collect();
        let run = runs
            .first()
            .filter(|_| culprits.len() == 1 && !probe_log.lost_end)?;
        let is_placed = runs.iter().all(|other| other.command() == run.command());
        run.is_proof().then(|| run.verdict(inferred, is_placed))?
    })
}

/// Adds the failures that probes saw to a verdict that they could not prove.
pub fn add_probed_failures(probe_log: &ProbeLog, exit: Exit, inferred: &mut Verdict) {
    let seen = with_runs(probe_log, exit, |runs| {
        Some(runs.first()?.failures(runs[0].visits.len()))
    });
    let execution = &mut inferred.execution;
    for failure in seen.unwrap_or_default() {
        let is_new = execution
            .swallowed
            .iter()
            .all(|known| known.command != failure.command);
        if is_new && failure.command != inferred.suspects[0].command {
            execution
                .states
                .insert(failure.command, RowState::Tolerated);
            execution.swallowed.push(failure);
        }
    }
}

/// Finds every failed run of the graph that gives what the probes saw.
fn with_runs<T>(probe_log: &ProbeLog, exit: Exit, conclude: impl FnOnce(&[FittingRun]) -> T) -> T {
    let script = &(probe_log.script()).following(|file| probe_log.has_heard(file));
    let evidence = Evidence::new(script, graph::build(script), None, Some(exit));
    let probed = Probed::new(&evidence, probe_log);
    let found = search(&evidence.graph, &probed);
    let runs =
        evidence
            .graph
            .endings
            .iter()
            .enumerate()
            .filter_map(|(index, &ending)| match ending {
                Ending::Failed { culprit, code }
                    if found.weight(index) > 0.0 && evidence.allows(ending) =>
                {
                    Some(FittingRun {
                        evidence: &evidence,
                        probe_log,
                        probed: &probed,
                        visits: found.run(index),
                        ending: index,
                        culprit,
                        code,
                    })
                }
                _ => None,
            });
    conclude(&Vec::from_iter(runs))
}

struct FittingRun<'a> {
    evidence: &'a Evidence<'a>,
    probe_log: &'a ProbeLog<'a>,
    probed: &'a Probed<'a>,
    visits: Vec<Visit>,
    ending: usize,
    culprit: SiteId,
    code: StatusCode,
}

impl FittingRun<'_> {
    fn command(&self) -> CommandId {
        self.evidence.site(self.culprit).command
    }

    fn blamed(&self) -> CommandId {
        self.evidence.site(self.culprit).blamed()
    }

    fn way(&self) -> Way {
        self.evidence.site(self.culprit).way(self.evidence.script)
    }

    fn seen(&self, visit: &Visit) -> Option<&ProbedRun> {
        Some(self.probed.runs[visit.record()?])
    }

    /// The visits up to the last of a command.
    fn up_to(&self, command: CommandId) -> Option<&[Visit]> {
        Some(&self.visits[..=last_visit(&self.evidence.graph, &self.visits, command)?])
    }

    fn is_proof(&self) -> bool {
        let Some((visits, run)) = self
            .up_to(self.blamed())
            .and_then(|visits| Some((visits, self.seen(visits.last()?)?)))
        else {
            return false;
        };
        let is_own_code = self.code == StatusCode::Own && self.command() == self.blamed();
        let codes = run
            .status()
            .zip(self.evidence.exit_code())
            .filter(|_| is_own_code);
        // Where the graph is inexact, only a failure that was passed straight on is trusted.
        (is_own_code || self.command() != self.blamed() || !self.evidence.graph.is_approximate)
            && codes.is_none_or(|(status, exit_code)| status == exit_code)
            && !may_stand_for_earlier_failure(self.evidence, visits)
    }

    fn verdict(&self, inferred: Option<&Verdict>, is_placed: bool) -> Option<Verdict> {
        let visits = self.up_to(self.blamed())?;
        let (site, run) = (
            self.evidence.site(visits.last()?.site),
            self.seen(visits.last()?)?,
        );
        let mut suspects = inferred.iter().flat_map(|verdict| &verdict.suspects);
        let known = suspects.find(|suspect| suspect.way == self.way()).cloned();
        let known = known.unwrap_or_else(|| Suspect::bare(self.evidence.script, site.command, 1.0));
        let failed_inside = self
            .up_to(self.command())
            .and_then(|visits| self.seen(visits.last()?));
        let inside = failed_inside.filter(|inner| is_placed && inner.command != site.command);
        let turn = self.evidence.loop_turn(visits).map(|(turn, _)| turn);
        let mut suspect = Suspect {
            probability: 1.0,
            way: self.way(),
            reasons: vec![
                run.status()
                    .map_or(Reason::ProbedStart, Reason::ProbedStatus),
            ],
            seconds: self.probe_log.seconds(run),
            loop_turn: turn.filter(|&turn| turn > 1 && !self.probe_log.lost_start),
            handled: self.evidence.is_handled(self.ending),
            calls: self.probe_log.calls(run),
            inner_line: inside
                .map(|_| self.evidence.command(self.culprit).span)
                .or(known.inner_line),
            ..known
        };
        if run.status() == Some(0) && site.command == self.command() {
            suspect.negate();
        }
        let output: Vec<String> = self
            .probe_log
            .output_of(inside.unwrap_or(run))
            .map(str::to_owned)
            .collect();
        let unheeded = self.failures(visits.len()).into_iter();
        let unheeded = unheeded.filter(|failure| {
            failure.tolerance != Tolerance::Caught && failure.command != self.command()
        });
        Some(Verdict {
            certainty: Certainty::Proven,
            basis: Basis::Probe,
            descent: Descent::of(std::slice::from_ref(&suspect)),
            suspects: vec![suspect],
            execution: Execution {
                states: self.states(),
                swallowed: unheeded.collect(),
                ..inferred
                    .map(|verdict| verdict.execution.clone())
                    .unwrap_or_default()
            },
            script_was_eaten: false,
            output,
            effort: self.visits.len(),
            shell: shell_at(self.evidence, self.culprit),
        })
    }

    fn states(&self) -> BTreeMap<CommandId, RowState> {
        let commands = self.evidence.script.syntax.iter().map(|(id, _)| id);
        let probed =
            commands.filter(|&id| self.probe_log.has_probe(id) && !self.probe_log.lost_start);
        let mut states: BTreeMap<_, _> = probed.map(|id| (id, RowState::NeverRan)).collect();
        for run in &self.probe_log.runs {
            let command = &self.evidence.script.syntax[run.command];
            match run.status() {
                Some(0) => states.insert(run.command, RowState::Ran),
                // A test that says no has neither passed nor gone wrong.
                _ if command.is_test() || command.gives_up() => states.remove(&run.command),
                None if self
                    .up_to(run.command)
                    .is_none_or(|visits| !visits[visits.len() - 1].failed()) =>
                {
                    states.insert(run.command, RowState::Ran)
                }
                _ => states.insert(run.command, RowState::Tolerated),
            };
        }
        let around = &self.evidence.site(self.culprit).around;
        let enclosing = around
            .calls
            .iter()
            .chain(&around.launcher)
            .chain(&around.substituted_into);
        states.extend(
            enclosing
                .chain([&self.command()])
                .map(|&command| (command, RowState::Failed)),
        );
        states
    }

    /// The programs that failed among the first visits.
    fn failures(&self, count: usize) -> Vec<Swallowed> {
        let mut found: Vec<Swallowed> = Vec::new();
        for visit in self.visits[..count].iter().filter(|visit| visit.failed()) {
            let (site, command) = (
                self.evidence.site(visit.site),
                self.evidence.command(visit.site),
            );
            let is_program = site.purpose != Purpose::Internal
                && !command.is(Builtin::Wait)
                && !command.is_test()
                && !command.gives_up();
            let is_new = found.iter().all(|known| known.command != site.command);
            let Some(run) = self.seen(visit).filter(|_| is_program && is_new) else {
                continue;
            };
            let output = match (
                self.probe_log
                    .output_of(run)
                    .find(|line| sounds_like_error(line)),
                run.status(),
            ) {
                (Some(line), _) => line.to_owned(),
                (None, Some(status)) => format!("exit code {status}"),
                (None, None) => "no message".to_owned(),
            };
            found.push(Swallowed {
                command: site.command,
                tolerance: Tolerance::at(site, &self.evidence.graph, self.evidence.script),
                output,
            });
        }
        found
    }
}
