//! What git knows of the project's files: at a commit, and in the working tree.

use std::path::{Path, PathBuf};
use std::thread;

use jiff::Timestamp;

use super::commit::Commit;
use super::program::ask;
use crate::image::{Digest, FileState, Intake, Listing, Snapshot, Standing};

/// Past this many paths, git is asked about everything.
const MAX_PATHSPECS: usize = 50;
const SUBMODULE: &str = "160000";
const EXECUTABLE: &str = "100755";

pub struct CommitFiles {
    pub root: PathBuf,
    pub commit: Commit,
}

impl Snapshot for CommitFiles {
    fn listing(&self, intake: &Intake) -> Option<Listing> {
        let entries = ask_about(
            &self.root,
            &["ls-tree", "-r", "-z", &self.commit.id],
            &intake.roots(),
        )?;
        Some(Listing {
            is_commit: true,
            ..listed(&entries, 2, intake)
        })
    }

    fn text(&self, path: &str) -> Option<String> {
        let blob = format!("{}:{}", self.commit.id, &path[1..]);
        let text = ask(&self.root, &["cat-file", "blob", &blob]).ok()?;
        Some(text.trim_start_matches('\u{feff}').to_owned())
    }
}

pub struct Worktree {
    /// As the index has them.
    pub indexed: Listing,
    /// The files and folders for which the index cannot be relied on.
    pub others: Vec<(String, Standing)>,
    pub uses_sha256: bool,
}

impl Worktree {
    /// Git knows from its index which files are unchanged, so only the rest need be read.
    /// What was committed after `built_at` may not be what was built, and is among the rest.
    pub fn read(root: &Path, intake: &Intake, built_at: Option<Timestamp>) -> Option<Self> {
        let roots = intake.roots();
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--ignored=matching",
            "-uall",
            "--no-renames",
            "--ignore-submodules=all",
        ];
        thread::scope(|scope| {
            let status = scope.spawn(|| ask_about(root, &status, &roots));
            let later = scope.spawn(|| {
                let since = format!("--since=@{} +0000", built_at?.as_second());
                ask(
                    root,
                    &[
                        "log",
                        &since,
                        "--no-show-signature",
                        "--no-renames",
                        "--name-only",
                        "--format=",
                        "-z",
                    ],
                )
                .ok()
            });
            let entries = ask_about(root, &["ls-files", "--stage", "-z"], &roots)?;
            let (indexed, status) = (listed(&entries, 1, intake), status.join().ok()??);
            let others = status.split('\0').filter_map(|entry| {
                let standing = match entry.get(..2)? {
                    "??" => Standing::Untracked,
                    "!!" => Standing::Ignored,
                    _ => Standing::Edited,
                };
                Some((
                    format!("/{}", entry.get(3..)?.trim_end_matches('/')),
                    standing,
                ))
            });
            let later = later.join().ok()?.unwrap_or_default();
            let later = later
                .split('\0')
                .map(|path| (format!("/{path}"), Standing::Edited));
            let later = Vec::from_iter(later.filter(|(path, _)| indexed.files.contains_key(path)));
            Some(Self {
                others: others.chain(later).collect(),
                indexed,
                uses_sha256: entries.split(' ').nth(1).is_some_and(|id| id.len() == 64),
            })
        })
    }
}

fn ask_about(root: &Path, arguments: &[&str], roots: &[String]) -> Option<String> {
    let paths = roots.iter().map(|it| &it[1..]).filter(|it| !it.is_empty());
    let paths = Vec::from_iter(paths.filter(|_| roots.len() <= MAX_PATHSPECS));
    ask(root, &[arguments, &["--"], &paths].concat()).ok()
}

/// Each entry is three words, of which the first is the mode, and then a tab and the path.
fn listed(entries: &str, id_at: usize, intake: &Intake) -> Listing {
    let mut gaps = Vec::new();
    let files = entries.split('\0').filter_map(|entry| {
        let (words, path) = entry.split_once('\t')?;
        let (mode, id) = (words.get(..SUBMODULE.len())?, words.split(' ').nth(id_at)?);
        tree_entry(["/", path].concat(), mode, id, intake, &mut gaps)
    });
    Listing {
        files: files.collect(),
        gaps,
        ..Listing::default()
    }
}

/// One entry of a tree of git's, if the build takes it. A submodule is added to `gaps`.
pub fn tree_entry(
    path: String,
    mode: &str,
    id: &str,
    intake: &Intake,
    gaps: &mut Vec<String>,
) -> Option<(String, FileState)> {
    if mode == SUBMODULE {
        gaps.extend(intake.may_take_from(&path).then(|| path.clone()));
    }
    let state = FileState {
        digest: Digest::from_hex(id),
        is_executable: mode == EXECUTABLE,
        standing: Standing::Committed,
    };
    intake.takes(&path).then_some((path, state))
}

/// As [`Tree::commit_since`](crate::image::Tree::commit_since).
pub fn commit_since(
    root: &Path,
    revision: &str,
    file: &Path,
    text: Option<&str>,
) -> Option<String> {
    let range = format!("{}..HEAD", Commit::from_id(revision)?.id);
    let search = text.map(|text| format!("-S{text}"));
    let mut arguments = vec![
        "log",
        "-2",
        "--no-merges",
        "--no-show-signature",
        "--no-textconv",
        "--format=%h %s",
        &range,
    ];
    arguments.extend(search.as_deref().into_iter().chain(["--", file.to_str()?]));
    let found = ask(root, &arguments).ok()?;
    let newest = found.lines().next()?;
    let is_committed = || {
        ask(root, &["status", "--porcelain", "--", file.to_str()?])
            .ok()
            .filter(String::is_empty)
    };
    (text.is_some() || found.lines().count() == 1 && is_committed().is_some())
        .then(|| newest.to_owned())
}
