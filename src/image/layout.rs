//! Leads a path in a step's container back to the project's file.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::contexts::{ContextFolders, Ignored, expand};
use super::copies::{Filling, Supply, Transfer};
use super::tree::Tree;
use crate::dockerfile::Dockerfile;
use crate::log::Contexts;
use crate::text::{base_name, path_within, resolved};

const MAX_STAGES: usize = 64;
/// Stages that copy from each other multiply the ways to a file.
const MAX_VISITS: usize = 20_000;

/// The files of one step's container that the Dockerfile accounts for.
pub struct Image<'a> {
    pub(super) dockerfile: Rc<Dockerfile>,
    pub(super) arguments: &'a [(String, String)],
    pub(super) instruction: usize,
    own: Filling,
    /// The stages that it copies from, by their last instruction.
    stages: BTreeMap<usize, Filling>,
    contexts: ContextFolders<'a>,
    visits: Cell<usize>,
}

/// Where a container's file comes from.
pub enum Found {
    /// A path in the tree, and whether another folder that can be the context has the file too.
    File {
        path: String,
        has_rival: bool,
    },
    Heredoc {
        instruction: usize,
        index: usize,
    },
}

impl<'a> Image<'a> {
    pub fn new(
        tree: &'a dyn Tree,
        contexts: &'a Contexts,
        dockerfile: &Rc<Dockerfile>,
        arguments: &'a [(String, String)],
        instruction: usize,
    ) -> Self {
        let copied_stages = |filling: &Filling| {
            let supplies = filling.transfers.iter().map(|it| &it.supply);
            Vec::from_iter(supplies.filter_map(|supply| match supply {
                Supply::Stage(last) => Some(*last),
                _ => None,
            }))
        };
        let own = Filling::at(dockerfile, arguments, instruction, true);
        let (mut stages, mut waiting) = (BTreeMap::new(), copied_stages(&own));
        while let Some(last) = waiting.pop().filter(|_| stages.len() < MAX_STAGES) {
            stages.entry(last).or_insert_with(|| {
                let filling = Filling::at(dockerfile, arguments, last, false);
                waiting.extend(copied_stages(&filling));
                filling
            });
        }
        let transfers = stages.values().chain([&own]).flat_map(|it| &it.transfers);
        Self {
            contexts: ContextFolders::new(tree, contexts, &dockerfile.source.name, transfers),
            dockerfile: Rc::clone(dockerfile),
            arguments,
            instruction,
            own,
            stages,
            visits: Cell::new(0),
        }
    }

    /// Where the step starts.
    pub fn working_folder(&self) -> &str {
        &self.own.folder
    }

    /// The file at an absolute path, with the instruction that put it there.
    pub fn find(&self, path: &str) -> Option<(Found, usize)> {
        self.visits.set(0);
        self.find_in(&self.own, path)
    }

    /// An image, or a named context that is not known, is copied to this path.
    pub fn may_be_lent(&self, path: &str) -> bool {
        let mut named =
            (self.own.transfers.iter()).filter(|it| matches!(it.supply, Supply::Named(_)));
        named.any(|it| {
            self.contexts.of(&it.supply).is_empty() && path_within(&it.target, path).is_some()
        })
    }

    /// What would be at an absolute path, but for an ignore file.
    pub fn ignored(&self, path: &str) -> Option<Ignored> {
        self.own.transfers.iter().rev().find_map(|transfer| {
            let rest = path_within(&transfer.target, path)?;
            let mut ways = (self.sources(transfer).into_iter())
                .flat_map(|source| supplied_paths(transfer, source, rest));
            ways.find_map(|path| self.contexts.of(&transfer.supply).first()?.ignored(&path))
        })
    }

    /// The same, for a path from the top of the main context.
    pub fn ignored_in_context(&self, path: &str) -> Option<Ignored> {
        let mut folders = self.contexts.of(&Supply::Context).iter();
        folders.find_map(|folder| folder.ignored(path))
    }

    /// The folder of the main context in the tree, where only one can be it.
    pub fn context_folder(&self) -> Option<&str> {
        match self.contexts.of(&Supply::Context) {
            [only] => Some(&only.folder),
            _ => None,
        }
    }

    /// The absolute paths that a pattern can stand for.
    pub fn matches(&self, pattern: &str) -> Vec<String> {
        self.visits.set(0);
        expand(pattern, |folder| self.names_in(&self.own, folder))
    }

    fn stage(&self, last: usize) -> Option<&Filling> {
        self.visits.update(|visits| visits + 1);
        (self.stages.get(&last)).filter(|_| self.visits.get() < MAX_VISITS)
    }

    fn find_in(&self, filling: &Filling, path: &str) -> Option<(Found, usize)> {
        filling.transfers.iter().rev().find_map(|transfer| {
            let rest = path_within(&transfer.target, path)?;
            let mut ways = (self.sources(transfer).into_iter())
                .flat_map(|source| supplied_paths(transfer, source, rest));
            let found = ways.find_map(|path| self.supplied_file(transfer, &path))?;
            Some((found, transfer.instruction))
        })
    }

    fn sources(&self, transfer: &Transfer) -> Vec<String> {
        expand(&transfer.source, |it| self.supplied_names(transfer, it))
    }

    fn supplied_file(&self, transfer: &Transfer, path: &str) -> Option<Found> {
        match transfer.supply {
            Supply::Heredoc(index) => (path == transfer.source).then_some(Found::Heredoc {
                instruction: transfer.instruction,
                index,
            }),
            Supply::Stage(last) => Some(self.find_in(self.stage(last)?, path)?.0),
            _ => {
                let folders = self.contexts.of(&transfer.supply).iter();
                let mut files = folders.filter_map(|folder| folder.file(path));
                Some(Found::File {
                    path: files.next()?,
                    has_rival: files.next().is_some(),
                })
            }
        }
    }

    fn supplied_names(&self, transfer: &Transfer, folder: &str) -> Vec<String> {
        match transfer.supply {
            Supply::Stage(last) => {
                (self.stage(last)).map_or(Vec::new(), |it| self.names_in(it, folder))
            }
            _ => (self.contexts.of(&transfer.supply).iter())
                .flat_map(|context| context.names_in(folder))
                .collect(),
        }
    }

    /// It can list a name that turns out not to be there.
    fn names_in(&self, filling: &Filling, folder: &str) -> Vec<String> {
        let mut names = Vec::new();
        for transfer in &filling.transfers {
            let below = path_within(folder, &transfer.target).filter(|rest| !rest.is_empty());
            names.extend(below.and_then(|rest| rest.split('/').next().map(str::to_owned)));
            let Some(rest) = path_within(&transfer.target, folder) else {
                continue;
            };
            for source in self.sources(transfer) {
                names.extend(rest.is_empty().then(|| base_name(&source).to_owned()));
                let top = transfer.parents_from.as_ref().unwrap_or(&source);
                names.extend(self.supplied_names(transfer, &resolved(top, rest)));
            }
        }
        names
    }
}

/// The paths in the supply that can end up at `rest`, below a transfer's target. `COPY a /b` makes
/// `/b/c` from `a/c` if `a` is a folder, and `/b/a` from `a` if `/b` is one.
fn supplied_paths(transfer: &Transfer, source: String, rest: &str) -> Vec<String> {
    match &transfer.parents_from {
        Some(top) => Vec::from_iter(
            Some(resolved(top, rest)).filter(|it| path_within(&source, it).is_some()),
        ),
        None if base_name(&source) == rest => vec![resolved(&source, rest), source],
        None => vec![resolved(&source, rest)],
    }
}
