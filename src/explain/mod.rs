//! Takes a log through the stages: script, blame, cause, comparison, advice, report.

mod bare;
mod causes;
mod clues;
mod confirm;
mod context;
mod diagnosis;
mod dockerfiles;
mod failure;
mod files;
mod inside;
mod warnings;

pub use clues::{Clues, holds_a_stage};
pub use confirm::{Confirmation, ProbedBuild};
pub use context::{Context, ProjectFiles};
use diagnosis::Diagnosis;
use dockerfiles::Located;

use crate::blame::{self, BlameInput, Certainty};
use crate::compare::{Baselines, Comparison, Failed};
use crate::log::{Build, Failure, Log, Outcome};
use crate::report::{self, Report, Warning};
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
                files: None,
                notes: Vec::new(),
                probed: false,
                tied: located.tied,
                comparison: None,
                is_past_limit,
            };
            if is_past_limit {
                return diagnosis;
            }
            let script = diagnosis.script.as_ref();
            let linked = script.and_then(|it| self.with_files(build, diagnosis.step(), it));
            diagnosis.files = linked.map(|script| diagnosis::Files {
                script,
                verdict: None,
            });
            if index < MAX_COMPARED {
                diagnosis.comparison = Comparison::new(&self.failed(&diagnosis), baselines);
            }
            self.blame(&mut diagnosis);
            effort += diagnosis.verdict.as_ref().map_or(0, |it| it.effort);
            diagnosis
        };
        log.failures().enumerate().map(diagnose).collect()
    }

    /// Blames one of the step's own commands first, which stands if its files turn out not to fit.
    fn blame(&self, diagnosis: &mut Diagnosis) -> Option<()> {
        let (script, process) = (diagnosis.script.as_ref()?, diagnosis.failure.process()?);
        let comparison = diagnosis.comparison.as_ref();
        let input = BlameInput {
            script,
            output: diagnosis.step().map(|step| &step.output),
            exit: Some(process.exit),
            base_images: &diagnosis.base_images(),
            knowledge: &self.knowledge,
            suspicions: comparison.map_or(&[], |comparison| &comparison.suspicions),
            within: None,
        };
        let outer = diagnosis.verdict.insert(blame::blame(&input)?);
        let diagnosis::Files { script, verdict } = diagnosis.files.as_mut()?;
        let is_proven = outer.certainty == Certainty::Proven;
        *verdict = blame::blame(&BlameInput {
            script,
            within: is_proven.then_some(outer.suspects[0].command),
            ..input
        });
        outer.learn_from(verdict.as_ref()?, script);
        Some(())
    }

    fn failed<'a>(&'a self, diagnosis: &'a Diagnosis) -> Failed<'a> {
        Failed {
            build: diagnosis.build,
            failure: diagnosis.failure,
            step: diagnosis.step(),
            script: diagnosis.script.as_ref(),
            linked: diagnosis.linked(),
            place: diagnosis
                .instruction()
                .filter(|it| it.dockerfile.is_whole()),
            knowledge: &self.knowledge,
            tree: self.project.tree(),
            contexts: self.contexts_of(diagnosis.build),
        }
    }

    /// The report, with its secrets masked.
    pub fn report(&self, log: &Log, diagnoses: &[Diagnosis]) -> Report {
        let bare = diagnoses.is_empty().then(|| bare::as_failed(log)).flatten();
        if let Some(report) = bare.and_then(|log| self.report_if_clear(&log)) {
            return report;
        }
        let mut masker = Masker::default();
        let warnings = self.warnings(log, &mut masker);
        let failures = Vec::from_iter(diagnoses.iter().map(|diagnosis| {
            let own = warnings
                .iter()
                .filter(|(build, _)| std::ptr::eq(*build, diagnosis.build));
            let own = Vec::from_iter(own.map(|(_, warning)| warning.clone()));
            self.describe(diagnosis, &own, &mut masker)
        }));
        let has_failed = failures.iter().any(|failure| !failure.passed_later);
        let last = log.builds.last().map(|build| build.outcome);
        let mut report = Report {
            version: report::VERSION,
            outcome: has_failed.then_some(Outcome::Failed).or(last),
            failures,
            warnings: warnings.into_iter().map(|(_, warning)| warning).collect(),
            findings: log.findings.clone(),
        };
        masker.mask_report(&mut report);
        report
    }

    fn report_if_clear(&self, log: &Log) -> Option<Report> {
        let diagnoses = self.diagnose(log, &Baselines::default());
        let failure = failure::describe(diagnoses.first()?, None);
        let is_clear = self.cause(&diagnoses[0], &failure).is_clear;
        is_clear.then(|| self.report(log, &diagnoses))
    }

    fn describe(
        &self,
        diagnosis: &Diagnosis,
        unnoticed: &[Warning],
        masker: &mut Masker,
    ) -> report::Failure {
        let verdict = diagnosis.verdict.as_ref();
        masker.learn_build(diagnosis.build, diagnosis.dockerfile.as_slice());
        masker.learn_failed_step(diagnosis.step(), diagnosis.script.as_ref(), verdict);
        let mut failure = failure::describe(diagnosis, self.dockerfile.as_ref());
        if diagnosis.is_past_limit {
            return failure;
        }
        if let Some(files) = &diagnosis.files {
            masker.learn_failed_step(
                diagnosis.step(),
                Some(&files.script),
                files.verdict.as_ref(),
            );
            inside::describe(diagnosis, masker, &mut failure);
        }
        let explanation = self.cause(diagnosis, &failure);
        failure.output.clone_from(&explanation.quoted);
        if let Some(comparison) = &diagnosis.comparison {
            let (failed, verdict) = (self.failed(diagnosis), diagnosis.deepest());
            let (baseline, changes) = comparison.changes(&failed, verdict, &failure.output, masker);
            (failure.baseline, failure.changes) = (Some(baseline), changes);
        }
        self.advise(diagnosis, explanation, unnoticed, &mut failure);
        failure
    }
}
