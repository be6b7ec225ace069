//! What every command leaves behind: its output, its messages and its exit status.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::render::defuse;

const NOTHING_RECOGNISED: u8 = 1;
pub const TROUBLE: u8 = 2;

/// Writes a message of runblame's own to standard error.
pub fn say(message: impl std::fmt::Display) {
    let message = message.to_string();
    let lines = Vec::from_iter(message.lines().map(defuse));
    let _ = writeln!(io::stderr(), "runblame: {}", lines.join("\n  "));
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Ends a command that has no report to make.
pub fn nothing(reason: impl std::fmt::Display) -> ExitCode {
    say(reason);
    ExitCode::from(NOTHING_RECOGNISED)
}
