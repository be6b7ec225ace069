//! Tells what ran, what never ran, and which failures the script went past.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::evidence::Evidence;
use super::graph::{Ending, Exemption, Purpose, Site, Traced};
use super::inference::Inference;
use super::output::classify::Attribution;
use super::reason::Tolerance;
use super::verdict::{Certainty, Execution, RowState, Swallowed, TracedValue};
use super::viterbi::{Phase, Visit};
use crate::log::Coverage;
use crate::shell::syntax::{CommandId, Kind};
use crate::shell::{Builtin, xtrace};

const MAX_SWALLOWED: usize = 3;
const MAX_COMMANDS_FOR_RECORD: usize = 8;

type States = BTreeMap<CommandId, RowState>;

/// A guess says nothing of the other commands' states.
pub fn of(inference: &Inference, ending: usize, certainty: Certainty) -> Execution {
    let evidence = inference.evidence;
    let culprit = match evidence.graph.endings[ending] {
        Ending::Failed { culprit, .. } => Some(evidence.site(culprit).blamed()),
        Ending::Passed => None,
    };
    let by_output = inference.odds_runs.run(ending);
    let by_trace = culprit.and_then(|culprit| inference.traced_run(culprit));
    let by_trace = by_trace.unwrap_or_else(|| inference.proof_runs.run(ending));
    let commands = by_trace
        .iter()
        .filter(|visit| evidence.site(visit.site).is_command());
    let records = commands.filter_map(|visit| {
        let record = evidence.record_at(inference.record_line(visit)?)?;
        Some((evidence.site(visit.site).command, record.command.to_owned()))
    });
    let mut observed = inference.proof.lines.items.iter();
    let has_gaps = evidence.coverage != Coverage::Whole || observed.any(|line| line.gap.is_some());
    let mut execution = Execution {
        is_fully_traced: evidence.records.are_present && !has_gaps && !by_trace.is_empty(),
        records: records.collect(),
        values: values(inference),
        ..Execution::default()
    };
    if certainty != Certainty::Guess {
        let run = if evidence.records.are_present {
            &by_trace
        } else {
            &by_output
        };
        let course = Course {
            evidence,
            run,
            culprit: culprit.and_then(|culprit| inference.last_visit(run, culprit)),
            is_fully_traced: execution.is_fully_traced,
        };
        execution.states = course.ran();
        let end = culprit.and_then(|culprit| inference.last_visit(&by_output, culprit));
        let failures = by_output.iter().enumerate();
        for (at, visit) in failures.filter(|(_, visit)| visit.failed() && visit.error().is_some()) {
            let command = evidence.site(visit.site).command;
            // A second failure, in a handler or a trap, may be where the script stopped.
            if execution.states.remove(&command).is_some() && end.is_none_or(|end| at < end) {
                execution.states.insert(command, RowState::Tolerated);
            }
        }
        course.forget_unfinished(&mut execution.states);
        execution.states.extend(
            course
                .never_ran()
                .map(|command| (command, RowState::NeverRan)),
        );
        execution.swallowed = swallowed(inference, &by_output, culprit);
    }
    let tolerated = execution
        .swallowed
        .iter()
        .map(|failure| (failure.command, RowState::Tolerated));
    execution
        .states
        .extend(tolerated.chain(culprit.map(|culprit| (culprit, RowState::Failed))));
    execution
}

/// One run, and how far it can be trusted.
struct Course<'a> {
    evidence: &'a Evidence<'a>,
    run: &'a [Visit],
    /// The culprit's visit.
    culprit: Option<usize>,
    is_fully_traced: bool,
}

impl Course<'_> {
    fn ran(&self) -> States {
        let visits = self.run.iter().enumerate().filter_map(|(at, visit)| {
            let site @ Site { around, .. } = self.evidence.site(visit.site);
            let is_on_the_way = around.branches == 0
                && (around.exemption != Some(Exemption::Tested) || around.decides_branch)
                && self.culprit.is_none_or(|culprit| at < culprit);
            let is_seen = visit.record().is_some()
                || visit.spoke()
                || self.is_fully_traced && around.pipeline.is_some();
            // How a background job ended is not known, and a tick on a false condition would mislead.
            let is_false = visit.failed()
                && around.exemption == Some(Exemption::Tested)
                && visit.error().is_none();
            (site.is_command() && !is_false && !around.in_background && (is_seen || is_on_the_way))
                .then_some((site.command, RowState::Ran))
        });
        visits.collect()
    }

    /// Neither the calls that the culprit is inside have finished, nor, this time, the rest of its
    /// function or loop.
    fn forget_unfinished(&self, states: &mut States) {
        let Some(at) = self.culprit else {
            return;
        };
        let (evidence, culprit) = (self.evidence, self.run[at].site);
        let around = &evidence.site(culprit).around;
        let function = |calls: &[CommandId]| {
            calls
                .last()
                .map(|&call| evidence.script.syntax[call].program())
        };
        for visit in &self.run[..at] {
            let site = evidence.site(visit.site);
            let shares_body = !around.calls.is_empty()
                && function(&site.around.calls) == function(&around.calls)
                || around
                    .loops
                    .last()
                    .is_some_and(|inner| site.around.loops.contains(inner));
            if shares_body
                && site.source == evidence.site(culprit).source
                && evidence.command(visit.site).span.start > evidence.command(culprit).span.start
            {
                states.remove(&site.command);
            }
        }
        for call in around
            .calls
            .iter()
            .chain(&around.launcher)
            .chain(&around.substituted_into)
        {
            states.remove(call);
        }
    }

    fn never_ran(&self) -> impl Iterator<Item = CommandId> {
        let evidence = self.evidence;
        let visited = self
            .run
            .iter()
            .map(|visit| evidence.site(visit.site).command);
        let visited: FxHashSet<CommandId> = visited.collect();
        // A file that calls itself is not followed there, and may have run any of its commands.
        let script = evidence.script;
        let recurs = |source| {
            let mut calls = script.lookups.iter().flat_map(|it| &it.calls);
            let own = Vec::from_iter(
                self.run
                    .iter()
                    .map(|it| evidence.site(it.site))
                    .filter(|it| it.source == source),
            );
            calls.any(|(call, entry)| {
                entry.source == source && own.iter().any(|it| it.words.words == call.words)
            })
        };
        let recursive = Vec::from_iter(script.files().map(|(it, _)| it).filter(|&it| recurs(it)));
        let mut is_ruled_out: BTreeMap<CommandId, bool> = BTreeMap::new();
        for (id, site) in (0..).zip(&evidence.graph.sites) {
            let is_later = self
                .culprit
                .map(|at| self.run[at].site)
                .is_some_and(|culprit| {
                    let loops = &evidence.site(culprit).around.loops;
                    id > culprit
                        && site
                            .around
                            .loops
                            .first()
                            .is_none_or(|outer| !loops.contains(outer))
                });
            if site.is_command()
                && !recursive.contains(&site.source)
                && !visited.contains(&site.command)
            {
                *is_ruled_out.entry(site.command).or_insert(true) &= self.is_fully_traced
                    && site.traced == Traced::Yes
                    || is_later && !site.around.in_trap;
            }
        }
        is_ruled_out
            .into_iter()
            .filter_map(|(command, is_out)| is_out.then_some(command))
    }
}

fn swallowed(inference: &Inference, run: &[Visit], culprit: Option<CommandId>) -> Vec<Swallowed> {
    let evidence = inference.evidence;
    let end = culprit.and_then(|culprit| inference.last_visit(run, culprit));
    let gives_up = culprit.is_some_and(|culprit| evidence.script.syntax[culprit].is(Builtin::Exit));
    let mut found: Vec<Swallowed> = Vec::new();
    for visit in run[..end.unwrap_or(run.len())]
        .iter()
        .filter(|visit| visit.failed())
    {
        let (site, Some(error)) = (evidence.site(visit.site), visit.error()) else {
            continue;
        };
        let group = &inference.odds.groups[error];
        // An error that is in nobody's words could be anybody's.
        let is_own = group.class.as_ref().is_none_or(|class| {
            let to = class.of(inference.models.index(visit.site));
            to.is_some_and(|to| matches!(to.attribution, Attribution::Own | Attribution::Variant))
        });
        // Without a trace, nothing says which of two calls of `make` an error is from.
        let mut fits = group.fits.iter().enumerate();
        let has_twin = !evidence.records.are_present
            && fits.any(|(model, fit)| {
                fit.weight == 1.0 && inference.models.all[model].command != site.command
            });
        let is_new = Some(site.blamed()) != culprit
            && found.iter().all(|known| known.command != site.command);
        // As in dash, where `[[` is a missing program.
        let is_broken_test = visit.phase == Phase::Reported
            && site.purpose == Purpose::Run
            && evidence.command(visit.site).kind != Kind::Simple;
        let tolerance = match Tolerance::at(site, &evidence.graph, evidence.script) {
            _ if !is_own || has_twin || !is_new => continue,
            Tolerance::Caught if is_broken_test => Tolerance::TakenForFalse,
            Tolerance::Caught if !gives_up => continue,
            tolerance => tolerance,
        };
        found.push(Swallowed {
            command: site.command,
            tolerance,
            output: evidence.lines[group.lines.start].text.to_owned(),
        });
    }
    found.split_off(found.len().saturating_sub(MAX_SWALLOWED))
}

/// Taken from every record that fits a command, since a secret must be found in all of them.
fn values(inference: &Inference) -> Vec<TracedValue> {
    let evidence = inference.evidence;
    let commands = evidence.script.syntax.iter();
    let expanding =
        commands.filter(|(_, command)| command.all_words().any(|word| word.literal().is_none()));
    let expanding: Vec<_> = expanding.collect();
    let mut values = Vec::new();
    for record in inference
        .proof
        .lines
        .items
        .iter()
        .filter_map(|line| evidence.record_at(line.item))
    {
        let fitting = expanding
            .iter()
            .filter(|&&(id, _)| evidence.records.fit(record, id).is_some());
        for &(id, command) in fitting.take(MAX_COMMANDS_FOR_RECORD) {
            values.extend(xtrace::values(command, record.command).into_iter().map(
                |(variable, text)| TracedValue {
                    command: id,
                    variable: variable.map(str::to_owned),
                    text,
                },
            ));
        }
    }
    values
}
