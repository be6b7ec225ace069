//! The ways to name a repository and a run.

use std::fmt;
use std::str::FromStr;

use super::error::Error;
use crate::sources::git::Remote;

#[derive(Debug, Clone)]
pub struct Repository {
    /// As a browser shows it, in lower case. Absent for the usual server.
    pub(super) host: Option<String>,
    /// `owner/name`, safe to put in a URL.
    pub(super) name: String,
}

#[derive(Debug, Clone, Default)]
pub struct RunAddress {
    pub repository: Option<Repository>,
    pub run: u64,
    pub(super) attempt: Option<u32>,
    pub(super) job: Option<u64>,
}

impl Repository {
    fn new(host: Option<&str>, owner: &str, name: &str) -> Option<Self> {
        let is_plain = |part: &str| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
            part.bytes().all(is_allowed) && !matches!(part, "" | "." | "..")
        };
        let is_host = |host: &str| !host.starts_with('-') && host.splitn(2, ':').all(is_plain);
        (is_plain(owner) && is_plain(name) && host.is_none_or(is_host)).then(|| Self {
            host: host.map(str::to_ascii_lowercase),
            name: format!("{owner}/{name}"),
        })
    }

    /// From an HTTPS or SSH remote, whose port and credentials say nothing about the API.
    pub(super) fn of_remote(remote: &str) -> Option<Self> {
        let Remote { host, path } = Remote::parse(remote);
        let (owner, name) = path.split_once('/')?;
        Self::new(Some(&host), owner, name)
    }
}

impl FromStr for Repository {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match Vec::from_iter(text.split('/'))[..] {
            [owner, name] => Self::new(None, owner, name),
            [host, owner, name] => Self::new(Some(host), owner, name),
            _ => Self::of_remote(text),
        }
        .ok_or(Error::NotARepository)
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl FromStr for RunAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().parse() {
            Ok(run) => Ok(Self {
                run,
                ..Self::default()
            }),
            Err(_) => of_url(text.trim()).ok_or(Error::NotARun),
        }
    }
}

fn of_url(url: &str) -> Option<RunAddress> {
    let url = url.split(['?', '#']).next()?;
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let parts = Vec::from_iter(url.split('/'));
    let [host, owner, name, "actions", "runs", run, ref rest @ ..] = parts[..] else {
        return None;
    };
    let after = |word| rest.iter().skip_while(|part| **part != word).nth(1);
    Some(RunAddress {
        repository: Some(Repository::new(Some(host), owner, name)?),
        run: run.parse().ok()?,
        attempt: after("attempts").map(|n| n.parse()).transpose().ok()?,
        job: after("job").map(|id| id.parse()).transpose().ok()?,
    })
}
