//! Has buildx resolve bake and Compose files, so that neither format is parsed here.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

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

type Settings = Map<String, Value>;

#[derive(Deserialize)]
struct Printed {
    #[serde(default)]
    target: BTreeMap<String, Settings>,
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
    let printed: Printed = serde_json::from_slice(&answer).map_err(|cause| Error::Answer {
        command: "buildx bake --print",
        cause,
    })?;
    let all = printed.target.iter();
    Ok(all.map(|(name, settings)| target(name, settings)).collect())
}

fn target(name: &str, settings: &Settings) -> Target {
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
    }
}

/// `--print` writes strings as templates.
fn unescaped(value: &Value) -> Option<String> {
    Some(value.as_str()?.replace("$${", "${").replace("%%{", "%{"))
}
