//! Shows on a terminal how much has been read, once reading takes long enough to wonder.

use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

const FIRST_SHOWN: Duration = Duration::from_secs(1);
const REDRAWN: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Progress<R> {
    source: R,
    bytes: u64,
    /// Absent when standard error is not a terminal.
    due: Option<Instant>,
    is_shown: bool,
}

impl<R> Progress<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            bytes: 0,
            due: io::stderr()
                .is_terminal()
                .then(|| Instant::now() + FIRST_SHOWN),
            is_shown: false,
        }
    }
}

impl<R: Read> Read for Progress<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.bytes += count as u64;
        if count > 0 && self.due.is_some_and(|due| Instant::now() >= due) {
            let (size, unit) = if self.bytes < 1_000_000 {
                (self.bytes as f64 / 1e3, "kB")
            } else {
                (self.bytes as f64 / 1e6, "MB")
            };
            let _ = write!(
                io::stderr(),
                "{CLEAR_LINE}runblame: reading, {size:.1} {unit} so far"
            );
            (self.due, self.is_shown) = (Some(Instant::now() + REDRAWN), true);
        }
        Ok(count)
    }
}

impl<R> Drop for Progress<R> {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
