//! Splits a running step's stdout and stderr into lines, each apart from the other.

use std::io::Write;

use bstr::ByteSlice;

use super::cuts;
use super::digest::Digest;
use super::wire::{Chunk, Time};

const MAX_UNFINISHED_BYTES: usize = 128 << 10;
const STDERR: i64 = 2;

#[derive(Debug, Default)]
pub struct Streams {
    pub started: Option<Time>,
    /// The unfinished lines of stdout and stderr, each after its time and a space.
    unfinished: [Vec<u8>; 2],
}

impl Streams {
    pub fn write(&mut self, chunk: &Chunk, to: &mut Digest) {
        let mut seconds = Vec::with_capacity(16);
        if let Some((time, started)) = chunk.timestamp.zip(self.started) {
            let millis = time.since(started).as_millis() as u64;
            let _ = write!(seconds, "{}.{:03}", millis / 1000, millis % 1000);
        }
        let unfinished = &mut self.unfinished[usize::from(chunk.stream == STDERR)];
        for piece in chunk.data.lines_with_terminator() {
            let line = piece.strip_suffix(b"\n");
            if let Some(line) = line.filter(|_| unfinished.is_empty()) {
                to.push(&seconds, line);
                continue;
            }
            if unfinished.is_empty() {
                unfinished.extend(seconds.iter().chain(b" "));
            }
            unfinished.extend_from_slice(line.unwrap_or(piece));
            if line.is_some() {
                to.push_timed(unfinished);
                unfinished.clear();
            } else if unfinished.len() > MAX_UNFINISHED_BYTES {
                let end = cuts::split_point(unfinished);
                to.push_timed(&unfinished[..end]);
                unfinished.splice(..end, seconds.iter().chain(b" ").copied());
            }
        }
    }

    pub fn flush(self, to: &mut Digest) {
        for record in self.unfinished.iter().filter(|record| !record.is_empty()) {
            to.push_timed(record);
        }
    }
}
