//! What a build record adds to its status updates.

use std::ops::RangeInclusive;

use super::Reader;
use crate::dockerfile::Source;
use crate::log::draft::{Mention, Shown};
use crate::log::syntax::error;
use crate::log::{Build, Invocation, Snippet, Status};

#[derive(Debug)]
pub struct Ending {
    pub completed: bool,
    pub error: Option<String>,
    pub failed_vertex: Option<String>,
    /// Those of the failed process.
    pub arguments: Option<Vec<String>>,
    /// The Dockerfile lines of the failed instruction.
    pub marked: Option<RangeInclusive<u32>>,
    /// The Dockerfile, build arguments and revision.
    pub recorded: Build,
}

impl Reader {
    pub fn end_record(&mut self, ending: Ending) {
        let build = &mut self.build;
        let failed = ending
            .failed_vertex
            .and_then(|digest| build.keys.get(&digest).copied());
        if let Some(step) = failed.map(|at| &mut build.steps[at]) {
            step.end(Status::Failed);
            step.invocation = ending.arguments.map(Invocation::Arguments);
        }
        build.snippets.extend(
            ending
                .recorded
                .dockerfile
                .as_ref()
                .zip(ending.marked)
                .map(|(file, marked)| excerpt(file, marked)),
        );
        build.reached_end = ending.completed && ending.error.is_none();
        for step in build
            .steps
            .iter_mut()
            .filter(|step| build.reached_end && step.status == Status::Running)
        {
            (step.status, step.shown) = (Status::Done, Shown::Nowhere);
        }
        self.budget.charge(
            ending
                .recorded
                .dockerfile
                .as_ref()
                .map_or(0, |file| file.text.len()),
        );
        build.recorded = ending.recorded;
        if let Some(text) = ending.error {
            self.current = failed;
            self.add_verdict(
                Mention {
                    error: error::parse(&text),
                    exact: true,
                },
                String::new(),
                false,
                false,
            );
        }
        self.next_build();
    }
}

fn excerpt(file: &Source, marked: RangeInclusive<u32>) -> Snippet {
    let first_line = marked.start().saturating_sub(1).max(1);
    let lines = file
        .text
        .split_inclusive('\n')
        .zip(1..)
        .filter(|(_, number)| (first_line..=marked.end().saturating_add(1)).contains(number));
    Snippet {
        source: Source {
            name: file.name.clone(),
            first_line,
            text: lines.map(|(line, _)| line).collect(),
        },
        marked,
    }
}
