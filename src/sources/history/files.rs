//! What a recorded run keeps of the project's files.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::image::{Digest, FileKind, FileState, Intake, Listing, Snapshot, Standing};
use crate::manifests::{Format, Packages};

/// Texts are sought among this many files, nearest the top first.
const MAX_SEARCHED: usize = 2000;
const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_TEXTS: usize = 100;
const MAX_ALL_TEXT_BYTES: usize = 512 << 10;
const MAX_LOCK_FILES: usize = 16;

/// Paths start at the project's top, with `/`.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredFiles {
    /// Patterns for what the build copied or mounted.
    scope: Vec<String>,
    /// Folders that were not looked into.
    gaps: Vec<String>,
    /// A line for each file: its digest in hex or nothing, `x` or `-` for the run bit, and its path.
    /// As one text, it costs next to nothing in the runs that a comparison only glances at.
    listing: String,
    /// Of scripts, manifests and build settings.
    pub texts: BTreeMap<String, String>,
    /// Of lock files.
    pub packages: BTreeMap<String, Packages>,
}

impl StoredFiles {
    /// Adds what one Dockerfile takes, unmasked. `scripts` are the paths of those that its steps run.
    pub fn add(
        &mut self,
        snapshot: &dyn Snapshot,
        intake: &Intake,
        scripts: &[String],
    ) -> Option<()> {
        let listing = snapshot.listing(intake)?;
        self.scope.extend(intake.sources());
        self.gaps.extend(listing.gaps.iter().cloned());
        for (path, state) in listing
            .files
            .iter()
            .filter(|(path, _)| !path.contains('\n'))
        {
            let halves = state.digest.iter().flat_map(|it| [Some(it.short), it.rest]);
            halves
                .flatten()
                .try_for_each(|half| write!(self.listing, "{half:04x}"))
                .ok()?;
            self.listing
                .extend([if state.is_executable { "x" } else { "-" }, path, "\n"]);
        }
        let rules = intake.rules_files();
        (self.texts).extend(rules.filter_map(|path| Some((path.clone(), snapshot.text(path)?))));
        let is_fit = |path: &&str| {
            let state = listing.files.get(*path);
            state.is_some_and(|it| it.standing != Standing::Ignored && it.digest.is_some())
        };
        let paths = scripts
            .iter()
            .map(String::as_str)
            .chain(listing.shallowest(MAX_SEARCHED));
        let mut room = MAX_ALL_TEXT_BYTES;
        for path in paths.filter(is_fit) {
            match FileKind::of(path, scripts.iter().any(|it| it == path)) {
                Some(FileKind::Manifest(format)) if format.is_lock => {
                    let packages =
                        (self.packages.len() < MAX_LOCK_FILES).then(|| snapshot.packages(path));
                    self.packages
                        .extend(packages.flatten().map(|it| (path.to_owned(), it)));
                }
                Some(_) if self.texts.len() < MAX_TEXTS && !self.texts.contains_key(path) => {
                    let text = snapshot
                        .text(path)
                        .filter(|it| it.len() <= MAX_TEXT_BYTES.min(room));
                    room -= text.as_ref().map_or(0, String::len);
                    self.texts.extend(text.map(|text| (path.to_owned(), text)));
                }
                _ => {}
            }
        }
        Some(())
    }
}

impl Snapshot for StoredFiles {
    fn listing(&self, intake: &Intake) -> Option<Listing> {
        let files = self.listing.lines().filter_map(|line| {
            let (start, path) = line.split_at(line.find('/')?);
            let state = FileState {
                digest: Digest::from_hex(start),
                is_executable: start.ends_with('x'),
                standing: Standing::Untracked,
            };
            intake.takes(path).then(|| (path.to_owned(), state))
        });
        Some(Listing {
            files: files.collect(),
            gaps: self.gaps.clone(),
            scope: Some(self.scope.clone()),
            is_commit: false,
        })
    }

    fn text(&self, path: &str) -> Option<String> {
        self.texts.get(path).cloned()
    }

    fn packages(&self, path: &str) -> Option<Packages> {
        let of_text = || Format::of(path)?.packages(self.texts.get(path)?);
        self.packages.get(path).cloned().or_else(of_text)
    }
}
