//! Has buildx resolve bake files, so that their format is not parsed here.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::client::ask_json;
use super::command::BuildCommand;
use super::error::Error;
use crate::grammar::lists::docker::{BAKE_DEFINITION_FLAGS, EXPORT_SETTINGS};

pub type Settings = Map<String, Value>;

#[derive(Deserialize)]
pub struct Definition {
    #[serde(default)]
    pub target: BTreeMap<String, Settings>,
    /// The variables that Compose reads secrets from. They go only into buildx's environment.
    #[serde(skip)]
    pub secrets: BTreeMap<String, String>,
}

impl Definition {
    /// A bake file that exports nothing.
    pub fn without_exports(&self) -> Value {
        let mut targets = self.target.clone();
        for settings in targets.values_mut() {
            settings.retain(|key, _| !EXPORT_SETTINGS.contains(&key.as_str()));
            settings.insert("output".to_owned(), json!(["type=cacheonly"]));
        }
        json!({ "target": targets })
    }

    /// A target's limits and hosts, as `docker run` takes them.
    pub fn container_flags(&self, name: &str) -> Vec<String> {
        let settings = &self.target[name];
        let hosts = settings.get("extra-hosts").and_then(Value::as_object);
        let hosts = (hosts.into_iter().flatten())
            .filter_map(|(host, address)| Some(format!("--add-host={host}:{}", address.as_str()?)));
        let memory = settings.get("shm-size").and_then(unescaped);
        let memory = memory.map(|size| format!("--shm-size={size}"));
        let limits = list(settings, "ulimits").map(|limit| format!("--ulimit={limit}"));
        hosts.chain(limits).chain(memory).collect()
    }
}

pub fn resolve(command: &BuildCommand) -> Result<Definition, Error> {
    let mut words = command.flags.only(BAKE_DEFINITION_FLAGS);
    words.extend_from_slice(&command.operands);
    print(command, &words, command.piped())
}

pub fn print(command: &BuildCommand, words: &[String], given: &[u8]) -> Result<Definition, Error> {
    let mut print = command.client.buildx(&["bake", "--print"]);
    print.args(words);
    ask_json(print, given, "buildx bake --print")
}

pub fn list(settings: &Settings, key: &str) -> impl Iterator<Item = String> {
    let items = settings.get(key).and_then(Value::as_array);
    items.into_iter().flatten().filter_map(unescaped)
}

/// `--print` writes strings as templates.
pub fn unescaped(value: &Value) -> Option<String> {
    Some(value.as_str()?.replace("$${", "${").replace("%%{", "%{"))
}

pub fn escaped(text: &str) -> Value {
    json!(text.replace("${", "$${").replace("%{", "%%{"))
}
