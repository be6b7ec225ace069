//! Takes a log through the stages: script, blame, comparison, report.

mod causes;
mod clues;
mod confirm;
mod context;
mod diagnosis;
mod dockerfiles;
mod failure;
mod warnings;

pub use clues::{Clues, holds_a_stage};
pub use confirm::{Confirmation, ProbedBuild};
pub use context::{Context, ProjectFiles};
use diagnosis::Diagnosis;
use dockerfiles::Located;

use crate::blame::{self, BlameInput, Verdict};
use crate::compare::{Baselines, Comparison};
use crate::log::{Build, Failure, Log, LoggedError, Outcome};
use crate::report::{self, Report};
use crate::script::Script;
use crate::secrets::Masker;

/// Failures past this many, or past about two seconds' work, are listed with no command blamed.
const MAX_BLAMED: usize = 500;
const MAX_EFFORT: usize = 8_000_000;
const MAX_COMPARED: usize = 50;

impl<Files: ProjectFiles> Context<Files> {
    /// The script of a failure in which a process ran.
    pub fn script(&self, build: &Build, failure: &Failure) -> Option<Script> {
        self.locate(&Clues::of_failure(build, failure)).script
    }

    pub fn diagnose<'a>(&self, log: &'a Log, baselines: &Baselines) -> Vec<Diagnosis<'a>> {
        let mut effort = 0;
        let diagnose = |(index, (build, failure))| {
            let clues = Clues::of_failure(build, failure);
            let is_past_limit = index >= MAX_BLAMED || effort > MAX_EFFORT;
            let located = match is_past_limit {
                true => Located::among(&[], Vec::new(), &clues),
                false => self.locate(&clues),
            };
            let mut diagnosis = Diagnosis {
                build,
                failure,
                script: located.script,
                dockerfile: located.dockerfile,
                verdict: None,
                notes: Vec::new(),
                probed: false,
                tied: located.tied,
                comparison: None,
                is_past_limit,
            };
            if is_past_limit {
                return diagnosis;
            }
            if index < MAX_COMPARED {
                diagnosis.comparison =
                    Comparison::new(&diagnosis.failed(&self.knowledge), baselines);
            }
            diagnosis.verdict = self.blame(&diagnosis);
            effort += diagnosis.verdict.as_ref().map_or(0, |it| it.effort);
            diagnosis
        };
        log.failures().enumerate().map(diagnose).collect()
    }

    fn blame(&self, diagnosis: &Diagnosis) -> Option<Verdict> {
        let (Some(script), LoggedError::Process(process)) =
            (&diagnosis.script, &diagnosis.failure.error)
        else {
            return None;
        };
        let comparison = diagnosis.comparison.as_ref();
        blame::blame(&BlameInput {
            script,
            output: diagnosis.step().map(|step| &step.output),
            exit: Some(process.exit),
            base_images: &base_images(diagnosis, script),
            knowledge: &self.knowledge,
            suspicions: comparison.map_or(&[], |comparison| &comparison.suspicions),
        })
    }

    /// The report, with its secrets masked.
    pub fn report(&self, log: &Log, diagnoses: &[Diagnosis]) -> Report {
        let mut masker = Masker::default();
        let mut failures = Vec::new();
        for diagnosis in diagnoses {
            let verdict = diagnosis.verdict.as_ref();
            masker.learn_build(diagnosis.build, diagnosis.dockerfile.as_slice());
            masker.learn_failed_step(diagnosis.step(), diagnosis.script.as_ref(), verdict);
            let mut failure = failure::describe(diagnosis, self.dockerfile.as_ref());
            causes::explain(diagnosis, &self.knowledge, &mut failure);
            if let Some(comparison) = &diagnosis.comparison {
                let failed = diagnosis.failed(&self.knowledge);
                let (baseline, changes) = comparison.changes(&failed, verdict, &mut masker);
                (failure.baseline, failure.changes) = (Some(baseline), changes);
            }
            failures.push(failure);
        }
        let has_failed = failures.iter().any(|failure| !failure.passed_later);
        let last = log.builds.last().map(|build| build.outcome);
        let mut report = Report {
            version: report::VERSION,
            outcome: has_failed.then_some(Outcome::Failed).or(last),
            failures,
            warnings: self.warnings(log, &mut masker),
            findings: log.findings.clone(),
        };
        masker.mask_report(&mut report);
        report
    }
}

/// The images that a step's container is made from, as far as the Dockerfile or the log tells.
fn base_images(diagnosis: &Diagnosis, script: &Script) -> Vec<String> {
    let (build, origin) = (diagnosis.build, script.origin().into_iter());
    let written = origin.flat_map(|it| it.dockerfile.base_images(it.instruction, &build.arguments));
    let logged = clues::logged_bases(build, diagnosis.step().map(|step| &step.name));
    Vec::from_iter(written.chain(logged.into_iter().map(str::to_owned)))
}
