//! The good runs of a project on disk.
//!
//! Each run is a file of its own, written once under a fresh name. There is no index and no lock,
//! so jobs can record at the same time, die at any moment, and have their folders merged.

mod entry;
mod files;
mod recording;
mod stored;

use std::cmp::Reverse;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
pub use entry::Entry;
use entry::Unreadable;
use recording::{Inherited, Recording, nearby_dockerfiles};
use rustc_hash::{FxHashMap, FxHashSet};
use stored::StoredValue;
use xxhash_rust::xxh3::xxh3_64;

use super::git::{Commit, Remote};
use super::project::Context;
use super::variables::path_in;
use crate::compare::GoodRun;
use crate::log::Build;
use crate::text::count;

const MAX_RUNS: usize = 1000;
const MAX_BYTES: u64 = 512 << 20;
/// A search reads this many runs of a family, which is enough to see what varies among them.
const MAX_SEARCHED_IN_FAMILY: usize = 3;
const MAX_SEARCHED: usize = 300;
const UNFINISHED_PREFIX: &str = ".runblame-unfinished-";
/// No job takes this long to write a file, so its writer was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub struct History {
    pub folder: PathBuf,
    /// Tells projects apart in a folder that they share. 0 when there is no remote to go by.
    project: u64,
    warn: fn(String),
}

#[derive(Default)]
struct Contents {
    /// Newest first.
    entries: Vec<Entry>,
    /// How many files have the name of a later format.
    newer: usize,
    unfinished: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Cleared {
    pub removed: usize,
    pub kept_newer: usize,
    pub kept_for_other_projects: usize,
}

impl History {
    /// `None` when the platform has no data folder and none is named.
    pub fn of_project(root: &Path, warn: fn(String)) -> Option<Self> {
        let remote = Remote::of_checkout(root);
        let remote = remote.map(|Remote { host, path }| format!("{host}/{path}").to_lowercase());
        let project = remote.as_ref().map_or(0, |key| xxh3_64(key.as_bytes()));
        let folder = path_in("RUNBLAME_HISTORY").or_else(|| {
            let key = remote.unwrap_or_else(|| root.to_string_lossy().into_owned());
            let name = format!("{:016x}", xxh3_64(key.as_bytes()));
            Some(dirs::data_local_dir()?.join("runblame").join(name))
        })?;
        Some(Self {
            folder,
            project,
            warn,
        })
    }

    /// Newest first.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let (contents, folder) = (self.contents(), self.folder.display());
        let contents = contents.with_context(|| format!("cannot read the history in {folder}"))?;
        if contents.newer > 0 {
            let newer = count(contents.newer, "run");
            (self.warn)(format!(
                "skipped {newer} in {folder} that a newer runblame recorded"
            ));
        }
        Ok(contents.entries)
    }

    /// The runs that a search needs to look at, newest first. Trouble is only a warning.
    pub fn worth_searching(&self) -> Vec<Entry> {
        let mut counts = FxHashMap::<u64, usize>::default();
        let is_wanted = |entry: &Entry| {
            let count = counts.entry(entry.family).or_default();
            *count += 1;
            *count <= MAX_SEARCHED_IN_FAMILY
        };
        let warn = |error| (self.warn)(format!("{error:#}"));
        let entries = self.entries().map_err(warn).into_iter().flatten();
        entries.filter(is_wanted).take(MAX_SEARCHED).collect()
    }

    /// Warns of a run that cannot be read, unless another job has just removed it.
    pub fn readable(&self, entry: &Entry, run: Result<GoodRun, Unreadable>) -> Option<GoodRun> {
        match &run {
            Err(Unreadable::Io(error)) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => (self.warn)(format!("skipped {}: {error}", entry.path.display())),
            Ok(_) => {}
        }
        run.ok()
    }

    /// Leaves out the runs that are known to be another project's.
    fn contents(&self) -> io::Result<Contents> {
        let mut contents = Contents::default();
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(contents),
            files => files?,
        };
        for file in files {
            let name = file?.file_name();
            let name = name.to_str().unwrap_or_default();
            match Entry::named(&self.folder, name) {
                Some(Ok(entry)) if self.project == 0 || self.owns(&entry) => {
                    contents.entries.push(entry);
                }
                Some(Err(_)) => contents.newer += 1,
                None if name.starts_with(UNFINISHED_PREFIX) => {
                    contents.unfinished.push(self.folder.join(name));
                }
                _ => {}
            }
        }
        let newest_first = |entry: &Entry| Reverse((entry.recorded_at, entry.id));
        contents.entries.sort_unstable_by_key(newest_first);
        Ok(contents)
    }

    fn owns(&self, entry: &Entry) -> bool {
        entry.project == self.project || entry.project == 0
    }

    /// `builds` have passed, and come oldest first.
    pub fn record(&self, context: &Context, builds: &[&Build]) -> io::Result<()> {
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.folder)?;

        if builds.len() > MAX_RUNS {
            let count = builds.len();
            (self.warn)(format!(
                "recording only the last {MAX_RUNS} of {count} builds"
            ));
        }
        let lacks_commit = builds.iter().any(|build| build.revision.is_none());
        let root =
            Some(&context.project.root).filter(|it| lacks_commit && it.join(".git").exists());
        let head = root.and_then(|root| Commit::named(root, "HEAD").ok());
        let inherited = self.inherited(head.map(|head| head.id))?;
        let nearby = nearby_dockerfiles(context, builds);
        for build in &builds[builds.len().saturating_sub(MAX_RUNS)..] {
            let recording = Recording::new(context, build, &nearby, &inherited);
            // A temporary file is private to its owner, and stays so when it is renamed.
            let mut file =
                tempfile::NamedTempFile::with_prefix_in(UNFINISHED_PREFIX, &self.folder)?;
            file.write_all(&recording.to_bytes()?)?;
            file.as_file().sync_all()?;
            file.persist(Entry::new(&self.folder, self.project, recording.family()).path)?;
        }
        self.prune()
    }

    fn inherited(&self, head: Option<String>) -> io::Result<Inherited> {
        let newest = self.contents()?.entries.into_iter().take(MAX_SEARCHED);
        let mut outlines = newest.filter_map(|entry| entry.open().ok());
        let found = outlines.find_map(|(outline, _)| Some((outline.salt?, outline.arguments)));
        let (salt, arguments) =
            found.unwrap_or_else(|| (format!("{:032x}", fastrand::u128(..)), None));
        let shown = arguments
            .into_iter()
            .flatten()
            .filter_map(|(_, value)| match value {
                StoredValue::Shown(value) => Some(value),
                StoredValue::Digest { .. } => None,
            });
        Ok(Inherited {
            salt,
            shown: shown.collect(),
            head,
        })
    }

    /// The newest run of each family goes last, since it may be the only one in which a step ran.
    fn prune(&self) -> io::Result<()> {
        let contents = self.contents()?;
        contents.remove_abandoned();
        let own = contents
            .entries
            .iter()
            .filter(|entry| entry.project == self.project);
        let mut seen = FxHashSet::default();
        let (newest, others): (Vec<_>, Vec<_>) = own.partition(|entry| seen.insert(entry.family));
        let mut bytes = 0;
        for (index, entry) in newest.into_iter().chain(others).enumerate() {
            bytes += fs::metadata(&entry.path).map_or(0, |metadata| metadata.len());
            if (index >= MAX_RUNS || bytes > MAX_BYTES) && entry.read().is_ok() {
                remove(&entry.path)?;
            }
        }
        Ok(())
    }

    pub fn clear(&self) -> io::Result<Cleared> {
        let contents = self.contents()?;
        contents.remove_abandoned();
        let mut cleared = Cleared {
            kept_newer: contents.newer,
            ..Cleared::default()
        };
        for entry in &contents.entries {
            if !self.owns(entry) {
                cleared.kept_for_other_projects += 1;
            } else if matches!(entry.open(), Err(Unreadable::Newer)) {
                cleared.kept_newer += 1;
            } else {
                remove(&entry.path)?;
                cleared.removed += 1;
            }
        }
        Ok(cleared)
    }
}

impl Contents {
    fn remove_abandoned(&self) {
        let age = |path: &PathBuf| fs::metadata(path).ok()?.modified().ok()?.elapsed().ok();
        for path in &self.unfinished {
            if age(path) > Some(ABANDONED_AFTER) {
                // A leftover harms nothing, and the next job tries again.
                let _ = remove(path);
            }
        }
    }
}

/// Another job may have removed it first.
fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
