//! The good runs of a project on disk, and its Dockerfiles in git.
//!
//! Each run is a file of its own, written once under a fresh name. There is no index and no lock,
//! so jobs can record at the same time, die at any moment, and have their folders merged.

mod entry;
pub mod git;
mod recording;
mod remote;
mod stored;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use entry::Named;
pub use entry::{Entry, Run, Unreadable};
pub use recording::Recording;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

const MOST_RUNS: usize = 1000;
const MOST_BYTES: u64 = 512 << 20;
/// A search reads this many runs of a family, which is enough to see what varies among them.
const SEARCHED_IN_FAMILY: usize = 3;
const MOST_SEARCHED: usize = 300;
const UNFINISHED_PREFIX: &str = ".runblame-unfinished-";
/// No job takes this long to write a file, so its writer was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub struct History {
    pub folder: PathBuf,
    /// Tells projects apart in a folder that they share. 0 when there is no remote to go by.
    project: u64,
}

#[derive(Default)]
pub struct Listing {
    /// Newest first.
    pub entries: Vec<Entry>,
    /// How many files have the name of a later format.
    pub newer: usize,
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
    pub fn of_project(root: &Path) -> Option<Self> {
        let remote = remote::address(root);
        let project = remote
            .as_ref()
            .map_or(0, |address| xxh3_64(address.as_bytes()));
        let named = env::var_os("RUNBLAME_HISTORY").filter(|folder| !folder.is_empty());
        let folder = named.map(PathBuf::from).or_else(|| {
            let key = remote.unwrap_or_else(|| root.to_string_lossy().into_owned());
            let name = format!("{:016x}", xxh3_64(key.as_bytes()));
            Some(dirs::data_local_dir()?.join("runblame").join(name))
        })?;
        Some(Self { folder, project })
    }

    /// Leaves out the runs that are known to be another project's.
    pub fn list(&self) -> io::Result<Listing> {
        let mut listing = Listing::default();
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(listing),
            files => files?,
        };
        for file in files {
            let name = file?.file_name();
            let name = name.to_str().unwrap_or_default();
            match Entry::named(&self.folder, name) {
                Some(Named::Entry(entry)) if self.project == 0 || self.owns(&entry) => {
                    listing.entries.push(entry);
                }
                Some(Named::Newer) => listing.newer += 1,
                None if name.starts_with(UNFINISHED_PREFIX) => {
                    listing.unfinished.push(self.folder.join(name));
                }
                _ => {}
            }
        }
        let newest_first = |entry: &Entry| Reverse((entry.recorded_at, entry.id));
        listing.entries.sort_unstable_by_key(newest_first);
        Ok(listing)
    }

    fn owns(&self, entry: &Entry) -> bool {
        entry.project == self.project || entry.project == 0
    }

    pub fn record(&self, recording: &Recording) -> io::Result<()> {
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.folder)?;

        // A temporary file is private to its owner, and stays so when it is renamed.
        let mut file = tempfile::Builder::new()
            .prefix(UNFINISHED_PREFIX)
            .tempfile_in(&self.folder)?;
        file.write_all(&recording.to_bytes()?)?;
        file.as_file().sync_all()?;
        file.persist(Entry::new(&self.folder, self.project, recording.family()).path)?;
        self.prune()
    }

    /// The newest run of each family goes last, since it may be the only one in which a step ran.
    fn prune(&self) -> io::Result<()> {
        let mut listing = self.list()?;
        listing.remove_abandoned();
        listing
            .entries
            .retain(|entry| entry.project == self.project);
        let mut seen = FxHashSet::default();
        let (newest, others): (Vec<_>, Vec<_>) = listing
            .entries
            .iter()
            .partition(|entry| seen.insert(entry.family));
        let mut bytes = 0;
        for (index, entry) in newest.into_iter().chain(others).enumerate() {
            bytes += fs::metadata(&entry.path).map_or(0, |metadata| metadata.len());
            if (index >= MOST_RUNS || bytes > MOST_BYTES) && entry.read().is_ok() {
                remove(&entry.path)?;
            }
        }
        Ok(())
    }

    pub fn clear(&self) -> io::Result<Cleared> {
        let listing = self.list()?;
        listing.remove_abandoned();
        let mut cleared = Cleared {
            kept_newer: listing.newer,
            ..Cleared::default()
        };
        for entry in &listing.entries {
            if !self.owns(entry) {
                cleared.kept_for_other_projects += 1;
            } else if matches!(entry.outline(), Err(Unreadable::Newer)) {
                cleared.kept_newer += 1;
            } else {
                remove(&entry.path)?;
                cleared.removed += 1;
            }
        }
        Ok(cleared)
    }
}

impl Listing {
    /// The runs that a search needs to look at, newest first.
    pub fn worth_searching(self) -> impl Iterator<Item = Entry> {
        let mut counts = FxHashMap::<u64, usize>::default();
        let is_wanted = move |entry: &Entry| {
            let count = counts.entry(entry.family).or_default();
            *count += 1;
            *count <= SEARCHED_IN_FAMILY
        };
        let entries = self.entries.into_iter();
        entries.filter(is_wanted).take(MOST_SEARCHED)
    }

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
