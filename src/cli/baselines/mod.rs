//! The options that say where good runs come from.

mod files;

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context as _, Result};

use super::{history, say};
use crate::compare::{Baselines, GoodBuild, GoodRun, Recorded};
use crate::dockerfile::{Dockerfile, Source};
use crate::explain::Context;
use crate::log::{Build, Log, Outcome};
use crate::report::BaselineSource;
use crate::sources::history::git::{self, Commit};
use crate::sources::history::{Entry, History, Recording};
use crate::sources::project::Project;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Good runs")]
pub struct Options {
    /// A good run's log, Dockerfile or .dockerbuild record (repeatable)
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// Compare with the Dockerfile at this commit
    #[arg(long, value_name = "GIT_REV")]
    since: Option<String>,
    /// Neither read nor write the history of good runs
    #[arg(long)]
    pub no_history: bool,
}

impl Options {
    /// `good_builds` are those that the calling command has found, newest first.
    pub fn load<'a>(
        &self,
        context: &'a Context,
        good_builds: Vec<GoodBuild>,
    ) -> Result<Baselines<'a>> {
        let project = &context.project;
        let mut baselines = if self.no_history {
            Baselines::default()
        } else {
            Baselines::with_history(|| recorded_runs(project))
        };
        let found = good_builds.into_iter().map(GoodRun::from);
        baselines.given = files::good_runs(project, &self.baseline)?
            .into_iter()
            .chain(found)
            .map(Rc::new)
            .collect();
        if let Some(revision) = &self.since {
            let commit = Commit::named(&project.root, revision).context("cannot use --since")?;
            baselines.since = Some(Box::new(move |dockerfile| {
                let found = version_at(project, dockerfile, &commit);
                found
                    .inspect_err(|error| say(format_args!("cannot use --since: {error}")))
                    .ok()
            }));
        } else if self.baseline.is_empty() && project.root.join(".git").exists() {
            baselines.last_resort = Some(Box::new(|dockerfile| {
                let (path, source) = (on_disk(project, dockerfile)?, &dockerfile?.source);
                let version = git::previous_version(&path, &source.text)?;
                Some(from_git(version, source, false))
            }));
        }
        Ok(baselines)
    }

    /// Keeps the builds of this log that passed, unless `--no-history` is given.
    pub fn record(&self, context: &Context, log: &Log) -> Result<()> {
        if self.no_history {
            return Ok(());
        }
        let has_steps = |build: &Build| build.steps.iter().any(|step| step.name.position.is_some());
        let any_ended = |outcome| log.builds.iter().any(|build| build.outcome == outcome);
        let builds = log.builds.iter();
        let passed: Vec<_> = builds
            .filter(|build| build.outcome == Outcome::Passed && has_steps(build))
            .collect();
        if passed.is_empty() {
            let reason = if any_ended(Outcome::Failed) {
                "the build failed"
            } else if any_ended(Outcome::Unfinished) {
                "the log stops before the build ends"
            } else {
                "the log shows no build steps"
            };
            say(format_args!("nothing was recorded: {reason}"));
        }
        for build in passed {
            let history = history::of(&context.project)?;
            history
                .record(&Recording::new(context, build))
                .with_context(|| format!("cannot record in {}", history.folder.display()))?;
        }
        Ok(())
    }
}

/// Trouble with the history never stands in the way of a report.
fn recorded_runs<'a>(project: &Project) -> Vec<Recorded<'a>> {
    let listing = History::of_project(&project.root).map(|history| history::listing(&history));
    let listing = listing
        .transpose()
        .inspect_err(|error| say(format_args!("{error:#}")));
    let recorded = |entry: Entry| {
        let (entry, is_readable) = (Rc::new(entry), Rc::new(Cell::new(true)));
        let (outlined, was_readable) = (Rc::clone(&entry), Rc::clone(&is_readable));
        let outline = move || {
            let run = history::readable(&outlined, outlined.outline());
            was_readable.set(run.is_some());
            run.map(|run| run.steps).unwrap_or_default()
        };
        Recorded::new(outline, move || {
            let run = is_readable
                .get()
                .then(|| history::readable(&entry, entry.read()))??;
            let revision = run.short_revision().map(|revision| format!(", {revision}"));
            Some(GoodRun {
                source: BaselineSource::History,
                label: entry.age() + &revision.unwrap_or_default(),
                known_good: true,
                steps: run.steps,
                dockerfiles: run
                    .dockerfiles
                    .into_iter()
                    .map(Dockerfile::parse)
                    .map(Rc::new)
                    .collect(),
                arguments: run.arguments,
            })
        })
    };
    listing
        .ok()
        .flatten()
        .unwrap_or_default()
        .worth_searching()
        .map(recorded)
        .collect()
}

/// A build record's Dockerfile has a name too, but need not be the file of that name here.
fn on_disk(project: &Project, dockerfile: Option<&Dockerfile>) -> Option<PathBuf> {
    let path = project.path_of(dockerfile?);
    let is_same = project.read_dockerfile(&path).ok()?.source.text == dockerfile?.source.text;
    is_same.then_some(path)
}

/// A Dockerfile that has been edited since the build is still the one to ask git about.
fn version_at(
    project: &Project,
    dockerfile: Option<&Dockerfile>,
    commit: &Commit,
) -> Result<GoodRun> {
    let nearest = project.dockerfiles().next();
    let is_there = |dockerfile: &&Dockerfile| project.path_of(dockerfile).is_file();
    let dockerfile = dockerfile.filter(is_there).or(nearest.as_deref());
    let dockerfile =
        dockerfile.context("no Dockerfile was found here; name it with --dockerfile")?;
    let version = commit.version_of(&project.path_of(dockerfile))?;
    Ok(from_git(version, &dockerfile.source, true))
}

fn from_git(version: git::Version, current: &Source, known_good: bool) -> GoodRun {
    let source = Source {
        name: current.name.clone(),
        first_line: 1,
        text: version.text,
    };
    GoodRun {
        source: BaselineSource::Git,
        label: format!("commit {}", version.commit.short()),
        known_good,
        steps: Vec::new(),
        dockerfiles: vec![Rc::new(Dockerfile::parse(source))],
        arguments: None,
    }
}
