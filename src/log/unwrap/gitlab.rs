//! GitLab's lines, which may come in several pieces, each with a time stamp of its own.

use crate::log::cuts;

/// The length of `2025-01-02T03:04:05.123456Z 01O `. A `+` for its last space continues a line.
const HEAD: usize = 32;
const MAX_JOINED_BYTES: usize = 4 << 20;

#[derive(Debug, Default)]
pub struct Pieces {
    /// The stream of the latest line, which the next piece may continue.
    stream: Option<[u8; 3]>,
    line: Vec<u8>,
    /// Some piece did not end in `\r`, so one that does has it from the step.
    saw_bare_end: bool,
}

impl Pieces {
    /// Returns true if the line is a piece, and is kept for now. A finished line goes to `next`.
    pub fn hold(&mut self, raw: &[u8], mut next: impl FnMut(&[u8])) -> bool {
        let head = raw
            .get(19..HEAD)
            .filter(|head| matches!(head, [.., b' ' | b'+']));
        let Some(&[b'.', .., b'Z', b' ', a, b, kind @ (b'O' | b'E'), mark]) = head else {
            self.release(next);
            return false;
        };
        self.saw_bare_end |= !raw.ends_with(b"\r");
        if mark != b'+' || self.stream != Some([a, b, kind]) {
            self.release(next);
        } else if self.line.len() > MAX_JOINED_BYTES {
            next(self.line.drain(..cuts::split_point(&self.line)).as_slice());
        } else if !self.saw_bare_end {
            self.line.pop();
        }
        self.stream = Some([a, b, kind]);
        self.line.extend_from_slice(&raw[HEAD..]);
        true
    }

    pub fn release(&mut self, next: impl FnOnce(&[u8])) {
        if self.stream.take().is_some() {
            next(&self.line);
            self.line.clear();
        }
    }
}
