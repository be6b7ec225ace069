//! Reads the files given with `--baseline`, telling logs from Dockerfiles by content.

use crate::dockerfile::Keyword;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use crate::cli::{read, say};
use crate::compare::{GoodBuild, GoodRun};
use crate::dockerfile::Dockerfile;
use crate::log::{Build, Log, Outcome, Status, Step};
use crate::report::BaselineSource;
use crate::sources::project::Project;

/// The Dockerfiles go with each log that has none of its own.
pub fn good_runs(project: &Project, paths: &[PathBuf]) -> Result<Vec<GoodRun>> {
    let (mut runs, mut dockerfiles) = (Vec::new(), Vec::new());
    for path in paths {
        // A pipe can be read only once, and a Dockerfile's comments can quote a log.
        let mut copy = None;
        let readable = match path.metadata() {
            Ok(metadata) if !metadata.is_file() && !metadata.is_dir() => {
                copy.insert(spooled(path)?).path()
            }
            _ => path,
        };
        match as_dockerfile(project, readable) {
            Some(dockerfile) => dockerfiles.push((path, dockerfile)),
            None => runs.extend(logged_runs(path, read::log(readable)?)?),
        }
    }
    let Some((first, _)) = dockerfiles.first() else {
        return Ok(runs);
    };
    if runs.iter().all(|run| !run.dockerfiles.is_empty()) {
        let (build, label) = (Build::default(), label(first));
        runs.insert(
            0,
            GoodBuild {
                build,
                source: BaselineSource::File,
                label,
            }
            .into(),
        );
    }
    for run in runs.iter_mut().filter(|run| run.dockerfiles.is_empty()) {
        run.dockerfiles.extend(
            dockerfiles
                .iter()
                .map(|(_, dockerfile)| Rc::clone(dockerfile)),
        );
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
    let mut keywords = dockerfile
        .instructions
        .iter()
        .map(|instruction| instruction.keyword);
    (keywords.find(|keyword| *keyword != Keyword::Arg)? == Keyword::From)
        .then(|| Rc::clone(&dockerfile))
}

/// The last build of a log comes first.
fn logged_runs(path: &Path, log: Log) -> Result<Vec<GoodRun>> {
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
        let is_good = |step: &Step| matches!(step.status, Status::Done | Status::Cached);
        build
            .steps
            .retain(|step| step.name.position.is_some() && (has_passed || is_good(step)));
        // It would vouch for the instruction that failed.
        build.dockerfile.take_if(|_| !has_passed);
    }
    if !has_passed {
        if builds.iter().all(|build| build.steps.is_empty()) {
            bail!("--baseline {name} {ending}, and shows no step that passed");
        }
        say(format_args!(
            "--baseline {name} {ending}, so only the steps that passed in it are compared"
        ));
    }
    let good = |build| GoodBuild {
        build,
        source: BaselineSource::File,
        label: label(path),
    };
    Ok(builds
        .into_iter()
        .rev()
        .map(good)
        .map(GoodRun::from)
        .collect())
}

fn label(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}
