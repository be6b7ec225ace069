//! Has buildx resolve bake files, so that their format is not parsed here.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::client::ask_json;
use super::command::BuildCommand;
use super::error::Error;
use super::piped::Piped;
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
    /// A bake file that exports nothing, with `changes` made to one target. `null` removes a setting.
    pub fn rebuild_file(&self, name: &str, changes: Settings) -> String {
        let mut targets = self.target.clone();
        for settings in targets.values_mut() {
            settings.retain(|key, _| !EXPORT_SETTINGS.contains(&key.as_str()));
            settings.insert("output".to_owned(), json!(["type=cacheonly"]));
        }
        if let Some(settings) = targets.get_mut(name) {
            settings.extend(changes);
            settings.retain(|_, value| !value.is_null());
        }
        json!({ "target": targets }).to_string()
    }

    /// A target's limits and hosts, as `docker run` takes them.
    pub fn container_flags(&self, name: &str) -> Vec<String> {
        let settings = &self.target[name];
        let hosts = settings.get("extra-hosts").and_then(Value::as_object);
        let hosts = (hosts.into_iter().flatten())
            .filter_map(|(host, address)| Some(format!("--add-host={host}:{}", address.as_str()?)));
        let memory = settings.get("shm-size").and_then(unescaped);
        let limits = list(settings, "ulimits").map(|limit| format!("--ulimit={limit}"));
        (hosts
            .chain(limits)
            .chain(memory.map(|size| format!("--shm-size={size}"))))
        .collect()
    }

    pub fn entitlements(&self) -> impl Iterator<Item = String> {
        (self.target.values()).flat_map(|settings| list(settings, "entitlements"))
    }
}

pub fn resolve(command: &BuildCommand, piped: &Piped) -> Result<Definition, Error> {
    let flags = command.flags.only(BAKE_DEFINITION_FLAGS);
    print(
        command,
        &[flags, command.operands.clone()].concat(),
        piped.bytes(),
    )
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
