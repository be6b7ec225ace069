//! One failure, worked out but not yet worded.

use std::rc::Rc;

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
    /// For the report, which masks them with the rest.
    pub notes: Vec<String>,
    /// The step was built again with probes.
    pub probed: bool,
    /// The Dockerfiles that fit equally well, if there are several.
    pub(super) tied: Vec<String>,
    pub(super) comparison: Option<Comparison>,
    pub(super) is_past_limit: bool,
}

impl<'a> Diagnosis<'a> {
    pub fn step(&self) -> Option<&'a Step> {
        self.build.step_of(self.failure)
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
