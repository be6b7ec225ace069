//! Decides what failed in one build, from its errors, step states and snippets.

use super::copies::{fuller, is_same};
use super::draft::{Draft, DraftStep, Verdict};
use super::likeness::{Gist, marked_instruction};
use super::passed::{has_passed, is_cache_import};
use super::syntax::error::Error;
use super::syntax::name::is_run;
use super::{
    Build, Cause, Exit, Failure, FailureKind, Invocation, Outcome, Process, Snippet, Status, Step,
    trouble,
};

/// Matching is by trial, so it looks at only so many rivals.
const MOST_RIVALS: usize = 64;

/// A failure before its step's output is decoded.
#[derive(Default)]
struct Case {
    step: Option<usize>,
    error: Option<Error>,
    snippet: Option<Snippet>,
}

/// `followed` says that another build's steps come later in the log.
pub fn assemble(mut draft: Draft, followed: bool) -> Build {
    let passed = has_passed(&draft);
    let sure = passed
        || draft.has_verdict()
        || draft
            .steps
            .iter()
            .any(|step| step.status == Status::Failed && step.name.position.is_some())
        || (followed && draft.steps.is_empty());
    draft.verdicts.retain(|verdict| !(verdict.doubtful && sure));
    let cases = if passed {
        Vec::new()
    } else {
        cases(&mut draft)
    };
    let hints: Vec<_> = cases
        .iter()
        .map(|case| {
            case.step
                .map(|at| (draft.steps[at].invocation.take(), draft.steps[at].name_cut))
                .unwrap_or_default()
        })
        .collect();
    let steps: Vec<_> = draft
        .steps
        .into_iter()
        .map(|mut step| {
            if passed && step.status == Status::Running {
                step.status = Status::Done;
            }
            step.finish(draft.crlf, draft.tty.is_some())
        })
        .collect();
    let failures: Vec<_> = cases
        .into_iter()
        .zip(hints)
        .filter_map(|(case, (invocation, name_cut))| {
            let cause = cause(&case, case.step.map(|at| &steps[at]), invocation, name_cut)?;

            Some(Failure {
                step: case.step,
                cause,
                snippet: case.snippet,
                occurrences: 1,
                passed_later: false,
            })
        })
        .collect();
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

fn cases(draft: &mut Draft) -> Vec<Case> {
    let mut open: Vec<_> = (0..draft.steps.len())
        .filter(|&at| draft.steps[at].status == Status::Failed)
        .collect();
    let mut snippets: Vec<_> = std::mem::take(&mut draft.snippets)
        .into_iter()
        .map(Some)
        .collect();
    let mut cases: Vec<Case> = Vec::new();
    for verdict in std::mem::take(&mut draft.verdicts) {
        if verdict.mention.error == Error::Cancelled {
            continue;
        }
        let step = step_of(&verdict, &open, &draft.steps)
            .filter(|at| cases.iter().all(|case| case.step != Some(*at)));
        open.retain(|at| Some(*at) != step);
        let mut mention = verdict.mention;
        if let Some(step) = step.map(|at| &mut draft.steps[at]) {
            step.status = Status::Failed;
            if let Some(own) = step.error.take() {
                mention = fuller(own, mention);
            }
        }
        cases.push(Case {
            step,
            error: Some(mention.error),
            snippet: verdict.snippet.and_then(|at| snippets[at].take()),
        });
    }
    let explained = !cases.is_empty();
    for at in open {
        let step = &mut draft.steps[at];
        // When a build fails, the builder's own steps fail along with it.
        if !is_cache_import(step) && (!explained || step.name.position.is_some()) {
            cases.push(Case {
                step: Some(at),
                error: step.error.take().map(|mention| mention.error),
                snippet: None,
            });
        }
    }
    let mut snippets: Vec<_> = snippets.into_iter().flatten().collect();
    let lone = cases.len() == 1 && !explained;
    for case in cases
        .iter_mut()
        .filter(|case| case.snippet.is_none())
        .take(MOST_RIVALS)
    {
        let gist = case
            .error
            .as_ref()
            .and_then(Error::invocation)
            .map(Gist::of_invocation)
            .or(case
                .step
                .map(|at| Gist::of_instruction(&draft.steps[at].name.instruction)));
        let fits = |snippet: &Snippet| {
            lone || gist.as_ref().is_some_and(|gist| {
                Gist::of_instruction(&marked_instruction(snippet)).resembles(gist)
            })
        };
        case.snippet = snippets
            .iter()
            .take(MOST_RIVALS)
            .rposition(fits)
            .map(|at| snippets.remove(at));
    }
    if cases.is_empty() && !draft.reached_end {
        let running = draft
            .steps
            .iter()
            .rposition(|step| step.status == Status::Running && step.closed);
        cases.extend(snippets.pop().map(|snippet| Case {
            step: running,
            error: None,
            snippet: Some(snippet),
        }));
    }
    cases
}

/// The step that a final error is about.
fn step_of(verdict: &Verdict, failed: &[usize], steps: &[DraftStep]) -> Option<usize> {
    let error = &verdict.mention.error;
    let rivals = || failed.iter().copied().take(MOST_RIVALS);
    let alike = |at: &usize| {
        steps[*at]
            .error
            .as_ref()
            .is_some_and(|own| is_same(&own.error, error))
    };
    if let Some(at) = rivals().find(alike) {
        return Some(at);
    }
    let is_process = !matches!(error, Error::Message(_));
    let may_fit = |at: &usize| {
        let step = &steps[*at];
        let own_is_process = step
            .error
            .as_ref()
            .map(|own| !matches!(own.error, Error::Message(_)));
        let ran = step.name.instruction.is_empty() || is_run(&step.name.instruction);
        let differs = error.invocation().is_some()
            && step.error.as_ref().is_some_and(|own| {
                own.exact && verdict.mention.exact && own.error.invocation().is_some()
            });
        !is_cache_import(step)
            && !differs
            && own_is_process.is_none_or(|own| own == is_process)
            && (ran || !is_process)
    };
    let by_name = error
        .invocation()
        .map(Gist::of_invocation)
        .and_then(|script| {
            let overlap =
                |at: usize| Gist::of_instruction(&steps[at].name.instruction).overlap(&script);
            rivals()
                .rev()
                .filter(may_fit)
                .map(|at| (overlap(at), at))
                .filter(|(overlap, _)| *overlap > 0)
                .max_by_key(|(overlap, _)| *overlap)
        });
    let last_printed = verdict
        .step
        .filter(may_fit)
        .filter(|&at| match steps[at].status {
            Status::Failed => true,
            Status::Running => is_process || steps[at].closed,
            _ => false,
        });
    by_name
        .map(|(_, at)| at)
        .or(last_printed)
        .or_else(|| rivals().find(may_fit))
}

fn cause(
    case: &Case,
    step: Option<&Step>,
    arguments: Option<Invocation>,
    name_cut: bool,
) -> Option<Cause> {
    let written = case.snippet.as_ref().map(marked_instruction);
    let named = step
        .map(|step| step.name.instruction.clone())
        .filter(|name| !name.is_empty());
    let name_cut = name_cut && written.is_none();
    let instruction = written.or(named).unwrap_or_default();
    let other = |message: &str, fallback| {
        Some(Cause::Other(trouble::describe(
            message,
            &instruction,
            fallback,
        )))
    };
    let (invocation, exit, truncated) = match case.error.clone() {
        Some(Error::Cancelled) => return None,
        Some(Error::Unstarted { reason, .. }) => return other(&reason, FailureKind::Start),
        Some(Error::Message(message)) if !message.is_empty() => {
            return other(&message, FailureKind::Other);
        }
        Some(Error::Process {
            invocation,
            exit,
            truncated,
        }) => (invocation, exit.unwrap_or(Exit::Unknown), truncated),
        Some(Error::Message(_)) | None => (None, Exit::Unknown, false),
    };
    if let Some(trouble) = step.and_then(|step| trouble::never_started(&step.output)) {
        return Some(Cause::Other(trouble));
    }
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
    Some(Cause::Process(Process {
        invocation,
        exit,
        truncated,
    }))
}
