//! Teaches the masker the secrets of a run that passed.

use super::is_trace;
use crate::blame::{self, Case};
use crate::dockerfile::Keyword;
use crate::dockerfile::{Dockerfile, from_step_name};
use crate::explain::learn_step;
use crate::log::Step;
use crate::script::Script;
use crate::secrets::Masker;
use crate::tools::Knowledge;

pub fn learn_dockerfile(masker: &mut Masker, dockerfile: &Dockerfile) {
    masker.learn(&dockerfile.source.text);
    let instructions = dockerfile.instructions.iter();
    for (name, value) in instructions.flat_map(|instruction| instruction.declarations()) {
        masker.learn_variable(&name, &value.unwrap_or_default());
    }
}

/// For a step whose name fits no instruction to its end, as when a value's line break cuts it short.
pub fn learn_step_name(masker: &mut Masker, dockerfile: &Dockerfile, step: &Step) {
    let instructions = dockerfile.instructions.iter();
    for run in instructions.filter(|instruction| instruction.keyword == Keyword::Run) {
        for (name, value) in from_step_name(&run.heading(), &step.name.instruction) {
            masker.learn_variable(&name, &value);
        }
    }
}

/// Replays a traced script, to see what its variables and secret mounts expanded to.
pub fn learn_run_step(
    masker: &mut Masker,
    step: &Step,
    script: Option<&Script>,
    knowledge: &Knowledge,
) {
    let is_traced = step.output.lines().any(|line| is_trace(line.text));
    let story = script.filter(|_| is_traced).map(|script| {
        blame::replay(&Case {
            script,
            output: Some(&step.output),
            exit: None,
            base_images: &[],
            knowledge,
            suspicions: &[],
        })
    });
    learn_step(masker, Some(step), script, story.as_ref());
}
