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

/// A pattern of the shell's, or of Docker's, for one name.
#[derive(Clone)]
pub enum Glob {
    Name(String),
    /// `*.log`, which is common enough to be worth a fast way.
    Ending(String),
    Other(glob::Pattern),
}

impl Glob {
    pub fn new(pattern: &str) -> Self {
        let compiled = || glob::Pattern::new(&pattern.replace("[^", "[!").replace("**", "*"));
        match pattern.trim_start_matches('*') {
            _ if !is_glob(pattern) => Self::Name(pattern.to_owned()),
            ending if !is_glob(ending) => Self::Ending(ending.to_owned()),
            _ => compiled().map_or_else(|_| Self::Name(pattern.to_owned()), Self::Other),
        }
    }

    pub fn fits(&self, name: &str) -> bool {
        match self {
            Self::Name(own) => own == name,
            Self::Ending(ending) => name.ends_with(ending),
            Self::Other(pattern) => pattern.as_str() == name || pattern.matches(name),
        }
    }
}

pub fn fits_glob(pattern: &str, name: &str) -> bool {
    pattern == name || is_glob(pattern) && Glob::new(pattern).fits(name)
}

/// `node:22` for `docker.io/library/node:22`.
pub fn short_image(image: &str) -> &str {
    image
        .trim_start_matches("docker.io/")
        .trim_start_matches("library/")
}
