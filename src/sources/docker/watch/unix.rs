//! Terminals and signals, so that a watched build cannot tell that it is watched.

use std::fs::File;
use std::io::{self, PipeWriter, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Child;
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::{self, Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};
use signal_hook::consts::{SIGHUP, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use super::screen::Screen;
use super::signals;

pub fn streams_are_joined() -> bool {
    let identity =
        |stream: &dyn AsFd| rustix::fs::fstat(stream).map(|status| (status.st_dev, status.st_ino));
    identity(&io::stdout()) == identity(&io::stderr())
}

/// The reading end of a pseudo-terminal. The child only writes to it: its input and its Ctrl-C still
/// come from the real one.
pub struct Terminal {
    master: File,
    real: OwnedFd,
}

impl Terminal {
    /// `None` when the screen is no terminal, or the system has none to spare.
    pub fn like(screen: Screen) -> Option<(Self, PipeWriter)> {
        let real = match screen {
            Screen::Stdout => rustix::stdio::stdout(),
            Screen::Stderr => rustix::stdio::stderr(),
        };
        let open = || {
            let mut modes = termios::tcgetattr(real)?;
            let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
            rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
            pty::grantpt(&master)?;
            pty::unlockpt(&master)?;
            let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
            let slave = rustix::fs::open(pty::ptsname(&master, [])?, flags, Mode::empty())?;
            // The real terminal turns line feeds into line breaks, and once is enough.
            modes.output_modes.remove(OutputModes::OPOST);
            termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
            let terminal = Self {
                master: master.into(),
                real: real.try_clone_to_owned()?,
            };
            terminal.resize();
            io::Result::Ok((terminal, slave.into()))
        };
        open().ok()
    }

    fn resize(&self) {
        let _ = termios::tcgetwinsize(&self.real)
            .and_then(|size| termios::tcsetwinsize(&self.master, size));
    }
}

impl Read for Terminal {
    /// The progress display asks for the size before each frame.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.resize();
        self.master.read(buffer)
    }
}

/// Keeps this process alive through the signals that stop a build, and hands them to the child.
pub struct Forwarding(Signals);

/// Forwarding ends when this is dropped.
pub struct Forwarded(Handle);

impl Forwarding {
    pub fn prepare() -> io::Result<Self> {
        Signals::new(signals::caught()).map(Self)
    }

    pub fn to(mut self, child: &Child) -> Forwarded {
        let (handle, child) = (self.0.handle(), Pid::from_child(child));
        thread::spawn(move || {
            for number in self.0.forever() {
                let _ = match number {
                    SIGTERM | SIGHUP => process::kill_process(child, Signal::TERM),
                    // The terminal has sent Ctrl-C to the child too, and a second one means "force".
                    _ if is_in_foreground() => Ok(()),
                    _ => process::kill_process(child, Signal::INT),
                };
            }
        });
        Forwarded(handle)
    }
}

impl Drop for Forwarded {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn is_in_foreground() -> bool {
    File::open("/dev/tty").is_ok_and(|tty| termios::tcgetpgrp(tty) == Ok(process::getpgrp()))
}
