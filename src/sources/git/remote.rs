//! A repository's remote, which every checkout of it shares.

use std::fs;
use std::path::{Path, PathBuf};

/// The same over SSH and HTTPS, and without the token that CI puts in it. Histories are filed under
/// it, so the way it is read can never change.
pub struct Remote {
    /// Empty for a folder.
    pub host: String,
    /// `team/app`.
    pub path: String,
}

impl Remote {
    pub fn parse(url: &str) -> Self {
        let url = url.trim().trim_matches('"');
        let (rest, end_of_host) = match url.split_once("://") {
            Some((_, rest)) => (rest, '/'),
            None => (url, ':'),
        };
        let rest = rest.rsplit('@').next().unwrap_or(rest);
        let (host, path) = rest.split_once(end_of_host).unwrap_or(("", rest));
        Self {
            host: host.split(':').next().unwrap_or(host).to_owned(),
            path: path.trim_matches('/').trim_end_matches(".git").to_owned(),
        }
    }

    /// `origin`, or else the first. Every report asks, so this starts no process.
    pub fn of_checkout(root: &Path) -> Option<Self> {
        let config = read_regular(&config_path(root)?)?;
        let (mut section, mut remotes) = ("", Vec::new());
        for line in config.lines().map(str::trim) {
            match line.split_once('=') {
                _ if line.starts_with('[') => section = line,
                Some((key, url)) if key.trim() == "url" && section.starts_with("[remote ") => {
                    remotes.push((section, url));
                }
                _ => {}
            }
        }
        let origin = remotes.iter().find(|(name, _)| name.contains("\"origin\""));
        origin.or(remotes.first()).map(|(_, url)| Self::parse(url))
    }
}

/// In a work tree or a submodule, `.git` is a file that points at the real folder.
pub fn config_path(folder: &Path) -> Option<PathBuf> {
    let root = folder.ancestors().find(|root| root.join(".git").exists())?;
    let pointer = read_regular(&root.join(".git")).unwrap_or_else(|| ".git".to_owned());
    let git = root.join(pointer.trim_start_matches("gitdir:").trim());
    let common = read_regular(&git.join("commondir")).unwrap_or_default();
    Some(git.join(common.trim()).join("config"))
}

/// Opening a named pipe would wait for a writer.
fn read_regular(path: &Path) -> Option<String> {
    path.is_file().then(|| fs::read_to_string(path).ok())?
}
