//! Zip and tar files: a GitHub run's logs, a build record, or any bundle of logs.

use std::io::{self, Read, Seek, SeekFrom};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::SpooledTempFile;
use zip::ZipArchive;

use super::error::Error;
use super::inflate::is_implausible;

const MAX_BYTES: u64 = 2 << 30;
const MAX_FILES: usize = 20_000;
const MAX_BYTES_IN_MEMORY: usize = 4 << 20;

/// The files of a tar archive, which may be read in any order.
pub struct Tar {
    spool: SpooledTempFile,
    /// Each file's offset and size.
    files: FxHashMap<String, (u64, u64)>,
}

impl Tar {
    pub fn new(source: impl Read) -> Result<Self, Error> {
        let damaged = |error| Error::damaged("tar file", error);
        let mut archive = tar::Archive::new(spool(source)?);
        let mut files = FxHashMap::default();
        for entry in archive.entries_with_seek().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            if entry.header().entry_type().is_file() {
                let name = entry.path_bytes().to_str_lossy().into_owned();
                let name = name.trim_start_matches("./").to_owned();
                files.insert(name, (entry.raw_file_position(), entry.size()));
            }
            if files.len() > MAX_FILES {
                return Err(Error::ArchiveTooLarge);
            }
        }
        Ok(Self {
            spool: archive.into_inner(),
            files,
        })
    }

    pub fn each(
        mut self,
        mut read: impl FnMut(&mut dyn Read) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let names: Vec<_> = self.files.keys().cloned().collect();
        for at in reading_order(&names) {
            if let Some(mut file) = self.open(&names[at]) {
                read(&mut file)?;
            }
        }
        Ok(())
    }

    pub fn open(&mut self, name: &str) -> Option<impl Read + use<'_>> {
        let &(offset, size) = self.files.get(name)?;
        self.spool.seek(SeekFrom::Start(offset)).ok()?;
        Some((&mut self.spool).take(size))
    }
}

/// Both formats need to seek, and the input may be a pipe.
fn spool(source: impl Read) -> Result<SpooledTempFile, Error> {
    let mut spool = SpooledTempFile::new(MAX_BYTES_IN_MEMORY);
    let copied = io::copy(&mut source.take(MAX_BYTES + 1), &mut spool);
    // The source is open already, so what is missing is the folder for the spool.
    let no_folder = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::other("the temporary folder does not exist"),
        _ => error,
    };
    if copied.map_err(no_folder)? > MAX_BYTES {
        return Err(Error::ArchiveTooLarge);
    }
    spool.rewind()?;
    Ok(spool)
}

pub fn each_in_zip(
    source: impl Read,
    mut read: impl FnMut(&mut dyn Read) -> Result<(), Error>,
) -> Result<(), Error> {
    let damaged = |error| Error::damaged("zip file", error);
    let mut archive = ZipArchive::new(spool(source)?).map_err(damaged)?;
    if archive.len() > MAX_FILES {
        return Err(Error::ArchiveTooLarge);
    }
    let names = Vec::from_iter(archive.file_names_raw().map(|it| it.to_str_lossy().into()));
    let (mut packed, mut unpacked) = (0, 0);
    for at in reading_order(&names) {
        let file = archive.by_index(at).map_err(damaged)?;
        // The whole archive has arrived by now, so the meter alone would be slow to refuse it.
        let size = file.size();
        packed = file.compressed_size().saturating_add(packed);
        unpacked = size.saturating_add(unpacked);
        if is_implausible(packed, unpacked) {
            return Err(Error::Inflates);
        }
        read(&mut file.take(size))?;
    }
    Ok(())
}

/// A run's archive holds each job twice: as `<n>_<job>.txt`, and step by step in `<job>/`.
fn reading_order(names: &[String]) -> Vec<usize> {
    fn parts(name: &str) -> (&str, Option<i64>, &str) {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        match file.split_once('_').map(|(it, rest)| (it.parse(), rest)) {
            Some((Ok(number), rest)) => (folder, Some(number), rest),
            _ => (folder, None, file),
        }
    }
    let whole_jobs: FxHashSet<_> = names
        .iter()
        .map(|name| parts(name))
        .filter(|(_, number, _)| number.is_some())
        .filter_map(|(folder, _, file)| Some((folder, file.strip_suffix(".txt")?.trim_end())))
        .collect();
    let is_wanted = |name: &str| {
        let (folder, _, file) = parts(name);
        let (parent, job) = folder.rsplit_once('/').unwrap_or(("", folder));
        !file.is_empty()
            && !name.starts_with("__MACOSX/")
            && !whole_jobs.contains(&(parent, job.trim_end()))
    };
    let mut order = Vec::from_iter((0..names.len()).filter(|&at| is_wanted(&names[at])));
    order.sort_by_key(|&at| parts(&names[at]));
    order
}
