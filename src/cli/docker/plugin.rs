//! `docker runblame ...`: the same binary, under the name `docker-runblame`.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::OnceLock;

use crate::sources::docker::Client;

const NAME: &str = "runblame";

/// The `docker` program that called us, followed by its global flags.
static CALLER: OnceLock<Vec<String>> = OnceLock::new();

/// The arguments meant for runblame. `Err` when Docker only asked for the plugin's metadata.
pub fn as_plugin(mut arguments: Vec<OsString>) -> Result<Vec<OsString>, ExitCode> {
    if (arguments.get(1)).is_some_and(|first| first == "docker-cli-plugin-metadata") {
        let metadata = serde_json::json!({
            "SchemaVersion": "0.1.0",
            "Vendor": NAME,
            "Version": env!("CARGO_PKG_VERSION"),
            "ShortDescription": "Show which command in a RUN step failed",
        });
        let printed = crate::cli::streams::print(format!("{metadata}\n"));
        return Err(printed.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS));
    }
    let Ok(docker) = env::var("DOCKER_CLI_PLUGIN_ORIGINAL_CLI_COMMAND") else {
        return Ok(arguments);
    };
    let words: Vec<String> = (arguments.iter().skip(1))
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let global = &words[..Client::count_global_flags(&words)];
    if words.get(global.len()).is_some_and(|word| word == NAME) {
        CALLER.get_or_init(|| [&[docker], global].concat());
        arguments.splice(..global.len() + 2, ["docker runblame".into()]);
    }
    Ok(arguments)
}

/// The client to call when no build command names one.
pub fn client() -> Client {
    CALLER
        .get()
        .map_or_else(Client::default, |words| Client::called(words))
}

/// `docker --context x runblame run -- docker build .` builds in that context.
pub fn with_global_flags(mut words: Vec<OsString>) -> Vec<OsString> {
    if let Some(caller) = CALLER.get()
        && words.first().is_some_and(|program| program == "docker")
    {
        words.splice(..1, caller.iter().map(OsString::from));
    }
    words
}
