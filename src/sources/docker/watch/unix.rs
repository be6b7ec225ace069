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
    pub fn like(screen: impl AsFd) -> Option<(Self, PipeWriter)> {
        let real = screen.as_fd();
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
        let size = termios::tcgetwinsize(&self.real);
        let _ = size.and_then(|size| termios::tcsetwinsize(&self.master, size));
    }
}

impl Read for Terminal {
    /// The progress display asks for the size before each frame.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.resize();
        self.master.read(buffer)
    }
}

/// Forwarding ends when this is dropped.
pub struct Forwarding(Handle);

/// Hands the child the signals that stop a build, which this process has caught.
pub fn forward(mut caught: Signals, child: &Child) -> Forwarding {
    let (handle, child) = (caught.handle(), Pid::from_child(child));
    thread::spawn(move || {
        for number in caught.forever() {
            let _ = match number {
                SIGTERM | SIGHUP => process::kill_process(child, Signal::TERM),
                // The terminal has sent Ctrl-C to the child too, and a second one means "force".
                _ if is_in_foreground() => Ok(()),
                _ => process::kill_process(child, Signal::INT),
            };
        }
    });
    Forwarding(handle)
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn is_in_foreground() -> bool {
    File::open("/dev/tty").is_ok_and(|tty| termios::tcgetpgrp(tty) == Ok(process::getpgrp()))
}
