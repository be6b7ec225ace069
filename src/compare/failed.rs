//! The failure that is to be compared.

use std::rc::Rc;

use super::build_view::{BuildView, InstructionRef};
use crate::dockerfile::Dockerfile;
use crate::image::Tree;
use crate::log::{Build, Contexts, Failure, LoggedError, Step};
use crate::script::Script;
use crate::tools::Knowledge;

pub struct Failed<'a> {
    pub build: &'a Build,
    pub failure: &'a Failure,
    pub step: Option<&'a Step>,
    /// Absent when no command can be blamed.
    pub script: Option<&'a Script>,
    /// The same, with the script files that it calls.
    pub linked: Option<&'a Script>,
    /// The whole Dockerfile where it is known, else the snippet's lines.
    pub dockerfile: Option<Rc<Dockerfile>>,
    pub knowledge: &'a Knowledge,
    pub tree: &'a dyn Tree,
    pub contexts: Contexts,
}

impl Failed<'_> {
    pub(super) fn place(&self) -> Option<InstructionRef> {
        let is_whole =
            |it: &Rc<Dockerfile>| it.instructions.len() > 1 && it.stage_start(0).is_some();
        let dockerfile = self.dockerfile.clone().filter(is_whole)?;
        let by_line = || {
            let failure = self.failure;
            let marked = failure.snippet.as_ref().map(|it| *it.marked.start());
            let line = match &failure.error {
                LoggedError::Other(trouble) => marked.or(trouble.line)?,
                LoggedError::Process(_) => marked?,
            };
            (dockerfile.instructions.iter()).position(|it| it.lines.contains(&line))
        };
        let index = match self.script {
            Some(script) => script.origin()?.instruction,
            None => by_line().or_else(|| dockerfile.instruction_of(&self.step?.name))?,
        };
        Some(InstructionRef { dockerfile, index })
    }

    pub(super) fn side<'a>(&'a self, place: Option<&'a InstructionRef>) -> BuildView<'a> {
        BuildView {
            steps: &self.build.steps,
            step: self.step,
            place,
            arguments: self.build.known_arguments(),
        }
    }
}
