//! Gathers what is needed to explain a run's failed jobs.

use super::api::Conclusion;
use super::dockerfiles::Dockerfiles;
use super::gaps::Gaps;
use super::good_runs::GoodRuns;
use super::{Api, Error, Job, Run, RunAddress};
use crate::compare::GoodBuild;
use crate::explain::Context;
use crate::log::{Build, Log, Outcome, Status};
use crate::report::BaselineSource;

const MOST_JOBS: usize = 40;
/// A good run that took the step from its cache has no output to compare, so older ones are read too.
const MOST_GOOD_LOGS: usize = 3;
const NO_DOCKERFILE: &str = "cannot fetch the Dockerfile for";

pub struct FailedJob {
    pub name: String,
    pub log: Log,
    /// Newest first.
    pub good_builds: Vec<GoodBuild>,
}

pub struct Fetched {
    pub jobs: Vec<FailedJob>,
    /// What could not be had, a line each.
    pub gaps: Vec<String>,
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
    let (failed, mut others): (Vec<_>, Vec<_>) = api
        .jobs(address.run, address.attempt)?
        .into_iter()
        .partition(|job| {
            matches!(
                job.conclusion,
                Some(Conclusion::Failure | Conclusion::TimedOut)
            )
        });
    others.retain(|job| job.conclusion == Some(Conclusion::Cancelled));
    Ok(if failed.is_empty() { others } else { failed })
}

/// Every failed log comes before any extra, so that a rate limit costs only the comparison.
pub fn fetch(api: &Api, context: &Context, run: &Run, jobs: &[Job]) -> Fetched {
    let mut search = Search {
        api,
        good_runs: GoodRuns::before(api, run),
        dockerfiles: Dockerfiles::new(api, context, &run.head_sha),
        gaps: Gaps::default(),
    };
    let mut logs = Vec::new();
    for job in jobs.iter().take(MOST_JOBS) {
        match api.log(job) {
            Ok(log) => logs.push((job, log)),
            Err(error) => search.gaps.add("cannot read the log of", job, error),
        }
    }
    let complete = |(job, mut log): (&Job, Log)| {
        search.add_dockerfiles(job, &mut log);
        FailedJob {
            name: job.name.clone(),
            good_builds: search.good_builds(job, &log),
            log,
        }
    };
    let fetched = logs.into_iter().map(complete).collect();
    let mut gaps = search.gaps.lines();
    if jobs.len() > MOST_JOBS {
        gaps.push(format!(
            "only the first {MOST_JOBS} of {} jobs were read; give a job's URL for another",
            jobs.len()
        ));
    }
    Fetched {
        jobs: fetched,
        gaps,
    }
}

struct Search<'a> {
    api: &'a Api,
    good_runs: GoodRuns<'a>,
    dockerfiles: Dockerfiles<'a>,
    gaps: Gaps,
}

impl Search<'_> {
    fn add_dockerfiles(&mut self, job: &Job, log: &mut Log) {
        for build in &mut log.builds {
            match self.dockerfiles.of_failed(build, &job.name) {
                Ok(source) => build.dockerfile = source,
                Err(error) => self.gaps.add(NO_DOCKERFILE, job, error),
            }
        }
    }

    fn good_builds(&mut self, job: &Job, failed: &Log) -> Vec<GoodBuild> {
        let mut good_builds = Vec::new();
        if failed.failures().next().is_none() {
            return good_builds;
        }
        let mut reason = "it passed in no recent run of this branch or its base".to_owned();
        for found in self.good_runs.of_job(&job.name).take(MOST_GOOD_LOGS) {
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
                let paths = failed
                    .builds
                    .iter()
                    .filter_map(|build| build.dockerfile.as_ref());
                let mut sources = paths.map(|source| {
                    self.dockerfiles
                        .of_good(&build, &run.head_sha, &source.name)
                });
                match sources.find_map(Result::transpose).transpose() {
                    Ok(source) => build.dockerfile = source,
                    Err(error) => self.gaps.add(NO_DOCKERFILE, job, error),
                }
                build.revision = Some(run.head_sha.clone());
                good_builds.push(GoodBuild {
                    build,
                    source: BaselineSource::Github,
                    label: run.label(),
                });
            }
            if is_enough {
                break;
            }
        }
        if good_builds.is_empty() {
            self.gaps
                .add("no good run to compare with for", job, reason);
        }
        good_builds
    }
}

fn skipped_a_failed_step(good: &[Build], failed: &Log) -> bool {
    let mut cached = good
        .iter()
        .flat_map(|build| &build.steps)
        .filter(|step| step.status == Status::Cached);
    cached.any(|cached| {
        let mut steps = failed
            .failures()
            .filter_map(|(build, failure)| build.steps.get(failure.step?));
        steps.any(|step| step.name.instruction == cached.name.instruction)
    })
}
