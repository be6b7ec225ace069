//! Fetches the Dockerfile that a build used, at its run's commit.
//!
//! A log gives a Dockerfile's name but not its folder, and a good log holds no heredoc's body.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Api, Error};
use crate::compare::Baselines;
use crate::dockerfile::{Dockerfile, Source};
use crate::explain::Context;
use crate::log::{Build, Failure, Log};
use crate::text::base_name;

/// How many of a repository's files with the right name are tried for one failure.
const MOST_TRIED: usize = 8;

pub struct Dockerfiles<'a> {
    api: &'a Api,
    context: &'a Context,
    /// The failed run's commit.
    commit: &'a str,
    names: Option<Result<Vec<String>, Error>>,
    /// By commit and path.
    texts: FxHashMap<(String, String), Result<Option<String>, Error>>,
}

impl<'a> Dockerfiles<'a> {
    pub fn new(api: &'a Api, context: &'a Context, commit: &'a str) -> Self {
        Self {
            api,
            context,
            commit,
            names: None,
            texts: FxHashMap::default(),
        }
    }

    /// The file that holds the build's first failure.
    pub fn of_failed(&mut self, build: &Build, job: &str) -> Result<Option<Source>, Error> {
        let Some(failure) = build.failures.first() else {
            return Ok(None);
        };
        for path in self.likely_paths(build, failure, job)? {
            let source = self.read(self.commit, &path)?;
            if let Some(source) = source.filter(|source| self.holds(source, failure)) {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }

    /// The file at `path`, if the steps of one of the build's stages are all in it. A pull request's
    /// run builds a merge, which can differ from the commit that the run names.
    pub fn of_good(
        &mut self,
        build: &Build,
        commit: &str,
        path: &str,
    ) -> Result<Option<Source>, Error> {
        let names = build.steps.iter().map(|step| &step.name);
        let runs = Vec::from_iter(names.filter(|name| name.instruction.starts_with("RUN ")));
        Ok(self.read(commit, path)?.filter(|source| {
            let dockerfile = Dockerfile::parse(source.clone());
            let missing = runs
                .iter()
                .filter(|name| dockerfile.instruction_of(name).is_none());
            let incomplete = Vec::from_iter(missing.map(|name| &name.scope));
            runs.iter().any(|name| !incomplete.contains(&&name.scope))
        }))
    }

    /// First the file that fits in the working directory, then those that the job's name hints at.
    fn likely_paths(
        &mut self,
        build: &Build,
        failure: &Failure,
        job: &str,
    ) -> Result<Vec<String>, Error> {
        let snippet = failure.snippet.as_ref();
        let name = snippet.map_or("Dockerfile", |snippet| base_name(&snippet.source.name));
        let nearby = self.context.dockerfiles(build, snippet).next();
        let nearby = nearby.map(|dockerfile| self.context.project.path_of(&dockerfile));
        let nearby = nearby
            .as_ref()
            .and_then(|path| path.strip_prefix(&self.context.project.root).ok());
        let job = job.to_lowercase();
        let rank = |path: &&String| {
            let words = path.split(['/', '-', '_']).filter(|word| !word.is_empty());
            let hints = words.filter(|word| job.contains(&word.to_lowercase()));
            let is_nearby = nearby.is_some_and(|nearby| nearby == path.as_str());
            (
                !is_nearby,
                Reverse(hints.count()),
                path.matches('/').count(),
            )
        };

        let names = self
            .names
            .get_or_insert_with(|| self.api.file_names(self.commit));
        let names = names.as_ref().map_err(Error::clone)?;
        let mut paths = Vec::from_iter(names.iter().filter(|path| base_name(path) == name));
        paths.sort_by_cached_key(rank);
        Ok(paths.into_iter().take(MOST_TRIED).cloned().collect())
    }

    fn read(&mut self, commit: &str, path: &str) -> Result<Option<Source>, Error> {
        let text = self.texts.entry((commit.to_owned(), path.to_owned()));
        let text = text
            .or_insert_with(|| self.api.file(commit, path))
            .clone()?;
        Ok(text.map(|text| Source {
            name: path.to_owned(),
            first_line: 1,
            text,
        }))
    }

    /// Asks the explanation whether it would use this file, on the lines that the log marks.
    fn holds(&self, source: &Source, failure: &Failure) -> bool {
        let build = Build {
            failures: vec![Failure {
                step: None,
                ..failure.clone()
            }],
            dockerfile: Some(source.clone()),
            ..Build::default()
        };
        let log = Log {
            builds: vec![build],
            findings: Vec::new(),
        };
        let first_line = failure
            .snippet
            .as_ref()
            .map(|snippet| snippet.marked.start());
        let diagnoses = self.context.diagnose(&log, &Baselines::default());
        diagnoses.iter().any(|diagnosis| {
            let origin = diagnosis.script.as_ref().and_then(|script| script.origin());
            let is_in_place = origin
                .zip(first_line)
                .is_none_or(|(origin, line)| origin.instruction().lines.contains(line));
            let used = diagnosis.dockerfile.as_ref();
            is_in_place && used.is_some_and(|used| used.source.text == source.text)
        })
    }
}
