//! One run's file: what its name says, and how it is read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::stored::{Details, Header, Outline, VERSION};
use crate::dockerfile::Source;
use crate::log::Step;

/// Far above what a recording writes.
const LONGEST_FILE: u64 = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it was recorded by a newer runblame")]
    Newer,
    #[error("it is damaged ({0})")]
    Damaged(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// `run-v1-<microseconds>-<project>-<family>-<id>.jsonl`. A search picks its files by name alone.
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

pub(super) enum Named {
    Entry(Entry),
    Newer,
}

/// A run as it was recorded.
pub struct Run {
    pub revision: Option<String>,
    pub arguments: Option<Vec<(String, String)>>,
    pub steps: Vec<Step>,
    pub dockerfiles: Vec<Source>,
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
    pub(super) fn named(folder: &Path, name: &str) -> Option<Named> {
        let (version, rest) = name.strip_prefix("run-v")?.split_once('-')?;
        if version.parse::<u32>().ok()? > VERSION {
            return Some(Named::Newer);
        }
        let mut fields = rest.strip_suffix(".jsonl")?.splitn(4, '-');
        Some(Named::Entry(Self {
            recorded_at: Timestamp::from_microsecond(fields.next()?.parse().ok()?).ok()?,
            project: u64::from_str_radix(fields.next()?, 16).ok()?,
            family: u64::from_str_radix(fields.next()?, 16).ok()?,
            id: u32::from_str_radix(fields.next()?, 16).ok()?,
            path: folder.join(name),
        }))
    }

    /// The run without its output and its Dockerfiles.
    pub fn outline(&self) -> Result<Run, Unreadable> {
        let details = Details {
            dockerfiles: Vec::new(),
            outputs: Vec::new(),
        };
        Ok(Run::new(self.open()?.0, details))
    }

    pub fn read(&self) -> Result<Run, Unreadable> {
        let (outline, mut file) = self.open()?;
        let mut rest = Vec::new();
        file.read_to_end(&mut rest)?;
        Ok(Run::new(outline, serde_json::from_slice(&rest)?))
    }

    fn open(&self) -> Result<(Outline, impl Read + use<>), Unreadable> {
        let mut file = BufReader::new(File::open(&self.path)?.take(LONGEST_FILE));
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
    pub fn age(&self) -> String {
        let seconds = Timestamp::now().as_second() - self.recorded_at.as_second();
        let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
        match units.iter().find(|(length, _)| seconds >= *length) {
            None => "just now".to_owned(),
            Some((length, unit)) if seconds / length == 1 => format!("1 {unit} ago"),
            Some((length, unit)) => format!("{} {unit}s ago", seconds / length),
        }
    }
}

impl Run {
    fn new(outline: Outline, details: Details) -> Self {
        let output = |index: usize| details.outputs.get(index)?.as_deref();
        let steps = outline.steps.into_iter().enumerate();
        let dockerfiles = details.dockerfiles.into_iter();
        Self {
            revision: outline.revision,
            arguments: outline.arguments,
            steps: steps
                .map(|(index, step)| step.restore(output(index)))
                .collect(),
            dockerfiles: dockerfiles.map(|stored| stored.restore()).collect(),
        }
    }

    pub fn short_revision(&self) -> Option<&str> {
        let revision = self.revision.as_deref()?;
        Some(&revision[..revision.floor_char_boundary(7)])
    }
}
