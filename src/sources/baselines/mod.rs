//! Offers the comparison its good runs. The history and git are read only when a failure asks.

mod files;

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context as _, Result};
use rustc_hash::FxHashMap;

use super::git::{Commit, CommitFiles};
use super::history::{Entry, History};
use super::project::Project;
use crate::compare::{BaselineSource, Baselines, GoodRun, GoodRuns};
use crate::dockerfile::{Dockerfile, Source};
use crate::explain::ProjectFiles;

/// Where the user wants good runs to come from.
pub struct Request<'a> {
    pub project: &'a Project,
    pub files: &'a [PathBuf],
    pub since: Option<&'a str>,
    pub history: Option<History>,
    pub read_log: files::ReadLog,
    pub warn: fn(String),
}

struct OnDisk<'a> {
    request: Request<'a>,
    since: Option<Commit>,
    recorded: OnceCell<Vec<(Entry, Loaded)>>,
    /// From git, by the name of the Dockerfile.
    versions: RefCell<FxHashMap<String, Option<Rc<GoodRun>>>>,
}

/// What has been read of a recorded run so far.
#[derive(Default)]
struct Loaded {
    outline: OnceCell<Option<GoodRun>>,
    whole: OnceCell<Option<Rc<GoodRun>>>,
}

/// `found` are the runs that the command has found, newest first.
pub fn load(request: Request<'_>, found: Vec<GoodRun>) -> Result<Baselines<'_>> {
    let Request { project, warn, .. } = request;
    let mut given = files::good_runs(project, request.files, request.read_log, warn)?;
    given.extend(found);
    given
        .iter_mut()
        .for_each(|run| add_commit_files(run, project));
    let since = request.since.map(|name| Commit::named(&project.root, name));
    let on_disk = OnDisk {
        request,
        since: since.transpose().context("cannot use --since")?,
        recorded: OnceCell::new(),
        versions: RefCell::default(),
    };
    Ok(Baselines::new(given, Some(Box::new(on_disk))))
}

/// A run that has no record of its files is taken to have had those of its commit.
fn add_commit_files(run: &mut GoodRun, project: &Project) {
    let commit = run.revision.as_deref().and_then(Commit::from_id);
    if let Some(commit) = commit.filter(|_| run.files.is_none()) {
        let root = project.root.clone();
        run.files = Some(Rc::new(CommitFiles { root, commit }));
    }
}

impl GoodRuns for OnDisk<'_> {
    fn named_version(&self, dockerfile: Option<&Dockerfile>) -> Option<Rc<GoodRun>> {
        let (project, commit) = (self.request.project, self.since.as_ref()?);
        let find = || {
            // A Dockerfile that has been edited since the build is still the one to ask git about.
            let nearest = project.dockerfile_texts().first().cloned();
            let nearest = nearest.map(Dockerfile::parse);
            let there =
                dockerfile.filter(|file| project.own_file(&project.path_of(file)).is_some());
            let missing = "no Dockerfile was found here; name it with --dockerfile";
            self.version(there.or(nearest.as_ref()).context(missing)?, commit)
        };
        let warn = |error| (self.request.warn)(format!("cannot use --since: {error:#}"));
        self.once_for(dockerfile, || find().map_err(warn).ok())
    }

    fn previous_version(
        &self,
        dockerfile: &Dockerfile,
        scripts: &[&str],
        has_edits: &dyn Fn() -> bool,
    ) -> Option<Rc<GoodRun>> {
        let Request { project, files, .. } = self.request;
        if self.since.is_some() || !files.is_empty() || !project.root.join(".git").exists() {
            return None;
        }
        self.once_for(Some(dockerfile), || {
            // A build record's Dockerfile has a name too, but need not be the file of that name here.
            let (path, text) = (project.path_of(dockerfile), &dockerfile.source.text);
            let on_disk = path.is_file().then(|| project.read_dockerfile(&path))?;
            on_disk.ok().filter(|file| file.source.text == *text)?;
            let scripts = Vec::from_iter(scripts.iter().map(|name| project.path_named(name)));
            let commit = Commit::before(&path, text, &scripts, has_edits())?;
            self.version(dockerfile, &commit).ok()
        })
    }

    fn outlines(&self) -> Box<dyn Iterator<Item = (usize, &GoodRun)> + '_> {
        let unread = |entry| (entry, Loaded::default());
        let history = self.request.history.as_ref();
        let entries = history.into_iter().flat_map(History::worth_searching);
        let runs = self.recorded.get_or_init(|| entries.map(unread).collect());
        let numbered = runs.iter().enumerate();
        Box::new(numbered.filter_map(move |(number, (entry, loaded))| {
            let read = || history?.readable(entry, entry.outline());
            Some((number, loaded.outline.get_or_init(read).as_ref()?))
        }))
    }

    fn recorded(&self, number: usize) -> Option<Rc<GoodRun>> {
        let history = self.request.history.as_ref()?;
        let (entry, loaded) = self.recorded.get()?.get(number)?;
        let read = || {
            let mut run = history.readable(entry, entry.read())?;
            add_commit_files(&mut run, self.request.project);
            Some(Rc::new(run))
        };
        loaded.whole.get_or_init(read).clone()
    }
}

impl OnDisk<'_> {
    fn once_for(
        &self,
        dockerfile: Option<&Dockerfile>,
        find: impl FnOnce() -> Option<GoodRun>,
    ) -> Option<Rc<GoodRun>> {
        let name = dockerfile.map(|dockerfile| dockerfile.source.name.clone());
        let mut versions = self.versions.borrow_mut();
        let version = versions.entry(name.unwrap_or_default());
        version.or_insert_with(|| find().map(Rc::new)).clone()
    }

    fn version(&self, current: &Dockerfile, commit: &Commit) -> Result<GoodRun> {
        let source = Source::whole(
            current.source.name.clone(),
            commit.text_of(&self.request.project.path_of(current))?,
        );
        let mut run = GoodRun {
            source: BaselineSource::Git,
            label: format!("commit {:.7}", commit.id),
            known_good: self.since.is_some(),
            revision: Some(commit.id.clone()),
            steps: Vec::new(),
            dockerfiles: vec![Rc::new(Dockerfile::parse(source))],
            arguments: None,
            files: None,
        };
        add_commit_files(&mut run, self.request.project);
        Ok(run)
    }
}
