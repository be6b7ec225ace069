//! Builds a target again from a copy of its Dockerfile, with nothing pushed, tagged or written.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, Command, Stdio};

use serde_json::{Map, json};
use tempfile::TempDir;

use super::client::{self, ask};
use super::target::{File, Target};
use super::{BuildCommand, Error, Piped, Tool, watch};
use crate::log::{Build, Log, Outcome, input};
use crate::probes;

/// The flags that decide what a step does. All others, known or not, are left out of a rebuild.
const BUILD_FLAGS: [&str; 13] = [
    "--add-host",
    "--allow",
    "--build-arg",
    "--build-context",
    "--cache-from",
    "--cgroup-parent",
    "--network",
    "--policy",
    "--resource",
    "--secret",
    "--shm-size",
    "--ssh",
    "--ulimit",
];
const PROBED_NAME: &str = "runblame-probed.Dockerfile";
const LONGEST_LINE: u64 = 1 << 20;

/// Whether a build in the builder's history is one of runblame's own.
pub fn is_probed(build: &Build) -> bool {
    build
        .dockerfile
        .as_ref()
        .is_some_and(|source| source.name == PROBED_NAME)
}

pub struct Rebuilder {
    pub(super) command: BuildCommand,
    pub(super) targets: Vec<Target>,
    folder: TempDir,
}

pub(super) struct Rebuild<'a> {
    pub target: &'a Target,
    pub dockerfile: &'a str,
    /// The Dockerfile has been changed, and ends with the step that matters.
    pub is_probed: bool,
    pub platforms: &'a [String],
    /// Load the result under this name, which is runblame's own.
    pub image: Option<&'a str>,
}

impl Rebuilder {
    pub fn new(command: BuildCommand) -> Result<Self, Error> {
        if command.tool == Tool::Buildah {
            return Err(Error::NotABuild);
        }
        Ok(Self {
            targets: command.targets(&Piped::read(&command)?)?,
            command,
            folder: TempDir::with_prefix("runblame-")?,
        })
    }

    /// Shows the progress on stderr, less the lines that probes are in.
    pub(super) fn build(&self, rebuild: &Rebuild) -> Result<Log, Error> {
        let path = self.write_dockerfile(rebuild)?;
        let mut command = match rebuild.target.name {
            None => self.plain(rebuild, &path)?,
            Some(_) => self.bake(rebuild, &path)?,
        };
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let (mut child, _forwarding) = watch::start(command)?;
        let mut progress = Progress {
            source: BufReader::new(child.stderr.take().expect("stderr is piped")),
            line: VecDeque::new(),
            last: Vec::new(),
            is_over: false,
        };
        let log = input::read(&mut progress);
        io::copy(&mut progress, &mut io::sink())?;
        let status = child.wait()?;
        let mut log = log?;
        let said = String::from_utf8_lossy(&progress.last);
        if status.success() {
            for build in &mut log.builds {
                build.outcome = Outcome::Passed;
                build.failures.clear();
            }
        } else if status.code().is_none_or(|code| code == 130) || said.contains("context canceled")
        {
            return Err(Error::Interrupted);
        } else if log
            .builds
            .iter()
            .all(|build| build.failures.is_empty() || build.steps.is_empty())
        {
            return Err(client::refusal("build", &said));
        }
        Ok(log)
    }

    fn write_dockerfile(&self, rebuild: &Rebuild) -> io::Result<PathBuf> {
        let name = if rebuild.is_probed {
            PROBED_NAME
        } else {
            "Dockerfile"
        };
        let path = self.folder.path().join(name);
        fs::write(&path, rebuild.dockerfile)?;
        // BuildKit looks for this beside the Dockerfile, under the Dockerfile's name.
        let rules = |dockerfile: &Path| dockerfile.with_added_extension("dockerignore");
        match &rebuild.target.file {
            File::Local(original) if rules(original).is_file() => {
                fs::write(rules(&path), fs::read(rules(original))?)?
            }
            _ if rules(&path).exists() => fs::remove_file(rules(&path))?,
            _ => {}
        }
        Ok(path)
    }

    fn plain(&self, rebuild: &Rebuild, dockerfile: &Path) -> Result<Command, Error> {
        let target = rebuild.target;
        let mut command = self.command.client.buildx(&["build", "--progress=plain"]);
        command.args(self.command.flags.only(&BUILD_FLAGS));
        let stage = target.stage.iter().filter(|_| !rebuild.is_probed);
        command.args(stage.map(|stage| format!("--target={stage}")));
        command.args(
            rebuild
                .platforms
                .iter()
                .map(|platform| format!("--platform={platform}")),
        );
        match rebuild.image {
            Some(image) => command.args(["--load", "--tag", image]),
            None => command.arg("--output=type=cacheonly"),
        };
        command.arg("--file").arg(dockerfile).arg("--");
        match (target.context.as_str(), &target.file) {
            ("-", File::Inline(_)) => {
                let empty = self.folder.path().join("empty");
                fs::create_dir_all(&empty)?;
                command.arg(empty)
            }
            ("-", _) => return Err(Error::NotLocal),
            (context, _) => command.arg(context),
        };
        Ok(command)
    }

    fn bake(&self, rebuild: &Rebuild, dockerfile: &Path) -> Result<Command, Error> {
        let (Some(name), Some(definition)) = (&rebuild.target.name, &rebuild.target.definition)
        else {
            return Err(Error::NotABuild);
        };
        let mut changes = Map::new();
        let mut change = |key: &str, value| changes.insert(key.to_owned(), value);
        change("dockerfile", json!(dockerfile.to_string_lossy()));
        change("dockerfile-inline", json!(null));
        change("platforms", json!(rebuild.platforms));
        if rebuild.is_probed {
            change("target", json!(null));
        }
        if let Some(image) = rebuild.image {
            change("output", json!(["type=docker"]));
            change("tags", json!([image]));
        }
        let file = self.folder.path().join("docker-bake.json");
        fs::write(&file, definition.rebuild_file(name, changes))?;

        let client = &self.command.client;
        let mut command = client.buildx(&["bake", "--progress=plain"]);
        command.arg("--file").arg(file).arg(name);
        let help = ask(&mut client.buildx(&["bake", "--help"]), "buildx bake")?;
        if memchr::memmem::find(&help, b"--allow").is_some() {
            command.arg(format!("--allow=fs.read={}", self.folder.path().display()));
            command.args(self.command.flags.only(&["--allow"]));
            // Compose asks for no consent to what its file says.
            if self.command.tool == Tool::Compose {
                command.args(["--allow=fs.read=*", "--allow=ssh"]);
                command.args(
                    definition
                        .entitlements()
                        .map(|name| format!("--allow={name}")),
                );
            }
        }
        Ok(command)
    }
}

struct Progress {
    source: BufReader<ChildStderr>,
    line: VecDeque<u8>,
    /// The last line that is not blank.
    last: Vec<u8>,
    /// The summary of the failure has begun, which the report replaces.
    is_over: bool,
}

impl Read for Progress {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.is_empty() {
            let mut line = Vec::new();
            (&mut self.source)
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)?;
            self.is_over |= line.starts_with(b"------");
            if !self.is_over && memchr::memmem::find(&line, probes::PREFIX.as_bytes()).is_none() {
                let _ = io::stderr().write_all(&line);
            }
            if !line.trim_ascii().is_empty() {
                self.last.clone_from(&line);
            }
            self.line = line.into();
        }
        self.line.read(buffer)
    }
}
