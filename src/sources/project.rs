//! The files around the working directory: its repository, its Dockerfiles and its scripts.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::env;
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::{fs, rc::Rc};

use anyhow::Context as _;
use jiff::Timestamp;
use rustc_hash::FxHashSet;

use super::{disk_files, git};
use crate::dockerfile::{Dockerfile, Source};
use crate::explain::ProjectFiles;
use crate::grammar::lists::project::{
    DOCKERFILE_WORDS, OTHER_ENDINGS, SEARCHED_HIDDEN_FOLDERS, SKIPPED_FOLDERS,
};
use crate::image::{Intake, Listing, Snapshot, Tree};
use crate::text::{base_name, path_within};

const MAX_FOLDERS: usize = 3000;
/// Outside a repository the working directory is often a home folder, which is not worth searching.
const MAX_FOLDERS_OUTSIDE_REPOSITORY: usize = 60;
const MAX_DOCKERFILES: usize = 5000;
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_LOCK_FILE_BYTES: usize = 32 << 20;
const MAX_SEARCHED_BYTES: usize = 16 << 20;

pub type Context = crate::explain::Context<Project>;

pub struct Project {
    /// The top of the repository, or the working directory when there is none.
    pub root: PathBuf,
    /// The root's real path, as the tree gives it.
    pub top: String,
    /// When the build began, if that is known. A file that was edited since is not the one that it used.
    pub built_at: Option<Timestamp>,
    working_directory: PathBuf,
    /// Dockerfiles are named relative to this.
    names_from: PathBuf,
    /// Real paths of the folders whose files may be read: the root, and the build's own contexts.
    readable: RefCell<Vec<PathBuf>>,
    texts: OnceCell<Vec<Source>>,
    /// Of every file under the root, as far as it is searched.
    paths: OnceCell<Vec<String>>,
    /// By real path: texts that stand in for those on disk, while edits are tried.
    pub edited: BTreeMap<PathBuf, String>,
    /// Stands in for the disk, for a build of another commit.
    pub commit_tree: Option<Box<dyn Tree>>,
}

impl ProjectFiles for Project {
    fn dockerfile_texts(&self) -> &[Source] {
        self.texts.get_or_init(|| {
            let (mut texts, mut seen, mut bytes) = (Vec::new(), FxHashSet::default(), 0);
            let paths = self.files_under(&self.working_directory, is_dockerfile_name);
            for path in paths.iter().take(MAX_DOCKERFILES) {
                // Links to one file are one Dockerfile.
                let is_new = self.own_file(path).is_some_and(|real| seen.insert(real));
                if is_new && bytes < MAX_SEARCHED_BYTES {
                    let source = self.read_source(path);
                    bytes += source.as_ref().map_or(MAX_FILE_BYTES, |it| it.text.len());
                    texts.extend(source);
                }
            }
            texts
        })
    }

    fn tree(&self) -> &dyn Tree {
        self.commit_tree.as_deref().unwrap_or(self)
    }
}

impl Tree for Project {
    fn folders_above(&self, name: &str) -> Vec<String> {
        let path = self.names_from.join(name);
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        let above = folder.iter().flat_map(|folder| folder.ancestors());
        above
            .filter(|it| self.may_read(it))
            .map(with_slashes)
            .collect()
    }

    fn is_file(&self, path: &str) -> bool {
        self.own_file(path.as_ref()).is_some()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let real = Path::new(folder)
            .canonicalize()
            .ok()
            .filter(|it| self.may_read(it));
        let entries = real.into_iter().flat_map(fs::read_dir).flatten().flatten();
        entries
            .filter_map(|it| it.file_name().into_string().ok())
            .collect()
    }

    fn read(&self, path: &str) -> Option<Source> {
        self.read_source(&self.own_file(path.as_ref())?).ok()
    }

    fn paths_named(&self, name: &str) -> Vec<String> {
        let all = || {
            self.files_under(&self.root, |_| true)
                .iter()
                .map(|it| with_slashes(it))
                .collect()
        };
        let paths = self.paths.get_or_init(all).iter();
        paths
            .filter(|path| base_name(path) == name)
            .cloned()
            .collect()
    }

    fn snapshot(&self) -> Option<(&str, &dyn Snapshot)> {
        Some((&self.top, self))
    }

    fn name_of(&self, path: &str) -> String {
        let rest = path_within(&self.top, path);
        self.relative_name(&rest.map_or(path.into(), |rest| self.root.join(rest)))
    }

    fn commit_since(&self, revision: &str, name: &str, text: Option<&str>) -> Option<String> {
        git::commit_since(&self.root, revision, &self.path_named(name), text)
    }
}

impl Snapshot for Project {
    fn listing(&self, intake: &Intake) -> Option<Listing> {
        Some(disk_files::listing(&self.root, intake, self.built_at))
    }

    fn text(&self, path: &str) -> Option<String> {
        let path = self.root.join(&path[1..]);
        // The name of a link says nothing of whether its target holds secrets.
        let real = self.own_file(&path).filter(|_| !path.is_symlink())?;
        read_text(&real, MAX_LOCK_FILE_BYTES).ok()
    }
}

/// In UTF-8, or as its byte order mark says.
fn read_text(path: &Path, max_bytes: usize) -> io::Result<String> {
    let (mut bytes, mut file) = (Vec::new(), fs::File::open(path)?.take(max_bytes as u64 + 1));
    if file.read_to_end(&mut bytes)? > max_bytes {
        return Err(io::Error::other(format!(
            "it can be {} MiB at most",
            max_bytes >> 20
        )));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Project {
    /// CI systems want paths from the top of the repository, and people from where they stand.
    pub fn here(names_from_root: bool) -> anyhow::Result<Self> {
        let working_directory = env::current_dir().context("cannot find the working directory")?;
        let mut folders = working_directory.ancestors();
        let repository = folders.find(|folder| folder.join(".git").exists());
        let root = repository.unwrap_or(&working_directory).to_owned();
        let from_root = names_from_root.then(|| root.clone());
        Ok(Self {
            names_from: from_root.unwrap_or_else(|| working_directory.clone()),
            readable: RefCell::new(Vec::from_iter(root.canonicalize())),
            top: with_slashes(&root.canonicalize().unwrap_or_else(|_| root.clone())),
            built_at: None,
            root,
            working_directory,
            texts: OnceCell::new(),
            paths: OnceCell::new(),
            edited: BTreeMap::new(),
            commit_tree: None,
        })
    }

    /// The real path of a regular file that lies in the project once its links are followed.
    /// A checkout can come from anyone, and link to anything.
    pub fn own_file(&self, path: &Path) -> Option<PathBuf> {
        let real = self.working_directory.join(path).canonicalize().ok()?;
        (self.may_read(&real) && real.is_file()).then_some(real)
    }

    fn may_read(&self, real: &Path) -> bool {
        self.readable.borrow().iter().any(|it| real.starts_with(it))
    }

    /// Lets the files of a folder be read that the user or the build command names as a context.
    /// Returns its path in the tree.
    pub fn open_context(&self, folder: &Path) -> io::Result<String> {
        let real = self.working_directory.join(folder).canonicalize()?;
        real.read_dir()?;
        let path = with_slashes(&real);
        self.readable.borrow_mut().push(real);
        Ok(path)
    }

    /// Reads any file or pipe.
    pub fn read_source(&self, path: &Path) -> io::Result<Source> {
        let path = std::path::absolute(self.working_directory.join(path))?;
        let real = (!self.edited.is_empty())
            .then(|| path.canonicalize().ok())
            .flatten();
        let edited = real.and_then(|real| self.edited.get(&real).cloned());
        let text = edited.map_or_else(|| read_text(&path, MAX_FILE_BYTES), Ok)?;
        Ok(Source::whole(self.relative_name(&path), text))
    }

    /// Relative to where files are named from, unless it lies outside the project.
    fn relative_name(&self, path: &Path) -> String {
        let starts = self
            .names_from
            .ancestors()
            .take_while(|it| it.starts_with(&self.root));
        let mut rests = starts
            .map(|start| path.strip_prefix(start).ok())
            .enumerate();
        let relative = rests.find_map(|(ups, rest)| Some("../".repeat(ups) + &with_slashes(rest?)));
        relative.unwrap_or_else(|| with_slashes(path))
    }

    /// Refuses a FIFO, which would wait for a writer for ever.
    pub fn read_dockerfile(&self, path: &Path) -> io::Result<Rc<Dockerfile>> {
        if !self.working_directory.join(path).metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Rc::new(Dockerfile::parse(self.read_source(path)?)))
    }

    /// Where a Dockerfile that this project named is on disk.
    pub fn path_of(&self, dockerfile: &Dockerfile) -> PathBuf {
        self.path_named(&dockerfile.source.name)
    }

    /// Where a file is that a report calls by this name.
    pub fn path_named(&self, name: &str) -> PathBuf {
        self.names_from.join(name)
    }

    /// The same, as a [`Snapshot`] has it.
    pub fn path_from_top(&self, name: &str) -> Option<String> {
        let real = with_slashes(&self.own_file(&self.path_named(name))?);
        path_within(&self.top, &real).map(|rest| format!("/{rest}"))
    }

    /// Nearest first, and links last. A link to a folder is not entered.
    fn files_under(&self, top: &Path, is_wanted: fn(&str) -> bool) -> Vec<PathBuf> {
        let in_repository = self.root.join(".git").exists();
        let limit = if in_repository {
            MAX_FOLDERS
        } else {
            MAX_FOLDERS_OUTSIDE_REPOSITORY
        };
        let (mut files, mut links) = (Vec::new(), Vec::new());
        let mut folders = VecDeque::from([top.to_owned()]);
        for _ in 0..limit {
            let Some(folder) = folders.pop_front() else {
                break;
            };
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let mut wanted =
                Vec::from_iter(entries.filter_map(|entry| wanted_entry(entry, is_wanted)));
            wanted.sort_by(|(one, _), (other, _)| one.cmp(other));
            for (path, kind) in wanted {
                match kind {
                    _ if kind.is_dir() => folders.push_back(path),
                    _ if kind.is_symlink() => links.push(path),
                    _ => files.push(path),
                }
            }
        }
        [files, links].concat()
    }
}

/// A folder to search, or a file with a wanted name.
fn wanted_entry(
    entry: fs::DirEntry,
    is_wanted: fn(&str) -> bool,
) -> Option<(PathBuf, fs::FileType)> {
    let (name, kind) = (entry.file_name(), entry.file_type().ok()?);
    let name = name.to_str()?;
    let is_wanted = if kind.is_dir() {
        SEARCHED_HIDDEN_FOLDERS.contains(&name)
            || !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&name)
    } else {
        is_wanted(name)
    };
    is_wanted.then(|| (entry.path(), kind))
}

fn is_dockerfile_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    DOCKERFILE_WORDS.iter().any(|word| name.contains(word))
        && !OTHER_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
