//! What buildx notes on this machine about the builds that it starts. No command prints it, so it is
//! read from buildx's folder, and whatever is not there counts as unknown.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::Client;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LocalState {
    local_path: PathBuf,
    /// Empty for the usual file in the context, and `-` for standard input.
    #[serde(default)]
    dockerfile_path: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct BakeGroup {
    refs: Vec<String>,
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn state(client: &Client, reference: &str) -> Option<LocalState> {
    read(&client.buildx_folder()?.join("refs").join(reference))
}

/// The folder that was the build's context.
pub fn context(client: &Client, reference: &str) -> Option<PathBuf> {
    state(client, reference)?.local_path.canonicalize().ok()
}

/// The absolute path of the Dockerfile that a record calls `name`.
pub fn dockerfile(client: &Client, reference: &str, name: &str) -> Option<PathBuf> {
    let state = state(client, reference)?;
    let given = Some(&*state.dockerfile_path).filter(|path| !path.is_empty());
    let path = state.local_path.join(given.unwrap_or(Path::new(name)));
    Some(path).filter(|path| path.is_absolute() && path.ends_with(name))
}

/// The ids of the builds that one bake started together with this one.
pub fn group(client: &Client, id: &str) -> Option<Vec<String>> {
    let groups = fs::read_dir(client.buildx_folder()?.join("refs/__group__")).ok()?;
    groups
        .filter_map(|entry| Some(read::<BakeGroup>(&entry.ok()?.path())?.refs))
        .find(|ids| ids.iter().any(|other| other == id))
}
