//! Paths inside a container, which use `/` on every host.

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `python` for `python3.12`, and `gcc` for `gcc-13`.
pub fn unversioned(program: &str) -> &str {
    program.trim_end_matches(|last| matches!(last, '0'..='9' | '.' | '-'))
}
