//! What buildx notes on this machine about the builds that it starts. No command prints it, so it is
//! read from buildx's folder, and whatever is not there counts as unknown.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Client, Record};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct State {
    local_path: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Group {
    refs: Vec<String>,
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// The folder that was the build's context.
pub fn context(client: &Client, record: &Record) -> Option<PathBuf> {
    let path = client.buildx_folder()?.join("refs").join(&record.reference);
    read::<State>(&path)?.local_path.canonicalize().ok()
}

/// The ids of the builds that one bake started together with this one.
pub fn group(client: &Client, record: &Record) -> Option<Vec<String>> {
    let groups = fs::read_dir(client.buildx_folder()?.join("refs/__group__")).ok()?;
    groups
        .filter_map(|entry| Some(read::<Group>(&entry.ok()?.path())?.refs))
        .find(|ids| ids.iter().any(|id| id == record.id()))
}
