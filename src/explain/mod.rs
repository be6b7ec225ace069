//! Takes a log through the stages: script, blame, comparison, report.

mod diagnosis;
mod dockerfiles;
mod failure;
mod secrets;
mod warnings;

use std::rc::Rc;

pub use diagnosis::Diagnosis;

use crate::blame::{self, Case};
use crate::compare::{Baselines, Comparison};
use crate::dockerfile::{Dockerfile, substitute};
use crate::log::{self, Build, Cause, Log, Outcome, Step};
use crate::report::{self, Report};
use crate::script::{Evidence, Script};
use crate::secrets::Masker;
use crate::sources::project::Project;
use crate::tools::Knowledge;

/// Failures past this many, or past about two seconds' work, are listed with no command blamed.
const MAX_BLAMED: usize = 500;
const MAX_EFFORT: usize = 8_000_000;

/// What is known besides the log.
pub struct Context {
    pub knowledge: Knowledge,
    pub project: Project,
    /// The Dockerfile that the user named.
    pub dockerfile: Option<Rc<Dockerfile>>,
}

impl Context {
    /// The script of a failure in which a process ran.
    pub fn script(&self, build: &Build, failure: &log::Failure) -> Option<Script> {
        self.script_from(
            build,
            failure,
            self.dockerfiles(build, failure.snippet.as_ref()),
        )
    }

    fn script_from(
        &self,
        build: &Build,
        failure: &log::Failure,
        dockerfiles: impl Iterator<Item = Rc<Dockerfile>>,
    ) -> Option<Script> {
        let Cause::Process(process) = &failure.cause else {
            return None;
        };
        let step = build.step_of(failure).map(|step| &step.name);
        Some(Script::rebuild(
            Evidence {
                process,
                snippet: failure.snippet.as_ref(),
                step,
                arguments: &build.arguments,
            },
            dockerfiles,
        ))
    }

    pub fn diagnose<'a>(&self, log: &'a Log, baselines: &Baselines) -> Vec<Diagnosis<'a>> {
        let mut effort = 0;
        let diagnose = |(index, (build, failure))| {
            let mut diagnosis = Diagnosis {
                build,
                failure,
                script: None,
                dockerfile: None,
                verdict: None,
                notes: Vec::new(),
                probed: false,
                comparison: None,
                is_past_limit: index >= MAX_BLAMED || effort > MAX_EFFORT,
            };
            if diagnosis.is_past_limit {
                diagnosis.script = self.script_from(build, failure, std::iter::empty());
                return diagnosis;
            }
            diagnosis.script = self.script(build, failure);
            let origin = diagnosis.script.as_ref().and_then(|script| script.origin());
            diagnosis.dockerfile = origin
                .map(|origin| Rc::clone(&origin.dockerfile))
                .or_else(|| self.dockerfile_around(build, failure.snippet.as_ref()));
            diagnosis.comparison = Comparison::new(&diagnosis.failed(&self.knowledge), baselines);
            if let (Some(script), Cause::Process(process)) = (&diagnosis.script, &failure.cause) {
                diagnosis.verdict = blame::blame(&Case {
                    script,
                    output: diagnosis.step().map(|step| &step.output),
                    exit: Some(process.exit),
                    base_images: &base_images(build, diagnosis.step(), script),
                    knowledge: &self.knowledge,
                    suspicions: &diagnosis
                        .comparison
                        .as_ref()
                        .map(Comparison::suspicions)
                        .unwrap_or_default(),
                });
            }
            effort += diagnosis
                .verdict
                .as_ref()
                .map_or(0, |verdict| verdict.effort);
            diagnosis
        };
        log.failures().enumerate().map(diagnose).collect()
    }

    /// The report, with its secrets masked.
    pub fn report(&self, log: &Log, diagnoses: &[Diagnosis]) -> Report {
        let mut masker = Masker::default();
        let mut failures = Vec::new();
        for diagnosis in diagnoses {
            secrets::learn_failure(&mut masker, diagnosis);
            let mut failure = failure::describe(diagnosis, self.dockerfile.as_deref());
            if let Some(comparison) = &diagnosis.comparison {
                let (baseline, changes) = comparison.changes(
                    &diagnosis.failed(&self.knowledge),
                    diagnosis.verdict.as_ref(),
                    &mut masker,
                );
                (failure.baseline, failure.changes) = (Some(baseline), changes);
            }
            failures.push(failure);
        }
        let warnings = self.warnings(log, &mut masker);
        let outcome = if failures.iter().any(|failure| !failure.passed_later) {
            Some(Outcome::Failed)
        } else {
            log.builds.last().map(|build| build.outcome)
        };
        let mut report = Report {
            version: report::VERSION,
            outcome,
            failures,
            warnings,
            findings: log.findings.clone(),
        };
        masker.mask_report(&mut report);
        report
    }
}

/// The images that a step's container is made from, as far as the Dockerfile or the log tells.
fn base_images(build: &Build, step: Option<&Step>, script: &Script) -> Vec<String> {
    let written = script
        .origin()
        .into_iter()
        .flat_map(|origin| origin.dockerfile.ancestry(origin.instruction))
        .filter_map(|instruction| instruction.base_image());
    let in_stage = build
        .steps
        .iter()
        .filter(|other| step.is_none_or(|step| other.name.scope == step.name.scope));
    let logged = in_stage
        .filter_map(|other| {
            other
                .name
                .instruction
                .strip_prefix("FROM ")?
                .split(['@', ' '])
                .next()
        })
        .take(4);
    written
        .map(|image| substitute(image, &script.variables))
        .chain(logged.map(str::to_owned))
        .collect()
}
