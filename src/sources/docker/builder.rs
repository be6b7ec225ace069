//! The builds that a builder remembers, through `docker buildx history`.

use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::Stdio;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use super::client::{self, Client, ask, ask_json};
use super::error::Error;
use super::local_state;
use super::rebuild::is_probed;
use super::target::BuildTarget;
use crate::compare::{BaselineSource, GoodRun};
use crate::log::{Build, Log, Outcome, input};
use crate::sources::project::{Project, with_slashes};

const DEFAULT_BUILDER: &str = "default";
/// A cached step has no output, so one good build is often not enough.
const MAX_GOOD_BUILDS: usize = 5;
/// How far back to look for a failure. Each one read takes a tenth of a second.
const MAX_RECENT_BUILDS: usize = 8;
/// Compose starts the builds of its services within this time.
const TOGETHER: SignedDuration = SignedDuration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct BuildRecord {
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

impl BuildRecord {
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

pub struct Builder<'p> {
    project: &'p Project,
    pub client: Client,
    /// Newest first.
    pub records: Vec<BuildRecord>,
}

impl<'p> Builder<'p> {
    pub fn open(client: Client, project: &'p Project) -> Result<Self, Error> {
        let command = "buildx history ls";
        let mut list = client.buildx(&["history", "ls", "--format=json"]);
        let mut records = serde_json::Deserializer::from_slice(&ask(&mut list, command)?)
            .into_iter()
            .collect::<Result<Vec<BuildRecord>, _>>()
            .map_err(|cause| Error::Answer(command, cause))?;
        records.sort_by_key(|record| std::cmp::Reverse(record.created_at));
        Ok(Self {
            project,
            client,
            records,
        })
    }

    /// Forgets the builds whose context was another folder than those of `targets`.
    pub fn keep_builds_of(&mut self, targets: &[BuildTarget]) {
        let folders = Vec::from_iter(targets.iter().filter_map(BuildTarget::folder));
        self.records.retain(|record| {
            let used = local_state::context(&self.client, &record.reference);
            used.is_some_and(|used| folders.contains(&used))
        });
    }

    /// With the default builder beside it, since that is where a plain `docker build` goes.
    pub fn open_with_default(client: Client, project: &'p Project) -> Result<Vec<Self>, Error> {
        let mut default = client.clone();
        let is_named = default
            .builder
            .replace(DEFAULT_BUILDER.to_owned())
            .is_some();
        let current = Self::open(client, project)?;
        let is_default =
            |record: &BuildRecord| record.reference.split('/').next() == Some(DEFAULT_BUILDER);
        let is_other = !is_named && !current.records.iter().any(is_default);
        let default = is_other
            .then(|| Self::open(default, project).ok())
            .flatten();
        Ok([current].into_iter().chain(default).collect())
    }

    pub fn context(&self, record: &BuildRecord) -> Option<PathBuf> {
        local_state::context(&self.client, &record.reference)
    }

    /// Its context is in the project, or holds it.
    pub fn is_own(&self, record: &BuildRecord) -> bool {
        let root = self.project.root.canonicalize().ok();
        (self.context(record).zip(root))
            .is_some_and(|(context, root)| context.starts_with(&root) || root.starts_with(&context))
    }

    /// The newest build that failed: of this project, or else, with `any_project`, of another.
    pub fn last_failure(
        builders: &[Self],
        any_project: bool,
    ) -> Result<Option<(&Self, &BuildRecord, Log)>, Error> {
        let all = builders
            .iter()
            .flat_map(|builder| builder.records.iter().map(move |record| (builder, record)));
        let mut stopped =
            Vec::from_iter(all.filter(|(_, record)| record.status == RecordStatus::Stopped));
        stopped.retain(|(builder, record)| any_project || builder.is_own(record));
        stopped.sort_by_cached_key(|(builder, record)| {
            std::cmp::Reverse((builder.is_own(record), record.created_at))
        });
        // A cancelled build is listed like a failed one.
        for (builder, record) in stopped {
            let log = builder.read([record.id()])?;
            if log.failures().any(|(build, _)| !is_probed(build)) {
                return Ok(Some((builder, record, log)));
            }
        }
        Ok(None)
    }

    /// A build, and those that the same bake or Compose command started.
    pub fn with_siblings<'a>(&'a self, record: &'a BuildRecord) -> Vec<&'a BuildRecord> {
        let group = local_state::group(&self.client, record.id());
        let is_sibling = |other: &&BuildRecord| match &group {
            Some(ids) => ids.iter().any(|id| id == other.id()),
            None => *other == record || other.began_with(record),
        };
        self.records.iter().filter(is_sibling).collect()
    }

    /// The builds with these ids, oldest first.
    pub fn read<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<Log, Error> {
        let mut export = self.client.buildx(&["history", "export"]);
        let mut errors = tempfile::tempfile()?;
        let ids = Vec::from_iter(ids);
        export.arg("--").args(&ids);
        export.stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let mut child = client::spawn(&mut export)?;
        let log = child.stdout.take().map(input::read);
        let passed = child.wait()?.success();
        let mut said = String::new();
        errors.rewind()?;
        errors.read_to_string(&mut said)?;
        match log {
            Some(log) if passed || said.is_empty() => Ok(self.with_paths(log?, &ids)),
            _ => Err(client::refusal("buildx history export", &said)),
        }
    }

    /// A record has only the last part of its Dockerfile's path, and nothing of its context's.
    fn with_paths(&self, mut log: Log, ids: &[&str]) -> Log {
        let mut records = Vec::from_iter(self.records.iter().rev());
        records.retain(|record| ids.contains(&record.id()));
        if records.len() == log.builds.len() {
            for (build, record) in log.builds.iter_mut().zip(records) {
                let context = self.context(record);
                build.contexts.main = context.and_then(|it| self.project.open_context(&it).ok());
                if let Some(source) = &mut build.dockerfile
                    && let Some(path) =
                        local_state::dockerfile(&self.client, &record.reference, &source.name)
                {
                    source.name = match self.project.read_dockerfile(&path) {
                        Ok(on_disk) => on_disk.source.name.clone(),
                        Err(_) => with_slashes(&path),
                    };
                }
            }
        }
        log
    }

    /// The newest build of this very Dockerfile with the same settings, if it failed.
    pub(super) fn failure_of(&self, target: &BuildTarget, dockerfile: &str) -> Option<Log> {
        let folder = target.folder();
        let records = self.records.iter().filter(|record| {
            record.status != RecordStatus::Running && self.context(record) == folder
        });
        let is_same = |build: &Build| {
            // The client adds the proxies of its configuration.
            let given =
                |(name, _): &&(String, String)| !name.to_ascii_lowercase().ends_with("_proxy");
            let mut arguments: Vec<_> = build.arguments.iter().filter(given).collect();
            arguments.sort();
            let wanted = Vec::from_iter(target.arguments.iter().filter(given));
            arguments == wanted && build.dockerfile.iter().any(|file| file.text == dockerfile)
        };
        let mut logs = records
            .take(MAX_RECENT_BUILDS)
            .filter_map(|record| Some((record, self.read([record.id()]).ok()?)));
        let (_, log) = logs.find(|(record, log)| {
            log.builds.first().is_some_and(is_same) && self.has_settings_of(record, target)
        })?;
        (!log.builds[0].failures.is_empty()).then_some(log)
    }

    fn has_settings_of(&self, record: &BuildRecord, target: &BuildTarget) -> bool {
        let words = ["history", "inspect", "--format=json", record.id()];
        let inspect = self.client.buildx(&words);
        let network = target.network.as_deref().unwrap_or("default");
        ask_json(inspect, &[], "buildx history inspect").is_ok_and(|used: Value| {
            let platforms = used["Platform"].as_array().into_iter().flatten();
            used["Target"].as_str() == target.stage.as_deref()
                && platforms.eq(&target.platforms)
                && used["Config"]["Network"].as_str().unwrap_or("default") == network
                && (used["Config"]["NoCache"] == true) == target.no_cache
        })
    }

    /// The builds of the same targets that passed before these, newest first.
    pub fn good_runs(&self, failed: &[&BuildRecord]) -> Vec<GoodRun> {
        let is_baseline = |good: &&BuildRecord| {
            good.status == RecordStatus::Completed
                && failed.iter().any(|failed| {
                    failed.name == good.name
                        && good.created_at < failed.created_at
                        && self.context(failed) == self.context(good)
                })
        };
        let earlier = self.records.iter().filter(is_baseline);
        let good: Vec<&BuildRecord> = earlier.take(MAX_GOOD_BUILDS * failed.len()).collect();
        if good.is_empty() {
            return Vec::new();
        }
        // The failure is worth reporting even if the builder has just dropped an old record.
        let log = self.read(good.iter().map(|record| record.id()));
        let builds = log.unwrap_or_default().builds.into_iter().rev().zip(good);
        builds
            .filter(|(build, _)| build.outcome == Outcome::Passed && !is_probed(build))
            .map(|(build, record)| {
                let label = record.created_at.strftime("%F %R UTC").to_string();
                GoodRun::of_build(build, BaselineSource::Builder, label)
            })
            .collect()
    }
}
