//! One failure, worked out but not yet worded.

use std::rc::Rc;

use super::clues;
use crate::blame::Verdict;
use crate::compare::{Comparison, Failed};
use crate::dockerfile::Dockerfile;
use crate::log::{Build, Failure, Step};
use crate::script::Script;
use crate::tools::Knowledge;

/// Nothing in it is masked.
pub struct Diagnosis<'a> {
    pub build: &'a Build,
    pub failure: &'a Failure,
    pub script: Option<Script>,
    pub dockerfile: Option<Rc<Dockerfile>>,
    pub verdict: Option<Verdict>,
    /// Set when the step calls script files that were found.
    pub files: Option<Files>,
    /// For the report, which masks them with the rest.
    pub notes: Vec<String>,
    /// The step was built again with probes.
    pub probed: bool,
    /// The Dockerfiles that fit equally well, if there are several.
    pub(super) tied: Vec<String>,
    pub(super) comparison: Option<Comparison>,
    pub(super) is_past_limit: bool,
}

/// A step followed into its script files.
pub struct Files {
    /// The step's commands keep their ids in it.
    pub script: Script,
    pub verdict: Option<Verdict>,
}

impl<'a> Diagnosis<'a> {
    /// The verdict that leads from the step's first suspect into a file, and the script that it is on.
    pub fn inside(&self) -> Option<(&Script, &Verdict)> {
        let Files { script, verdict } = self.files.as_ref()?;
        let (deep, outer) = (verdict.as_ref()?, &self.verdict.as_ref()?.suspects[0]);
        let way = &deep.suspects[0].way;
        (way.len() > 1 && way[0] == outer.command && !deep.descent.is_lost)
            .then_some((script, deep))
    }

    pub fn step(&self) -> Option<&'a Step> {
        self.build.step_of(self.failure)
    }

    /// The images that the step's container is made from, as far as the Dockerfile or the log tells.
    pub fn base_images(&self) -> Vec<String> {
        let (build, origin) = (self.build, self.script.iter().filter_map(Script::origin));
        let written =
            origin.flat_map(|it| it.dockerfile.base_images(it.instruction, &build.arguments));
        let logged = clues::logged_bases(build, self.step().map(|step| &step.name));
        Vec::from_iter(written.chain(logged.into_iter().map(str::to_owned)))
    }

    pub(super) fn failed<'b>(&'b self, knowledge: &'b Knowledge) -> Failed<'b> {
        Failed {
            build: self.build,
            failure: self.failure,
            step: self.step(),
            script: self.script.as_ref(),
            dockerfile: self.dockerfile.clone(),
            knowledge,
        }
    }
}
