//! Looks across the builds of one log: folds repeated failures, and notes those that a retry fixed.

use rustc_hash::FxHashMap;

use super::squeezed::Squeezed;
use super::{
    Build, Exit, Failure, FailureKind, Invocation, LoggedError, Outcome, Process, Snippet, Step,
};

/// A failure that was cut short or lost its error is compared with only so many earlier ones.
const MAX_RIVALS: usize = 32;

/// A failure, lifted out of its build.
struct Held {
    build: usize,
    /// The last build that failed this way.
    latest: usize,
    squeezed: Squeezed,
    failure: Failure,
}

pub fn fold(builds: &mut Vec<Build>) {
    let mut held: Vec<Held> = Vec::new();
    let mut by_text: FxHashMap<Squeezed, Vec<usize>> = FxHashMap::default();
    for build in 0..builds.len() {
        for failure in std::mem::take(&mut builds[build].failures) {
            let squeezed = match &failure.error {
                LoggedError::Process(process) => Squeezed::of_invocation(&process.invocation),
                // The ids in an error change from run to run.
                LoggedError::Other(trouble) => {
                    let words = trouble.message.split(' ');
                    Squeezed::of(String::from_iter(words.filter(|word| !word.contains("::"))))
                }
            };
            let new = Held {
                build,
                latest: build,
                squeezed,
                failure,
            };
            let equals = by_text.entry(new.squeezed.clone()).or_default();
            let latest = (0..held.len()).rev().take(MAX_RIVALS);
            let mut rivals = equals.iter().copied().take(MAX_RIVALS).chain(latest);
            match rivals.find(|&at| is_repeat(&held[at], &new, builds)) {
                Some(at) => absorb(&mut held[at], new, builds),
                None => {
                    equals.push(held.len());
                    held.push(new);
                }
            }
        }
    }
    // Prose that quotes a few words of the error must not outrank the error itself.
    let is_vague = |Held { failure, .. }: &Held| {
        let is_other =
            matches!(&failure.error, LoggedError::Other(it) if it.kind == FailureKind::Other);
        is_other && failure.step.is_none() && failure.snippet.is_none()
    };
    held.sort_by_key(|held| held.build);
    if !held.iter().all(is_vague) {
        held.retain(|held| !is_vague(held) || !builds[held.build].steps.is_empty());
    }
    note_later_passes(&mut held, builds);
    for held in held {
        builds[held.build].failures.push(held.failure);
    }
    // The last build stays even if it is now empty, because it says how the log ended.
    let last = builds.pop();
    builds.retain(|build| !build.is_empty());
    builds.extend(last);
}

fn step<'a>(held: &Held, builds: &'a [Build]) -> Option<&'a Step> {
    builds[held.build].step_of(&held.failure)
}

fn is_repeat(old: &Held, new: &Held, builds: &[Build]) -> bool {
    if old.latest == new.build {
        return false;
    }
    let same_cause = match (&old.failure.error, &new.failure.error) {
        (LoggedError::Other(_), LoggedError::Other(_)) => old.squeezed == new.squeezed,
        (LoggedError::Process(a), LoggedError::Process(b)) => {
            (a.exit == b.exit || a.exit == Exit::Unknown || b.exit == Exit::Unknown)
                && (old.squeezed == new.squeezed
                    || is_part(a, &old.squeezed, &new.squeezed)
                    || is_part(b, &new.squeezed, &old.squeezed))
        }
        _ => false,
    };
    // Every shebang heredoc has the same error, so only the snippet tells them apart.
    let same_place = |(a, b): (&Snippet, &Snippet)| {
        a.marked == b.marked || Squeezed::of(&a.source.text) == Squeezed::of(&b.source.text)
    };
    let snippets = Option::zip(old.failure.snippet.as_ref(), new.failure.snippet.as_ref());
    let steps = step(old, builds).zip(step(new, builds));
    same_cause
        && snippets.is_none_or(same_place)
        && steps.is_none_or(|(a, b)| a.name.platform == b.name.platform)
}

fn is_part(process: &Process, part: &Squeezed, whole: &Squeezed) -> bool {
    match process.invocation {
        Invocation::Instruction(_) => process.exit == Exit::Unknown && part.is_within(whole),
        _ => process.truncated && part.begins(whole),
    }
}

fn is_name(process: &Process) -> bool {
    matches!(process.invocation, Invocation::Instruction(_))
}

fn is_fragment(held: &Held) -> bool {
    let process = held.failure.process();
    process.is_some_and(|it| it.truncated || (is_name(it) && it.exit == Exit::Unknown))
}

/// Counts the repeat, and keeps the best of what the two copies show.
fn absorb(old: &mut Held, mut new: Held, builds: &[Build]) {
    let evidence =
        |held: &Held| step(held, builds).map(|step| step.output.lines().take(11).count());
    let latest = new.build;
    if evidence(&new) > evidence(old) {
        std::mem::swap(old, &mut new);
    }
    old.latest = latest;
    // A fragment beside the whole error is someone quoting it, not another failure.
    old.failure.occurrences = if is_fragment(old) == is_fragment(&new) {
        old.failure.occurrences + new.failure.occurrences
    } else {
        old.failure.occurrences.max(new.failure.occurrences)
    };
    old.failure.snippet = old.failure.snippet.take().or(new.failure.snippet);
    if let (LoggedError::Process(kept), LoggedError::Process(other)) =
        (&mut old.failure.error, new.failure.error)
    {
        let rank = |process: &Process| (!process.truncated, !is_name(process));
        if kept.exit == Exit::Unknown {
            kept.exit = other.exit;
        }
        if rank(&other) > rank(kept) {
            (kept.invocation, kept.truncated, old.squeezed) =
                (other.invocation, other.truncated, new.squeezed);
        }
    }
}

fn note_later_passes(held: &mut [Held], builds: &[Build]) {
    if held.is_empty() || builds.len() < 2 {
        return;
    }
    let identity = |Step { name, .. }: &Step| {
        let place = (name.scope.clone(), name.platform.clone(), name.position);
        (Squeezed::of(&name.instruction), place)
    };
    let mut last_pass = FxHashMap::default();
    for (at, build) in builds.iter().enumerate() {
        let passed = build.steps.iter().filter(|step| step.status.has_passed());
        last_pass.extend(passed.map(|step| (identity(step), at)));
    }
    let last_good = builds
        .iter()
        .rposition(|build| build.outcome == Outcome::Passed);
    for held in held.iter_mut().rev().take(1024) {
        let runs_it = |Step { name, .. }: &Step| {
            let command = || Squeezed::of_instruction(&name.instruction);
            name.instruction.starts_with("RUN ") && held.squeezed.ends_with(&command())
        };
        let named = step(held, builds).filter(|step| !step.name.instruction.is_empty());
        let is_later = |&at: &usize| at > held.latest;
        let has_run_it = |at: usize| builds[at].steps.iter().take(1024).any(runs_it);
        held.failure.passed_later = match named {
            Some(step) => last_pass.get(&identity(step)).is_some_and(is_later),
            None => last_good.filter(is_later).is_some_and(has_run_it),
        };
    }
}
