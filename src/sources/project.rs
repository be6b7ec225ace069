//! The files around the working directory: its repository and its Dockerfiles.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::env;
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::{fs, rc::Rc};

use anyhow::Context as _;
use rustc_hash::FxHashSet;

use crate::dockerfile::{Dockerfile, Source};
use crate::explain::ProjectFiles;
use crate::grammar::lists::project::{
    DOCKERFILE_WORDS, OTHER_ENDINGS, SEARCHED_HIDDEN_FOLDERS, SKIPPED_FOLDERS,
};

const MAX_FOLDERS: usize = 3000;
/// Outside a repository the working directory is often a home folder, which is not worth searching.
const MAX_FOLDERS_OUTSIDE_REPOSITORY: usize = 60;
const MAX_DOCKERFILES: usize = 5000;
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_SEARCHED_BYTES: usize = 16 << 20;

pub type Context = crate::explain::Context<Project>;

pub struct Project {
    /// The top of the repository, or the working directory when there is none.
    pub root: PathBuf,
    working_directory: PathBuf,
    /// Dockerfiles are named relative to this.
    names_from: PathBuf,
    texts: OnceCell<Vec<Source>>,
}

impl ProjectFiles for Project {
    fn dockerfile_texts(&self) -> &[Source] {
        self.texts.get_or_init(|| {
            let (mut texts, mut seen, mut bytes) = (Vec::new(), FxHashSet::default(), 0);
            for path in self.dockerfile_paths().iter().take(MAX_DOCKERFILES) {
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
            root,
            working_directory,
            texts: OnceCell::new(),
        })
    }

    /// The real path of a regular file that lies in the project once its links are followed.
    /// A checkout can come from anyone, and link to anything.
    pub fn own_file(&self, path: &Path) -> Option<PathBuf> {
        let real = self.working_directory.join(path).canonicalize().ok()?;
        (real.starts_with(self.root.canonicalize().ok()?) && real.is_file()).then_some(real)
    }

    /// Reads any file or pipe, in UTF-8 or as its byte order mark says.
    pub fn read_source(&self, path: &Path) -> io::Result<Source> {
        let path = std::path::absolute(self.working_directory.join(path))?;
        let mut bytes = Vec::new();
        let mut file = fs::File::open(&path)?.take(MAX_FILE_BYTES as u64 + 1);
        if file.read_to_end(&mut bytes)? > MAX_FILE_BYTES {
            return Err(io::Error::other("it can be 1 MiB at most"));
        }
        let relative = path.strip_prefix(&self.names_from).unwrap_or(&path);
        Ok(Source::whole(
            relative.to_string_lossy().replace(MAIN_SEPARATOR, "/"),
            encoding_rs::UTF_8.decode(&bytes).0.into_owned(),
        ))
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
        self.names_from.join(&dockerfile.source.name)
    }

    /// Nearest first, and links last. A link to a folder is not entered.
    fn dockerfile_paths(&self) -> Vec<PathBuf> {
        let in_repository = self.root.join(".git").exists();
        let limit = if in_repository {
            MAX_FOLDERS
        } else {
            MAX_FOLDERS_OUTSIDE_REPOSITORY
        };
        let (mut files, mut links) = (Vec::new(), Vec::new());
        let mut folders = VecDeque::from([self.working_directory.clone()]);
        for _ in 0..limit {
            let Some(folder) = folders.pop_front() else {
                break;
            };
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let mut wanted = Vec::from_iter(entries.filter_map(wanted_entry));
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

/// A folder to search, or what is named like a Dockerfile.
fn wanted_entry(entry: fs::DirEntry) -> Option<(PathBuf, fs::FileType)> {
    let (name, kind) = (entry.file_name(), entry.file_type().ok()?);
    let name = name.to_str()?;
    let is_wanted = if kind.is_dir() {
        SEARCHED_HIDDEN_FOLDERS.contains(&name)
            || !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&name)
    } else {
        let name = name.to_ascii_lowercase();
        DOCKERFILE_WORDS.iter().any(|word| name.contains(word))
            && !OTHER_ENDINGS.iter().any(|ending| name.ends_with(ending))
    };
    is_wanted.then(|| (entry.path(), kind))
}
