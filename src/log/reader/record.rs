//! What a build record adds to its status updates.

use serde::Deserialize;
use serde_json::Value;

use super::final_error::{self, Lead};
use super::gathered::Gathered;
use crate::dockerfile::Source;
use crate::log::draft::{Mention, Shown};
use crate::log::syntax::error;
use crate::log::wire::{HistoryRecord, SourceFile};
use crate::log::{Invocation, Snippet, StepStatus};

pub fn close_build(history: HistoryRecord, provenance: &Value, gathered: &mut Gathered) {
    let drafts = &mut gathered.drafts;
    let details = |kind| history.error.iter().flat_map(move |it| it.details_of(kind));
    let located = details("errdefs.Source").next().unwrap_or_default();
    let dockerfile = dockerfile(&located, provenance);
    if let Some(file) = &dockerfile {
        drafts.charge(file.text.len());
        drafts.build.snippets.extend(excerpt(file, &located));
    }
    let build = &mut drafts.build;
    let failed = details("errdefs.Vertex").find_map(|it| Some(it["digest"].as_str()?.to_owned()));
    build.current = failed.and_then(|digest| build.keys.get(&digest).copied());
    if let Some(step) = build.current_step() {
        step.end(StepStatus::Failed);
        step.invocation = details("errdefs.Solve").find_map(|solve| invocation(&solve));
    }
    build.reached_end = history.completed_at.is_some() && history.error.is_none();
    for step in &mut build.steps {
        step.is_unseen = step.status != StepStatus::Failed;
        if build.reached_end && step.status == StepStatus::Running {
            (step.status, step.shown) = (StepStatus::Done, Shown::Nowhere);
        }
    }
    build.recorded.dockerfile = dockerfile;
    for (key, value) in history.frontend_attrs {
        if let Some(name) = key.strip_prefix("build-arg:") {
            build.recorded.arguments.push((name.to_owned(), value));
        } else if key == "vcs:revision" {
            build.recorded.revision = Some(value);
        }
    }
    if let Some(error) = history.error.map(|error| error::parse(&error.message)) {
        final_error::add(Mention { error, exact: true }, Lead::default(), gathered);
    }
    gathered.drafts.next_build();
}

/// The arguments of the failed process.
fn invocation(solve: &Value) -> Option<Invocation> {
    let paths = ["/op/exec/meta/args", "/op/Op/exec/meta/args"];
    let arguments = |path| Vec::deserialize(solve.pointer(path)?).ok();
    let found = paths.into_iter().find_map(arguments);
    found.map(Invocation::Arguments)
}

/// A failed build has it in its error, and a good one in its provenance.
fn dockerfile(located: &Value, provenance: &Value) -> Option<Source> {
    let in_provenance = [
        "/metadata/https:~1~1mobyproject.org~1buildkit@v1#metadata",
        "/runDetails/metadata/buildkit_metadata",
    ]
    .iter()
    .find_map(|path| provenance.pointer(path)?.pointer("/source/infos/0"));
    let file = SourceFile::deserialize(located.get("info").or(in_provenance)?).ok()?;
    (!file.data.is_empty()).then(|| {
        Source::whole(
            file.filename,
            String::from_utf8_lossy(&file.data).into_owned(),
        )
    })
}

/// The lines of the failed instruction, and one on each side.
fn excerpt(file: &Source, located: &Value) -> Option<Snippet> {
    let ranges = located["ranges"].as_array()?.iter();
    let ends = ranges.flat_map(|range| [&range["start"], &range["end"]]);
    let numbers = ends.filter_map(|end| u32::try_from(end["line"].as_u64()?).ok());
    let marked = numbers.clone().min()?..=numbers.max()?;
    let first_line = marked.start().saturating_sub(1).max(1);
    let source = file.lines(first_line..=marked.end().saturating_add(1));
    Some(Snippet { source, marked })
}
