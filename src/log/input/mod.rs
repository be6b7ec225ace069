//! Turns files, archives and encodings into logs.

mod archive;
mod error;
mod inflate;
mod record;
mod text;

use std::io::{Cursor, Read};

use flate2::read::MultiGzDecoder;

use super::reader::LogReader;
use super::{Log, nested, repeats};
use archive::Tar;
pub use error::Error;
use inflate::Meter;

/// Enough for a build record in a zipped artifact that was itself compressed.
const MAX_NESTING: u8 = 4;
/// A tar file's mark ends here.
const MARK_BYTES: u64 = 262;

/// Reads a log in any accepted format, in bounded memory. The source need not be seekable.
pub fn read(source: impl Read) -> Result<Log, Error> {
    let meter = Meter::default();
    let mut unpacker = Unpacker {
        reader: LogReader::default(),
        meter: &meter,
        depth: 0,
    };
    unpacker.read(&mut meter.packed(source))?;
    let (mut builds, findings, loose_lines) = unpacker.reader.finish();
    builds.iter_mut().for_each(nested::unwrap_failures);
    repeats::fold(&mut builds);
    let findings = findings.finish(&builds);
    Ok(Log {
        builds,
        findings,
        loose_lines,
    })
}

/// Opens an input layer by layer.
struct Unpacker<'a> {
    reader: LogReader,
    meter: &'a Meter,
    depth: u8,
}

impl Unpacker<'_> {
    fn read(&mut self, source: &mut dyn Read) -> Result<(), Error> {
        let mut mark = Vec::new();
        source.take(MARK_BYTES).read_to_end(&mut mark)?;
        // A terminal signals its end only once, so it must not be asked again.
        let has_ended = mark.len() < MARK_BYTES as usize;
        let source = Cursor::new(&mark).chain(source.take(if has_ended { 0 } else { u64::MAX }));
        match mark.as_slice() {
            [0x1f, 0x8b, ..] => self.read_inflated("gzip file", MultiGzDecoder::new(source)),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
                archive::each_in_zip(source, |file| self.read_inflated("zip file", file))
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Err(Error::Compressed("zstd")),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Err(Error::Compressed("xz")),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Err(Error::Compressed("bzip2")),
            _ if mark.get(257..) == Some(b"ustar") && mark.contains(&0) => self.read_tar(source),
            _ => text::read(source, &mut self.reader),
        }
    }

    fn read_tar(&mut self, source: impl Read) -> Result<(), Error> {
        let mut tar = Tar::new(source)?;
        if tar.open("oci-layout").is_some() {
            return record::read(&mut tar, &mut self.reader, self.meter);
        }
        tar.each(|file| self.read_inflated("tar file", file))
    }

    fn read_inflated(&mut self, format: &'static str, source: impl Read) -> Result<(), Error> {
        if self.depth >= MAX_NESTING {
            return Err(Error::ArchiveTooLarge);
        }
        self.depth += 1;
        self.read(&mut self.meter.unpacked(format, source))?;
        self.depth -= 1;
        Ok(())
    }
}
