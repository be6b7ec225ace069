//! Finds the earlier runs in which a job passed.
//!
//! The API has no such query, so this lists runs and then their jobs: only as far as needed, within
//! fixed bounds, and once for all of a run's failed jobs.

use std::cell::OnceCell;
use std::cmp::Reverse;

use super::api::{Conclusion, Ended, Job, Run};
use super::client::Api;
use super::error::Error;

/// A red run can hold a green job, so this many of a branch's runs count however they ended.
const MAX_RECENT_RUNS: usize = 10;
/// These reach back past a long row of red runs.
const MAX_OLDER_GREEN_RUNS: usize = 3;

type Lazy<T> = OnceCell<Result<Vec<T>, Error>>;

pub struct EarlierRuns<'a> {
    api: &'a Api,
    failed: &'a Run,
    on_same_branch: Lazy<Earlier>,
    on_base_branch: Lazy<Earlier>,
}

struct Earlier {
    run: Run,
    jobs: Lazy<Job>,
}

impl<'a> EarlierRuns<'a> {
    pub fn before(api: &'a Api, failed: &'a Run) -> Self {
        Self {
            api,
            failed,
            on_same_branch: OnceCell::new(),
            on_base_branch: OnceCell::new(),
        }
    }

    /// Newest first, with the same branch before the base branch.
    pub fn of_job(&self, name: &str) -> impl Iterator<Item = Result<(&Run, &Job), Error>> {
        let same = lazily(&self.on_same_branch, || self.list_same_branch());
        let base = lazily(&self.on_base_branch, || self.list_base_branch());
        same.chain(base).filter_map(move |earlier| {
            let Earlier { run, jobs } = match earlier {
                Ok(earlier) => earlier,
                Err(error) => return Some(Err(error)),
            };
            let is_good =
                |job: &Job| job.name == name && job.conclusion == Some(Conclusion::Success);
            let mut jobs = lazily(jobs, || self.api.jobs(run.id, None));
            let found = jobs.find(|job| job.as_ref().map_or(true, |job| is_good(job)))?;
            Some(found.map(|job| (run, job)))
        })
    }

    fn list_same_branch(&self) -> Result<Vec<Earlier>, Error> {
        match (&self.failed.head_branch, &self.failed.head_repository) {
            (Some(branch), Some(source)) => self.list(Some(branch), &source.full_name),
            _ => Ok(Vec::new()),
        }
    }

    fn list_base_branch(&self) -> Result<Vec<Earlier>, Error> {
        let branch = self.api.base_branch(self.failed)?;
        let home = &self.failed.repository.full_name;
        if self.failed.head_branch.as_ref() == Some(&branch) && self.failed.comes_from(home) {
            return Ok(Vec::new());
        }
        let runs = self.list(Some(&branch), home)?;
        // A workflow that runs only on tags has each run on a branch of its own.
        let is_alone = matches!(self.on_same_branch.get(), Some(Ok(own)) if own.is_empty());
        if runs.is_empty() && is_alone {
            self.list(None, home)
        } else {
            Ok(runs)
        }
    }

    /// The API matches a branch by name alone, so the runs of a stranger's fork are left out here.
    fn list(&self, branch: Option<&str>, source: &str) -> Result<Vec<Earlier>, Error> {
        let order = |run: &Run| (run.created_at, run.id);
        let runs_before = |limit, ended| -> Result<Vec<Run>, Error> {
            let mut runs = self.api.runs_up_to(self.failed, branch, ended)?;
            runs.retain(|run| order(run) < limit && run.comes_from(source));
            runs.sort_by_key(|run| Reverse(order(run)));
            Ok(runs)
        };
        let mut runs = runs_before(order(self.failed), Ended::Anyhow)?;
        runs.truncate(MAX_RECENT_RUNS);
        if runs.iter().filter(|run| run.passed()).count() < MAX_OLDER_GREEN_RUNS {
            let oldest = order(runs.last().unwrap_or(self.failed));
            let older = runs_before(oldest, Ended::Green)?;
            runs.extend(older.into_iter().take(MAX_OLDER_GREEN_RUNS));
        }
        let unread = |run| Earlier {
            run,
            jobs: OnceCell::new(),
        };
        Ok(runs.into_iter().map(unread).collect())
    }
}

/// The items of a list that is fetched when the first is wanted, or else the error.
fn lazily<T>(
    list: &Lazy<T>,
    fetch: impl FnOnce() -> Result<Vec<T>, Error>,
) -> impl Iterator<Item = Result<&T, Error>> {
    std::iter::once_with(|| list.get_or_init(fetch)).flat_map(|list| {
        let error = list.as_ref().err().cloned().map(Err);
        list.iter().flatten().map(Ok).chain(error)
    })
}
