//! Names a commit, and reads a file at it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::program::ask;

pub struct Commit {
    /// In full, so that git cannot take it for an option.
    pub id: String,
}

impl Commit {
    pub fn named(folder: &Path, revision: &str) -> Result<Self> {
        let commit = format!("{revision}^{{commit}}");
        let is_option = revision.starts_with(['-', '^']);
        let id = (!is_option).then(|| ask(folder, &["rev-parse", "--verify", "--quiet", &commit]));
        let id = id.transpose()?.unwrap_or_default();
        let advice = "a shallow clone may need `git fetch --deepen`";
        Self::from_id(&id)
            .with_context(|| format!("git knows no commit `{revision}` here; {advice}"))
    }

    /// The commit that has the versions before today's: HEAD if there are edits since, or else the
    /// one before the last change to `file` or its `scripts`. `text` is what `file` holds now.
    pub fn before(file: &Path, text: &str, scripts: &[PathBuf], has_edits: bool) -> Option<Self> {
        let (folder, name) = split(file);
        let committed = Self { id: "HEAD".into() }.text_of(file).ok()?;
        if has_edits || !(committed.trim_start_matches('\u{feff}').lines()).eq(text.lines()) {
            return Self::named(folder, "HEAD").ok();
        }
        let mut last_change = vec![
            "rev-list",
            "-1",
            "--first-parent",
            "--format=%P",
            "HEAD",
            "--",
            &name,
        ];
        last_change.extend(scripts.iter().filter_map(|path| path.to_str()));
        let parents = ask(folder, &last_change).ok()?;
        Self::from_id(parents.lines().nth(1)?.split(' ').next()?)
    }

    pub fn from_id(id: &str) -> Option<Self> {
        let is_hex = |byte: u8| byte.is_ascii_hexdigit();
        let id = id.trim().to_owned();
        (id.len() >= 40 && id.bytes().all(is_hex)).then_some(Self { id })
    }

    pub fn text_of(&self, file: &Path) -> Result<String> {
        let (folder, name) = split(file);
        let blob = format!("{}:./{name}", self.id);
        ask(folder, &["cat-file", "blob", &blob])
    }
}

fn split(file: &Path) -> (&Path, String) {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    (file.parent().unwrap_or(file), name.into_owned())
}
