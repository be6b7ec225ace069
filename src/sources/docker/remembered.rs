//! The command that repeats a build which the builder remembers.

use serde::Deserialize;

use super::builder::{BuildRecord, Builder};
use super::client::ask_json;
use super::command::BuildCommand;
use super::error::Error;
use super::local_state;
use crate::dockerfile::{Dockerfile, MountKind};
use crate::log::Log;

/// What `docker buildx history inspect` prints.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Settings {
    target: Option<String>,
    platform: Vec<String>,
    build_args: Vec<Pair>,
    named_contexts: Vec<Pair>,
    config: Config,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Config {
    network: Option<String>,
    extra_hosts: Vec<String>,
    shm_size: Option<String>,
    ulimit: Option<String>,
    no_cache: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pair {
    name: String,
    value: String,
}

impl Builder<'_> {
    /// `log` is that of the record.
    pub fn command_of(&self, record: &BuildRecord, log: &Log) -> Result<BuildCommand, Error> {
        let inspect = self
            .client
            .buildx(&["history", "inspect", "--format=json", record.id()]);
        let used: Settings = ask_json(inspect, &[], "buildx history inspect")?;
        let source = log
            .builds
            .first()
            .and_then(|it| it.dockerfile.clone())
            .ok_or(Error::NotLocal)?;
        let name = crate::text::base_name(&source.name);
        let dockerfile = local_state::dockerfile(&self.client, &record.reference, name);
        let (context, dockerfile) = self
            .context(record)
            .zip(dockerfile)
            .ok_or(Error::NotLocal)?;
        let file = Dockerfile::parse(source);
        let mut mounts = file.instructions.iter().flat_map(|it| it.mounts());
        if mounts.any(|it| it.kind == MountKind::MaybeSecret) {
            return Err(Error::NotRemembered("its secrets"));
        } else if used
            .named_contexts
            .iter()
            .any(|it| !it.value.contains("://"))
        {
            return Err(Error::NotRemembered("the folders of its named contexts"));
        }
        let Config {
            network,
            extra_hosts,
            shm_size,
            ulimit,
            no_cache,
        } = used.config;
        let pairs = |pairs: Vec<Pair>| {
            pairs
                .into_iter()
                .map(|it| format!("{}={}", it.name, it.value))
                .collect()
        };
        let flags: [(_, Vec<String>); 10] = [
            (
                "builder",
                Vec::from_iter(record.reference.split('/').next().map(str::to_owned)),
            ),
            ("file", vec![dockerfile.display().to_string()]),
            ("target", Vec::from_iter(used.target)),
            ("platform", used.platform),
            ("build-arg", pairs(used.build_args)),
            ("build-context", pairs(used.named_contexts)),
            ("network", Vec::from_iter(network)),
            ("add-host", extra_hosts),
            ("shm-size", Vec::from_iter(shm_size)),
            (
                "ulimit",
                ulimit
                    .iter()
                    .flat_map(|it| it.split(','))
                    .map(str::to_owned)
                    .collect(),
            ),
        ];
        let mut words = self.client.words.clone();
        words.extend(["buildx", "build"].map(str::to_owned));
        for (flag, values) in flags {
            words.extend(values.iter().map(|value| format!("--{flag}={value}")));
        }
        words.extend(no_cache.then(|| "--no-cache".to_owned()));
        let words = words.into_iter().map(Into::into).chain([context.into()]);
        Ok(BuildCommand::parse(words.collect()))
    }
}
