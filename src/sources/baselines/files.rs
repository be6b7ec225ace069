//! Reads the files given with `--baseline`, telling logs from Dockerfiles by content.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use crate::compare::{BaselineSource, GoodRun};
use crate::dockerfile::{Dockerfile, Keyword};
use crate::log::{Build, Log, Outcome, Step, StepStatus};
use crate::sources::project::Project;

/// Reads a log, and shows its progress.
pub type ReadLog = fn(&Path) -> Result<Log>;

/// The Dockerfiles go with each log that has none of its own.
pub fn good_runs(
    project: &Project,
    paths: &[PathBuf],
    read_log: ReadLog,
    warn: fn(String),
) -> Result<Vec<GoodRun>> {
    let (mut runs, mut dockerfiles, mut first_dockerfile) = (Vec::new(), Vec::new(), None);
    for path in paths {
        // A pipe can be read only once, and a Dockerfile's comments can quote a log.
        let mut copy = None;
        let readable = match path.metadata() {
            Ok(metadata) if !metadata.is_file() && !metadata.is_dir() => {
                copy.insert(spooled(path)?).path()
            }
            _ => path,
        };
        if let Some(dockerfile) = as_dockerfile(project, readable) {
            dockerfiles.push(dockerfile);
            first_dockerfile.get_or_insert(path);
        } else {
            runs.extend(logged_runs(path, read_log(readable)?, warn)?);
        }
    }
    let lacks_dockerfile = |run: &GoodRun| run.dockerfiles.is_empty();
    if let Some(path) = first_dockerfile.filter(|_| !runs.iter().any(lacks_dockerfile)) {
        runs.insert(0, good_run(Build::default(), path));
    }
    for run in runs.iter_mut().filter(|run| lacks_dockerfile(run)) {
        run.dockerfiles.clone_from(&dockerfiles);
    }
    Ok(runs)
}

fn spooled(path: &Path) -> Result<NamedTempFile> {
    let spool = || {
        let mut copy = NamedTempFile::new()?;
        io::copy(&mut File::open(path)?, &mut copy)?;
        io::Result::Ok(copy)
    };
    spool().with_context(|| format!("cannot read {}", path.display()))
}

/// Only `ARG` can come before the first `FROM`.
fn as_dockerfile(project: &Project, path: &Path) -> Option<Rc<Dockerfile>> {
    let dockerfile = project.read_dockerfile(path).ok()?;
    let mut keywords = dockerfile.instructions.iter().map(|line| line.keyword);
    let first = keywords.find(|keyword| *keyword != Keyword::Arg)?;
    (first == Keyword::From).then_some(dockerfile)
}

/// The last build of a log comes first.
fn logged_runs(path: &Path, log: Log, warn: fn(String)) -> Result<Vec<GoodRun>> {
    let name = path.display();
    if log.builds.is_empty() {
        bail!("--baseline {name} is not a build log, a Dockerfile or a .dockerbuild record");
    }
    let mut builds = log.builds;
    let has_passed = builds.iter().any(|build| build.outcome == Outcome::Passed);
    builds.retain(|build| build.outcome == Outcome::Passed || !has_passed);
    let ending = match builds.last().map(|build| build.outcome) {
        Some(Outcome::Failed) => "is of a build that failed",
        _ => "stops before the build ends",
    };
    for build in &mut builds {
        let is_good = |step: &Step| matches!(step.status, StepStatus::Done | StepStatus::Cached);
        let is_kept = |step: &Step| step.name.position.is_some() && (has_passed || is_good(step));
        build.steps.retain(is_kept);
        // It would vouch for the instruction that failed.
        build.dockerfile.take_if(|_| !has_passed);
    }
    if !has_passed {
        if builds.iter().all(|build| build.steps.is_empty()) {
            bail!("--baseline {name} {ending}, and shows no step that passed");
        }
        warn(format!(
            "--baseline {name} {ending}, so only the steps that passed in it are compared"
        ));
    }
    let newest_first = builds.into_iter().rev();
    Ok(newest_first.map(|build| good_run(build, path)).collect())
}

fn good_run(build: Build, path: &Path) -> GoodRun {
    let name = path.file_name().unwrap_or(path.as_os_str());
    GoodRun::of_build(build, BaselineSource::File, name.display().to_string())
}
