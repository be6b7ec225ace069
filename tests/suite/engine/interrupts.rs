//! A signal leaves no container, image, process or folder behind.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, test_kill_process_group};

use super::project::{BUILD, Project};

/// Sends each signal once stderr shows `cue`.
fn interrupt(project: &Project, subcommand: &str, cue: &str) {
    let temporary = tempfile::tempdir().unwrap();
    for signal in [Signal::HUP, Signal::TERM, Signal::INT] {
        let mut command = project.sandbox.process();
        command.args([subcommand, "--"]).args(BUILD.split(' '));
        command.env("TMPDIR", temporary.path()).process_group(0);
        let mut child = command
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (pid, mut input) = (Pid::from_child(&child), child.stdin.take().unwrap());
        writeln!(input, "echo opened >&2").unwrap();
        let mut seen = String::new();
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        while !seen.contains(cue) {
            assert_ne!(stderr.read_line(&mut seen).unwrap(), 0, "{seen}");
        }
        kill_process(pid, signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert!(
            test_kill_process_group(pid).is_err(),
            "{signal:?} left a process"
        );
        assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
        let image = seen
            .split(['/', ' ', ':'])
            .find(|word| word.starts_with("runblame-shell-"));
        assert_eq!(image.is_some(), cue == "opened");
        if let Some(name) = image {
            assert_eq!(project.docker(&format!("inspect {name}")).code, Some(1));
        }
    }
}

#[test]
fn during_a_rebuild() {
    if let Some(project) = Project::new("RUN echo $((6 * 7)) sheep && sleep 300") {
        interrupt(&project, "confirm", "42 sheep");
    }
}

#[test]
fn in_the_shell() {
    if let Some(project) = Project::new("RUN true && cat /gone") {
        interrupt(&project, "shell", "opened");
    }
}
