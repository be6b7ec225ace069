//! Makes a build that passed fit for disk: masked, and cut to size.

use std::borrow::Cow;
use std::env;
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::files::StoredFiles;
use super::stored::{Details, Outline, StoredDockerfile, StoredStep, StoredValue, VERSION};
use crate::compare::{ValueDigest, names_a_version};
use crate::dockerfile::{Dockerfile, Keyword};
use crate::explain::{ProjectFiles, holds_a_stage};
use crate::image;
use crate::log::{Build, Coverage, Line, Output, Step, StepStatus};
use crate::script::Script;
use crate::secrets::{Disclosed, Masker};
use crate::shell::xtrace::TraceLine;
use crate::sources::project::Context;
use crate::text::{CI_MASK, words_within};

/// Shared among the steps of a run.
const MAX_OUTPUT_BYTES: usize = 400 << 10;
const MAX_LINE_BYTES: usize = 4096;
/// The quotes and the comma around a stored line.
const BYTES_PER_LINE: usize = 3;
const MAX_DOCKERFILES: usize = 16;
const MAX_DOCKERFILES_WITH_FILES: usize = 3;
/// A parsed Dockerfile takes up to 25 times the memory of its text.
const MAX_NEARBY_BYTES: usize = 4 << 20;

/// What a run takes over from the one before, and from the project.
pub struct Inherited {
    /// With a fresh salt, each run would give away 16 more bits of a value that stays the same, and
    /// a few runs would confirm any guess.
    pub salt: String,
    /// The values that it keeps in clear. A build on a terminal is recorded from the screen, and
    /// then again from the builder, which cannot say what the screen showed.
    pub shown: Vec<String>,
    /// The commit that is checked out, for a build that does not say.
    pub head: Option<String>,
}

pub struct Recording {
    outline: Outline,
    details: Details,
}

impl Recording {
    pub fn new(
        context: &Context,
        build: &Build,
        nearby: &[Rc<Dockerfile>],
        inherited: &Inherited,
    ) -> Self {
        let salt = &inherited.salt;
        let steps = build.steps.iter();
        let steps: Vec<&Step> = steps.filter(|step| step.name.position.is_some()).collect();
        let dockerfiles = dockerfiles(context, build, nearby);
        let public_steps = public_steps(build);
        let disclosed = Disclosed::of(&public_steps, &dockerfiles);
        let mut masker = Masker::default();
        (inherited.shown.iter()).for_each(|value| masker.allow(value));
        masker.learn_build_parts(&public_steps, &build.arguments, &dockerfiles);
        let scripts = teach(&mut masker, context, build, &dockerfiles, nearby);
        let mut files = taken_files(context, build, &dockerfiles, &scripts);
        (files.iter().flat_map(|it| it.texts.values()))
            .for_each(|text| masker.learn_unshown_file(text));
        let hide = |text: &str| hidden(text, &masker.mask_value(text));
        if let Some(StoredFiles {
            texts, packages, ..
        }) = &mut files
        {
            // A version that is no plain number can be an address, with a password in it.
            let versions = packages.values_mut().flat_map(|it| it.values_mut());
            let others = versions.filter(|it| it.contains([':', '/']));
            texts
                .values_mut()
                .chain(others)
                .for_each(|text| *text = hide(text));
        }

        let stored_argument = |(name, value): &(String, String)| {
            let written = format!("{name}='{value}'");
            let is_known = disclosed.allows(name, value) || inherited.shown.contains(value);
            let value = if is_known && masker.mask_value(&written) == written {
                StoredValue::Shown(value.clone())
            } else {
                let ValueDigest(digest) = ValueDigest::of(salt, name, value);
                StoredValue::Digest { digest }
            };
            (name.clone(), value)
        };
        let stored_step = |step: &&Step| StoredStep {
            scope: step.name.scope.clone(),
            platform: step.name.platform.clone(),
            position: step.name.position,
            instruction: hide(&step.name.instruction),
            cached: step.status == StepStatus::Cached,
            seconds: step.seconds,
            image_digest: step.image_digest.clone(),
        };
        let stored_dockerfile = |dockerfile: &Rc<Dockerfile>| StoredDockerfile {
            name: dockerfile.source.name.clone(),
            text: hide(&dockerfile.source.text),
        };
        let room = room_per_step(&steps);
        let stored_output = |step: &&Step| {
            (step.status != StepStatus::Cached && step.output.coverage() != Coverage::Absent)
                .then(|| kept_lines(&step.output, room, &masker))
        };
        let names = dockerfiles.iter().map(|file| file.source.name.clone());
        let arguments = build.known_arguments();
        Self {
            outline: Outline {
                version: VERSION,
                revision: build
                    .revision
                    .as_deref()
                    .or(inherited.head.as_deref())
                    .map(hide),
                salt: Some(salt.to_owned()),
                arguments: arguments.map(|known| known.iter().map(stored_argument).collect()),
                dockerfile_names: names.collect(),
                steps: steps.iter().map(stored_step).collect(),
            },
            details: Details {
                dockerfiles: dockerfiles.iter().map(stored_dockerfile).collect(),
                outputs: steps.iter().map(stored_output).collect(),
                files,
            },
        }
    }

    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let outline = serde_json::to_string(&self.outline)?;
        Ok(format!("{outline}\n{}\n", serde_json::to_string(&self.details)?).into_bytes())
    }

    /// Blind to the order of steps, which parallel stages shuffle, and to commit ids and dates.
    pub(super) fn family(&self) -> u64 {
        let steps = self.outline.steps.iter().zip(&self.details.outputs);
        let steps = steps.map(|(step, output)| {
            let (scope, platform) = (step.scope.join(" "), step.platform.as_deref().unwrap_or(""));
            let (ran, words) = (output.is_some(), without_stamps(&step.instruction));
            format!("{scope} {platform} {ran} {words}")
        });
        let arguments = self.outline.arguments.iter().flatten();
        let arguments = arguments.map(|(name, value)| match value {
            StoredValue::Shown(value) => format!("{name} {}", without_stamps(value)),
            StoredValue::Digest { .. } => format!("{name} "),
        });
        let mut parts = self.outline.dockerfile_names.clone();
        parts.extend(steps.chain(arguments));
        parts.sort_unstable();
        xxh3_64(parts.join("\n").as_bytes())
    }
}

/// Leaves out `3f2a91c`, `1700000000` and `2025-03-04T10:20:30Z`. File names depend on this rule,
/// so it is kept apart from the comparison's idea of noise, which is free to change.
fn without_stamps(text: &str) -> String {
    let is_date = |word: &str| matches!(word.as_bytes(), [b'2', _, _, _, b'-', _, _, b'-', ..]);
    let is_id = |part: &str| part.len() >= 7 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let words = text
        .split([' ', '=', '"', '\'', '/'])
        .filter(|word| !is_date(word));
    let parts = words.flat_map(|word| word.split(|letter: char| !letter.is_alphanumeric()));
    Vec::from_iter(parts.filter(|part| !is_id(part))).join(" ")
}

/// The project's Dockerfiles, if any of the builds has to be matched against them.
pub fn nearby_dockerfiles(context: &Context, builds: &[&Build]) -> Vec<Rc<Dockerfile>> {
    if context.dockerfile.is_some() || builds.iter().all(|build| build.dockerfile.is_some()) {
        return Vec::new();
    }
    let mut room = MAX_NEARBY_BYTES;
    let texts = context.project.dockerfile_texts().iter();
    let nearest = texts.map_while(|file| {
        room = room.checked_sub(file.text.len())?;
        Some(Rc::new(Dockerfile::parse(file.clone())))
    });
    nearest.collect()
}

/// A log does not say where its Dockerfiles are, so each one that holds a whole stage of it is kept.
fn dockerfiles(context: &Context, build: &Build, nearby: &[Rc<Dockerfile>]) -> Vec<Rc<Dockerfile>> {
    let recorded = || Some(Rc::new(Dockerfile::parse(build.dockerfile.clone()?)));
    let holders = nearby
        .iter()
        .filter(|file| holds_a_stage(file, &build.steps));
    match context.dockerfile.clone().or_else(recorded) {
        Some(known) => vec![known],
        None => holders.take(MAX_DOCKERFILES).cloned().collect(),
    }
}

/// The steps, marked as unseen wherever a reader of the log may not have seen them. A CI system hides
/// its secrets in the job's log, but not in what the builder tells us.
fn public_steps(build: &Build) -> Cow<'_, [Step]> {
    let mut steps = Cow::from(&build.steps);
    if env::var_os("CI").is_some_and(|value| !value.is_empty()) {
        (steps.to_mut().iter_mut()).for_each(|step| step.is_unseen = true);
    }
    steps
}

/// `scripts` are the paths of those that the steps run.
fn taken_files(
    context: &Context,
    build: &Build,
    dockerfiles: &[Rc<Dockerfile>],
    scripts: &[String],
) -> Option<StoredFiles> {
    let (tree, contexts) = (context.project.tree(), context.contexts_of(build));
    let mut files = None;
    for dockerfile in dockerfiles.iter().take(MAX_DOCKERFILES_WITH_FILES) {
        let all = Vec::from_iter(0..dockerfile.instructions.len());
        let intake = image::intake(tree, &contexts, dockerfile, &build.arguments, &all)?;
        if !intake.is_empty() {
            (files.get_or_insert_with(StoredFiles::default)).add(
                tree.snapshot()?.1,
                &intake,
                scripts,
            );
        }
    }
    files
}

/// Returns the paths of the script files that the steps run, from the project's top.
fn teach(
    masker: &mut Masker,
    context: &Context,
    build: &Build,
    kept: &[Rc<Dockerfile>],
    nearby: &[Rc<Dockerfile>],
) -> Vec<String> {
    let written = |step: &Step| {
        let mut files = kept.iter();
        files.find_map(|dockerfile| Script::of_step(dockerfile, &step.name, &build.arguments))
    };
    let scripts = Vec::from_iter(build.steps.iter().map(|step| (step, written(step))));
    // A step that a secret's line break cut short fits no Dockerfile, so none was kept for it.
    let lacks_one = (scripts.iter())
        .any(|(step, script)| script.is_none() && step.name.keyword() == Keyword::Run);
    let unkept = nearby.iter().take(MAX_DOCKERFILES).filter(|_| lacks_one);
    masker.learn_build(build, &Vec::from_iter(kept.iter().chain(unkept).cloned()));
    let mut paths = Vec::new();
    for (step, script) in scripts {
        let linked = script
            .as_ref()
            .and_then(|it| context.with_files(build, Some(step), it));
        let script = linked
            .or(script)
            .or_else(|| Script::from_step_name(&step.name));
        masker.learn_step(step, script.as_ref(), &context.knowledge);
        let files = script.iter().flat_map(Script::files);
        let names = files.filter_map(|(_, file)| file.provenance.project_file());
        paths.extend(names.filter_map(|name| context.project.path_from_top(name)));
    }
    paths
}

/// Writes each masked stretch as `***`, which hides its length and is never taken for a change.
fn hidden(text: &str, masked: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut at = 0;
    let is_alike = |one: &u8, other: &u8| (*one == b'*') == (*other == b'*');
    for run in masked.as_bytes().chunk_by(is_alike) {
        let range = at..at + run.len();
        at = range.end;
        let is_unchanged = text.as_bytes()[range.clone()] == *run;
        result.push_str(if is_unchanged {
            &masked[range]
        } else {
            CI_MASK
        });
    }
    result
}

fn cost(line: &Line) -> usize {
    line.text.len().min(MAX_LINE_BYTES) + BYTES_PER_LINE
}

/// Short outputs stay whole, and the long ones share what is left.
fn room_per_step(steps: &[&Step]) -> usize {
    let size = |step: &&Step| step.output.lines().map(|line| cost(&line)).sum();
    let mut sizes: Vec<usize> = steps.iter().map(size).collect();
    sizes.sort_unstable();
    let mut left = MAX_OUTPUT_BYTES;
    for (index, &size) in sizes.iter().enumerate() {
        let share = left / (sizes.len() - index);
        if size > share {
            return share;
        }
        left -= size;
    }
    MAX_OUTPUT_BYTES
}

/// Versions and the trace are kept first, then both ends.
fn kept_lines(output: &Output, mut room: usize, masker: &Masker) -> Vec<Option<String>> {
    let lines: Vec<Line> = output.lines().collect();
    let (count, is_long) = (lines.len(), lines.iter().map(cost).sum::<usize>() > room);
    let mut kept = vec![!is_long; count];
    if is_long {
        let versions = (0..count).filter(|&index| names_a_version(lines[index].text));
        let trace = (0..count).filter(|&index| TraceLine::parse(lines[index].text).is_some());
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
    let (masked, mut at) = (masker.mask_value(&joined), 0);
    let mut stored = Vec::from_iter((output.coverage() == Coverage::Tail).then_some(None));
    for (line, is_kept) in lines.iter().zip(kept) {
        stored.extend((line.after_gap || !is_kept).then_some(None));
        if is_kept {
            let mut text = hidden(line.text, &masked[at..at + line.text.len()]);
            if text.len() > MAX_LINE_BYTES {
                text.replace_range(words_within(&text, MAX_LINE_BYTES).len().., CI_MASK);
            }
            stored.push(Some(text));
        }
        at += line.text.len() + 1;
    }
    stored.extend((output.coverage() == Coverage::Head).then_some(None));
    stored.dedup_by(|one, other| one.is_none() && other.is_none());
    stored
}
