//! Takes a paste from a terminal, whose line mode would cut each line at 4,096 bytes.

use std::io::{self, Read, Write};

use rustix::process::{Signal, getpid, kill_process};
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

use crate::cli::streams::say;

const CONTROL_C: u8 = 3;
const CONTROL_D: u8 = 4;

pub fn read() -> io::Result<Vec<u8>> {
    let usual = tcgetattr(io::stdin())?;
    let mut pasting = usual.clone();
    // Ctrl-C is read as a byte, so that the terminal is put back before the process ends.
    pasting.local_modes -= LocalModes::ICANON | LocalModes::ISIG;
    pasting.special_codes[SpecialCodeIndex::VMIN] = 1;
    pasting.special_codes[SpecialCodeIndex::VTIME] = 0;
    tcsetattr(io::stdin(), OptionalActions::Now, &pasting)?;
    say("paste the error or the log, then press Ctrl-D");

    let pasted = until_key(usual.special_codes[SpecialCodeIndex::VERASE]);
    // What follows the key must not reach the user's shell as commands.
    tcsetattr(io::stdin(), OptionalActions::Flush, &usual)?;
    io::stderr().write_all(b"\n\n")?;
    let (text, key) = pasted?;
    if key == Some(CONTROL_C) {
        kill_process(getpid(), Signal::INT)?;
        return Err(io::ErrorKind::Interrupted.into());
    }
    Ok(text)
}

/// The text, and the key that ended it.
fn until_key(erase: u8) -> io::Result<(Vec<u8>, Option<u8>)> {
    let mut text = Vec::new();
    for byte in io::stdin().lock().bytes() {
        match byte? {
            key @ (CONTROL_C | CONTROL_D) => return Ok((text, Some(key))),
            byte if byte == erase => _ = text.pop(),
            byte => text.push(byte),
        }
    }
    Ok((text, None))
}
