//! Joins the rows into which a terminal broke a line of output.

use crate::log::digest::Digest;
use crate::log::draft::TtyFrame;
use crate::log::syntax::paste::is_elision;

/// Copying from a terminal drops the spaces at the end of a row.
const MAX_DROPPED_SPACES: usize = 3;
/// For a paste that lacks the `[+] Building` line, which shows the true width.
const USUAL_WIDTHS: [usize; 4] = [80, 100, 120, 132];

#[derive(Debug)]
pub struct Screen {
    width: Option<usize>,
    /// The width of the row above, if it is a timed line or the rest of one.
    row_above: Option<usize>,
}

impl Screen {
    pub fn new(frame: Option<TtyFrame>) -> Self {
        let width = frame.map(|frame| frame.width);
        Self {
            width,
            row_above: None,
        }
    }

    pub fn note_row(&mut self, row: &str) {
        self.row_above = Some(row.trim_end_matches('\r').chars().count());
    }

    /// Adds a row that has no time to the last line, if the row above it was full.
    pub fn join(&mut self, row: &str, digest: &mut Digest) -> bool {
        let Some(above) = self.row_above.take() else {
            return false;
        };
        let spaces = match self.width.and_then(|width| width.checked_sub(above)) {
            _ if row.trim().is_empty() || is_elision(row) => return false,
            Some(lacking) if lacking <= MAX_DROPPED_SPACES => lacking,
            _ if USUAL_WIDTHS.contains(&above) => 0,
            _ => return false,
        };
        self.note_row(row);
        digest.continue_line((" ".repeat(spaces) + row).as_bytes());
        true
    }
}
