//! Decides what failed in one build, from its errors, step states and snippets.

use super::copies::{fuller, is_same};
use super::draft::{Draft, DraftStep, FinalError, Mention};
use super::passed::{has_passed, is_cache_import};
use super::squeezed::Squeezed;
use super::syntax::error::BuildError;
use super::syntax::name::is_run;
use super::{
    Build, Exit, Failure, FailureKind, Invocation, LoggedError, Outcome, Process, Snippet, Step,
    StepStatus, builder_errors,
};
use crate::dockerfile::{Instruction, Keyword};

/// Matching is by trial, so it looks at only so many rivals.
const MAX_RIVALS: usize = 64;

/// A failure before its step's output is decoded.
struct DraftFailure {
    step: Option<usize>,
    error: Option<BuildError>,
    snippet: Option<Snippet>,
}

pub fn assemble_all(mut drafts: Vec<Draft>) -> Vec<Build> {
    let last_with_steps = drafts.iter().rposition(|draft| !draft.steps.is_empty());
    for (at, draft) in drafts.iter_mut().enumerate() {
        let has_failed =
            |step: &DraftStep| step.status == StepStatus::Failed && step.name.position.is_some();
        // An error that may be another command's counts only where nothing else explains the log.
        if has_passed(draft)
            || draft.has_final_error()
            || draft.steps.iter().any(has_failed)
            || (draft.steps.is_empty() && Some(at) < last_with_steps)
        {
            draft.final_errors.retain(|error| !error.doubtful);
        }
    }
    let builds = drafts.into_iter().map(assemble);
    builds.filter(|build| !build.is_empty()).collect()
}

fn assemble(mut draft: Draft) -> Build {
    let passed = has_passed(&draft);
    let found = if passed {
        Vec::new()
    } else {
        failures(&mut draft)
    };
    let mut drafted = std::mem::take(&mut draft.steps);
    let mut steps = Vec::with_capacity(drafted.len());
    for step in &mut drafted {
        if passed && step.status == StepStatus::Running {
            step.status = StepStatus::Done;
        }
        steps.push(step.finish(&draft));
    }
    let mut failures = Vec::with_capacity(found.len());
    for failure in found {
        failures.extend(cause(&failure, &steps, &drafted).map(|cause| Failure {
            step: failure.step,
            error: cause,
            snippet: failure.snippet,
            occurrences: 1,
            passed_later: false,
        }));
    }
    let outcome = match (passed, failures.is_empty()) {
        (true, _) => Outcome::Passed,
        (false, true) => Outcome::Unfinished,
        (false, false) => Outcome::Failed,
    };
    Build {
        outcome,
        steps,
        failures,
        ..draft.recorded
    }
}

fn failures(draft: &mut Draft) -> Vec<DraftFailure> {
    let mut open: Vec<_> = (0..draft.steps.len())
        .filter(|&at| draft.steps[at].status == StepStatus::Failed)
        .collect();
    let mut snippets = Vec::from_iter(draft.snippets.drain(..).map(Some));
    let mut failures: Vec<DraftFailure> = Vec::new();
    for final_error in &draft.final_errors {
        if final_error.mention.error == BuildError::Cancelled {
            continue;
        }
        let step = step_of(final_error, &open, &draft.steps)
            .filter(|at| failures.iter().all(|failure| failure.step != Some(*at)));
        open.retain(|at| Some(*at) != step);
        let mut mention = final_error.mention.clone();
        if let Some(step) = step.map(|at| &mut draft.steps[at]) {
            step.status = StepStatus::Failed;
            if let Some(own) = step.error.take() {
                mention = fuller(own, mention);
            }
        }
        failures.push(DraftFailure {
            step,
            error: Some(mention.error),
            snippet: final_error.snippet.and_then(|at| snippets[at].take()),
        });
    }
    let explained = !failures.is_empty();
    for at in open {
        let step = &mut draft.steps[at];
        // When a build fails, the builder's own steps fail along with it.
        if !is_cache_import(step) && (!explained || step.name.position.is_some()) {
            failures.push(DraftFailure {
                step: Some(at),
                error: step.error.take().map(|mention| mention.error),
                snippet: None,
            });
        }
    }
    let unclaimed = snippets.into_iter().flatten().collect();
    add_snippets(&mut failures, unclaimed, draft);
    failures
}

/// Gives the snippets that no final error followed to the failures that they fit.
fn add_snippets(failures: &mut Vec<DraftFailure>, mut snippets: Vec<Snippet>, draft: &Draft) {
    let is_reported = |error: &FinalError| error.mention.error != BuildError::Cancelled;
    let lone = failures.len() == 1 && !draft.final_errors.iter().any(is_reported);
    let bare = failures.iter_mut().filter(|it| it.snippet.is_none());
    for failure in bare.take(MAX_RIVALS) {
        let invocation = failure.error.as_ref().and_then(BuildError::invocation);
        let name = failure.step.map(|at| &*draft.steps[at].name.instruction);
        let command = invocation.map(Squeezed::of_invocation);
        let command = command.or(name.map(Squeezed::of_instruction));
        let fits = |snippet: &Snippet| {
            let marked = || Squeezed::of_instruction(&marked_instruction(snippet));
            lone || command.as_ref().is_some_and(|it| marked().resembles(it))
        };
        let found = snippets.iter().take(MAX_RIVALS).rposition(fits);
        failure.snippet = found.map(|at| snippets.remove(at));
    }
    if failures.is_empty() && !draft.reached_end {
        let has_stopped = |step: &DraftStep| step.status == StepStatus::Running && step.closed;
        failures.extend(snippets.pop().map(|snippet| DraftFailure {
            step: draft.steps.iter().rposition(has_stopped),
            snippet: Some(snippet),
            error: None,
        }));
    }
}

/// The marked instruction on one line, without any heredoc body.
fn marked_instruction(snippet: &Snippet) -> String {
    let marked = snippet.marked_lines().instructions;
    let first = marked
        .first()
        .filter(|first| first.keyword != Keyword::Unknown);
    first.map(Instruction::heading).unwrap_or_default()
}

/// The step that a final error is about.
fn step_of(final_error: &FinalError, failed: &[usize], steps: &[DraftStep]) -> Option<usize> {
    let error = &final_error.mention.error;
    let rivals = || failed.iter().copied().take(MAX_RIVALS);
    let own_error = |at: &usize| steps[*at].error.as_ref();
    let alike = |at: &usize| own_error(at).is_some_and(|own| is_same(&own.error, error));
    if let Some(at) = rivals().find(alike) {
        return Some(at);
    }
    let is_process = !matches!(error, BuildError::Message(_));
    // An error that was not alike can still be a copy, if one of the two is damaged.
    let is_exact = |copy: &Mention| copy.exact && copy.error.invocation().is_some();
    let may_be_copy = |own: &Mention| {
        is_process != matches!(own.error, BuildError::Message(_))
            && !(is_exact(own) && is_exact(&final_error.mention))
    };
    let may_fit = |at: &usize| {
        let step = &steps[*at];
        let ran = step.name.instruction.is_empty() || is_run(&step.name.instruction);
        !is_cache_import(step) && own_error(at).is_none_or(may_be_copy) && (ran || !is_process)
    };
    let script = error.invocation().map(Squeezed::of_invocation);
    let by_name = script.and_then(|script| {
        let overlap =
            |at: &usize| Squeezed::of_instruction(&steps[*at].name.instruction).overlap(&script);
        let best = rivals().rev().filter(may_fit).max_by_key(overlap);
        best.filter(|at| overlap(at) > 0)
    });
    let may_have_failed = |&at: &usize| match steps[at].status {
        StepStatus::Failed => true,
        StepStatus::Running => is_process || steps[at].closed,
        _ => false,
    };
    let last_printed = final_error.step.filter(may_fit).filter(may_have_failed);
    by_name.or(last_printed).or_else(|| rivals().find(may_fit))
}

fn cause(failure: &DraftFailure, steps: &[Step], drafted: &[DraftStep]) -> Option<LoggedError> {
    let step = failure.step.map(|at| &steps[at]);
    let drafted = failure.step.map(|at| &drafted[at]);
    let written = failure.snippet.as_ref().map(marked_instruction);
    let written = written.filter(|text| !text.is_empty());
    let name_cut = drafted.is_some_and(|step| step.name_cut) && written.is_none();
    let named = step.map(|step| step.name.instruction.clone());
    let instruction = written.or(named).unwrap_or_default();
    let other = |message: &str, fallback| {
        let trouble = builder_errors::describe(message, &instruction, fallback);
        Some(LoggedError::Other(trouble))
    };
    let (invocation, exit, truncated) = match failure.error.clone() {
        Some(BuildError::Cancelled) => return None,
        Some(BuildError::Unstarted { reason, .. }) => return other(&reason, FailureKind::Start),
        Some(BuildError::Message(message)) if !message.is_empty() => {
            return other(&message, FailureKind::Other);
        }
        Some(BuildError::Process {
            invocation,
            exit,
            truncated,
        }) => (invocation, exit.unwrap_or(Exit::Unknown), truncated),
        Some(BuildError::Message(_)) | None => (None, Exit::Unknown, false),
    };
    if let Some(trouble) = step.and_then(|step| builder_errors::never_started(&step.output)) {
        return Some(LoggedError::Other(trouble));
    }
    let arguments = drafted.and_then(|step| step.invocation.clone());
    let (invocation, truncated) = match (arguments, invocation) {
        (Some(arguments), _) => (arguments, false),
        (None, Some(invocation)) => (invocation, truncated),
        (None, None) if is_run(&instruction) => {
            (Invocation::Instruction(instruction.clone()), name_cut)
        }
        (None, None) => {
            let message = match exit {
                Exit::Code(code) => {
                    format!("a step exited with code {code}, but the log does not name its command")
                }
                _ if instruction.is_empty() => {
                    "a step failed, but the log names neither it nor its error".to_owned()
                }
                _ => format!("`{instruction}` failed, but the log lacks its error"),
            };
            return other(&message, FailureKind::Other);
        }
    };
    Some(LoggedError::Process(Process {
        invocation,
        exit,
        truncated,
    }))
}
