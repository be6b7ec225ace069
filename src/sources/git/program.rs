//! Runs git, in ways that never reach the network, take a lock or wait for long.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{sync::mpsc, thread};

use anyhow::{Context, Result, bail, ensure};

use super::remote;

/// Git waits for ever on a named pipe among its files.
const MAX_WAIT: Duration = Duration::from_secs(10);

/// What git prints. That is nothing when it fails without a word, as `--quiet` has it do.
pub fn ask(folder: &Path, arguments: &[&str]) -> Result<String> {
    let config = remote::config_path(folder).filter(|path| path.exists() && !path.is_file());
    ensure!(config.is_none(), "git's config is not a regular file");
    let mut git = Command::new("git")
        .current_dir(folder)
        .args(["--literal-pathspecs", "--no-optional-locks"])
        .args(arguments)
        // A partial clone would go to the network for an old file.
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run git")?;
    let (stdout, stderr) = (git.stdout.take(), git.stderr.take());
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send((drain(stdout), drain(stderr))));
    let Ok((printed, complaint)) = receiver.recv_timeout(MAX_WAIT) else {
        git.kill().and_then(|()| git.wait())?;
        bail!("git gave no answer in {MAX_WAIT:?}");
    };
    let complaint = complaint.trim().trim_start_matches("fatal: ");
    ensure!(
        git.wait()?.success() || complaint.is_empty(),
        "git: {complaint}"
    );
    Ok(printed)
}

fn drain(pipe: Option<impl Read>) -> String {
    let mut bytes = Vec::new();
    let _ = pipe.map(|mut pipe| io::copy(&mut pipe, &mut bytes));
    String::from_utf8_lossy_owned(bytes)
}
