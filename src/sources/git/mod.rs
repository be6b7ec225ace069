//! Asks git, in ways that never reach the network, take a lock or wait for long.

mod remote;

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{sync::mpsc, thread};

use anyhow::{Context, Result, bail, ensure};
pub use remote::Remote;

/// Git waits for ever on a named pipe among its files.
const MAX_WAIT: Duration = Duration::from_secs(10);

pub struct Commit {
    /// In full, so that git cannot take it for an option.
    pub(super) id: String,
}

impl Commit {
    pub fn named(folder: &Path, revision: &str) -> Result<Self> {
        let commit = format!("{revision}^{{commit}}");
        let is_option = revision.starts_with(['-', '^']);
        let id = (!is_option).then(|| ask(folder, &["rev-parse", "--verify", "--quiet", &commit]));
        let id = id.transpose()?.unwrap_or_default();
        let advice = "a shallow clone may need `git fetch --deepen`";
        Self::from_id(&id)
            .with_context(|| format!("git knows no commit `{revision}` here; {advice}"))
    }

    /// The commit that has the version of `file` before `text`: HEAD if the file has been edited
    /// since, else the one before its last change.
    pub fn before(file: &Path, text: &str) -> Option<Self> {
        let (folder, name) = split(file);
        let committed = Self { id: "HEAD".into() }.text_of(file).ok()?;
        if !(committed.trim_start_matches('\u{feff}').lines()).eq(text.lines()) {
            return Self::named(folder, "HEAD").ok();
        }
        let last_change = ["rev-list", "-1", "--first-parent", "--format=%P", "HEAD"];
        let parents = ask(folder, &[&last_change[..], &["--", &name]].concat()).ok()?;
        Self::from_id(parents.lines().nth(1)?.split(' ').next()?)
    }

    fn from_id(id: &str) -> Option<Self> {
        let is_hex = |byte: u8| byte.is_ascii_hexdigit();
        let id = id.trim().to_owned();
        (id.len() >= 40 && id.bytes().all(is_hex)).then_some(Self { id })
    }

    pub fn text_of(&self, file: &Path) -> Result<String> {
        let (folder, name) = split(file);
        let blob = format!("{}:./{name}", self.id);
        ask(folder, &["cat-file", "blob", &blob])
    }
}

fn split(file: &Path) -> (&Path, String) {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    (file.parent().unwrap_or(file), name.into_owned())
}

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
    String::from_utf8_lossy(&bytes).into_owned()
}
