//! Calls the `docker` program, and words its refusals.

use std::io::{self, Cursor, PipeReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;

use serde::de::DeserializeOwned;

use super::error::Error;
use super::flags::Flags;
use crate::grammar::lists::docker::{NO_DAEMON, NO_SUBCOMMAND};
use crate::sources::variables::path_in;
use crate::text::base_name;

#[derive(Debug, Clone)]
pub struct Client {
    /// The program and its global flags.
    pub(super) words: Vec<String>,
    pub builder: Option<String>,
    /// `buildx`, or `builder` for `docker build`, which ignores what `docker buildx use` chose.
    pub(super) subcommand: &'static str,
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
            subcommand: "buildx",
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

    /// `sudo` empties the environment, except for the variables that it is told of. `doas` cannot be told.
    pub(super) fn passing_on<'a>(
        &self,
        names: impl Iterator<Item = &'a String>,
    ) -> Result<Self, Error> {
        let mut client = self.clone();
        for name in names {
            match base_name(&self.words[0]) {
                "sudo" => client.words.insert(1, format!("--preserve-env={name}")),
                "doas" => return Err(Error::SecretLost(name.clone())),
                _ => {}
            }
        }
        Ok(client)
    }

    pub(super) fn docker(&self) -> Command {
        command(&self.words)
    }

    pub(super) fn buildx(&self, words: &[&str]) -> Command {
        let mut command = self.docker();
        command.arg(self.subcommand).args(words);
        command.args(self.builder.iter().map(|name| format!("--builder={name}")));
        command.env_remove("DOCKER_BUILDKIT");
        command
    }

    /// Where buildx keeps what it knows of this machine's builds.
    pub(super) fn buildx_folder(&self) -> Option<PathBuf> {
        let docker = self.config.clone().or_else(|| path_in("DOCKER_CONFIG"));
        let docker = docker.or_else(|| Some(dirs::home_dir()?.join(".docker")));
        path_in("BUILDX_CONFIG").or(docker.map(|folder| folder.join("buildx")))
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

/// A program's standard input. It is a pipe and no file, because it may hold secrets.
pub(super) fn input(mut source: impl Read + Send + 'static) -> io::Result<PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    thread::spawn(move || io::copy(&mut source, &mut writer));
    Ok(reader)
}

/// Gives a command `given` to read, and reads its answer.
pub(super) fn ask_json<T: DeserializeOwned>(
    mut command: Command,
    given: &[u8],
    name: &'static str,
) -> Result<T, Error> {
    let answer = ask(command.stdin(input(Cursor::new(given.to_vec()))?), name)?;
    serde_json::from_slice(&answer).map_err(|cause| Error::Answer(name, cause))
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
        let has = |line: &str| phrases.iter().any(|phrase| line.contains(phrase));
        stderr.lines().find(|line| has(&line.to_ascii_lowercase()))
    };
    let bare = |line: &str| line.trim().trim_start_matches("ERROR: ").to_owned();
    if let Some(line) = line_with(NO_DAEMON) {
        return Error::NoDaemon(bare(line));
    }
    if name.starts_with("buildx history") && line_with(NO_SUBCOMMAND).is_some() {
        return Error::NoHistory;
    }
    let last = stderr.lines().rfind(|line| !line.trim().is_empty());
    // The usage follows a complaint about a flag.
    let last = line_with(NO_SUBCOMMAND).or(last);
    Error::Refused {
        command: name.to_owned(),
        message: last.map_or_else(|| "it gave no reason".to_owned(), bare),
    }
}
