//! Makes a build that passed fit for disk: masked, and cut to size.

use std::cell::LazyCell;
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::stored::{self, Details, Outline};
use crate::compare::{
    fingerprint, is_trace, learn_dockerfile, learn_run_step, learn_step_name, names_a_version,
};
use crate::dockerfile::Dockerfile;
use crate::explain::Context;
use crate::log::{Build, Coverage, Line, Output, Status, Step};
use crate::script::Script;
use crate::secrets::Masker;

/// Shared among the steps of a run.
const OUTPUT_BYTES: usize = 400 << 10;
const LONGEST_LINE: usize = 4096;
/// The quotes and the comma around a stored line.
const BYTES_PER_LINE: usize = 3;
const MOST_DOCKERFILES: usize = 16;

pub struct Recording {
    outline: Outline,
    details: Details,
}

impl Recording {
    pub fn new(context: &Context, build: &Build) -> Self {
        let steps = build.steps.iter();
        let steps: Vec<&Step> = steps.filter(|step| step.name.position.is_some()).collect();
        let dockerfiles = dockerfiles(context, build, &steps);
        let masker = masker(context, build, &steps, &dockerfiles);
        let hide = |text: &str| hidden(text, &masker.mask(text));
        let hide_value = |name: &str, value: &str| {
            let masked = masker.mask(&format!("{name}='{value}'")).into_owned();
            hidden(value, &masked[name.len() + 2..masked.len() - 1])
        };

        let arguments = build.arguments.iter();
        let arguments = arguments.map(|(name, value)| (name.clone(), hide_value(name, value)));
        let knows_arguments = build.dockerfile.is_some() || !build.arguments.is_empty();
        let stored_step = |step: &&Step| stored::Step {
            scope: step.name.scope.clone(),
            platform: step.name.platform.clone(),
            position: step.name.position,
            instruction: hide(&step.name.instruction),
            cached: step.status == Status::Cached,
            seconds: step.seconds,
            image_digest: step.image_digest.clone(),
        };
        let stored_dockerfile = |dockerfile: &Rc<Dockerfile>| stored::Dockerfile {
            name: dockerfile.source.name.clone(),
            text: hide(&dockerfile.source.text),
        };
        let room = room_per_step(&steps);
        let stored_output = |step: &&Step| {
            (step.status != Status::Cached && step.output.coverage() != Coverage::Absent)
                .then(|| kept_lines(&step.output, room, &masker))
        };
        Self {
            outline: Outline {
                version: stored::VERSION,
                revision: build.revision.as_deref().map(hide),
                arguments: knows_arguments.then(|| arguments.collect()),
                steps: steps.iter().map(stored_step).collect(),
            },
            details: Details {
                dockerfiles: dockerfiles.iter().map(stored_dockerfile).collect(),
                outputs: steps.iter().map(stored_output).collect(),
            },
        }
    }

    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let outline = serde_json::to_string(&self.outline)?;
        Ok(format!("{outline}\n{}\n", serde_json::to_string(&self.details)?).into_bytes())
    }

    /// Blind to the order of steps, which parallel stages shuffle, and to commit ids and dates.
    pub(super) fn family(&self) -> u64 {
        let outputs = self.details.outputs.iter();
        let steps = self
            .outline
            .steps
            .iter()
            .zip(outputs)
            .map(|(step, output)| {
                let (place, ran) = ((&step.scope, &step.platform), output.is_some());
                format!("{place:?} {ran} {}", fingerprint(&step.instruction))
            });
        let arguments = self.outline.arguments.iter().flatten();
        let names = self.details.dockerfiles.iter().map(|file| &file.name);
        let mut parts: Vec<String> = steps
            .chain(arguments.map(|(name, value)| format!("{name} {}", fingerprint(value))))
            .chain(names.cloned())
            .collect();
        parts.sort_unstable();
        xxh3_64(parts.join("\n").as_bytes())
    }
}

/// A log does not say where its Dockerfiles are, so each one that holds a whole stage of it is kept.
fn dockerfiles(context: &Context, build: &Build, steps: &[&Step]) -> Vec<Rc<Dockerfile>> {
    let candidates = context.dockerfiles(build, None);
    if context.dockerfile.is_some() || build.dockerfile.is_some() {
        return candidates.take(1).collect();
    }
    let names = steps.iter().map(|step| &step.name);
    let mut runs: Vec<_> = names
        .filter(|name| name.instruction.starts_with("RUN "))
        .collect();
    runs.sort_by_key(|name| &name.scope);
    let holds_a_stage = |dockerfile: &Rc<Dockerfile>| {
        let mut stages = runs.chunk_by(|one, other| one.scope == other.scope);
        stages.any(|stage| {
            let mut names = stage.iter();
            names.all(|name| dockerfile.instruction_of(name).is_some())
        })
    };
    candidates
        .filter(holds_a_stage)
        .take(MOST_DOCKERFILES)
        .collect()
}

fn masker(
    context: &Context,
    build: &Build,
    steps: &[&Step],
    dockerfiles: &[Rc<Dockerfile>],
) -> Masker {
    let mut masker = Masker::default();
    for (name, value) in &build.arguments {
        masker.learn_variable(name, value);
    }
    for dockerfile in dockerfiles {
        learn_dockerfile(&mut masker, dockerfile);
    }
    let nearby =
        LazyCell::new(|| Vec::from_iter(context.dockerfiles(build, None).take(MOST_DOCKERFILES)));
    for step in steps {
        let written = |dockerfile| Script::of_step(dockerfile, &step.name, &build.arguments);
        let script = dockerfiles.iter().find_map(written);
        if script.is_none() && step.name.instruction.starts_with("RUN ") {
            for dockerfile in nearby.iter() {
                learn_step_name(&mut masker, dockerfile, step);
            }
        }
        let script = script.or_else(|| Script::from_step_name(&step.name));
        learn_run_step(&mut masker, step, script.as_ref(), &context.knowledge);
    }
    masker
}

/// Writes each masked stretch as `***`, which hides its length and is never taken for a change.
fn hidden(text: &str, masked: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut at = 0;
    for run in masked
        .as_bytes()
        .chunk_by(|a, b| (*a == b'*') == (*b == b'*'))
    {
        let range = at..at + run.len();
        at = range.end;
        let is_unchanged = text.as_bytes()[range.clone()] == *run;
        result.push_str(if is_unchanged { &masked[range] } else { "***" });
    }
    result
}

fn cost(line: &Line) -> usize {
    line.text.len().min(LONGEST_LINE) + BYTES_PER_LINE
}

/// Short outputs stay whole, and the long ones share what is left.
fn room_per_step(steps: &[&Step]) -> usize {
    let size = |step: &&Step| step.output.lines().map(|line| cost(&line)).sum();
    let mut sizes: Vec<usize> = steps.iter().map(size).collect();
    sizes.sort_unstable();
    let mut left = OUTPUT_BYTES;
    for (index, &size) in sizes.iter().enumerate() {
        let share = left / (sizes.len() - index);
        if size > share {
            return share;
        }
        left -= size;
    }
    OUTPUT_BYTES
}

/// Versions and the trace are kept first, then both ends.
fn kept_lines(output: &Output, mut room: usize, masker: &Masker) -> Vec<Option<String>> {
    let lines: Vec<Line> = output.lines().collect();
    let (count, is_long) = (lines.len(), lines.iter().map(cost).sum::<usize>() > room);
    let mut kept = vec![!is_long; count];
    if is_long {
        let versions = (0..count).filter(|&index| names_a_version(lines[index].text));
        let trace = (0..count).filter(|&index| is_trace(lines[index].text));
        let ends = (0..count).flat_map(|index| [count - 1 - index, index]);
        for index in versions.chain(trace).chain(ends) {
            if !kept[index] {
                let Some(left) = room.checked_sub(cost(&lines[index])) else {
                    break;
                };
                (room, kept[index]) = (left, true);
            }
        }
    }

    // Masked as one text, since a private key spans lines.
    let texts: Vec<&str> = lines.iter().map(|line| line.text).collect();
    let joined = texts.join("\n");
    let (masked, mut at) = (masker.mask(&joined), 0);
    let mut stored = Vec::from_iter((output.coverage() == Coverage::Tail).then_some(None));
    for (line, is_kept) in lines.iter().zip(kept) {
        stored.extend((line.after_gap || !is_kept).then_some(None));
        if is_kept {
            let mut text = hidden(line.text, &masked[at..at + line.text.len()]);
            if text.len() > LONGEST_LINE {
                text.replace_range(text.floor_char_boundary(LONGEST_LINE).., "***");
            }
            stored.push(Some(text));
        }
        at += line.text.len() + 1;
    }
    stored.extend((output.coverage() == Coverage::Head).then_some(None));
    stored.dedup_by(|one, other| one.is_none() && other.is_none());
    stored
}
