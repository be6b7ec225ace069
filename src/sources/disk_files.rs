//! Lists the files on disk that a build takes, and reads as few of them as it can.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::path::Path;

use jiff::Timestamp;
use ring::digest::{Algorithm, Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

use super::git::Worktree;
use crate::grammar::lists::project::SKIPPED_FOLDERS;
use crate::image::{Digest, FileState, Intake, Listing, Standing};
use crate::text::{base_name, resolved};

/// Of the files that git's index does not vouch for. Past these, a file counts as not compared.
const MAX_FILES: usize = 20_000;
const MAX_IGNORED_FILES: usize = 1000;
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_BYTES: u64 = 64 << 20;

/// A file that was edited after `built_at` is listed with no digest.
pub fn listing(root: &Path, intake: &Intake, built_at: Option<Timestamp>) -> Listing {
    let worktree = root
        .join(".git")
        .exists()
        .then(|| Worktree::read(root, intake, built_at));
    let mut worktree = worktree.flatten().unwrap_or_else(|| Worktree {
        indexed: Listing::default(),
        others: vec![("/".to_owned(), Standing::Untracked)],
        uses_sha256: false,
    });
    let mut walk = Walk {
        root,
        intake,
        built_at,
        algorithm: if worktree.uses_sha256 {
            &SHA256
        } else {
            &SHA1_FOR_LEGACY_USE_ONLY
        },
        listing: worktree.indexed,
        bytes_left: MAX_BYTES,
    };
    let ignored = Vec::from_iter(
        worktree
            .others
            .extract_if(.., |(_, it)| *it == Standing::Ignored),
    );
    walk.add_all(worktree.others.into(), MAX_FILES);
    walk.add_all(ignored.into(), MAX_IGNORED_FILES);
    walk.listing
}

struct Walk<'a> {
    root: &'a Path,
    intake: &'a Intake,
    built_at: Option<Timestamp>,
    algorithm: &'static Algorithm,
    listing: Listing,
    bytes_left: u64,
}

impl Walk<'_> {
    /// No link is followed.
    fn add_all(&mut self, mut waiting: VecDeque<(String, Standing)>, mut files_left: usize) {
        while let Some((path, standing)) = waiting.pop_front() {
            let on_disk = self.root.join(&path[1..]);
            let Ok(metadata) = on_disk.symlink_metadata() else {
                self.listing.files.remove(&path);
                continue;
            };
            if !metadata.is_dir() && self.intake.takes(&path) {
                files_left = files_left.saturating_sub(1);
                let state = FileState {
                    digest: (files_left > 0)
                        .then(|| self.digest(&on_disk, &metadata))
                        .flatten(),
                    is_executable: is_executable(&metadata, self.listing.files.get(&path)),
                    standing,
                };
                self.listing.files.insert(path, state);
            } else if metadata.is_dir()
                && base_name(&path) != ".git"
                && self.intake.may_take_from(&path)
            {
                let is_worth_it =
                    files_left > waiting.len() && !SKIPPED_FOLDERS.contains(&base_name(&path));
                let Some(entries) = is_worth_it.then(|| fs::read_dir(on_disk).ok()).flatten()
                else {
                    self.listing.gaps.push(path);
                    continue;
                };
                let mut names = Vec::from_iter(entries.flatten().map(|it| it.file_name()));
                names.sort();
                waiting.extend(
                    names
                        .iter()
                        .map(|name| (resolved(&path, &name.to_string_lossy()), standing)),
                );
            }
        }
    }

    fn digest(&mut self, path: &Path, metadata: &Metadata) -> Option<Digest> {
        let modified = metadata
            .modified()
            .ok()
            .and_then(|it| Timestamp::try_from(it).ok());
        let is_as_built = self
            .built_at
            .is_none_or(|time| modified.is_some_and(|it| it <= time));
        (is_as_built && metadata.len() <= MAX_FILE_BYTES).then_some(())?;
        self.bytes_left = self.bytes_left.checked_sub(metadata.len())?;
        let content = match metadata.is_symlink() {
            true => path.read_link().ok()?.into_os_string().into_encoded_bytes(),
            false => fs::read(metadata.is_file().then_some(path)?).ok()?,
        };
        let mut hash = Context::new(self.algorithm);
        hash.update(format!("blob {}\0", content.len()).as_bytes());
        hash.update(&content);
        let short = u16::from_be_bytes(*hash.finish().as_ref().first_chunk()?);
        Some(Digest { short, rest: None })
    }
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata, _indexed: Option<&FileState>) -> bool {
    metadata.is_file() && std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata, indexed: Option<&FileState>) -> bool {
    indexed.is_some_and(|it| it.is_executable)
}
