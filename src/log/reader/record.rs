//! What a build record adds to its status updates.

use std::ops::RangeInclusive;

use super::final_error::{self, Lead};
use super::gathered::Gathered;
use crate::dockerfile::Source;
use crate::log::draft::{Mention, Shown};
use crate::log::syntax::error;
use crate::log::{Build, Invocation, Snippet, StepStatus};

#[derive(Debug)]
pub struct RecordEnd {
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

impl RecordEnd {
    pub fn close_build(self, gathered: &mut Gathered) {
        let drafts = &mut gathered.drafts;
        if let Some(file) = &self.recorded.dockerfile {
            drafts.charge(file.text.len());
            drafts
                .build
                .snippets
                .extend(self.marked.map(|marked| excerpt(file, marked)));
        }
        let build = &mut drafts.build;
        build.current = self
            .failed_vertex
            .and_then(|digest| build.keys.get(&digest).copied());
        if let Some(step) = build.current_step() {
            step.end(StepStatus::Failed);
            step.invocation = self.arguments.map(Invocation::Arguments);
        }
        build.reached_end = self.completed && self.error.is_none();
        for step in &mut build.steps {
            if build.reached_end && step.status == StepStatus::Running {
                (step.status, step.shown) = (StepStatus::Done, Shown::Nowhere);
            }
        }
        build.recorded = self.recorded;
        if let Some(error) = self.error.as_deref().map(error::parse) {
            final_error::add(Mention { error, exact: true }, Lead::default(), gathered);
        }
        gathered.drafts.next_build();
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
