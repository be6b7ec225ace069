//! Turns files, archives and encodings into logs.

mod archive;
mod inflate;
mod record;
mod text;

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;

use super::{Log, Reader};
use inflate::Meter;

/// Enough for a build record in a zipped artifact that was itself compressed.
const DEEPEST_NESTING: u8 = 4;
/// A tar file's mark ends here.
const MARK_BYTES: u64 = 262;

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
        inflate::HIGHEST_RATIO
    )]
    Inflates,
    #[error(
        "the archive is over 2 GiB, holds over 20,000 files or nests over 4 deep; unpack it and pass the log"
    )]
    ArchiveTooLarge,
    #[error(
        "the log holds over 96 MiB of step names and errors, or about 100,000 steps; pass one job's log at a time"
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
    fn damaged(format: &'static str, reason: impl ToString) -> Self {
        Self::Damaged {
            format,
            reason: reason.to_string(),
        }
    }
}

/// Reads a log in any accepted format, in bounded memory. The source need not be seekable.
pub fn read(source: impl Read) -> Result<Log, Error> {
    let meter = Meter::default();
    let mut reader = Reader::default();
    Unpacker {
        reader: &mut reader,
        meter: &meter,
        depth: 0,
    }
    .read(&mut meter.packed(source))?;
    Ok(reader.finish())
}

/// Reads one layer of an input.
struct Unpacker<'a> {
    reader: &'a mut Reader,
    meter: &'a Meter,
    depth: u8,
}

impl Unpacker<'_> {
    fn read(&mut self, source: &mut dyn Read) -> Result<(), Error> {
        let mut mark = Vec::new();
        source.take(MARK_BYTES).read_to_end(&mut mark)?;
        // A terminal signals its end only once, so it must not be asked again.
        let rest = source.take(if mark.len() < MARK_BYTES as usize {
            0
        } else {
            u64::MAX
        });
        let source = Cursor::new(&mark).chain(rest);
        match mark.as_slice() {
            [0x1f, 0x8b, ..] => self.read_inflated("gzip file", MultiGzDecoder::new(source)),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => self.read_zip(source),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Err(Error::Compressed("zstd")),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Err(Error::Compressed("xz")),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Err(Error::Compressed("bzip2")),
            _ if mark.get(257..) == Some(b"ustar") && mark.contains(&0) => self.read_tar(source),
            _ => text::read(source, self.reader),
        }
    }

    fn read_inflated(&mut self, format: &'static str, source: impl Read) -> Result<(), Error> {
        if self.depth >= DEEPEST_NESTING {
            return Err(Error::ArchiveTooLarge);
        }
        Unpacker {
            reader: self.reader,
            meter: self.meter,
            depth: self.depth + 1,
        }
        .read(&mut self.meter.unpacked(format, source))
    }
}
