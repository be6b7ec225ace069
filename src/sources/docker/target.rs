//! What a build command builds: one Dockerfile with one set of arguments for each target.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{BuildCommand, Error, Tool, bake};
use crate::dockerfile::Source;
use crate::sources::project::Project;

/// More than any Dockerfile, bake file or Compose file. What is longer is a context.
const LONGEST_DEFINITION: u64 = 4 << 20;

/// The start of standard input, when the build reads its definition or its context there.
#[derive(Debug, Default)]
pub struct Piped(pub(super) Option<Vec<u8>>);

impl Piped {
    pub fn read(command: &BuildCommand) -> io::Result<Self> {
        if !command.reads_stdin() {
            return Ok(Self(None));
        }
        let mut start = Vec::new();
        io::stdin()
            .take(LONGEST_DEFINITION)
            .read_to_end(&mut start)?;
        Ok(Self(Some(start)))
    }

    pub(super) fn is_whole(&self) -> bool {
        self.bytes().len() < LONGEST_DEFINITION as usize
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }

    /// `None` for an archive.
    fn text(&self) -> Option<String> {
        let is_text = self.is_whole() && !self.bytes().contains(&0);
        is_text.then(|| String::from_utf8_lossy(self.bytes()).into_owned())
    }
}

#[derive(Debug, Clone)]
pub struct Target {
    /// The bake target or Compose service.
    pub(super) name: Option<String>,
    /// A folder, a URL or `-`.
    pub(super) context: String,
    pub(super) file: File,
    /// Sorted by name.
    pub(super) arguments: Vec<(String, String)>,
    /// The value of `--target`.
    pub(super) stage: Option<String>,
    pub(super) platforms: Vec<String>,
    pub(super) network: Option<String>,
    /// For bake and Compose: the settings of every target, since one can be another's context.
    pub(super) definition: Option<bake::Definition>,
}

/// Where a target's Dockerfile is.
#[derive(Debug, Clone)]
pub(super) enum File {
    Local(PathBuf),
    Inline(String),
    /// In a remote context, or in an archive.
    Elsewhere,
}

impl BuildCommand {
    pub fn targets(&self, piped: &Piped) -> Result<Vec<Target>, Error> {
        match self.tool {
            Tool::Build | Tool::Buildah => Ok(vec![self.only_target(piped)?]),
            Tool::Bake | Tool::Compose => bake::targets(self, piped),
            Tool::Other => Err(Error::NotABuild),
        }
    }

    fn only_target(&self, piped: &Piped) -> Result<Target, Error> {
        let context = self.context().ok_or(Error::NoContext)?;
        let usual_names: &[&str] = match self.tool {
            Tool::Buildah => &["Containerfile", "Dockerfile"],
            _ => &["Dockerfile", "dockerfile"],
        };
        let file = match (self.flags.value("--file"), context) {
            (Some("-"), _) | (None, "-") => piped.text().map_or(File::Elsewhere, File::Inline),
            (Some(path), _) if !is_remote(context) || Path::new(path).is_absolute() => {
                File::Local(path.into())
            }
            _ if is_remote(context) => File::Elsewhere,
            _ => {
                let inside = |name: &&str| Path::new(context).join(name);
                let found = usual_names.iter().map(inside).find(|path| path.is_file());
                File::Local(found.unwrap_or_else(|| inside(&usual_names[0])))
            }
        };
        Ok(Target {
            name: None,
            context: context.to_owned(),
            file,
            arguments: self.arguments(),
            stage: self.flags.value("--target").map(str::to_owned),
            platforms: (self.flags.values("--platform"))
                .flat_map(|list| list.split(',').map(str::to_owned))
                .collect(),
            network: self.flags.value("--network").map(str::to_owned),
            definition: None,
        })
    }
}

pub(super) fn is_remote(context: &str) -> bool {
    context == "-" || context.contains("://") || context.starts_with("git@")
}

impl Target {
    /// `None` when the Dockerfile is not on this machine.
    pub(super) fn source(&self, project: &Project) -> Result<Option<Source>, Error> {
        Ok(match &self.file {
            File::Local(path) => {
                let dockerfile = project.read_dockerfile(path).map_err(|cause| {
                    let path = path.clone();
                    Error::Dockerfile { path, cause }
                })?;
                Some(dockerfile.source.clone())
            }
            File::Inline(text) => Some(Source {
                name: "Dockerfile".to_owned(),
                first_line: 1,
                text: text.clone(),
            }),
            File::Elsewhere => None,
        })
    }
}
