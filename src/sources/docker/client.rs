//! Calls the `docker` program, and words its refusals.

use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs::File};

use super::Error;
use super::flags::Flags;

const NO_DAEMON: [&str; 5] = [
    "cannot connect to the docker daemon",
    "failed to connect to the docker api",
    "error during connect",
    "permission denied while trying to connect",
    "is the docker daemon running",
];
const NO_SUBCOMMAND: [&str; 4] = [
    "unknown command",
    "unknown flag",
    "is not a docker command",
    "buildx component is missing",
];

#[derive(Debug, Clone)]
pub struct Client {
    /// The program and its global flags.
    pub(super) words: Vec<String>,
    pub builder: Option<String>,
    /// `docker build` ignores the builder that `docker buildx use` chose.
    pub(super) follows_buildx_use: bool,
    /// It runs under `sudo` or the like.
    pub is_launched: bool,
    config: Option<PathBuf>,
}

impl Default for Client {
    fn default() -> Self {
        Self::called(&["docker".to_owned()])
    }
}

impl Client {
    /// `words` are the program and its global flags.
    pub fn called(words: &[String]) -> Self {
        let mut global = Flags::default();
        global.take_all(words);
        Self {
            words: words.to_vec(),
            builder: None,
            follows_buildx_use: true,
            is_launched: false,
            config: global.value("--config").map(PathBuf::from),
        }
    }

    /// How many of the words after `docker` come before its subcommand.
    pub fn count_global_flags(mut words: &[String]) -> usize {
        let all = words.len();
        Flags::default().take(&mut words);
        all - words.len()
    }

    pub(super) fn docker(&self) -> Command {
        command(&self.words)
    }

    pub(super) fn buildx(&self, subcommand: &[&str]) -> Command {
        let mut command = self.docker();
        let plugin = if self.follows_buildx_use {
            "buildx"
        } else {
            "builder"
        };
        command.arg(plugin).args(subcommand);
        command.args(self.builder.iter().map(|name| format!("--builder={name}")));
        command.env_remove("DOCKER_BUILDKIT");
        command
    }

    /// Where buildx keeps what it knows of this machine's builds.
    pub(super) fn buildx_folder(&self) -> Option<PathBuf> {
        let named = |variable| {
            env::var_os(variable)
                .filter(|path| !path.is_empty())
                .map(PathBuf::from)
        };
        let docker = self.config.clone().or_else(|| named("DOCKER_CONFIG"));
        let docker = docker.or_else(|| Some(dirs::home_dir()?.join(".docker")));
        named("BUILDX_CONFIG").or(docker.map(|folder| folder.join("buildx")))
    }
}

pub(super) fn command(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).stdin(Stdio::null());
    command
}

pub(super) fn spawn(command: &mut Command) -> Result<Child, Error> {
    command.spawn().map_err(|cause| {
        let program = command.get_program().to_string_lossy().into_owned();
        match cause.kind() {
            io::ErrorKind::NotFound => Error::NoClient(program),
            _ => Error::Start { program, cause },
        }
    })
}

/// Bytes to give to a program as its standard input.
pub(super) fn input(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// Runs a command for its standard output. `name` stands for it in errors.
pub(super) fn ask(command: &mut Command, name: &str) -> Result<Vec<u8>, Error> {
    let child = spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let done = child.wait_with_output()?;
    if done.status.success() {
        return Ok(done.stdout);
    }
    Err(refusal(name, &String::from_utf8_lossy(&done.stderr)))
}

pub(super) fn refusal(name: &str, stderr: &str) -> Error {
    let line_with = |phrases: &[&str]| {
        stderr.lines().find(|line| {
            let line = line.to_ascii_lowercase();
            phrases.iter().any(|phrase| line.contains(phrase))
        })
    };
    let bare = |line: &str| line.trim().trim_start_matches("ERROR: ").to_owned();
    if let Some(line) = line_with(&NO_DAEMON) {
        return Error::NoDaemon(bare(line));
    }
    if name.starts_with("buildx history") && line_with(&NO_SUBCOMMAND).is_some() {
        return Error::NoHistory;
    }
    let last = stderr.lines().rfind(|line| !line.trim().is_empty());
    Error::Refused {
        command: name.to_owned(),
        message: last.map_or_else(|| "it gave no reason".to_owned(), bare),
    }
}
