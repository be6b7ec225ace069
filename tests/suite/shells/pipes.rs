//! Runs a script as a builder does: with stdout and stderr apart, and read at different speeds.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;

/// One `write` call.
pub struct Write {
    is_stderr: bool,
    bytes: Vec<u8>,
}

/// Both streams go to one socket, which keeps their true order and tells them apart.
pub fn run(mut command: Command, folder: &Path) -> (Vec<Write>, Option<i32>) {
    let bind = |name| {
        _ = std::fs::remove_file(folder.join(name));
        UnixDatagram::bind(folder.join(name)).unwrap()
    };
    let receiver = bind("both.socket");
    let [stdout, stderr, end] = ["stdout.socket", "stderr.socket", "end.socket"].map(|name| {
        let socket = bind(name);
        socket.connect(folder.join("both.socket")).unwrap();
        socket
    });
    command
        .stdin(Stdio::null())
        .stdout(OwnedFd::from(stdout))
        .stderr(OwnedFd::from(stderr));
    let waiter = std::thread::spawn(move || {
        let status = command.status().unwrap();
        end.send(b"end").unwrap();
        status.code()
    });
    let (mut writes, mut buffer) = (Vec::new(), vec![0; 1 << 17]);
    loop {
        let (length, sender) = receiver.recv_from(&mut buffer).unwrap();
        let is = |name| {
            sender
                .as_pathname()
                .is_some_and(|path| path.ends_with(name))
        };
        if is("end.socket") {
            return (writes, waiter.join().unwrap());
        }
        writes.push(Write {
            is_stderr: is("stderr.socket"),
            bytes: buffer[..length].to_vec(),
        });
    }
}

/// The text of a reader that falls behind on one stream by up to `lag` writes.
pub fn merge(writes: &[Write], lag: usize, rng: &mut Rng) -> String {
    let (stderr_is_slow, mut slow_time) = (rng.u8(..4) == 0, 0);
    let mut timed: Vec<(usize, &Write)> = Vec::new();
    for (time, write) in writes.iter().enumerate() {
        if write.is_stderr == stderr_is_slow {
            slow_time = slow_time.max(time + rng.usize(..=lag));
            timed.push((slow_time, write));
        } else {
            timed.push((time, write));
        }
    }
    timed.sort_by_key(|&(time, _)| time);
    let bytes: Vec<u8> = timed
        .iter()
        .flat_map(|(_, write)| write.bytes.clone())
        .collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
