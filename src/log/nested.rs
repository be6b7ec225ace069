//! Replaces the failure of a wrapper with the failure that it passes on.
//!
//! ```text
//! process "/runtime" did not complete successfully: exit code: 2
//! Stdout:
//! process "cargo test" did not complete successfully: exit code: 101
//! ```

use bstr::ByteSlice;

use super::reader::LogReader;
use super::syntax::error::{self, PROCESS_END};
use super::{Build, Failure, Invocation, Step};

const MAX_WRAPPERS: usize = 4;

pub fn unwrap_failures(build: &mut Build) {
    for failure in &mut build.failures {
        let Some(step) = failure.step.map(|at| &mut build.steps[at]) else {
            continue;
        };
        for _ in 0..MAX_WRAPPERS {
            let Some((inner, its_step)) = inner_failure(failure, step) else {
                break;
            };
            (failure.error, failure.snippet) = (inner.error, inner.snippet);
            (step.name, step.output) = (its_step.name, its_step.output);
        }
    }
}

fn inner_failure(outer: &Failure, step: &Step) -> Option<(Failure, Step)> {
    let mut lines = step.output.lines();
    if !may_be_wrapper(outer, step) || !lines.any(|line| line.text.contains(PROCESS_END)) {
        return None;
    }
    let mut reader = LogReader::default();
    step.output.lines().for_each(|line| reader.line(line.text));
    let (mut builds, ..) = reader.finish();
    let mut build = builds.pop()?;
    let mut failures = build.failures.into_iter();
    let inner = failures.find(|failure| failure.process().is_some())?;
    let step = inner.step.map(|at| build.steps.swap_remove(at));
    Some((inner, step.unwrap_or_default()))
}

/// A Dockerfile's `RUN` failed in its own right, whatever logs it printed. In a log that has lost
/// the step's name, its shell and its timed lines still tell it.
fn may_be_wrapper(failure: &Failure, step: &Step) -> bool {
    let Some(Invocation::Joined(command)) = failure.process().map(|it| &it.invocation) else {
        return false;
    };
    let is_run = step.name.position.is_some()
        || failure.snippet.is_some()
        || (error::from_shell(&command.to_str_lossy()).is_some()
            && step.output.lines().any(|line| line.seconds.is_some()));
    !is_run
}
