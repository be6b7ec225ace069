//! What can go wrong in driving Docker.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not installed, or not on PATH")]
    NoClient(String),
    #[error("cannot run `{program}`: {cause}")]
    Start { program: String, cause: io::Error },
    #[error("the Docker daemon is not running, or cannot be reached: {0}")]
    NoDaemon(String),
    #[error(
        "this Docker has no `buildx history export`, which came with buildx 0.23; upgrade it, or build with `runblame run -- docker build ...`"
    )]
    NoHistory,
    #[error("`docker {command}` failed: {message}")]
    Refused { command: String, message: String },
    #[error("cannot understand what `docker {0}` printed: {1}")]
    Answer(&'static str, serde_json::Error),
    #[error(
        "expected `docker build`, `docker buildx build`, `docker buildx bake` or `docker compose build` after `--`; or leave the command out, to repeat this project's last failed build"
    )]
    NotABuild,
    #[error("the builder does not keep {0}, so give the build's command after `--`")]
    NotRemembered(&'static str),
    #[error("the build command names no context; add `.` for the working directory")]
    NoContext,
    #[error("cannot read {0}: {1}")]
    Dockerfile(PathBuf, io::Error),
    #[error(
        "a rebuild needs the Dockerfile and its context as files on this machine; clone or unpack the context, and build that folder"
    )]
    NotLocal,
    #[error(
        "`doas` would not pass the secret in {0} on to a rebuild; run runblame itself under it"
    )]
    SecretLost(String),
    #[error("the rebuild was interrupted")]
    Interrupted,
    #[error("the build did not get as far as the failing command this time")]
    NotReached,
    #[error(transparent)]
    Log(#[from] crate::log::input::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}
