//! Tells the masker which values are secret because of where they came from.

use super::Diagnosis;
use crate::blame::{Story, Suspect};
use crate::log::Step;
use crate::script::Script;
use crate::secrets::{Masker, Trace};

pub(super) fn learn_failure(masker: &mut Masker, diagnosis: &Diagnosis) {
    for (name, value) in &diagnosis.build.arguments {
        masker.learn_variable(name, value);
    }
    let verdict = diagnosis.verdict.as_ref();
    learn(
        masker,
        diagnosis.step(),
        diagnosis.script.as_ref(),
        verdict.map(|verdict| &verdict.story),
        verdict.map_or(&[], |verdict| &verdict.suspects),
    );
}

/// Learns from a step's name and output, and from what its script's variables expanded to.
pub fn learn_step(
    masker: &mut Masker,
    step: Option<&Step>,
    script: Option<&Script>,
    story: Option<&Story>,
) {
    learn(masker, step, script, story, &[]);
}

/// A report quotes the records of `suspects`, which the story need not hold.
fn learn(
    masker: &mut Masker,
    step: Option<&Step>,
    script: Option<&Script>,
    story: Option<&Story>,
    suspects: &[Suspect],
) {
    if let Some(step) = step {
        masker.learn(&step.name.instruction);
        step.output.lines().for_each(|line| masker.learn(line.text));
    }
    for (name, value) in script.iter().flat_map(|script| &script.variables) {
        masker.learn_variable(name, value);
    }
    // Only the step's name has the variables in a mount's target filled in.
    let origin = script.and_then(|script| script.origin());
    let written = origin.iter().flat_map(|origin| &origin.instruction().flags);
    let flags = written.chain(step.map(|step| &step.name.instruction));
    let flags = flags.map(String::as_str).collect::<Vec<_>>().join(" ");

    let trace = script.zip(story).map(|(script, story)| {
        let told = story
            .records
            .iter()
            .map(|(id, record)| (*id, record.as_str()));
        let quoted = suspects
            .iter()
            .filter_map(|suspect| Some((suspect.command, suspect.record.as_deref()?)));
        Trace {
            script,
            records: quoted.chain(told).collect(),
            values: &story.values,
        }
    });
    masker.learn_trace(&flags, step.map(|step| &step.output), trace.as_ref());
}
