//! Fetches the Dockerfile that a build used, at its run's commit.
//!
//! A log gives a Dockerfile's name but not its folder, and a good log holds no heredoc's body.

use std::cmp::Reverse;
use std::rc::Rc;

use super::client::Api;
use super::error::Error;
use crate::dockerfile::{Dockerfile, Source};
use crate::explain::{Clues, holds_a_stage};
use crate::log::{Build, Log};
use crate::sources::project::Context;
use crate::text::base_name;

/// How many of a repository's files with the right name are tried for one failure.
const MAX_TRIED: usize = 8;

pub struct Dockerfiles<'a> {
    api: &'a Api,
    context: &'a Context,
    /// The failed run's commit.
    commit: &'a str,
}

impl<'a> Dockerfiles<'a> {
    pub fn new(api: &'a Api, context: &'a Context, commit: &'a str) -> Self {
        Self {
            api,
            context,
            commit,
        }
    }

    /// The file that holds the build's first failure, unless several hold it equally well.
    pub fn of_failed(&self, build: &Build, job: &str) -> Result<Option<Source>, Error> {
        let Some(failure) = build.failures.first() else {
            return Ok(None);
        };
        let (clues, mut holders) = (Clues::of_failure(build, failure), Vec::new());
        for path in self.likely_paths(&clues, job)? {
            let file = self.read(self.commit, &path)?;
            let holder = file.and_then(|file| clues.holder(file));
            holders.extend(holder.filter(|holder| clues.is_on_marked_lines(holder)));
        }
        Ok(match clues.best(holders).as_slice() {
            [only] => Some(only.dockerfile.source.clone()),
            _ => None,
        })
    }

    /// The commit's version of a failed build's file, if the steps of one of `build`'s stages are all
    /// in it. A pull request's run builds a merge, which can differ from the commit that the run names.
    pub fn of_good(
        &self,
        build: &Build,
        commit: &str,
        failed: &Log,
    ) -> Result<Option<Source>, Error> {
        for known in failed.builds.iter().flat_map(|build| &build.dockerfile) {
            let file = self.read(commit, &known.name)?;
            if let Some(file) = file.filter(|file| holds_a_stage(file, &build.steps)) {
                return Ok(Some(file.source.clone()));
            }
        }
        Ok(None)
    }

    /// First the file that fits in the working directory, then those that the job's name hints at.
    fn likely_paths(&self, clues: &Clues, job: &str) -> Result<Vec<String>, Error> {
        let (project, job) = (&self.context.project, job.to_lowercase());
        let located = self.context.locate(clues).dockerfile;
        let nearby = located.map(|file| project.path_of(&file));
        let rank = |path: &&String| {
            let words = path.split(['/', '-', '_']).filter(|word| !word.is_empty());
            let hints = words.filter(|word| job.contains(&word.to_lowercase()));
            let is_nearby = nearby == Some(project.root.join(path));
            let depth = path.matches('/').count();
            (!is_nearby, Reverse(hints.count()), depth)
        };
        let mut names = clues.logged_names();
        names.extend(names.is_empty().then_some("Dockerfile"));
        let tree = self.api.tree(self.commit)?;
        let all = tree.files().map(|entry| &entry.path);
        let mut paths = Vec::from_iter(all.filter(|path| names.contains(&base_name(path))));
        paths.sort_by_cached_key(rank);
        Ok(paths.into_iter().take(MAX_TRIED).cloned().collect())
    }

    fn read(&self, commit: &str, path: &str) -> Result<Option<Rc<Dockerfile>>, Error> {
        let text = self.api.file(commit, path)?;
        let source = text.map(|text| Source::whole(path.to_owned(), text));
        Ok(source.map(Dockerfile::parse).map(Rc::new))
    }
}
