//! Makes one report of a run's jobs. What several jobs share is told once, with their names.

use super::gaps::name_jobs;
use crate::log::Outcome;
use crate::report::{self, Change, Failure, Report};

/// `reports` has each job's masked name with its report.
pub fn merge(reports: Vec<(String, Report)>) -> Report {
    let (mut failures, mut findings) = (Vec::new(), Vec::new());
    let (mut warnings, mut outcomes) = (Vec::new(), Vec::new());
    for (job, report) in reports {
        for failure in report.failures {
            add(&mut failures, failure, &job, is_same_failure);
        }
        for finding in report.findings {
            let repeat = add(&mut findings, finding, &job, |a, b| a.message == b.message);
            if let Some((first, again)) = repeat {
                first.count += again.count;
            }
        }
        for warning in report.warnings {
            add(&mut warnings, warning, &job, |a, b| {
                a.location == b.location && a.failure.command == b.failure.command
            });
        }
        outcomes.extend(report.outcome);
    }
    for (failure, jobs) in &mut failures {
        failure.notes.insert(0, format!("in {}", name_jobs(jobs)));
    }
    for (finding, jobs) in &mut findings {
        finding.message = format!("In {}: {}", name_jobs(jobs), finding.message);
    }
    let worst_first = [Outcome::Failed, Outcome::Unfinished, Outcome::Passed];
    Report {
        version: report::VERSION,
        outcome: worst_first
            .into_iter()
            .find(|outcome| outcomes.contains(outcome)),
        failures: failures.into_iter().map(|(failure, _)| failure).collect(),
        warnings: warnings.into_iter().map(|(warning, _)| warning).collect(),
        findings: findings.into_iter().map(|(finding, _)| finding).collect(),
    }
}

/// A repeat only adds its job's name, and comes back with the item that it repeats.
fn add<'a, T>(
    items: &'a mut Vec<(T, Vec<String>)>,
    item: T,
    job: &str,
    is_same: impl Fn(&T, &T) -> bool,
) -> Option<(&'a mut T, T)> {
    let Some(index) = items.iter().position(|(first, _)| is_same(first, &item)) else {
        items.push((item, vec![job.to_owned()]));
        return None;
    };
    let (first, jobs) = &mut items[index];
    if jobs.last().is_none_or(|last| last != job) {
        jobs.push(job.to_owned());
    }
    Some((first, item))
}

/// Equal in all that the reader would act on.
fn is_same_failure(one: &Failure, other: &Failure) -> bool {
    fn essence(failure: &Failure) -> impl PartialEq {
        let related = failure.changes.iter().filter(|change| change.related);
        let platform = failure.step.as_ref().map(|step| &step.platform);
        (
            (failure.kind, &failure.message, failure.exit_code),
            (&failure.location, platform, failure.passed_later),
            failure.script.as_ref().map(|script| &script.text),
            failure.candidates.first().map(|culprit| culprit.offset),
            &failure.output,
            Vec::from_iter(related.map(|Change { before, after, .. }| (before, after))),
        )
    }
    essence(one) == essence(other)
}
