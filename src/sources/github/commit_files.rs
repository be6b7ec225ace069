//! The repository's files at a run's commit, fetched as they are asked for.

use std::rc::Rc;

use super::client::Api;
use crate::dockerfile::Source;
use crate::image::{Intake, Listing, Snapshot, Tree};
use crate::sources::git::tree_entry;
use crate::text::{base_name, path_within, resolved};

const LINK: &str = "120000";

pub struct CommitFiles {
    pub api: Rc<Api>,
    pub commit: String,
    /// The path of the checkout here, so that `--context` means the same folder of the repository.
    pub top: String,
}

impl CommitFiles {
    /// From the repository's top. Trouble has been said already, when the Dockerfile was fetched.
    fn find<T>(&self, pick: impl Fn(&str) -> Option<T>) -> Vec<T> {
        let Ok(tree) = self.api.tree(&self.commit) else {
            return Vec::new();
        };
        let files = tree.files().filter(|entry| entry.mode != LINK);
        files.filter_map(|entry| pick(&entry.path)).collect()
    }

    fn in_tree(&self, path: &str) -> String {
        format!("{}/{path}", self.top)
    }
}

impl Tree for CommitFiles {
    fn folders_above(&self, name: &str) -> Vec<String> {
        let path = resolved("/", name);
        let ends = path.rmatch_indices('/').map(|(end, _)| end);
        ends.map(|end| [&self.top, &path[..end]].concat()).collect()
    }

    fn is_file(&self, path: &str) -> bool {
        let wanted = path_within(&self.top, path);
        !self
            .find(|own| (Some(own) == wanted).then_some(()))
            .is_empty()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let folder = path_within(&self.top, folder);
        let mut names = self.find(|path| {
            let rest = if folder?.is_empty() {
                path
            } else {
                path_within(folder?, path)?
            };
            rest.split('/')
                .next()
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
        });
        names.dedup();
        names
    }

    fn read(&self, path: &str) -> Option<Source> {
        let name = path_within(&self.top, path).filter(|_| self.is_file(path))?;
        Some(Source::whole(
            name,
            self.api.file(&self.commit, name).ok()??,
        ))
    }

    fn paths_named(&self, name: &str) -> Vec<String> {
        self.find(|path| (base_name(path) == name).then(|| self.in_tree(path)))
    }

    fn snapshot(&self) -> Option<(&str, &dyn Snapshot)> {
        Some((&self.top, self))
    }

    fn name_of(&self, path: &str) -> String {
        path_within(&self.top, path).unwrap_or(path).to_owned()
    }
}

impl Snapshot for CommitFiles {
    fn listing(&self, intake: &Intake) -> Option<Listing> {
        let tree = self
            .api
            .tree(&self.commit)
            .ok()
            .filter(|it| !it.truncated)?;
        let mut gaps = Vec::new();
        let files = (tree.files()).filter_map(|it| {
            tree_entry(
                format!("/{}", it.path),
                &it.mode,
                &it.sha,
                intake,
                &mut gaps,
            )
        });
        Some(Listing {
            files: files.collect(),
            gaps,
            ..Listing::default()
        })
    }

    fn text(&self, path: &str) -> Option<String> {
        Some(self.read(&self.in_tree(&path[1..]))?.text)
    }
}
