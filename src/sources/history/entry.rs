//! One run's file: what its name says, and how it is read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::stored::{Details, Header, Outline, VERSION};
use crate::compare::GoodRun;

/// Far above what a recording writes.
const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it was recorded by a newer runblame")]
    Newer,
    #[error("it is damaged ({0})")]
    Damaged(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// `run-v2-<microseconds>-<project>-<family>-<id>.jsonl`. A search picks its files by name alone.
#[derive(Debug, Clone)]
pub struct Entry {
    pub path: PathBuf,
    pub recorded_at: Timestamp,
    /// 0 when it was recorded outside a repository with a remote.
    pub(super) project: u64,
    /// Runs of one family have the same steps, and ran the same ones.
    pub(super) family: u64,
    pub id: u32,
}

impl Entry {
    pub(super) fn new(folder: &Path, project: u64, family: u64) -> Self {
        let (recorded_at, id) = (Timestamp::now(), fastrand::u32(..));
        let time = recorded_at.as_microsecond().max(0);
        let name = format!("run-v{VERSION}-{time}-{project:x}-{family:x}-{id:08x}.jsonl");
        Self {
            path: folder.join(name),
            recorded_at,
            project,
            family,
            id,
        }
    }

    /// `None` for a file that runblame did not write.
    pub(super) fn named(folder: &Path, name: &str) -> Option<Result<Self, Unreadable>> {
        let (version, rest) = name.strip_prefix("run-v")?.split_once('-')?;
        if version.parse::<u32>().ok()? > VERSION {
            return Some(Err(Unreadable::Newer));
        }
        let mut fields = rest.strip_suffix(".jsonl")?.splitn(4, '-');
        Some(Ok(Self {
            recorded_at: Timestamp::from_microsecond(fields.next()?.parse().ok()?).ok()?,
            project: u64::from_str_radix(fields.next()?, 16).ok()?,
            family: u64::from_str_radix(fields.next()?, 16).ok()?,
            id: u32::from_str_radix(fields.next()?, 16).ok()?,
            path: folder.join(name),
        }))
    }

    /// The run without its output and the text of its Dockerfiles.
    pub fn outline(&self) -> Result<GoodRun, Unreadable> {
        let (outline, _) = self.open()?;
        Ok(outline.restore(Details::default(), String::new()))
    }

    pub fn read(&self) -> Result<GoodRun, Unreadable> {
        let (outline, mut file) = self.open()?;
        let mut rest = Vec::new();
        file.read_to_end(&mut rest)?;
        let revision = outline.revision.as_ref().map(|id| format!(", {id:.7}"));
        let label = self.age() + &revision.unwrap_or_default();
        Ok(outline.restore(serde_json::from_slice(&rest)?, label))
    }

    pub(super) fn open(&self) -> Result<(Outline, impl Read + use<>), Unreadable> {
        // Opening a named pipe would wait for a writer.
        if !self.path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file").into());
        }
        let mut file = BufReader::new(File::open(&self.path)?.take(MAX_FILE_BYTES));
        let mut line = Vec::new();
        file.read_until(b'\n', &mut line)?;
        match serde_json::from_slice::<Outline>(&line) {
            Ok(outline) if outline.version <= VERSION => Ok((outline, file)),
            Err(error) if serde_json::from_slice::<Header>(&line)?.version <= VERSION => {
                Err(error.into())
            }
            _ => Err(Unreadable::Newer),
        }
    }

    /// "2 days ago".
    fn age(&self) -> String {
        let seconds = Timestamp::now().as_second() - self.recorded_at.as_second();
        let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
        match units.iter().find(|(length, _)| seconds >= *length) {
            None => "just now".to_owned(),
            Some((length, unit)) if seconds / length == 1 => format!("1 {unit} ago"),
            Some((length, unit)) => format!("{} {unit}s ago", seconds / length),
        }
    }
}
