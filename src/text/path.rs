//! Paths inside a container, which use `/` on every host.

use super::pattern::UNKNOWN;

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `python` for `python3.12`, and `gcc` for `gcc-13`.
pub fn unversioned(program: &str) -> &str {
    program.trim_end_matches(|last| matches!(last, '0'..='9' | '.' | '-'))
}

/// Where a path leads from a folder, with no `.`, `..` or closing `/` left. It never leaves the root.
pub fn resolved(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { folder };
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop_if(|last: &mut &str| !last.contains(UNKNOWN))),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

/// What `dirname` prints.
pub fn folder_of(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None if path.starts_with('/') => "/",
        None => ".",
    }
}

/// `b/c`, for `/a/b/c` within `/a`. It is empty for the folder itself.
pub fn path_within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    rest.strip_prefix('/').or(rest.is_empty().then_some(rest))
}

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether a name fits a pattern of the shell's, or of Docker's.
pub fn fits_glob(pattern: &str, name: &str) -> bool {
    pattern == name
        || is_glob(pattern)
            && glob::Pattern::new(&pattern.replace("[^", "[!").replace("**", "*"))
                .is_ok_and(|pattern| pattern.matches(name))
}
