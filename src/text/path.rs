//! Paths inside a container, which use `/` on every host.

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
