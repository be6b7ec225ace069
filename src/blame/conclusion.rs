//! From a script and its output to a verdict.

use super::command_model::CommandModels;
use super::evidence::Evidence;
use super::graph::{self, Ending, Graph, SiteId};
use super::inference::Inference;
use super::input::BlameInput;
use super::ranking::{self, Ranked};
use super::suspects::{MAX_SUSPECTS, Suspects};
use super::verdict::{Basis, Certainty, Descent, Execution, Verdict};
use super::viterbi::Visit;
use super::{certainty, execution, own_output, prior, syntax_error};
use crate::grammar::weights::blame::ranking as weight;
use crate::log::Coverage;
use crate::script::Extent;
use crate::shell::syntax::{Command, CommandId, Kind};
use crate::shell::{Shell, Span};

/// This many candidates are listed however unlikely they are.
const MIN_SUSPECTS: usize = 3;

/// `None` when the script has no command to blame.
pub fn blame(input: &BlameInput) -> Option<Verdict> {
    match input.script.extent {
        Extent::Cut => blame_cut(input),
        _ => blame_whole(input),
    }
}

/// The lost end of a script competes as one more command. `None` when the output points at it.
fn blame_cut(input: &BlameInput) -> Option<Verdict> {
    let mut script = input.script.clone();
    let (lost, end) = (
        CommandId(script.syntax.commands.len() as u32),
        script.text().len(),
    );
    script.syntax.commands.push(Command {
        kind: Kind::Lost,
        span: Span::in_step(end..end),
        ..Command::default()
    });
    let mut verdict = blame_whole(&BlameInput {
        script: &script,
        ..*input
    })?;
    if verdict.suspects[0].command == lost {
        (verdict.certainty == Certainty::Guess).then_some(())?;
        verdict.execution.states.clear();
    }
    let execution = &mut verdict.execution;
    execution.states.remove(&lost);
    execution.records.retain(|&(command, _)| command != lost);
    execution
        .swallowed
        .retain(|failure| failure.command != lost);
    verdict.suspects.retain(|suspect| suspect.command != lost);
    Some(verdict).filter(|verdict| !verdict.suspects.is_empty())
}

fn blame_whole(input: &BlameInput) -> Option<Verdict> {
    // A script that cannot fail by the shell's rules has failed some other way.
    let graphs = [graph::build, graph::flat].into_iter();
    graphs
        .take(if input.script.has_files() { 1 } else { 2 })
        .find_map(|graph| {
            let (evidence, models) = prepare(input, graph(input.script));
            syntax_error::verdict(&evidence)
                .or_else(|| verdict(&Inference::new(&evidence, &models), input))
        })
}

/// What happened in a step that passed.
pub fn replay(input: &BlameInput) -> Execution {
    let (evidence, models) = prepare(
        &BlameInput {
            exit: None,
            ..*input
        },
        graph::build(input.script),
    );
    let mut endings = evidence.graph.endings.iter();
    let passed = endings.position(|&ending| ending == Ending::Passed);
    let execution = |ending| {
        execution::of(
            &Inference::new(&evidence, &models),
            ending,
            Certainty::Likely,
        )
    };
    passed.map(execution).unwrap_or_default()
}

pub fn prepare<'a>(input: &BlameInput<'a>, graph: Graph) -> (Evidence<'a>, CommandModels) {
    let mut models = CommandModels::new(&graph, input);
    prior::weigh_in_context(&mut models.all, input);
    (
        Evidence::new(input.script, graph, input.output, input.exit),
        models,
    )
}

fn verdict(inference: &Inference, input: &BlameInput) -> Option<Verdict> {
    let (evidence, mut ranking) = (inference.evidence, ranking::rank(inference, input));
    let proof = certainty::proven(inference, &ranking);
    if let Some((only, _)) = proof {
        ranking.commands = vec![Ranked {
            probability: 1.0,
            ..only
        }];
    }
    let best = *ranking.commands.first()?;
    let run = inference.odds_runs.run(best.ending);
    let (certainty, basis) = match proof {
        Some((_, basis)) => (Certainty::Proven, basis),
        None => unproven(evidence, &best, &run),
    };
    let suspects = Suspects {
        inference,
        ranking: &ranking,
        best_run: &run,
        proof: proof.map(|(_, basis)| basis),
        suspicions: input.suspicions,
    };
    let is_listed = |&place: &usize| match ranking.commands[place].probability {
        _ if place == 0 => true,
        probability if place < MIN_SUSPECTS => probability > 0.0,
        probability => probability >= weight::WORTH_LISTING,
    };
    let listed = (0..ranking.commands.len().min(MAX_SUSPECTS)).take_while(is_listed);
    let output = own_output::output_of(inference, best.site, &run);
    let text = |&line: &usize| evidence.lines[line].text.to_owned();
    Some(Verdict {
        certainty,
        basis,
        descent: Descent {
            ways: (ranking
                .commands
                .iter()
                .map(|it| (it.way(inference), it.probability)))
            .collect(),
            proven_calls: certainty::proven_calls(inference, &ranking),
            changed_file: ranking.files.changed,
            is_lost: (ranking.is_misfit || ranking.files.changed.is_some())
                && !ranking.files.shows_culprit,
        },
        suspects: listed.map(|place| suspects.describe(place)).collect(),
        execution: execution::of(inference, best.ending, certainty),
        shell: shell_at(evidence, best.site),
        script_was_eaten: certainty::script_was_eaten(evidence),
        output: output.iter().map(text).collect(),
        effort: evidence.effort(),
    })
}

fn unproven(evidence: &Evidence, best: &Ranked, run: &[Visit]) -> (Certainty, Basis) {
    if evidence.coverage == Coverage::Absent || evidence.lines.is_empty() {
        return (Certainty::Guess, Basis::Script);
    }
    let is_traced = run.iter().any(|visit| visit.record().is_some());
    let basis = if evidence.records.are_present {
        Basis::Trace
    } else {
        Basis::Output
    };
    match best.probability >= weight::LIKELY && (is_traced || run.iter().any(Visit::spoke)) {
        true => (Certainty::Likely, basis),
        false => (Certainty::Guess, basis),
    }
}

/// The shell that reads the site's source, even where the site is inside `sh -c` or `$(...)`.
pub fn shell_at(evidence: &Evidence, site: SiteId) -> Option<Shell> {
    let (site, graph, script) = (evidence.site(site), &evidence.graph, evidence.script);
    let mut enclosing = site
        .around
        .launcher
        .iter()
        .chain(&site.around.substituted_into);
    let outermost = enclosing.find(|&&command| script.source_of(command) == site.source);
    let outer = outermost.and_then(|&id| graph.sites.iter().find(|site| site.command == id));
    let site = outer.unwrap_or(site);
    let mut shell = site.around.shell(script)?.clone();
    if !graph.is_approximate {
        shell.options = site.options;
    }
    Some(shell)
}
