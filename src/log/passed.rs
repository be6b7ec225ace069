//! Decides whether a build passed. History records only those that did, so doubt means no.

use rustc_hash::FxHashSet;

use super::StepStatus;
use super::draft::{Draft, DraftStep, Shown};

pub fn has_passed(draft: &Draft) -> bool {
    let settled = |step: &DraftStep| match step.status {
        StepStatus::Done | StepStatus::Cached => true,
        // A tty row does not say whether its step is done.
        StepStatus::Running => {
            step.shown == Shown::Nowhere && draft.tty.is_some_and(|frame| frame.finished)
        }
        StepStatus::Failed | StepStatus::Cancelled => is_cache_import(step),
    };
    draft.reached_end
        && !draft.has_final_error()
        && draft.steps.iter().all(settled)
        && every_target_exported(draft)
}

/// A build goes on without a cache that it could not import.
pub fn is_cache_import(step: &DraftStep) -> bool {
    step.name.instruction.starts_with("importing cache")
}

/// With several targets, the first export is not the end.
fn every_target_exported(draft: &Draft) -> bool {
    let exports = draft.steps.iter().filter(|step| step.is_export());
    let exported = FxHashSet::from_iter(exports.filter_map(|step| step.name.scope.first()));
    let is_pending = |step: &DraftStep| {
        step.name.instruction.starts_with("load build definition")
            && matches!(&step.name.scope[..], [target, _, ..] if !exported.contains(target))
    };
    exported.is_empty() || !draft.steps.iter().any(is_pending)
}
