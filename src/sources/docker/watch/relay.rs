//! Passes a child's output on as it comes, and offers a copy of it as one stream of whole lines.

use std::collections::VecDeque;
use std::io::{self, PipeWriter, Read, Write};
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const CHUNK_BYTES: usize = 64 << 10;
/// A process that the child left behind, such as an SSH master, can hold the output open for ever.
const LINGER: Duration = Duration::from_millis(200);

/// Where a child's output is bound.
#[derive(Clone, Copy)]
pub enum OwnStream {
    Stdout,
    Stderr,
}

enum Event {
    Output(OwnStream, Vec<u8>),
    Exited,
}

pub struct Relay {
    sender: SyncSender<Event>,
    output: RelayedOutput,
}

impl Default for Relay {
    fn default() -> Self {
        let (sender, events) = mpsc::sync_channel(64);
        let output = RelayedOutput {
            events: Some(events),
            ..RelayedOutput::default()
        };
        Self { sender, output }
    }
}

impl Relay {
    /// Something for the child to write to in place of `screen`: a terminal if that is one.
    pub fn channel(&self, screen: OwnStream) -> io::Result<PipeWriter> {
        #[cfg(unix)]
        if let Some((terminal, writer)) = match screen {
            OwnStream::Stdout => super::unix::Terminal::like(io::stdout()),
            OwnStream::Stderr => super::unix::Terminal::like(io::stderr()),
        } {
            self.listen(screen, terminal);
            return Ok(writer);
        }
        let (reader, writer) = io::pipe()?;
        self.listen(screen, reader);
        Ok(writer)
    }

    fn listen(&self, screen: OwnStream, mut source: impl Read + Send + 'static) {
        let (sender, closed) = (self.sender.clone(), Arc::clone(&self.output.closed));
        thread::spawn(move || {
            let mut chunk = vec![0; CHUNK_BYTES];
            // A terminal tells of its end with an error. Dropping `source` gives the child the
            // SIGPIPE that it would have got from the screen.
            while !closed[screen as usize].load(Ordering::Relaxed)
                && let Ok(length @ 1..) = source.read(&mut chunk)
            {
                let _ = sender.send(Event::Output(screen, chunk[..length].to_vec()));
            }
        });
    }

    pub fn follow(self, mut child: Child) -> (RelayedOutput, JoinHandle<io::Result<ExitStatus>>) {
        let Self { sender, output } = self;
        let ending = thread::spawn(move || {
            let status = child.wait();
            let _ = sender.send(Event::Exited);
            status
        });
        (output, ending)
    }
}

/// Reading this is what puts the output on the screen.
#[derive(Default)]
pub struct RelayedOutput {
    /// `None` after the end.
    events: Option<Receiver<Event>>,
    /// For each screen, whether its reader has gone, as `head` does.
    closed: Arc<[AtomicBool; 2]>,
    has_exited: bool,
    /// The last line of each screen.
    unfinished: [Vec<u8>; 2],
    ready: VecDeque<u8>,
}

impl RelayedOutput {
    fn pass_on(&mut self, screen: OwnStream, chunk: &[u8]) {
        let written = match screen {
            OwnStream::Stdout => io::stdout().write_all(chunk).and(io::stdout().flush()),
            OwnStream::Stderr => io::stderr().write_all(chunk),
        };
        if written.is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return self.closed[screen as usize].store(true, Ordering::Relaxed);
        }
        let held = &mut self.unfinished[screen as usize];
        held.extend_from_slice(chunk);
        let whole = match memchr::memrchr(b'\n', held) {
            _ if held.len() > CHUNK_BYTES => held.len(),
            Some(end) => end + 1,
            None => 0,
        };
        self.ready.extend(held.drain(..whole));
    }
}

impl Read for RelayedOutput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty()
            && let Some(events) = &self.events
        {
            let event = if self.has_exited {
                events.recv_timeout(LINGER).ok()
            } else {
                events.recv().ok()
            };
            match event {
                Some(Event::Output(screen, chunk)) => self.pass_on(screen, &chunk),
                Some(Event::Exited) => self.has_exited = true,
                None => {
                    self.ready.extend(self.unfinished.concat());
                    self.events = None;
                }
            }
        }
        self.ready.read(buffer)
    }
}
