//! Has buildx resolve bake and Compose files, so that neither format is parsed here.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::client::{self, ask};
use super::target::{File, Piped, Target, is_remote};
use super::{BuildCommand, Error, Tool};

const BAKE_FLAGS: [&str; 3] = ["--file", "--set", "--var"];
const COMPOSE_FLAGS: [&str; 6] = [
    "--file",
    "--project-name",
    "--project-directory",
    "--env-file",
    "--profile",
    "--compatibility",
];

/// The settings that decide what a step does. All others, known or not, are left out of a rebuild.
const BUILD_SETTINGS: [&str; 17] = [
    "args",
    "cache-from",
    "cgroup-parent",
    "context",
    "contexts",
    "dockerfile",
    "dockerfile-inline",
    "entitlements",
    "extra-hosts",
    "network",
    "platforms",
    "policy",
    "secret",
    "shm-size",
    "ssh",
    "target",
    "ulimits",
];

type Settings = Map<String, Value>;

#[derive(Debug, Clone, Deserialize)]
pub struct Definition {
    #[serde(default)]
    target: BTreeMap<String, Settings>,
}

impl Definition {
    /// A bake file that exports nothing, with `changes` made to one target. `null` removes a setting.
    pub fn rebuild_file(&self, name: &str, changes: Settings) -> String {
        let mut targets = self.target.clone();
        for settings in targets.values_mut() {
            settings.retain(|key, _| BUILD_SETTINGS.contains(&key.as_str()));
            settings.insert("output".to_owned(), json!(["type=cacheonly"]));
        }
        if let Some(settings) = targets.get_mut(name) {
            settings.extend(changes);
            settings.retain(|_, value| !value.is_null());
        }
        json!({ "target": targets }).to_string()
    }

    pub fn entitlements(&self) -> impl Iterator<Item = String> {
        (self.target.values()).flat_map(|settings| list(settings, "entitlements"))
    }
}

pub fn targets(command: &BuildCommand, piped: &Piped) -> Result<Vec<Target>, Error> {
    let mut print = command.client.buildx(&["bake", "--print"]);
    if command.tool == Tool::Compose {
        let mut config = client::command(&command.compose);
        config.args(command.flags.only(&COMPOSE_FLAGS));
        config.arg("config").args(&command.operands);
        let project = ask(
            config.stdin(client::input(piped.bytes())?),
            "compose config",
        )?;
        print.arg("--file=-").stdin(client::input(&project)?);
        let arguments = command.arguments().into_iter();
        print.args(arguments.map(|(name, value)| format!("--set=*.args.{name}={value}")));
        let sockets = command.flags.values("--ssh");
        print.args(sockets.map(|socket| format!("--set=*.ssh={socket}")));
    } else {
        print.args(command.flags.only(&BAKE_FLAGS));
        print.stdin(client::input(piped.bytes())?);
    }
    let answer = ask(print.args(&command.operands), "buildx bake --print")?;
    let definition: Definition =
        serde_json::from_slice(&answer).map_err(|cause| Error::Answer {
            command: "buildx bake --print",
            cause,
        })?;
    let mut all: Vec<_> = definition.target.iter().collect();
    // A target that is another's context fails that one too, so it has to be tried first.
    all.sort_by_key(|(_, settings)| settings.contains_key("contexts"));
    let all = all.into_iter();
    Ok(all
        .map(|(name, settings)| target(name, settings, &definition))
        .collect())
}

fn target(name: &str, settings: &Settings, definition: &Definition) -> Target {
    let text = |key: &str| settings.get(key).and_then(unescaped);
    let context = text("context").unwrap_or_else(|| ".".to_owned());
    let path = text("dockerfile").unwrap_or_else(|| "Dockerfile".to_owned());
    let file = match text("dockerfile-inline") {
        Some(inline) => File::Inline(inline),
        None if is_remote(&context) => File::Elsewhere,
        None => File::Local(Path::new(&context).join(path)),
    };
    let given = settings.get("args").and_then(Value::as_object);
    let mut arguments: Vec<_> = (given.into_iter().flatten())
        .filter_map(|(name, value)| Some((name.clone(), unescaped(value)?)))
        .collect();
    arguments.sort();
    Target {
        name: Some(name.to_owned()),
        context,
        file,
        arguments,
        stage: text("target"),
        platforms: list(settings, "platforms").collect(),
        network: text("network"),
        definition: Some(definition.clone()),
    }
}

fn list(settings: &Settings, key: &str) -> impl Iterator<Item = String> {
    let items = settings.get(key).and_then(Value::as_array);
    items.into_iter().flatten().filter_map(unescaped)
}

/// `--print` writes strings as templates.
fn unescaped(value: &Value) -> Option<String> {
    Some(value.as_str()?.replace("$${", "${").replace("%%{", "%{"))
}
