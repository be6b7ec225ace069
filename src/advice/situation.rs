//! What advice is worked out from, and what it comes to.

use std::rc::Rc;

use super::edit::Splice;
use crate::blame::Verdict;
use crate::cause::{CauseKind, Explanation};
use crate::compare::Change;
use crate::dockerfile::{Dockerfile, Instruction};
use crate::image::{Image, Tree};
use crate::log::Contexts;
use crate::script::Script;
use crate::text::template::{Pairs, Template, value};
use crate::text::tidy;
use crate::tools::Knowledge;

/// From the end of the output.
const MAX_LINES_SEARCHED: usize = 300;

pub struct Situation<'a> {
    pub explanation: Explanation,
    pub output: &'a [&'a str],
    /// The failed one. Its Dockerfile can be just the lines that the log shows.
    pub instruction: Option<(&'a Rc<Dockerfile>, usize)>,
    /// Its lines in the log, when it has no script.
    pub shown: &'a [&'a str],
    pub arguments: &'a [(String, String)],
    /// With the script files that it calls.
    pub script: Option<&'a Script>,
    pub verdict: Option<&'a Verdict>,
    pub base_images: &'a [String],
    pub tree: &'a dyn Tree,
    pub contexts: &'a Contexts,
    pub knowledge: &'a Knowledge,
    pub changes: &'a [Change],
    pub unnoticed: Option<Unnoticed<'a>>,
}

/// A command that failed in an earlier step, which passed.
pub struct Unnoticed<'a> {
    pub command: &'a str,
    pub line: Option<u32>,
}

#[derive(Default)]
pub struct Fix {
    pub hint: String,
    pub splices: Vec<Splice>,
    /// A deeper cause than the output shows, and its summary.
    pub cause: Option<(CauseKind, String)>,
}

impl Fix {
    pub fn new(hint: String, splices: impl IntoIterator<Item = Splice>) -> Self {
        Self {
            hint,
            splices: splices.into_iter().collect(),
            cause: None,
        }
    }

    pub fn because(self, kind: CauseKind, summary: String) -> Self {
        Self {
            cause: Some((kind, summary)),
            ..self
        }
    }
}

impl<'a> Situation<'a> {
    pub(super) fn kind(&self) -> CauseKind {
        (self.explanation.cause.as_ref()).map_or(CauseKind::Unknown, |it| it.kind)
    }

    pub(super) fn subject(&self) -> Option<&str> {
        self.explanation.cause.as_ref()?.subject.as_deref()
    }

    /// One that the cause's rule captured or set.
    pub(super) fn value(&self, name: &str) -> Option<&str> {
        let mut values = self.explanation.values.iter();
        values
            .find(|(own, _)| own == name)
            .map(|(_, value)| value.as_str())
    }

    pub(super) fn recent_output(&self) -> impl Iterator<Item = &'a str> {
        self.output.iter().rev().take(MAX_LINES_SEARCHED).copied()
    }

    /// The `{version}` of the last line that fits one of these patterns.
    pub(super) fn version_in_output(&self, patterns: &[&str]) -> Option<String> {
        let templates = Vec::from_iter(patterns.iter().map(|it| Template::new(it)));
        self.recent_output().map(tidy).find_map(|line| {
            let values = templates
                .iter()
                .find_map(|it| it.captures(&line, &Pairs::of(&line)))?;
            value(&values, "version").map(str::to_owned)
        })
    }

    /// The failed instruction, when its whole Dockerfile is known.
    pub(super) fn whole(&self) -> Option<(&'a Rc<Dockerfile>, usize)> {
        self.instruction
            .filter(|(dockerfile, _)| dockerfile.is_whole())
    }

    /// The instructions that the failed one's container is made from, in order.
    pub(super) fn ancestry(&self) -> Vec<(usize, &'a Instruction)> {
        let Some((dockerfile, index)) = self.whole() else {
            return Vec::new();
        };
        let indices = dockerfile.with_arguments(self.arguments).ancestry(index);
        indices
            .into_iter()
            .map(|at| (at, &dockerfile.instructions[at]))
            .collect()
    }

    /// The container's files at this instruction.
    pub(super) fn image_at(&self, index: usize) -> Option<Image<'a>> {
        Some(Image::new(
            self.tree,
            self.contexts,
            self.whole()?.0,
            self.arguments,
            index,
        ))
    }
}
