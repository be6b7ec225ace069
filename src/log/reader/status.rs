//! Follows the status updates that `--progress=rawjson` prints and build records store.

use crate::grammar::lists::log::FIRST_STEPS;
use crate::log::StepStatus;
use crate::log::draft::{DraftStep, Mention, Shown};
use crate::log::drafts::Drafts;
use crate::log::syntax::error::{self, BuildError};
use crate::log::syntax::name;
use crate::log::wire::{Chunk, Update, Vertex};

/// How many of the latest steps are marked when an update is lost.
const MAX_SEARCHED: usize = 512;

pub fn read_json(json: &str, drafts: &mut Drafts) {
    let mut updates = serde_json::Deserializer::from_str(json).into_iter();
    if let Some(Ok(update)) = updates.next() {
        read(update, drafts);
    } else if json.starts_with("{\"logs") {
        // A broken line may have held output of any step that is running.
        let latest = drafts.build.steps.iter_mut().rev().take(MAX_SEARCHED);
        for step in latest.filter(|step| step.streams.is_some()) {
            step.digest.push_gap();
        }
    }
}

/// One update may hold a step's start, its output and its end.
pub fn read(update: Update, drafts: &mut Drafts) {
    let mut vertexes = update.vertexes;
    vertexes.retain(|vertex| vertex.started.is_some() || vertex.completed.is_some());
    vertexes.iter().for_each(|vertex| begin(vertex, drafts));
    for chunk in update.logs {
        write(&chunk, drafts);
    }
    vertexes.iter().for_each(|vertex| end(vertex, drafts));
}

fn begin(vertex: &Vertex, drafts: &mut Drafts) {
    let opens_build = FIRST_STEPS.iter().any(|name| vertex.name.contains(name));
    if drafts.build.has_final_error() || (drafts.build.reached_end && opens_build) {
        drafts.next_build();
    }
    drafts.build.seen_from_start |= opens_build;
    let known = drafts.build.keys.get(&vertex.digest).copied();
    let at = known.unwrap_or_else(|| {
        let shown = if drafts.build.seen_from_start || vertex.completed.is_none() {
            Shown::FromStart
        } else {
            Shown::FromMiddle
        };
        let step = DraftStep::named(name::step_name(&vertex.name), shown);
        drafts.add_step(Some(vertex.digest.clone()), step)
    });
    let step = &mut drafts.build.steps[at];
    if step.name.instruction.is_empty() {
        step.name = name::step_name(&vertex.name);
    }
    drafts.build.reached_end &= step.name.position.is_none() || vertex.completed.is_some();
    step.streams.get_or_insert_default().started = vertex.started;
}

fn write(chunk: &Chunk, drafts: &mut Drafts) {
    let nameless = || DraftStep::nameless(Shown::FromMiddle);
    let at = match drafts.build.keys.get(&chunk.vertex) {
        Some(&at) => at,
        None if chunk.data.is_empty() => return,
        None => drafts.add_step(Some(chunk.vertex.clone()), nameless()),
    };
    let step = &mut drafts.build.steps[at];
    let streams = step.streams.get_or_insert_default();
    streams.write(chunk, &mut step.digest);
}

fn end(vertex: &Vertex, drafts: &mut Drafts) {
    let build = &mut drafts.build;
    let Some((completed, &at)) = vertex.completed.zip(build.keys.get(&vertex.digest)) else {
        return;
    };
    let step = &mut build.steps[at];
    step.flush_streams();
    step.seconds = vertex
        .started
        .map(|start| completed.since(start).as_secs_f32());
    match (!vertex.error.is_empty()).then(|| error::parse(&vertex.error)) {
        Some(BuildError::Cancelled) => step.end(StepStatus::Cancelled),
        Some(error) => {
            step.end(StepStatus::Failed);
            drafts.charge_error(&error);
            return drafts.build.steps[at].error = Some(Mention { error, exact: true });
        }
        None if step.status == StepStatus::Failed => {}
        None if vertex.cached => step.end(StepStatus::Cached),
        None => step.end(StepStatus::Done),
    }
    build.reached_end |= step.status == StepStatus::Done && step.is_export();
}
