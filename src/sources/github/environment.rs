//! The repository and the run that are meant when none is named.

use std::{env, fs};

use serde::Deserialize;

use super::address::{Repository, RunAddress};
use super::client::Api;
use super::error::Error;
use crate::sources::git;
use crate::sources::variables::{trimmed, variable};

#[derive(Deserialize)]
struct WorkflowEvent {
    workflow_run: TriggeringRun,
}

#[derive(Deserialize)]
struct TriggeringRun {
    id: u64,
    run_attempt: Option<u32>,
}

pub fn current_repository() -> Result<Repository, Error> {
    if let Some(name) = variable("GITHUB_REPOSITORY") {
        return name.parse();
    }
    let mut repository = remote().ok_or(Error::NoRepository)?;
    // A remote's host may be an SSH alias, so a server that was named outranks it.
    if variable("GITHUB_API_URL").is_some() {
        repository.host = None;
    }
    Ok(repository)
}

/// The run that triggered this `workflow_run` job, or else the current branch's newest failed run.
pub fn choose_run(api: &Api) -> Result<RunAddress, Error> {
    if variable("GITHUB_EVENT_NAME").is_some_and(|name| name == "workflow_run") {
        return triggering_run();
    }
    let branch = ask_git(&["symbolic-ref", "--quiet", "--short", "HEAD"])
        .or_else(|| variable("GITHUB_HEAD_REF"))
        .or_else(|| variable("GITHUB_REF_NAME"))
        .ok_or(Error::NoBranch)?;
    // Anyone's fork can have a branch of the same name.
    let clone = remote();
    let newest = api.failed_runs(&branch)?.into_iter().find(|run| {
        let is_source = |clone: &Repository| run.comes_from(&clone.name);
        run.comes_from(&run.repository.full_name) || clone.as_ref().is_some_and(is_source)
    });
    Ok(RunAddress {
        run: newest.ok_or(Error::NoFailedRun(branch))?.id,
        ..RunAddress::default()
    })
}

fn triggering_run() -> Result<RunAddress, Error> {
    let read = || -> std::io::Result<WorkflowEvent> {
        let path = env::var_os("GITHUB_EVENT_PATH").unwrap_or_default();
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    };
    let event = read().map_err(|error| Error::BadEvent(error.to_string()))?;
    Ok(RunAddress {
        run: event.workflow_run.id,
        attempt: event.workflow_run.run_attempt,
        ..RunAddress::default()
    })
}

/// The current branch's remote, or `origin`. `--get-url` only reads git's settings.
fn remote() -> Option<Repository> {
    Repository::of_remote(&ask_git(&["ls-remote", "--get-url"])?)
}

fn ask_git(arguments: &[&str]) -> Option<String> {
    trimmed(&git::ask(&env::current_dir().ok()?, arguments).ok()?)
}
