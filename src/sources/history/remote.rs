//! Names a project by its remote, which every checkout of it shares.
//!
//! Every report looks for a history, so this reads git's files and starts no process.

use std::fs;
use std::path::{Path, PathBuf};

/// `example.org/team/app`, for `origin` or else the first remote.
pub fn address(root: &Path) -> Option<String> {
    let config = fs::read_to_string(git_folder(root).join("config")).ok()?;
    let (mut section, mut remotes) = ("", Vec::new());
    for line in config.lines().map(str::trim) {
        match line.split_once('=') {
            _ if line.starts_with('[') => section = line,
            Some((key, url)) if key.trim() == "url" && section.starts_with("[remote ") => {
                remotes.push((section, url.trim()));
            }
            _ => {}
        }
    }
    let origin = remotes.iter().find(|(name, _)| name.contains("\"origin\""));
    origin.or(remotes.first()).map(|(_, url)| plain(url))
}

/// In a work tree or a submodule, `.git` is a file that points at the real folder.
fn git_folder(root: &Path) -> PathBuf {
    let git = root.join(".git");
    let Ok(pointer) = fs::read_to_string(&git) else {
        return git;
    };
    let folder = root.join(pointer.trim_start_matches("gitdir:").trim());
    let common = fs::read_to_string(folder.join("commondir")).unwrap_or_default();
    folder.join(common.trim())
}

/// The same over SSH and HTTPS, and without the token that CI puts in it.
fn plain(url: &str) -> String {
    let url = url.trim_matches('"');
    let (has_scheme, rest) = url
        .split_once("://")
        .map_or((false, url), |(_, rest)| (true, rest));
    let rest = rest.rsplit('@').next().unwrap_or(rest);
    let (host, path) = rest
        .split_once(if has_scheme { '/' } else { ':' })
        .unwrap_or(("", rest));
    let host = host.split(':').next().unwrap_or(host);
    let path = path.trim_matches('/').trim_end_matches(".git");
    format!("{host}/{path}").to_lowercase()
}
