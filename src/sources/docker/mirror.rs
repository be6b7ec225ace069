//! A copy of a build context with some files edited, so that the user's own stay as they are.

use std::fs;
use std::io;
use std::path::Path;

use crate::image::IgnoreRules;
use crate::sources::patch::Patch;
use crate::sources::project::with_slashes;

const MAX_BYTES: u64 = 4 << 30;

/// Leaves out the folders that the builder would not get.
pub fn mirror(context: &Path, copy: &Path, rules: &IgnoreRules, patch: &Patch) -> io::Result<()> {
    let (mut folders, mut bytes) = (vec![Path::new("").to_owned()], 0);
    while let Some(folder) = folders.pop() {
        fs::create_dir_all(copy.join(&folder))?;
        for entry in fs::read_dir(context.join(&folder))? {
            let entry = entry?;
            let (name, metadata) = (folder.join(entry.file_name()), entry.metadata()?);
            let (from, to) = (entry.path(), copy.join(&name));
            let is_rules = name.to_string_lossy().ends_with(".dockerignore");
            if rules.exclude_all_in(&with_slashes(&name)) && !is_rules || copy.starts_with(&from) {
                continue;
            } else if metadata.is_dir() {
                folders.push(name);
            } else if let Some((_, text)) = patch.texts().find(|(path, _)| *path == from) {
                fs::write(&to, text)?;
                fs::set_permissions(to, metadata.permissions())?;
            } else if metadata.is_symlink() {
                link(&from.read_link()?, &to)?;
            } else if metadata.is_file() {
                bytes += metadata.len();
                if bytes > MAX_BYTES {
                    return Err(io::Error::other(
                        "the build context is over 4 GiB, which is too large to copy",
                    ));
                }
                fs::copy(from, to)?;
            }
        }
    }
    Ok(())
}

#[cfg(unix)]
fn link(target: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, name)
}

#[cfg(windows)]
fn link(target: &Path, name: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, name)
}
