//! Finds a script that the Dockerfile does not account for, such as one from the base image, by its
//! name alone.

use super::calls::{CalledFile, Reader};
use super::tree::Tree;
use crate::grammar::lists::project::SYSTEM_FOLDERS;
use crate::grammar::lists::shell::SCRIPT_ENDINGS;
use crate::text::{UNKNOWN, base_name, folder_of, path_within};
use crate::tools::{Knowledge, Role};

/// The words of the commands that bring files from elsewhere, by download or out of an archive.
#[derive(Default)]
pub struct Fetches(Vec<String>);

impl Fetches {
    pub fn add_command(&mut self, words: &[String], files: &[String], knowledge: &Knowledge) {
        let profile = knowledge.profile(words, "");
        // A shell counts as the reader of a download, but fetches nothing.
        let unpacks = profile.role == Some(Role::ReadDownload) && !profile.runs_anything;
        if unpacks || matches!(profile.role, Some(Role::Download | Role::UncheckedDownload)) {
            self.0.extend(words.iter().chain(files).cloned());
        }
    }

    pub fn add_words<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        self.0.extend(words.map(str::to_owned));
    }

    /// After `git clone URL && cd app`, `./install.sh` is not the project's own.
    fn may_have_made(&self, file: &CalledFile) -> bool {
        let (path, name) = (file.path(), base_name(file.name));
        let is_on_path = matches!(file.reader, Reader::System) && !file.name.contains('/');
        let is_placed = is_on_path || file.name.starts_with('/') && !path.contains(UNKNOWN);
        let folder = (!is_on_path).then(|| folder_of(&path));
        let is_beside = folder.is_some_and(|it| it.starts_with("/tmp/"));
        self.0.iter().any(|word| {
            let target = word.rsplit('=').next().unwrap_or(word);
            let holds_it = |folder| target.len() > 1 && path_within(target, folder).is_some();
            !is_placed || is_beside || word.contains(name) || folder.is_some_and(holds_it)
        })
    }
}

/// The one file in the tree that has the called file's name, or the most of its path.
pub fn namesake(
    file: &CalledFile,
    tree: &dyn Tree,
    fetches: impl FnOnce() -> Fetches,
    knowledge: &Knowledge,
) -> Option<String> {
    let (path, name) = (file.path(), base_name(file.name));
    let is_program = matches!(file.reader, Reader::System)
        && knowledge.profile(&[name.to_owned()], "").tool.is_some();
    let is_systems = (SYSTEM_FOLDERS.iter()).any(|folder| path_within(folder, &path).is_some());
    if is_program || is_systems || name.contains(UNKNOWN) {
        return None;
    }
    let shared_parts = |other: &String| {
        let pairs = other.rsplit('/').zip(path.rsplit('/'));
        pairs.take_while(|(one, other)| one == other).count()
    };
    let mut paths = tree.paths_named(name);
    let most = paths.iter().map(shared_parts).max()?;
    paths.retain(|other| shared_parts(other) == most);
    let only = paths.pop().filter(|_| paths.is_empty())?;
    // It was named from the folder of a script that is itself assumed.
    let is_neighbour = path.ends_with(&format!("{UNKNOWN}{only}"));
    if !is_neighbour && fetches().may_have_made(file) {
        return None;
    }
    let has_ending = SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending));
    (has_ending || tree.read(&only)?.text.starts_with("#!")).then_some(only)
}
