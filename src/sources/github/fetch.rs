//! Gathers what is needed to explain a run's failed jobs.

use std::rc::Rc;

use super::address::RunAddress;
use super::api::{Conclusion, Job, Run};
use super::client::Api;
use super::commit_files::CommitFiles;
use super::dockerfiles::Dockerfiles;
use super::error::Error;
use super::gaps::Gaps;
use super::good_runs::EarlierRuns;
use crate::compare::{BaselineSource, GoodRun};
use crate::log::{Build, Log, Outcome, StepStatus};
use crate::secrets::Masker;
use crate::sources::project::Context;

const MAX_JOBS: usize = 40;
/// A good run that took the step from its cache has no output to compare, so older ones are read too.
const MAX_GOOD_LOGS: usize = 3;
const NO_DOCKERFILE: &str = "cannot fetch the Dockerfile for";

pub struct FailedJob {
    /// Masked, since it joins a report that has been masked already.
    pub name: String,
    pub log: Log,
    /// Newest first.
    pub good_runs: Vec<GoodRun>,
}

/// A failure cancels the rest of its matrix, so cancelled jobs count only when none failed.
pub fn failed_jobs(api: &Api, address: &RunAddress) -> Result<Vec<Job>, Error> {
    if let Some(id) = address.job {
        let job = api.job(id)?;
        return match job.conclusion {
            Some(_) => Ok(vec![job]),
            None => Err(Error::StillRunning),
        };
    }
    let failures = [Some(Conclusion::Failure), Some(Conclusion::TimedOut)];
    let has_failed = |job: &Job| failures.contains(&job.conclusion);
    let jobs = api.jobs(address.run, address.attempt)?;
    let (failed, mut others): (Vec<_>, Vec<_>) = jobs.into_iter().partition(has_failed);
    others.retain(|job| job.conclusion == Some(Conclusion::Cancelled));
    Ok(if failed.is_empty() { others } else { failed })
}

/// Every failed log comes before any extra, so that a rate limit costs only the comparison.
/// `warn` is told what could not be had, a masked line each.
pub fn fetch(
    api: &Rc<Api>,
    context: &Context,
    run: &Run,
    jobs: &[Job],
    warn: fn(String),
) -> Vec<FailedJob> {
    let mut fetcher = Fetcher {
        api,
        top: &context.project.top,
        good_runs: EarlierRuns::before(api, run),
        dockerfiles: Dockerfiles::new(api, context, &run.head_sha),
        gaps: Gaps::default(),
    };
    let mut logs = Vec::new();
    for job in jobs.iter().take(MAX_JOBS) {
        match api.log(job) {
            Ok(log) => logs.push((job, log)),
            Err(error) => fetcher.gaps.add("cannot read the log of", job, error),
        }
    }
    // A matrix puts its values in the names of its jobs.
    let mut masker = Masker::default();
    for build in logs.iter().flat_map(|(_, log)| &log.builds) {
        masker.learn_build(build, &[]);
        for failure in &build.failures {
            masker.learn_failed_step(build.step_of(failure), None, None);
        }
    }
    let mask = |text: &String| masker.mask(text).into_owned();
    let complete = |(job, mut log): (&Job, Log)| {
        fetcher.add_dockerfiles(job, &mut log);
        FailedJob {
            name: mask(&job.name),
            good_runs: fetcher.good_runs(job, &log),
            log,
        }
    };
    let fetched = logs.into_iter().map(complete).collect();
    fetcher.gaps.lines().iter().map(mask).for_each(warn);
    let count = jobs.len();
    if count > MAX_JOBS {
        warn(format!(
            "only the first {MAX_JOBS} of {count} jobs were read; give a job's URL for another"
        ));
    }
    fetched
}

struct Fetcher<'a> {
    api: &'a Rc<Api>,
    top: &'a str,
    good_runs: EarlierRuns<'a>,
    dockerfiles: Dockerfiles<'a>,
    gaps: Gaps,
}

impl Fetcher<'_> {
    fn add_dockerfiles(&mut self, job: &Job, log: &mut Log) {
        for build in &mut log.builds {
            match self.dockerfiles.of_failed(build, &job.name) {
                Ok(source) => build.dockerfile = source,
                Err(error) => self.gaps.add(NO_DOCKERFILE, job, error),
            }
        }
    }

    fn good_runs(&mut self, job: &Job, failed: &Log) -> Vec<GoodRun> {
        let mut good_runs = Vec::new();
        if failed.failures().next().is_none() {
            return good_runs;
        }
        let mut reason = "it passed in no recent run of this branch or its base".to_owned();
        for found in self.good_runs.of_job(&job.name).take(MAX_GOOD_LOGS) {
            let (run, log) = match found.and_then(|(run, job)| Ok((run, self.api.log(job)?))) {
                Ok(found) => found,
                Err(error) => {
                    reason = error.to_string();
                    continue;
                }
            };
            "its last good runs built no image".clone_into(&mut reason);
            let mut builds = log.builds;
            builds.retain(|build| build.outcome == Outcome::Passed);
            let is_enough = !builds.is_empty() && !skipped_a_failed_step(&builds, failed);
            for mut build in builds.into_iter().rev() {
                match self.dockerfiles.of_good(&build, &run.head_sha, failed) {
                    Ok(source) => build.dockerfile = source,
                    Err(error) => self.gaps.add(NO_DOCKERFILE, job, error),
                }
                build.revision = Some(run.head_sha.clone());
                let mut good_run = GoodRun::of_build(build, BaselineSource::Github, run.label());
                good_run.files = Some(Rc::new(CommitFiles {
                    api: Rc::clone(self.api),
                    commit: run.head_sha.clone(),
                    top: self.top.to_owned(),
                }));
                good_runs.push(good_run);
            }
            if is_enough {
                break;
            }
        }
        if good_runs.is_empty() {
            self.gaps
                .add("no good run to compare with for", job, reason);
        }
        good_runs
    }
}

fn skipped_a_failed_step(good: &[Build], failed: &Log) -> bool {
    let steps = failed
        .failures()
        .filter_map(|(build, failure)| build.step_of(failure));
    let failed = Vec::from_iter(steps.map(|step| &step.name.instruction));
    let mut steps = good.iter().flat_map(|build| &build.steps);
    steps.any(|step| step.status == StepStatus::Cached && failed.contains(&&step.name.instruction))
}
