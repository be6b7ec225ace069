//! Turns files, archives and encodings into logs.

mod text;

use std::io::Read;

use crate::log::{Log, Reader};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the log holds over 96 MiB of step names and errors; pass one job's log at a time")]
    TooManySteps,
}

/// Reads a log in any accepted format, in bounded memory.
pub fn read(source: impl Read) -> Result<Log, Error> {
    let mut reader = Reader::default();
    text::read(source, &mut reader)?;
    Ok(reader.finish())
}
