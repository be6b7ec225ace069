//! GitLab's lines, which may come in several pieces, each with a time stamp of its own.

use super::Reader;

/// The length of `2025-01-02T03:04:05.123456Z 01O `.
const HEAD: usize = 32;
const LONGEST_JOINED_LINE: usize = 4 << 20;

#[derive(Debug, Default)]
pub struct State {
    /// The stream of the latest line, which the next piece may continue.
    stream: Option<[u8; 3]>,
    line: Vec<u8>,
    /// Some piece did not end in `\r`, so one that does has it from the step.
    saw_bare_end: bool,
    releasing: bool,
}

impl Reader {
    /// Returns true if the line is a piece, and is kept for now.
    pub(super) fn hold_piece(&mut self, raw: &[u8]) -> bool {
        let piece = match raw.get(19..HEAD) {
            Some(
                &[
                    b'.',
                    ..,
                    b'Z',
                    b' ',
                    a,
                    b,
                    kind @ (b'O' | b'E'),
                    mark @ (b' ' | b'+'),
                ],
            ) if !self.pieces.releasing => Some(([a, b, kind], mark == b'+')),
            _ => None,
        };
        let Some((stream, continues)) = piece else {
            self.release_piece();
            return false;
        };
        self.pieces.saw_bare_end |= !raw.ends_with(b"\r");
        if !continues
            || self.pieces.stream != Some(stream)
            || self.pieces.line.len() > LONGEST_JOINED_LINE
        {
            self.release_piece();
        } else if !self.pieces.saw_bare_end {
            self.pieces.line.pop();
        }
        self.pieces.stream = Some(stream);
        self.pieces.line.extend_from_slice(&raw[HEAD..]);
        true
    }

    pub(super) fn release_piece(&mut self) {
        if self.pieces.stream.take().is_some() {
            let mut line = std::mem::take(&mut self.pieces.line);
            self.pieces.releasing = true;
            self.line(&line);
            line.clear();
            (self.pieces.line, self.pieces.releasing) = (line, false);
        }
    }
}
