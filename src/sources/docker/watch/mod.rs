//! Runs a build as the user's shell would, and reads its log on the way to the screen.

mod relay;
pub mod signals;
#[cfg(unix)]
mod unix;

use std::io::{self, Cursor, IsTerminal, Read};
use std::panic::{self, AssertUnwindSafe};
use std::process::{Child, Command, ExitStatus};

use jiff::Timestamp;

use super::client;
use super::command::BuildCommand;
use super::error::Error;
use crate::log::{Log, input};
use relay::{OwnStream, Relay};

pub struct Watched {
    pub started: Timestamp,
    pub status: ExitStatus,
    /// `None` when the output could not be read as a log.
    pub log: Option<Log>,
    /// The progress was drawn on a terminal, which leaves out the output of the steps that pass.
    pub was_drawn: bool,
}

pub fn watch(build: &BuildCommand) -> Result<Watched, Error> {
    let mut command = Command::new(&build.words[0]);
    command.args(&build.words[1..]);
    let relay = Relay::default();
    let mut was_drawn = io::stderr().is_terminal();
    let errors = relay.channel(OwnStream::Stderr)?;
    if build.logs_to_stdout() {
        was_drawn |= io::stdout().is_terminal();
        // One channel keeps the order of lines that are bound for one place.
        command.stdout(if streams_are_joined() {
            errors.try_clone()?
        } else {
            relay.channel(OwnStream::Stdout)?
        });
    }
    command.stderr(errors);
    if let Some(start) = build.stdin.clone() {
        let is_whole = build.has_read_all_of_stdin();
        let rest = io::stdin().take(if is_whole { 0 } else { u64::MAX });
        command.stdin(client::input(Cursor::new(start).chain(rest))?);
    }

    let started = Timestamp::now();
    let (child, _forwarding) = start(command)?;
    let (mut output, ending) = relay.follow(child);
    // Whatever becomes of the log, the build must go on and be seen.
    let log = panic::catch_unwind(AssertUnwindSafe(|| input::read(&mut output).ok()));
    io::copy(&mut output, &mut io::sink())?;
    Ok(Watched {
        started,
        status: ending.join().expect("waiting does not panic")?,
        log: log.ok().flatten(),
        was_drawn,
    })
}

/// Starts a child that gets the signals to stop in our place, for as long as the second value lives.
pub(super) fn start(mut command: Command) -> Result<(Child, impl Sized), Error> {
    #[cfg(unix)]
    let caught = signal_hook::iterator::Signals::new(signals::caught())?;
    signals::check()?;
    let child = client::spawn(&mut command)?;
    #[cfg(unix)]
    let forwarding = unix::forward(caught, &child);
    #[cfg(not(unix))]
    let forwarding = ();
    Ok((child, forwarding))
}

#[cfg(unix)]
use unix::streams_are_joined;

#[cfg(not(unix))]
fn streams_are_joined() -> bool {
    false
}
