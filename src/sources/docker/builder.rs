//! The builds that a builder remembers, through `docker buildx history`.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::Stdio;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::client::{self, ask};
use super::{Client, Error, Target, is_probed, local_state};
use crate::compare::GoodBuild;
use crate::log::{Build, Log, Outcome, input};
use crate::report::BaselineSource;

/// A cached step has no output, so one good build is often not enough.
const GOOD_BUILDS: usize = 5;
/// How far back to look for a failure. Each one read takes a tenth of a second.
const RECENT_BUILDS: usize = 8;
/// Compose starts the builds of its services within this time.
const TOGETHER: SignedDuration = SignedDuration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Record {
    /// `builder/node/id`.
    #[serde(rename = "ref")]
    pub(super) reference: String,
    /// The context, the Dockerfile and the stage, in short.
    name: String,
    pub status: RecordStatus,
    pub created_at: Timestamp,
    completed_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum RecordStatus {
    Completed,
    Running,
    /// Failed or cancelled.
    #[serde(other)]
    Stopped,
}

impl Record {
    pub fn id(&self) -> &str {
        self.reference.rsplit('/').next().unwrap_or_default()
    }

    fn began_with(&self, other: &Self) -> bool {
        let outlasts = |one: &Self, start| one.completed_at.is_none_or(|end| end > start);
        self.created_at.duration_since(other.created_at).abs() < TOGETHER
            && outlasts(self, other.created_at)
            && outlasts(other, self.created_at)
    }
}

pub struct Builder {
    client: Client,
    /// Newest first.
    pub records: Vec<Record>,
}

impl Builder {
    pub fn open(client: Client) -> Result<Self, Error> {
        let command = "buildx history ls";
        let mut list = client.buildx(&["history", "ls", "--format=json"]);
        let mut records = serde_json::Deserializer::from_slice(&ask(&mut list, command)?)
            .into_iter()
            .collect::<Result<Vec<Record>, _>>()
            .map_err(|cause| Error::Answer { command, cause })?;
        records.sort_by_key(|record| std::cmp::Reverse(record.created_at));
        Ok(Self { client, records })
    }

    /// Forgets the builds whose context was another folder than those of `targets`.
    pub fn keep_builds_of(&mut self, targets: &[Target]) {
        let folders: Vec<_> = (targets.iter())
            .filter_map(|target| Path::new(&target.context).canonicalize().ok())
            .collect();
        self.records.retain(|record| {
            local_state::context(&self.client, record).is_some_and(|used| folders.contains(&used))
        });
    }

    /// A build, and those that the same bake or Compose command started.
    pub fn with_siblings<'a>(&'a self, record: &'a Record) -> Vec<&'a Record> {
        let group = local_state::group(&self.client, record);
        let is_sibling = |other: &&Record| match &group {
            Some(ids) => ids.iter().any(|id| id == other.id()),
            None => *other == record || other.began_with(record),
        };
        self.records.iter().filter(is_sibling).collect()
    }

    /// The builds with these ids, oldest first.
    pub fn read<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<Log, Error> {
        let mut export = self.client.buildx(&["history", "export"]);
        let mut errors = tempfile::tempfile()?;
        export.arg("--").args(ids);
        export.stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let mut child = client::spawn(&mut export)?;
        let log = child.stdout.take().map(input::read);
        let passed = child.wait()?.success();
        let mut said = String::new();
        errors.rewind()?;
        errors.read_to_string(&mut said)?;
        match log {
            Some(log) if passed || said.is_empty() => Ok(log?),
            _ => Err(client::refusal("buildx history export", &said)),
        }
    }

    /// The newest build of this very Dockerfile with the same settings, if it failed.
    pub(super) fn failure_of(&self, target: &Target, dockerfile: &str) -> Option<Log> {
        let folder = Path::new(&target.context).canonicalize().ok();
        let records = self.records.iter().filter(|record| {
            record.status != RecordStatus::Running
                && local_state::context(&self.client, record) == folder
        });
        let is_same = |build: &Build| {
            // The client adds the proxies of its configuration.
            let given =
                |(name, _): &&(String, String)| !name.to_ascii_lowercase().ends_with("_proxy");
            let mut arguments: Vec<_> = build.arguments.iter().filter(given).collect();
            arguments.sort();
            build
                .dockerfile
                .as_ref()
                .is_some_and(|source| source.text == dockerfile)
                && arguments
                    .into_iter()
                    .eq(target.arguments.iter().filter(given))
        };
        let mut logs = records
            .take(RECENT_BUILDS)
            .filter_map(|record| Some((record, self.read([record.id()]).ok()?)));
        let (_, log) = logs.find(|(record, log)| {
            log.builds.first().is_some_and(is_same) && self.aims_at(record, target)
        })?;
        (!log.builds[0].failures.is_empty()).then_some(log)
    }

    fn aims_at(&self, record: &Record, target: &Target) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Aim {
            target: Option<String>,
            #[serde(default)]
            platform: Vec<String>,
        }
        let mut inspect = self
            .client
            .buildx(&["history", "inspect", "--format=json", record.id()]);
        let answer = ask(&mut inspect, "buildx history inspect").unwrap_or_default();
        serde_json::from_slice(&answer)
            .is_ok_and(|aim: Aim| aim.target == target.stage && aim.platform == target.platforms)
    }

    /// The builds of the same targets that passed before these, newest first.
    pub fn good_builds(&self, failed: &[&Record]) -> Vec<GoodBuild> {
        let folder = |record| local_state::context(&self.client, record);
        let is_baseline = |good: &&Record| {
            good.status == RecordStatus::Completed
                && failed.iter().any(|failed| {
                    failed.name == good.name
                        && good.created_at < failed.created_at
                        && folder(failed) == local_state::context(&self.client, good)
                })
        };
        let earlier = self.records.iter().filter(is_baseline);
        let good: Vec<&Record> = earlier.take(GOOD_BUILDS * failed.len()).collect();
        if good.is_empty() {
            return Vec::new();
        }
        // The failure is worth reporting even if the builder has just dropped an old record.
        let log = self.read(good.iter().map(|record| record.id()));
        let builds = log.unwrap_or_default().builds.into_iter().rev().zip(good);
        builds
            .filter(|(build, _)| build.outcome == Outcome::Passed && !is_probed(build))
            .map(|(build, record)| GoodBuild {
                build,
                source: BaselineSource::Builder,
                label: record.created_at.strftime("%F %R UTC").to_string(),
            })
            .collect()
    }
}
