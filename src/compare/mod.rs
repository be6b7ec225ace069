//! Compares a failed step with the same step in earlier good runs.

mod noise;
mod secrets;
mod versions;

use std::rc::Rc;

pub(crate) use noise::fingerprint;
pub(crate) use secrets::{learn_dockerfile, learn_run_step};
pub use versions::{names_a_version, packages};

use crate::blame::{Suspicion, Verdict};
use crate::knowledge::Knowledge;
use crate::log::{Build, Step};
use crate::report::{Baseline, BaselineSource, Change};
use crate::script::{Dockerfile, Script};
use crate::secrets::Masker;

/// A build that passed, from a source outside this module.
pub struct GoodBuild {
    pub build: Build,
    pub source: BaselineSource,
    pub label: String,
}

/// Where good runs come from.
#[derive(Default)]
pub struct Baselines {}

#[derive(Clone)]
pub struct Failed<'a> {
    pub build: &'a Build,
    pub step: Option<&'a Step>,
    /// Absent when no command can be blamed.
    pub script: Option<&'a Script>,
    /// The whole Dockerfile where it is known, else the snippet's lines.
    pub dockerfile: Option<Rc<Dockerfile>>,
    pub knowledge: &'a Knowledge,
}

pub struct Comparison {}

impl Comparison {
    /// `None` when no good run has anything to compare with.
    pub fn new(_failed: &Failed, _baselines: &Baselines) -> Option<Self> {
        None
    }

    pub fn suspicions(&self) -> Vec<Suspicion> {
        Vec::new()
    }

    /// Teaches `masker` the secrets of the good run, whose values the changes can quote.
    pub fn changes(
        &self,
        _failed: &Failed,
        _verdict: Option<&Verdict>,
        _masker: &mut Masker,
    ) -> (Baseline, Vec<Change>) {
        unreachable!()
    }
}

pub(crate) fn is_trace(line: &str) -> bool {
    line.starts_with('+') && line.trim_start_matches('+').starts_with(' ')
}
