//! The parts of GitHub's REST API that runblame reads.

use std::fmt;
use std::rc::Rc;

use jiff::Timestamp;
use serde::Deserialize;

use super::address::RunAddress;
use super::client::{Api, GitTree, JSON};
use super::error::Error;
use crate::log::{Log, input};
use crate::secrets::percent_encoded;

/// A matrix has 256 jobs at most, and a page holds 100.
const MAX_PAGES_OF_JOBS: usize = 20;
const MAX_FILE_BYTES: u64 = 8 << 20;
const RAW: &str = "application/vnd.github.raw+json";

#[derive(Deserialize)]
pub struct Run {
    pub(super) id: u64,
    name: Option<String>,
    run_number: u64,
    workflow_id: u64,
    pub(super) created_at: Timestamp,
    pub(super) head_branch: Option<String>,
    pub head_sha: String,
    pub(super) conclusion: Option<Conclusion>,
    pub(super) repository: Named,
    /// Absent when the fork has been deleted.
    pub(super) head_repository: Option<Named>,
    pull_requests: Option<Vec<PullRequest>>,
}

#[derive(Deserialize)]
pub struct Job {
    id: u64,
    pub name: String,
    /// Absent until the job ends.
    pub(super) conclusion: Option<Conclusion>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Conclusion {
    Success,
    Failure,
    TimedOut,
    Cancelled,
    #[serde(other)]
    Other,
}

pub(super) enum Ended {
    Anyhow,
    Green,
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub full_name: String,
}

#[derive(Deserialize)]
struct PullRequest {
    base: Base,
}

#[derive(Deserialize)]
struct Base {
    r#ref: String,
}

impl Run {
    pub fn passed(&self) -> bool {
        self.conclusion == Some(Conclusion::Success)
    }

    pub(super) fn comes_from(&self, repository: &str) -> bool {
        let source = self.head_repository.as_ref();
        source.is_some_and(|source| source.full_name.eq_ignore_ascii_case(repository))
    }

    /// `run 41 on main, 3f2a91c`.
    pub(super) fn label(&self) -> String {
        let branch = self.head_branch.as_ref().map(|name| format!(" on {name}"));
        let (number, branch) = (self.run_number, branch.unwrap_or_default());
        format!("run {number}{branch}, {:.7}", self.head_sha)
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let workflow = self.name.as_deref().unwrap_or("workflow");
        write!(formatter, "{workflow}, {}", self.label())
    }
}

impl Api {
    pub fn run(&self, address: &RunAddress) -> Result<Run, Error> {
        self.json(&run_path(address.run, address.attempt))
    }

    /// Those of the newest attempt, unless another is named.
    pub(super) fn jobs(&self, run: u64, attempt: Option<u32>) -> Result<Vec<Job>, Error> {
        #[derive(Deserialize)]
        struct Page {
            jobs: Vec<Job>,
        }
        let path = run_path(run, attempt) + "/jobs?per_page=100";
        let pages: Vec<Page> = self.pages(&path, MAX_PAGES_OF_JOBS)?;
        Ok(pages.into_iter().flat_map(|page| page.jobs).collect())
    }

    pub(super) fn job(&self, id: u64) -> Result<Job, Error> {
        self.json(&format!("/actions/jobs/{id}"))
    }

    pub(super) fn log(&self, job: &Job) -> Result<Log, Error> {
        match self.download(&format!("/actions/jobs/{}/logs", job.id), JSON) {
            Err(Error::NotFound) => Err(Error::Expired),
            body => Ok(input::read(body?.into_reader())?),
        }
    }

    pub(super) fn failed_runs(&self, branch: &str) -> Result<Vec<Run>, Error> {
        let query = format!("branch={}&status=failure", escaped(branch));
        self.runs("/actions/runs", &query)
    }

    /// Runs of the same workflow that were made no later than this one.
    pub(super) fn runs_up_to(
        &self,
        run: &Run,
        branch: Option<&str>,
        wanted: Ended,
    ) -> Result<Vec<Run>, Error> {
        let created = escaped(&format!("<={}", run.created_at));
        let status = match wanted {
            Ended::Anyhow => "",
            Ended::Green => "&status=success",
        };
        let path = format!("/actions/workflows/{}/runs", run.workflow_id);
        let branch = branch
            .map(|it| format!("branch={}&", escaped(it)))
            .unwrap_or_default();
        let query = format!("{branch}created={created}{status}");
        self.runs(&path, &query)
    }

    /// The first page, newest first.
    fn runs(&self, path: &str, query: &str) -> Result<Vec<Run>, Error> {
        #[derive(Deserialize)]
        struct Page {
            workflow_runs: Vec<Run>,
        }
        let page: Page = self.json(&format!("{path}?{query}&per_page=30"))?;
        Ok(page.workflow_runs)
    }

    /// The branch that a pull request's run is to be merged into, or else the default branch.
    pub(super) fn base_branch(&self, run: &Run) -> Result<String, Error> {
        #[derive(Deserialize)]
        struct Settings {
            default_branch: String,
        }
        if let Some(request) = run.pull_requests.iter().flatten().next() {
            return Ok(request.base.r#ref.clone());
        }
        Ok(self.json::<Settings>("")?.default_branch)
    }

    /// Asks once for each commit.
    pub(super) fn tree(&self, commit: &str) -> Result<Rc<GitTree>, Error> {
        let ask = || {
            self.json(&format!("/git/trees/{}?recursive=1", escaped(commit)))
                .map(Rc::new)
        };
        let mut trees = self.trees.borrow_mut();
        trees.entry(commit.to_owned()).or_insert_with(ask).clone()
    }

    /// Asks once for each file of each commit.
    pub(super) fn file(&self, commit: &str, name: &str) -> Result<Option<String>, Error> {
        let path = format!("/contents/{}?ref={}", escaped(name), escaped(commit));
        let ask = |path: &String| {
            let body = match self.download(path, RAW) {
                Err(Error::NotFound) => return Ok(None),
                body => body?.into_with_config().limit(MAX_FILE_BYTES),
            };
            let bytes = body.read_to_vec().map_err(Error::bad_answer)?;
            Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
        };
        self.files
            .borrow_mut()
            .entry(path)
            .or_insert_with_key(ask)
            .clone()
    }
}

fn run_path(run: u64, attempt: Option<u32>) -> String {
    let attempt = attempt.map(|number| format!("/attempts/{number}"));
    format!("/actions/runs/{run}{}", attempt.unwrap_or_default())
}

/// Fit for a URL's path or query.
fn escaped(text: &str) -> String {
    percent_encoded(text).replace("%2F", "/")
}
