//! The user's build command, taken apart once for every subcommand.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;

use super::client::Client;
use super::flags::Flags;
use crate::grammar::lists::docker::{DRY_FLAGS, LAUNCHERS};

/// More than any Dockerfile, bake file or Compose file. What is longer is a context.
const MAX_DEFINITION_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BuildTool {
    Build,
    Bake,
    Compose,
    /// `podman build` or `buildah build`, whose flags are like Docker's.
    Buildah,
    /// Anything else that may print a build log, such as `make image`.
    #[default]
    Other,
}

#[derive(Default)]
pub struct BuildCommand {
    pub words: Vec<OsString>,
    pub tool: BuildTool,
    pub client: Client,
    /// The words that call Compose, less its flags.
    pub(super) compose: Vec<String>,
    pub(super) flags: Flags,
    pub(super) operands: Vec<String>,
    /// The start of standard input, when the build reads its definition or its context there.
    pub(super) stdin: Option<Vec<u8>>,
}

impl BuildCommand {
    pub fn parse(words: Vec<OsString>) -> Self {
        let text = Vec::from_iter(words.iter().map(|word| word.to_string_lossy().into_owned()));
        let mut command = Self::default();
        command.tool = command.read(&text).unwrap_or_default();
        command.words = words;
        command.client.builder = command.flags.value("--builder").map(str::to_owned);
        command
    }

    fn read(&mut self, words: &[String]) -> Option<BuildTool> {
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
        if !matches!(path[0], "buildx" | "compose") {
            self.client.subcommand = "builder";
        }
        let calls_other = !matches!(self.flags.value("--call"), None | Some("build"));
        if calls_other || DRY_FLAGS.iter().any(|flag| self.flags.has(flag)) {
            return None;
        }
        match (program.starts_with("docker"), &path[..]) {
            (true, ["compose", "build"]) => Some(BuildTool::Compose),
            (true, [.., "build"] | ["buildx", "b"]) => Some(BuildTool::Build),
            (true, [.., "bake"] | ["buildx", "f"]) => Some(BuildTool::Bake),
            (false, ["build" | "bud"] | ["image" | "buildx", "build"]) => Some(BuildTool::Buildah),
            _ => None,
        }
    }

    /// The values of `--build-arg`. A bare name takes its value from `variable`.
    pub(super) fn arguments(
        &self,
        variable: impl Fn(&str) -> Option<String>,
    ) -> BTreeMap<String, String> {
        let pair = |given: &str| match given.split_once('=') {
            Some((name, value)) => Some((name.to_owned(), value.to_owned())),
            None => Some((given.to_owned(), variable(given)?)),
        };
        self.flags.values("--build-arg").filter_map(pair).collect()
    }

    /// Takes the start of standard input, if the build would read it.
    pub fn read_stdin(&mut self) -> io::Result<()> {
        let is_piped = self.flags.values("--file").any(|file| file == "-");
        if self.tool != BuildTool::Other && (is_piped || self.context() == Some("-")) {
            let mut start = io::stdin().take(MAX_DEFINITION_BYTES as u64);
            start.read_to_end(self.stdin.insert(Vec::new()))?;
        }
        Ok(())
    }

    pub(super) fn piped(&self) -> &[u8] {
        self.stdin.as_deref().unwrap_or_default()
    }

    pub(super) fn has_read_all_of_stdin(&self) -> bool {
        self.piped().len() < MAX_DEFINITION_BYTES
    }

    /// Whether `docker buildx history` can tell us of this build afterwards.
    pub fn has_history(&self) -> bool {
        !matches!(self.tool, BuildTool::Buildah | BuildTool::Other) && !self.client.is_launched
    }

    pub(super) fn context(&self) -> Option<&str> {
        let given = self.operands.last().map(String::as_str);
        match self.tool {
            BuildTool::Build => given,
            BuildTool::Buildah => given.or(Some(".")),
            _ => None,
        }
    }

    /// BuildKit draws its progress on stderr. Compose and the other builders use stdout.
    pub(super) fn logs_to_stdout(&self) -> bool {
        match self.tool {
            BuildTool::Bake => false,
            _ if self.flags.has("--output") => false,
            BuildTool::Build => env::var("DOCKER_BUILDKIT").is_ok_and(|value| value == "0"),
            _ => true,
        }
    }
}
