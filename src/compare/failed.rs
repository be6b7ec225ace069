//! The failure that is to be compared.

use super::build_view::{BuildView, InstructionRef};
use crate::image::Tree;
use crate::log::{Build, Contexts, Failure, Step};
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
    /// Where it is written, if the whole Dockerfile is known.
    pub place: Option<InstructionRef>,
    pub knowledge: &'a Knowledge,
    pub tree: &'a dyn Tree,
    pub contexts: Contexts,
}

impl Failed<'_> {
    pub(super) fn side<'a>(&'a self, place: Option<&'a InstructionRef>) -> BuildView<'a> {
        BuildView {
            steps: &self.build.steps,
            step: self.step,
            place,
            arguments: self.build.known_arguments(),
        }
    }
}
