//! One failure, worked out but not yet worded.

use std::rc::Rc;

use super::clues;
use crate::blame::Verdict;
use crate::compare::{Comparison, InstructionRef};
use crate::dockerfile::Dockerfile;
use crate::log::{Build, Failure, LoggedError, Step};
use crate::script::Script;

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

    /// Where the failed instruction is written. The Dockerfile can be just the lines that the log shows.
    pub fn instruction(&self) -> Option<InstructionRef> {
        if let Some(script) = &self.script {
            let (dockerfile, index) = script
                .origin()
                .map(|it| (Rc::clone(&it.dockerfile), it.instruction))?;
            return Some(InstructionRef { dockerfile, index });
        }
        let dockerfile = self.dockerfile.clone()?;
        let by_line = || {
            let marked = self.failure.snippet.as_ref().map(|it| *it.marked.start());
            let line = match &self.failure.error {
                LoggedError::Other(trouble) => marked.or(trouble.line)?,
                LoggedError::Process(_) => marked?,
            };
            (dockerfile.instructions.iter()).position(|it| it.lines.contains(&line))
        };
        let index = by_line().or_else(|| dockerfile.instruction_of(&self.step()?.name))?;
        Some(InstructionRef { dockerfile, index })
    }

    /// The step's script, with the script files that it calls.
    pub fn linked(&self) -> Option<&Script> {
        (self.files.as_ref().map(|files| &files.script)).or(self.script.as_ref())
    }

    /// The verdict that leads furthest into [`Self::linked`].
    pub fn deepest(&self) -> Option<&Verdict> {
        (self.inside().map(|(_, verdict)| verdict)).or(self.verdict.as_ref())
    }
}
