//! Has Compose resolve its project, `.env` included, into what bake builds.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::bake::{self, Definition, Settings, escaped};
use super::client::{self, ask_json};
use super::command::BuildCommand;
use super::error::Error;
use crate::grammar::lists::docker::{COMPOSE_BUILD_FLAGS, COMPOSE_FILES, COMPOSE_PROJECT_FLAGS};

const DEFAULT_PLATFORM: &str = "DOCKER_DEFAULT_PLATFORM";

type Variables = BTreeMap<String, String>;

pub fn resolve(command: &BuildCommand) -> Result<Definition, Error> {
    let compose = |words: &[&str], flags: &[&str], name| {
        let mut compose = compose_with(command, COMPOSE_PROJECT_FLAGS);
        compose.args(words).args(command.flags.only(flags));
        compose.args(&command.operands);
        ask_json::<Value>(compose, command.piped(), name)
    };
    let project = compose(&["config", "--format=json"], &[], "compose config")?;
    let secret_names: Vec<&str> = (entries(&project["secrets"]))
        .filter_map(|(_, secret)| secret["environment"].as_str())
        .collect();
    let mut names = [&secret_names[..], &[DEFAULT_PLATFORM]].concat();
    let arguments = command.flags.values("--build-arg");
    names.extend(arguments.filter(|given| !given.contains('=')));
    let mut variables = variables(command, &names)?;

    let print = ["build", "--print"];
    let mut definition = match compose(&print, COMPOSE_BUILD_FLAGS, "compose build --print") {
        Ok(file) => bake::print(command, &["--file=-".into()], file.to_string().as_bytes())?,
        Err(Error::Refused { message, .. }) if message.contains("--print") => {
            translate(command, &project, &variables)?
        }
        Err(error) => return Err(error),
    };
    variables.retain(|name, _| secret_names.contains(&name.as_str()));
    definition.secrets = variables;
    Ok(definition)
}

fn compose_with(command: &BuildCommand, flags: &[&str]) -> Command {
    let mut compose = client::command(&command.compose);
    compose.args(command.flags.only(flags));
    compose
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The values that Compose has for these names. It fills them into a made-up service, since
/// `config --environment` is recent, and cannot tell where a value of several lines ends.
fn variables(command: &BuildCommand, names: &[&str]) -> Result<Variables, Error> {
    let file =
        json!({"name": "runblame", "services": {"only": {"image": "none", "environment": names}}});
    let mut variables = Variables::new();
    for folder in env_folders(command) {
        let mut config = compose_with(command, &["--env-file"]);
        config.arg("--project-directory").arg(folder);
        config.args(["--file=-", "config", "--format=json"]);
        let project: Value = ask_json(config, file.to_string().as_bytes(), "compose config")?;
        for (name, value) in entries(&project["services"]["only"]["environment"]) {
            if let Some(value) = value.as_str() {
                variables
                    .entry(name.clone())
                    .or_insert(value.replace("$$", "$"));
            }
        }
    }
    Ok(variables)
}

/// The folders whose `.env` Compose reads. The first to set a variable wins.
fn env_folders(command: &BuildCommand) -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let folder_of = |file: &Path| Some(here.join(file).parent()?.to_owned());
    let named = command.flags.value("--project-directory");
    let first_file = || folder_of(command.flags.values("--file").next()?.as_ref());
    if let Some(folder) = named.map(PathBuf::from).or_else(first_file) {
        return vec![folder];
    }
    let listed = env::var_os("COMPOSE_FILE").and_then(|files| env::split_paths(&files).next());
    let nearby =
        (here.ancestors()).flat_map(|folder| COMPOSE_FILES.iter().map(|name| folder.join(name)));
    let file = listed.into_iter().chain(nearby).find(|file| file.is_file());
    let mut folders = vec![here.clone()];
    folders.extend(file.and_then(|file| folder_of(&file)));
    folders.dedup();
    folders
}

/// For a Compose without `build --print`. Bake reads Compose files too, but leaves some of it out.
fn translate(
    command: &BuildCommand,
    project: &Value,
    variables: &Variables,
) -> Result<Definition, Error> {
    let mut words = vec!["--file=-".to_owned()];
    words.extend(command.flags.only(&["--no-cache", "--pull"]));
    words.extend((command.flags.values("--ssh")).map(|socket| format!("--set=*.ssh={socket}")));
    // `config SERVICE` has kept that service and its dependencies.
    if !command.flags.is_on("--with-dependencies") {
        words.extend_from_slice(&command.operands);
    }
    let mut definition = bake::print(command, &words, project.to_string().as_bytes())?;
    let arguments = command.arguments(|name| variables.get(name).cloned());
    for (name, service) in entries(&project["services"]) {
        let Some(settings) = definition.target.get_mut(&name.replace('.', "_")) else {
            continue;
        };
        let default = variables.get(DEFAULT_PLATFORM).map(String::as_str);
        let platform = service["platform"].as_str().or(default);
        if let Some(platform) = platform.filter(|name| !name.is_empty()) {
            settings.entry("platforms").or_insert(json!([platform]));
        }
        for (name, value) in &arguments {
            settings.entry("args").or_insert(json!({}))[name] = escaped(value);
        }
        let build = &service["build"];
        if build["privileged"] == true
            && let Value::Array(all) = settings.entry("entitlements").or_insert(json!([]))
        {
            all.push(json!("security.insecure"));
        }
        name_secrets(settings, build, project);
    }
    Ok(definition)
}

/// A secret's `target` is its id in the build.
fn name_secrets(settings: &mut Settings, build: &Value, project: &Value) {
    let lent = |used: &Value| {
        let source = used["source"].as_str()?;
        let id = used["target"].as_str().unwrap_or(source);
        let secret = &project["secrets"][source];
        Some(escaped(&match secret["environment"].as_str() {
            Some(variable) => format!("id={id},env={variable}"),
            None => format!("id={id},src={}", secret["file"].as_str()?),
        }))
    };
    if let Some(used) = build["secrets"].as_array() {
        settings.insert("secret".to_owned(), used.iter().filter_map(lent).collect());
    }
}
