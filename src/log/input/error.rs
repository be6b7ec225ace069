//! Why an input is refused.

use std::io;

/// Build logs shrink 5 to 50 times, and deflate's own ceiling is 1,032.
pub const MAX_RATIO: u64 = 250;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(io::Error),
    #[error("the {format} is damaged or incomplete ({reason}); download or export it again")]
    Damaged {
        format: &'static str,
        reason: String,
    },
    #[error(
        "the archive grows over {} times when unpacked, which no log does; unpack it and pass the log",
        MAX_RATIO
    )]
    Inflates,
    #[error(
        "the archive is over 2 GiB, holds over 20,000 files or nests over 4 deep; unpack it and pass the log"
    )]
    ArchiveTooLarge,
    #[error(
        "the log holds too many steps or errors (the limits are about 100,000 and 25,000); pass one job's log at a time"
    )]
    TooManySteps,
    #[error("this is {0} data, which runblame does not unpack; decompress it and pass the log")]
    Compressed(&'static str),
}

impl From<io::Error> for Error {
    /// A refusal made inside a `Read` comes back as itself.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl Error {
    pub(super) fn damaged(format: &'static str, reason: impl ToString) -> Self {
        Self::Damaged {
            format,
            reason: reason.to_string(),
        }
    }
}
