//! What a build command builds: one Dockerfile with one set of arguments for each target.

use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use super::bake::{self, Definition, Settings, list, unescaped};
use super::command::{BuildCommand, BuildTool};
use super::compose;
use super::error::Error;
use crate::dockerfile::Source;
use crate::log::Contexts;
use crate::sources::project::Project;

pub struct BuildTarget {
    /// The bake target or Compose service.
    pub(super) name: Option<String>,
    /// A folder, a URL or `-`.
    pub(super) context: String,
    /// Each `--build-context`: its name, and a folder or an address.
    named_contexts: Vec<(String, String)>,
    pub(super) file: DockerfileLocation,
    /// Sorted by name.
    pub(super) arguments: Vec<(String, String)>,
    /// The value of `--target`.
    pub(super) stage: Option<String>,
    pub(super) platforms: Vec<String>,
    pub(super) network: Option<String>,
    pub(super) no_cache: bool,
    /// For bake and Compose: the settings of every target, since one can be another's context.
    pub(super) definition: Option<Rc<Definition>>,
}

/// Where a target's Dockerfile is.
pub(super) enum DockerfileLocation {
    Local(PathBuf),
    Inline(String),
    /// In a remote context, or in an archive.
    Elsewhere,
}

impl BuildCommand {
    pub fn targets(&self) -> Result<Vec<BuildTarget>, Error> {
        match self.tool {
            BuildTool::Build | BuildTool::Buildah => Ok(vec![self.only_target()?]),
            BuildTool::Bake => Ok(targets_in(bake::resolve(self)?)),
            BuildTool::Compose => Ok(targets_in(compose::resolve(self)?)),
            BuildTool::Other => Err(Error::NotABuild),
        }
    }

    fn only_target(&self) -> Result<BuildTarget, Error> {
        let context = self.context().ok_or(Error::NoContext)?;
        let usual_names: &[&str] = match self.tool {
            BuildTool::Buildah => &["Containerfile", "Dockerfile"],
            _ => &["Dockerfile", "dockerfile"],
        };
        let file = match (self.flags.value("--file"), context) {
            (Some("-"), _) | (None, "-") => self.piped_dockerfile(),
            (Some(path), _) if !is_remote(context) || Path::new(path).is_absolute() => {
                DockerfileLocation::Local(path.into())
            }
            _ if is_remote(context) => DockerfileLocation::Elsewhere,
            _ => {
                let inside = |name: &&str| Path::new(context).join(name);
                let found = usual_names.iter().map(inside).find(|path| path.is_file());
                DockerfileLocation::Local(found.unwrap_or_else(|| inside(&usual_names[0])))
            }
        };
        Ok(BuildTarget {
            name: None,
            context: context.to_owned(),
            named_contexts: (self.flags.values("--build-context"))
                .filter_map(|given| given.split_once('='))
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
            file,
            arguments: Vec::from_iter(self.arguments(|name| env::var(name).ok())),
            stage: self.flags.value("--target").map(str::to_owned),
            platforms: (self.flags.values("--platform"))
                .flat_map(|list| list.split(',').map(str::to_owned))
                .collect(),
            network: self.flags.value("--network").map(str::to_owned),
            no_cache: self.flags.is_on("--no-cache"),
            definition: None,
        })
    }

    fn piped_dockerfile(&self) -> DockerfileLocation {
        if !self.has_read_all_of_stdin() || self.piped().contains(&0) {
            // It is an archive.
            return DockerfileLocation::Elsewhere;
        }
        DockerfileLocation::Inline(String::from_utf8_lossy(self.piped()).into_owned())
    }
}

fn targets_in(definition: Definition) -> Vec<BuildTarget> {
    let definition = Rc::new(definition);
    let mut all = Vec::from_iter(&definition.target);
    // A target that is another's context fails that one too, so it has to be tried first.
    all.sort_by_key(|(_, settings)| settings.contains_key("contexts"));
    let target = |(name, settings): (&String, _)| bake_target(name, settings, &definition);
    all.into_iter().map(target).collect()
}

fn bake_target(name: &str, settings: &Settings, definition: &Rc<Definition>) -> BuildTarget {
    let text = |key: &str| settings.get(key).and_then(unescaped);
    let context = text("context").unwrap_or_else(|| ".".to_owned());
    let path = text("dockerfile").unwrap_or_else(|| "Dockerfile".to_owned());
    let file = match text("dockerfile-inline") {
        Some(inline) => DockerfileLocation::Inline(inline),
        None if is_remote(&context) => DockerfileLocation::Elsewhere,
        None => DockerfileLocation::Local(Path::new(&context).join(path)),
    };
    let pairs = |key: &str| {
        let given = settings.get(key).and_then(Value::as_object);
        let mut pairs: Vec<_> = (given.into_iter().flatten())
            .filter_map(|(name, value)| Some((name.clone(), unescaped(value)?)))
            .collect();
        pairs.sort();
        pairs
    };
    BuildTarget {
        name: Some(name.to_owned()),
        context,
        named_contexts: pairs("contexts"),
        file,
        arguments: pairs("args"),
        stage: text("target"),
        platforms: list(settings, "platforms").collect(),
        network: text("network"),
        no_cache: settings.get("no-cache") == Some(&Value::Bool(true)),
        definition: Some(Rc::clone(definition)),
    }
}

fn is_remote(context: &str) -> bool {
    context == "-" || context.contains("://") || context.starts_with("git@")
}

impl BuildTarget {
    pub(super) fn folder(&self) -> Option<PathBuf> {
        Path::new(&self.context).canonicalize().ok()
    }

    /// Those that are folders on this machine.
    pub(super) fn contexts(&self, project: &Project) -> Contexts {
        let open = |folder: &String| project.open_context(folder.as_ref()).ok();
        let named = self.named_contexts.iter();
        Contexts {
            main: open(&self.context),
            named: Vec::from_iter(named.filter_map(|(name, it)| Some((name.clone(), open(it)?)))),
        }
    }

    pub(super) fn in_bake(&self) -> Option<(&str, &Definition)> {
        self.name.as_deref().zip(self.definition.as_deref())
    }

    /// `None` when the Dockerfile is not on this machine.
    pub(super) fn source(&self, project: &Project) -> Result<Option<Source>, Error> {
        Ok(match &self.file {
            DockerfileLocation::Local(path) => {
                let unreadable = |cause| Error::Dockerfile(path.clone(), cause);
                let dockerfile = project.read_dockerfile(path).map_err(unreadable)?;
                Some(dockerfile.source.clone())
            }
            DockerfileLocation::Inline(text) => Some(Source::whole("Dockerfile", text.clone())),
            DockerfileLocation::Elsewhere => None,
        })
    }
}
