//! `runblame github`.

use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context as _, Result};

use super::explain;
use super::streams::{TROUBLE, nothing, say};
use crate::sources::github::{self, Api, CommitFiles, Error, Repository, RunAddress};

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "The token comes from GH_TOKEN, GITHUB_TOKEN or `gh auth token`.")]
pub struct Arguments {
    /// A run's id, or the URL of a run, an attempt or a job [default: the run that triggered this workflow_run job, else the branch's newest failed run]
    run: Option<RunAddress>,
    /// The repository, unless a URL names it [default: GITHUB_REPOSITORY, else the git remote]
    #[arg(short = 'R', long, value_name = "[HOST/]OWNER/REPO")]
    repo: Option<Repository>,
    #[command(flatten)]
    options: explain::Options,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut context = self.options.context()?;
        let in_url = self.run.as_ref().and_then(|run| run.repository.clone());
        let named = in_url.or(self.repo);
        let repository = named.map_or_else(github::current_repository, Ok)?;
        let api = Rc::new(Api::of(repository.clone())?);
        let address = match self.run.map_or_else(|| github::choose_run(&api), Ok) {
            Err(error @ Error::NoFailedRun(_)) => return Ok(nothing(error)),
            address => address.with_context(|| format!("cannot choose a run of {repository}"))?,
        };
        let read = || Ok::<_, Error>((api.run(&address)?, github::failed_jobs(&api, &address)?));
        let (run, jobs) =
            read().with_context(|| format!("cannot read run {} of {repository}", address.run))?;
        if jobs.is_empty() {
            let status = nothing(format_args!("no job has failed in {run}"));
            return Ok(if run.passed() {
                ExitCode::SUCCESS
            } else {
                status
            });
        }

        say(format_args!("reading {run}"));
        let jobs = github::fetch(&api, &context, &run, &jobs, say);
        if jobs.is_empty() {
            return Ok(ExitCode::from(TROUBLE));
        }
        context.project.commit_tree = Some(Box::new(CommitFiles {
            api,
            commit: run.head_sha,
            top: context.project.top.clone(),
        }));
        let mut reports = Vec::new();
        for job in jobs {
            let report = self.options.report(&context, &job.log, job.good_runs)?;
            reports.push((job.name, report));
        }
        let report = github::merge(reports);
        if report.outcome.is_none() && report.findings.is_empty() {
            let reason = "no build log or error in the logs of the failed jobs";
            return Ok(nothing(reason));
        }
        self.options.output.print(&report)?;
        Ok(ExitCode::SUCCESS)
    }
}
