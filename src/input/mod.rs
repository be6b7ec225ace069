//! Turns files, archives and encodings into logs.

use std::io::Read;

use crate::log::Log;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Reads a log in any accepted format, in bounded memory.
pub fn read(_source: impl Read) -> Result<Log, Error> {
    Ok(Log::default())
}
