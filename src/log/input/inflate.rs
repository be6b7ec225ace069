//! Refuses archives that inflate without end, by comparing what comes out with what went in.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};

use super::error::{Error, MAX_RATIO};

/// Any archive may unpack to this much.
const FREE_BYTES: u64 = 16 << 20;

pub fn is_implausible(packed: u64, unpacked: u64) -> bool {
    unpacked.saturating_sub(FREE_BYTES) > packed.saturating_mul(MAX_RATIO)
}

#[derive(Default)]
pub struct Meter {
    packed: Cell<u64>,
    unpacked: Cell<u64>,
}

impl Meter {
    /// Counts the input as it arrives.
    pub fn packed(&self, mut source: impl Read) -> impl Read {
        ReadWith(move |buffer: &mut [u8]| {
            source
                .read(buffer)
                .inspect(|&count| self.packed.update(|total| total + count as u64))
        })
    }

    /// Counts what a decoder gives, and says that its errors are the archive's.
    pub fn unpacked(&self, format: &'static str, mut source: impl Read) -> impl Read {
        ReadWith(move |buffer: &mut [u8]| {
            let count = source.read(buffer).map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof | ErrorKind::InvalidData | ErrorKind::InvalidInput => {
                    io::Error::other(Error::damaged(format, error))
                }
                _ => error,
            })?;
            self.unpacked.update(|total| total + count as u64);
            if is_implausible(self.packed.get(), self.unpacked.get()) {
                return Err(io::Error::other(Error::Inflates));
            }
            Ok(count)
        })
    }
}

struct ReadWith<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for ReadWith<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0(buffer)
    }
}
