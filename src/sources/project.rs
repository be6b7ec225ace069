//! The files around the working directory: its repository and its Dockerfiles.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::dockerfile::{Dockerfile, Source};

/// Outside a repository the working directory is often a home folder, which is not worth searching.
const FOLDERS_IN_REPOSITORY: usize = 3000;
const FOLDERS_ELSEWHERE: usize = 60;
const MAX_DOCKERFILE_BYTES: u64 = 1 << 20;
const SKIPPED: [&str; 7] = [
    ".git",
    "node_modules",
    "target",
    "vendor",
    "venv",
    "__pycache__",
    "site-packages",
];
const HIDDEN_BUT_SEARCHED: [&str; 5] = [".devcontainer", ".docker", ".github", ".ci", ".gitlab"];

pub struct Project {
    /// The top of the repository, or the working directory when there is none.
    pub root: PathBuf,
    working_directory: PathBuf,
    /// Dockerfiles are named relative to this.
    names_from: PathBuf,
    search: RefCell<Search>,
}

struct Search {
    found: Vec<Rc<Dockerfile>>,
    folders: VecDeque<PathBuf>,
    budget: usize,
}

impl Project {
    /// CI systems want paths from the top of the repository, and people from where they stand.
    pub fn at(working_directory: PathBuf, names_from_root: bool) -> Self {
        let repository = working_directory
            .ancestors()
            .find(|folder| folder.join(".git").exists());
        let budget = if repository.is_some() {
            FOLDERS_IN_REPOSITORY
        } else {
            FOLDERS_ELSEWHERE
        };
        let root = repository.unwrap_or(&working_directory).to_owned();
        let search = RefCell::new(Search {
            found: Vec::new(),
            folders: [working_directory.clone()].into(),
            budget,
        });
        Self {
            names_from: if names_from_root {
                root.clone()
            } else {
                working_directory.clone()
            },
            root,
            working_directory,
            search,
        }
    }

    pub fn read_dockerfile(&self, path: &Path) -> io::Result<Rc<Dockerfile>> {
        let path = std::path::absolute(self.working_directory.join(path))?;
        let mut text = String::new();
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(Some(UTF_8))
            .bom_override(true)
            .build(fs::File::open(&path)?);
        if decoder
            .take(MAX_DOCKERFILE_BYTES + 1)
            .read_to_string(&mut text)? as u64
            > MAX_DOCKERFILE_BYTES
        {
            return Err(io::Error::other("a Dockerfile can be 1 MiB at most"));
        }
        let name = path
            .strip_prefix(&self.names_from)
            .unwrap_or(&path)
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
        Ok(Rc::new(Dockerfile::parse(Source {
            name,
            first_line: 1,
            text,
        })))
    }

    /// Where a Dockerfile that this project named is on disk.
    pub fn path_of(&self, dockerfile: &Dockerfile) -> PathBuf {
        self.names_from.join(&dockerfile.source.name)
    }

    /// The Dockerfiles under the working directory, nearest first. Folders are read only as needed.
    pub fn dockerfiles(&self) -> impl Iterator<Item = Rc<Dockerfile>> {
        (0..).map_while(|index| {
            let mut search = self.search.borrow_mut();
            while search.found.len() <= index && search.budget > 0 {
                let folder = search.folders.pop_front()?;
                search.budget -= 1;
                self.list(&folder, &mut search);
            }
            search.found.get(index).cloned()
        })
    }

    fn list(&self, folder: &Path, search: &mut Search) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut wanted: Vec<(PathBuf, bool)> = entries
            .filter_map(|entry| {
                let (name, is_folder) = (
                    entry.file_name().into_string().ok()?,
                    entry.file_type().ok()?.is_dir(),
                );
                let is_searched = !SKIPPED.contains(&name.as_str())
                    && (!name.starts_with('.') || HIDDEN_BUT_SEARCHED.contains(&name.as_str()));
                (if is_folder {
                    is_searched
                } else {
                    is_dockerfile_name(&name) && entry.path().is_file()
                })
                .then(|| (entry.path(), is_folder))
            })
            .collect();
        wanted.sort();
        for (path, is_folder) in wanted {
            if is_folder {
                search.folders.push_back(path);
            } else {
                search.found.extend(self.read_dockerfile(&path));
            }
        }
    }
}

fn is_dockerfile_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    (name.contains("dockerfile") || name.contains("containerfile"))
        && ![".dockerignore", ".rs", ".md", ".log"]
            .iter()
            .any(|ending| name.ends_with(ending))
}
