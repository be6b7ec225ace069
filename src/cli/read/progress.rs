//! Shows on a terminal how much has been read, once reading takes long enough to wonder.

use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

const FIRST_SHOWN: Duration = Duration::from_secs(1);
const REDRAWN: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct ShowingProgress<R> {
    source: R,
    bytes: u64,
    /// Absent when standard error is not a terminal.
    due: Option<Instant>,
    is_shown: bool,
}

impl<R> ShowingProgress<R> {
    pub fn new(source: R) -> Self {
        let is_watched = io::stderr().is_terminal();
        Self {
            source,
            bytes: 0,
            due: is_watched.then(|| Instant::now() + FIRST_SHOWN),
            is_shown: false,
        }
    }
}

impl<R: Read> Read for ShowingProgress<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.bytes += count as u64;
        if count > 0 && self.due.is_some_and(|due| Instant::now() >= due) {
            let size = match self.bytes {
                ..1_000_000 => format!("{:.1} kB", self.bytes as f64 / 1e3),
                _ => format!("{:.1} MB", self.bytes as f64 / 1e6),
            };
            let _ = write!(io::stderr(), "{CLEAR_LINE}runblame: reading, {size} so far");
            (self.due, self.is_shown) = (Some(Instant::now() + REDRAWN), true);
        }
        Ok(count)
    }
}

impl<R> Drop for ShowingProgress<R> {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
