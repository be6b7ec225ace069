//! Earlier versions of a Dockerfile, from git.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run git: {0}")]
    Start(#[from] io::Error),
    #[error("git knows no commit `{0}` here; a shallow clone may need `git fetch --deepen`")]
    UnknownRevision(String),
    #[error("git: {0}")]
    Refused(String),
}

/// A commit's full id, which git cannot take for an option.
#[derive(Clone)]
pub struct Commit(String);

pub struct Version {
    pub commit: Commit,
    pub text: String,
}

impl Commit {
    pub fn named(folder: &Path, revision: &str) -> Result<Self, Error> {
        let unknown = || Error::UnknownRevision(revision.to_owned());
        if revision.starts_with(['-', '^']) {
            return Err(unknown());
        }
        let commit = format!("{revision}^{{commit}}");
        match git(folder, &["rev-parse", "--verify", "--quiet", &commit]) {
            Ok(id) => Self::from_id(&id).ok_or_else(unknown),
            Err(Error::Refused(reason)) if reason.is_empty() => Err(unknown()),
            Err(error) => Err(error),
        }
    }

    fn from_id(id: &str) -> Option<Self> {
        let id = id.trim();
        (id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| Self(id.to_owned()))
    }

    pub fn short(&self) -> &str {
        &self.0[..7]
    }

    pub fn version_of(&self, file: &Path) -> Result<Version, Error> {
        Ok(Version {
            commit: self.clone(),
            text: content(file, &self.0)?,
        })
    }
}

/// The version before `text`: HEAD's if the file has been edited since, else the one before its
/// last change.
pub fn previous_version(file: &Path, text: &str) -> Option<Version> {
    let (folder, name) = split(file);
    let committed = content(file, "HEAD").ok()?;
    if !committed
        .trim_start_matches('\u{feff}')
        .lines()
        .eq(text.lines())
    {
        return Some(Version {
            commit: Commit::named(folder, "HEAD").ok()?,
            text: committed,
        });
    }
    let arguments = [
        "rev-list",
        "-1",
        "--first-parent",
        "--format=%P",
        "HEAD",
        "--",
        &name,
    ];
    let last_change = git(folder, &arguments).ok()?;
    let parent = Commit::from_id(last_change.lines().nth(1)?.split(' ').next()?)?;
    parent.version_of(file).ok()
}

fn content(file: &Path, commit: &str) -> Result<String, Error> {
    let (folder, name) = split(file);
    git(folder, &["cat-file", "blob", &format!("{commit}:./{name}")])
}

fn split(file: &Path) -> (&Path, String) {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    (file.parent().unwrap_or(file), name.into_owned())
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String, Error> {
    let done = Command::new("git")
        .current_dir(folder)
        .arg("--literal-pathspecs")
        .args(arguments)
        // A partial clone would go to the network for an old file.
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null())
        .output()?;
    if done.status.success() {
        return Ok(String::from_utf8_lossy(&done.stdout).into_owned());
    }
    let reason = String::from_utf8_lossy(&done.stderr);
    let reason = reason.trim().trim_start_matches("fatal: ");
    Err(Error::Refused(reason.to_owned()))
}
