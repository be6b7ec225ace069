//! Edits to the project's files, held in memory until they have been tried.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use similar::TextDiff;
use tempfile::NamedTempFile;

use super::project::{Project, with_slashes};
use crate::report::Edit;
use crate::secrets::Masker;

/// `git apply` needs at least one line around an edit.
const CONTEXT_LINES: [usize; 2] = [3, 1];

/// By real path.
#[derive(Default)]
pub struct Patch(BTreeMap<PathBuf, Edited>);

struct Edited {
    /// From the project's top.
    name: String,
    old: String,
    new: String,
}

impl Patch {
    /// From then on, the project shows the files as edited. `edits` are in the order of their lines.
    pub fn add(&mut self, edits: &[Edit], project: &mut Project) -> Result<()> {
        for Edit { file, .. } in edits {
            let path = project
                .own_file(&project.path_named(file))
                .with_context(|| {
                    format!("cannot edit {file}, which is not a file of this project")
                })?;
            if let Entry::Vacant(entry) = self.0.entry(path) {
                let path = entry.key();
                let old =
                    fs::read_to_string(path).with_context(|| format!("cannot edit {file}"))?;
                let name =
                    (path.strip_prefix(&project.top)).map_or_else(|_| file.clone(), with_slashes);
                let new = old.clone();
                entry.insert(Edited { name, new, old });
            }
        }
        for edit in edits.iter().rev() {
            let (name, path) = (
                &edit.file,
                project
                    .own_file(&project.path_named(&edit.file))
                    .unwrap_or_default(),
            );
            let file = self
                .0
                .get_mut(&path)
                .with_context(|| format!("{name} has gone"))?;
            let (mark, text) = file
                .new
                .split_at(file.new.len() - file.new.trim_start_matches('\u{feff}').len());
            let text = edit
                .apply(text)
                .with_context(|| format!("{name} is not as it was built"))?;
            file.new = [mark, &text].concat();
            project.edited.insert(path, text);
        }
        Ok(())
    }

    pub fn file_count(&self) -> usize {
        self.0.len()
    }

    pub fn texts(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.0
            .iter()
            .map(|(path, file)| (path.as_path(), file.new.as_str()))
    }

    /// `None` when it cannot be shown without a secret.
    pub fn printable(&self) -> Option<String> {
        let mut masker = Masker::default();
        self.0
            .values()
            .for_each(|file| masker.learn_file(&file.old));
        let mut texts = CONTEXT_LINES.into_iter().map(|radius| {
            String::from_iter(self.0.values().map(|Edited { name, old, new }| {
                let (before, after) = (format!("a/{name}"), format!("b/{name}"));
                let diff = TextDiff::from_lines(old, new);
                format!(
                    "diff --git {before} {after}\n{}",
                    diff.unified_diff()
                        .context_radius(radius)
                        .header(&before, &after)
                )
            }))
        });
        texts.find(|text| masker.mask(text) == *text)
    }

    /// Every file is checked and prepared before any is replaced.
    pub fn write(&self) -> Result<()> {
        let mut prepared = Vec::new();
        for (path, Edited { name, old, new }) in &self.0 {
            let is_as_read = fs::read(path).is_ok_and(|bytes| bytes == old.as_bytes());
            ensure!(
                is_as_read,
                "{name} has changed since it was read, so nothing was written"
            );
            let prepare = || {
                let mut copy =
                    NamedTempFile::with_prefix_in(".runblame-", path.parent().unwrap_or(path))?;
                copy.write_all(new.as_bytes())?;
                copy.as_file()
                    .set_permissions(path.metadata()?.permissions())?;
                copy.as_file().sync_all().map(|()| copy)
            };
            prepared.push((
                prepare().with_context(|| format!("cannot write {name}"))?,
                path,
                name,
            ));
        }
        for (copy, path, name) in prepared {
            copy.persist(path)
                .with_context(|| format!("cannot write {name}"))?;
        }
        Ok(())
    }
}
