//! The user's build command, taken apart once for every subcommand.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::Client;
use super::flags::Flags;

/// Programs that run the rest of their command line on this machine.
const LAUNCHERS: [&str; 3] = ["sudo", "doas", "env"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Build,
    Bake,
    Compose,
    /// `podman build` or `buildah build`, whose flags are like Docker's.
    Buildah,
    /// Anything else that may print a build log, such as `make image`.
    Other,
}

#[derive(Debug, Clone)]
pub struct BuildCommand {
    pub words: Vec<OsString>,
    pub tool: Tool,
    pub client: Client,
    /// The words that call Compose, less its flags.
    pub(super) compose: Vec<String>,
    pub(super) flags: Flags,
    pub(super) operands: Vec<String>,
}

impl BuildCommand {
    pub fn parse(words: Vec<OsString>) -> Self {
        let text: Vec<String> = words
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        let mut command = Self {
            words,
            tool: Tool::Other,
            client: Client::default(),
            compose: Vec::new(),
            flags: Flags::default(),
            operands: Vec::new(),
        };
        command.tool = command.read(&text).unwrap_or(Tool::Other);
        command.client.builder = command.flags.value("--builder").map(str::to_owned);
        command
    }

    fn read(&mut self, words: &[String]) -> Option<Tool> {
        let name = |word: &String| Some(Path::new(word).file_stem()?.to_str()?.to_owned());
        let is_launched = LAUNCHERS.contains(&name(words.first()?)?.as_str());
        let searched = if is_launched { words } else { &words[..1] };
        let (at, program) = searched.iter().enumerate().find_map(|(at, word)| {
            let name = name(word)?;
            matches!(&*name, "docker" | "docker-compose" | "podman" | "buildah")
                .then_some((at, name))
        })?;
        let mut rest = &words[at + 1..];
        let mut path = Vec::new();
        if program == "docker-compose" {
            path.push("compose");
            self.compose = words[..=at].to_vec();
        } else {
            rest = &rest[Client::count_global_flags(rest)..];
            self.client = Client::called(&words[..words.len() - rest.len()]);
            self.compose = [&self.client.words[..], &["compose".to_owned()]].concat();
        }
        self.client.is_launched = is_launched;
        while matches!(path[..], [] | ["buildx" | "builder" | "image" | "compose"]) {
            self.flags.take(&mut rest);
            path.push(rest.split_off_first()?);
        }
        self.operands = self.flags.take_all(rest);
        self.client.follows_buildx_use = matches!(path[0], "buildx" | "compose");
        let builds_nothing = ["--help", "--print", "--list", "--check", "--dry-run"];
        if builds_nothing.iter().any(|flag| self.flags.has(flag))
            || self
                .flags
                .value("--call")
                .is_some_and(|call| call != "build")
        {
            return None;
        }
        match (program.starts_with("docker"), &path[..]) {
            (true, ["compose", "build"]) => Some(Tool::Compose),
            (true, [.., "build"] | ["buildx", "b"]) => Some(Tool::Build),
            (true, [.., "bake"] | ["buildx", "f"]) => Some(Tool::Bake),
            (false, ["build" | "bud"] | ["image" | "buildx", "build"]) => Some(Tool::Buildah),
            _ => None,
        }
    }

    /// The values of `--build-arg`. A bare name takes its value from the environment.
    pub(super) fn arguments(&self) -> Vec<(String, String)> {
        let mut arguments: Vec<(String, String)> = Vec::new();
        for given in self.flags.values("--build-arg") {
            let (name, value) = match given.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (given, env::var(given).ok()),
            };
            if let Some(value) = value {
                arguments.retain(|(earlier, _)| earlier != name);
                arguments.push((name.to_owned(), value));
            }
        }
        arguments.sort();
        arguments
    }

    pub(super) fn reads_stdin(&self) -> bool {
        let mut inputs = self.flags.values("--file").chain(self.context());
        self.tool != Tool::Other && inputs.any(|input| input == "-")
    }

    pub(super) fn context(&self) -> Option<&str> {
        let given = self.operands.last().map(String::as_str);
        match self.tool {
            Tool::Build => given,
            Tool::Buildah => given.or(Some(".")),
            _ => None,
        }
    }

    /// BuildKit draws its progress on stderr. Compose and the other builders use stdout.
    pub(super) fn logs_to_stdout(&self) -> bool {
        match self.tool {
            Tool::Bake => false,
            _ if self.flags.has("--output") => false,
            Tool::Build => env::var("DOCKER_BUILDKIT").is_ok_and(|value| value == "0"),
            _ => true,
        }
    }
}
