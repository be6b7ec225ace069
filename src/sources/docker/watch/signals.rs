//! Puts off the signals that end a process, until what a rebuild made has been removed.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::super::error::Error;

/// Set once signals are put off. It holds the number of the last to come, or 0.
static RECEIVED: OnceLock<Arc<AtomicUsize>> = OnceLock::new();

pub(crate) fn defer() -> io::Result<()> {
    let received = Arc::default();
    if RECEIVED.set(Arc::clone(&received)).is_ok() {
        for signal in caught() {
            signal_hook::flag::register_usize(signal, Arc::clone(&received), signal as usize)?;
        }
    }
    Ok(())
}

/// A hang-up is caught only when there is something to remove, and never under `nohup`.
pub(super) fn caught() -> Vec<i32> {
    #[cfg(unix)]
    if RECEIVED.get().is_some() && !ignores_hang_up() {
        return vec![SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
    }
    vec![SIGINT, SIGTERM]
}

#[cfg(unix)]
fn ignores_hang_up() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}

fn received() -> Option<i32> {
    Some(RECEIVED.get()?.load(Ordering::SeqCst) as i32).filter(|&signal| signal != 0)
}

pub(crate) fn check() -> Result<(), Error> {
    received().map_or(Ok(()), |_| Err(Error::Interrupted))
}

/// Dies of the signal that was put off, if one came.
pub fn resume() {
    if let Some(signal) = received() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}
