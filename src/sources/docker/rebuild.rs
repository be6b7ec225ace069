//! Builds a target again from a copy of its Dockerfile, with nothing pushed, tagged or written.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use super::bake::{Definition, list};
use super::client::{self, ask};
use super::command::{BuildCommand, BuildTool};
use super::error::Error;
use super::target::{BuildTarget, DockerfileLocation};
use super::watch::{self, signals};
use crate::grammar::lists::docker::{BAKE_BUILD_FLAGS, EXPORT_FLAGS, REPLACED_FLAGS};
use crate::log::{Build, Log, Outcome, input};
use crate::probes::{self, LENDING_CONTEXT, Recipe};
use crate::text::base_name;

const PROBED_NAME: &str = "runblame-probed.Dockerfile";
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Whether a build in the builder's history is one of runblame's own.
pub fn is_probed(build: &Build) -> bool {
    let source = build.dockerfile.as_ref();
    source.is_some_and(|source| base_name(&source.name) == PROBED_NAME)
}

pub struct Rebuilder {
    pub(super) command: BuildCommand,
    pub(super) targets: Vec<BuildTarget>,
}

pub(super) struct Rebuild<'a> {
    pub target: &'a BuildTarget,
    pub recipe: &'a Recipe,
    /// The Dockerfile has been changed, and ends with the step that matters.
    pub is_probed: bool,
    pub platforms: &'a [String],
    /// Load the result under this name, which is runblame's own.
    pub image: Option<&'a str>,
    pub substitutes: Substitutes,
}

/// What a build gets in place of the project's own.
#[derive(Default)]
pub(super) struct Substitutes {
    /// The text of the ignore file.
    pub rules: Option<String>,
    /// A folder for a named context, or for the main one.
    pub contexts: Vec<(Option<String>, PathBuf)>,
}

impl Rebuilder {
    pub fn new(mut command: BuildCommand) -> Result<Self, Error> {
        if command.tool == BuildTool::Buildah {
            return Err(Error::NotABuild);
        }
        command.read_stdin()?;
        let targets = command.targets()?;
        Ok(Self { command, targets })
    }

    /// Shows the progress on stderr, less the lines that probes are in.
    pub(super) fn build(&self, rebuild: &Rebuild) -> Result<Log, Error> {
        signals::defer()?;
        let folder = TempDir::with_prefix("runblame-")?;
        let path = write_dockerfile(rebuild, folder.path())?;
        let mut command = match rebuild.target.in_bake() {
            None => self.plain(rebuild, &path)?,
            Some(target) => self.bake(rebuild, &path, target)?,
        };
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let (mut child, _forwarding) = watch::start(command)?;
        let mut progress = ShownProgress {
            source: BufReader::new(child.stderr.take().expect("stderr is piped")),
            line: VecDeque::new(),
            last: Vec::new(),
            is_over: false,
        };
        let log = input::read(&mut progress);
        io::copy(&mut progress, &mut io::sink())?;
        let status = child.wait()?;
        signals::check()?;
        let mut log = log?;
        let said = String::from_utf8_lossy(&progress.last);
        if status.success() {
            for build in &mut log.builds {
                build.outcome = Outcome::Passed;
                build.failures.clear();
            }
        } else if matches!(status.code(), None | Some(130)) || said.contains("context canceled") {
            return Err(Error::Interrupted);
        } else if log.failures().all(|(build, _)| build.steps.is_empty()) {
            return Err(client::refusal("build", &said));
        }
        Ok(log)
    }

    fn plain(&self, rebuild: &Rebuild, dockerfile: &Path) -> Result<Command, Error> {
        let target = rebuild.target;
        let mut command = self.command.client.buildx(&["build", "--progress=plain"]);
        let is_kept = |name: &str| !EXPORT_FLAGS.contains(&name) && !REPLACED_FLAGS.contains(&name);
        command.args(self.command.flags.matching(is_kept));
        let stage = target.stage.iter().filter(|_| !rebuild.is_probed);
        command.args(stage.map(|stage| format!("--target={stage}")));
        let platforms = rebuild.platforms.iter();
        command.args(platforms.map(|name| format!("--platform={name}")));
        match rebuild.image {
            Some(image) => command.args(["--load", "--tag", image]),
            None => command.arg("--output=type=cacheonly"),
        };
        let lent = write_lent_files(rebuild, dockerfile)?;
        command.args(lent.map(|folder| format!("--build-context={LENDING_CONTEXT}={folder}")));
        let mut main = None;
        for (name, folder) in &rebuild.substitutes.contexts {
            match name {
                Some(name) => {
                    _ = command.arg(format!("--build-context={name}={}", folder.display()))
                }
                None => main = Some(folder),
            }
        }
        command.arg("--file").arg(dockerfile).arg("--");
        match (target.context.as_str(), &target.file) {
            _ if let Some(folder) = main => command.arg(folder),
            ("-", DockerfileLocation::Inline(_)) => {
                let empty = dockerfile.with_file_name("empty");
                fs::create_dir_all(&empty)?;
                command.arg(empty)
            }
            ("-", _) => return Err(Error::NotLocal),
            (context, _) => command.arg(context),
        };
        Ok(command)
    }

    fn bake(
        &self,
        rebuild: &Rebuild,
        dockerfile: &Path,
        (name, definition): (&str, &Definition),
    ) -> Result<Command, Error> {
        let mut file = definition.without_exports();
        let settings = &mut file["target"][name];
        settings["dockerfile"] = json!(dockerfile.to_string_lossy());
        settings["platforms"] = json!(rebuild.platforms);
        if let Some(folder) = write_lent_files(rebuild, dockerfile)? {
            settings["contexts"][LENDING_CONTEXT] = json!(folder);
        }
        for (name, folder) in &rebuild.substitutes.contexts {
            match name {
                Some(name) => settings["contexts"][name] = json!(folder),
                None => settings["context"] = json!(folder),
            }
        }
        if let Some(image) = rebuild.image {
            settings["output"] = json!(["type=docker"]);
            settings["tags"] = json!([image]);
        }
        if let Some(settings) = settings.as_object_mut() {
            let is_replaced =
                |key: &str| key == "dockerfile-inline" || key == "target" && rebuild.is_probed;
            settings.retain(|key, value| !is_replaced(key) && !value.is_null());
        }

        let client = self.command.client.passing_on(definition.secrets.keys())?;
        let mut command = client.buildx(&["bake", "--progress=plain", "--file=-", name]);
        command.args(self.command.flags.only(BAKE_BUILD_FLAGS));
        command
            .envs(&definition.secrets)
            .stdin(client::input(Cursor::new(file.to_string()))?);
        let help = ask(&mut client.buildx(&["bake", "--help"]), "buildx bake")?;
        if memchr::memmem::find(&help, b"--allow").is_some() {
            let folder = dockerfile.parent().unwrap_or(dockerfile);
            let copies = rebuild
                .substitutes
                .contexts
                .iter()
                .map(|(_, copy)| copy.as_path());
            command.args(
                copies
                    .chain([folder])
                    .map(|it| format!("--allow=fs.read={}", it.display())),
            );
            // Compose asks for no consent to what its file says.
            if self.command.tool == BuildTool::Compose {
                command.args(["--allow=fs.read=*", "--allow=ssh"]);
                let targets = definition.target.values();
                let entitlements = targets.flat_map(|settings| list(settings, "entitlements"));
                command.args(entitlements.map(|name| format!("--allow={name}")));
            }
        }
        Ok(command)
    }
}

fn write_dockerfile(rebuild: &Rebuild, folder: &Path) -> io::Result<PathBuf> {
    let name = if rebuild.is_probed {
        PROBED_NAME
    } else {
        "Dockerfile"
    };
    let path = folder.join(name);
    fs::write(&path, &rebuild.recipe.dockerfile)?;
    // BuildKit looks for this beside the Dockerfile, under the Dockerfile's name.
    let rules = |dockerfile: &Path| dockerfile.with_added_extension("dockerignore");
    if let Some(text) = &rebuild.substitutes.rules {
        fs::write(rules(&path), text)?;
    } else if let DockerfileLocation::Local(original) = &rebuild.target.file
        && rules(original).is_file()
    {
        fs::write(rules(&path), fs::read(rules(original))?)?;
    }
    Ok(path)
}

/// Returns the folder that they are in, if there are any.
fn write_lent_files(rebuild: &Rebuild, dockerfile: &Path) -> io::Result<Option<String>> {
    let (folder, texts) = (dockerfile.with_file_name("lent"), &rebuild.recipe.lent);
    fs::create_dir_all(&folder)?;
    for (name, text) in texts.iter().enumerate() {
        let path = folder.join(name.to_string());
        fs::write(&path, text)?;
        #[cfg(unix)]
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    Ok((!texts.is_empty()).then(|| folder.to_string_lossy().into_owned()))
}

struct ShownProgress {
    source: BufReader<ChildStderr>,
    line: VecDeque<u8>,
    /// The last line that is not blank.
    last: Vec<u8>,
    /// The summary of the failure has begun, which the report replaces.
    is_over: bool,
}

impl Read for ShownProgress {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.is_empty() {
            let mut line = Vec::new();
            (&mut self.source)
                .take(MAX_LINE_BYTES)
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
