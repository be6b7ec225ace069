//! Tells the masker which values are secret because of where they came from.

use super::Diagnosis;
use crate::blame::Story;
use crate::log::Step;
use crate::script::{Script, Variables};
use crate::secrets::Masker;

/// Whatever is read from here is secret, whatever it is then called.
const SECRET_MOUNT: &str = "/run/secrets/";
const SECRET_NAME: &str = "SECRET";

pub(super) fn learn_failure(masker: &mut Masker, diagnosis: &Diagnosis) {
    diagnosis
        .build
        .arguments
        .iter()
        .for_each(|(name, value)| masker.learn_variable(name, value));
    learn_step(
        masker,
        diagnosis.step(),
        diagnosis.script.as_ref(),
        diagnosis.verdict.as_ref().map(|verdict| &verdict.story),
    );
}

/// Learns from a step's name and output, and from what its script's variables expanded to.
pub fn learn_step(
    masker: &mut Masker,
    step: Option<&Step>,
    script: Option<&Script>,
    story: Option<&Story>,
) {
    if let Some(step) = step {
        masker.learn(&step.name.instruction);
        step.output.lines().for_each(|line| masker.learn(line.text));
    }
    let Some(script) = script else { return };
    learn_variables(masker, &script.variables);
    let instruction = script.origin.as_ref().map(|origin| {
        origin.dockerfile.instructions[origin.instruction]
            .flags
            .join(" ")
    });
    let flags = instruction
        .or_else(|| step.map(|step| step.name.instruction.clone()))
        .unwrap_or_default();
    let mounts = flags
        .split_whitespace()
        .filter(|flag| flag.starts_with("--mount=") && flag.contains("type=secret"));
    let options: Vec<(&str, &str)> = mounts
        .flat_map(|mount| mount.split(','))
        .filter_map(|option| option.split_once('='))
        .collect();
    let mounted = |keys: &'static [&str]| {
        options
            .iter()
            .filter(move |(key, _)| keys.contains(key))
            .map(|(_, value)| *value)
    };

    // A record that could not be taken apart into values may still hold one.
    for (command, record) in story.iter().flat_map(|story| &story.records) {
        masker.learn_expansion(script.command_text(*command), record);
    }
    for value in story.iter().flat_map(|story| &story.values) {
        let text = script.command_text(value.command);
        match &value.variable {
            Some(name) if mounted(&["env"]).any(|mounted| mounted == name) => {
                masker.learn_variable(SECRET_NAME, &value.text)
            }
            Some(name) => masker.learn_variable(name, &value.text),
            None if text.contains(SECRET_MOUNT)
                || mounted(&["target", "dst", "destination"]).any(|path| text.contains(path)) =>
            {
                masker.learn_variable(SECRET_NAME, &value.text)
            }
            None => {}
        }
    }
}

fn learn_variables(masker: &mut Masker, variables: &Variables) {
    variables
        .iter()
        .for_each(|(name, value)| masker.learn_variable(name, value));
}
