//! Finds the step that a build command fails at, and runs that step again with probes.

use std::rc::Rc;

use super::rebuild::{Rebuild, Rebuilder};
use super::{Builder, Error, Target};
use crate::dockerfile::Dockerfile;
use crate::log::{Build, Cause, Exit, Failure, Log, Outcome, Step};
use crate::probes::{PREFIX, Probes, Trail};
use crate::sources::project::Project;

/// A target that fails.
pub struct Broken<'a> {
    pub(super) target: &'a Target,
    pub dockerfile: Rc<Dockerfile>,
    /// One build, with at least one failure.
    pub log: Log,
    /// It comes from the builder's history, so the context may have changed since.
    pub is_remembered: bool,
}

/// What became of the failed step when it ran with probes.
pub enum Probing<'a> {
    /// With the same exit code as before, which is absent after an out-of-memory kill.
    Failed(Box<Trail<'a>>, Option<i32>),
    /// With another exit code, so what the probes saw may not be the same failure.
    FailedOtherwise,
    Passed,
    NotReached,
}

impl Broken<'_> {
    pub fn failure(&self) -> (&Build, &Failure) {
        (&self.log.builds[0], &self.log.builds[0].failures[0])
    }

    fn step(&self) -> Option<&Step> {
        let (build, failure) = self.failure();
        build.steps.get(failure.step?)
    }

    /// Of several platforms, only the one that failed.
    pub(super) fn platforms(&self) -> &[String] {
        let all = &self.target.platforms;
        let failed = self.step().and_then(|step| step.name.platform.as_deref());
        // A cross-compiling step is named `linux/amd64->arm64`.
        let failed = failed.and_then(|name| name.rsplit("->").next());
        let found = all
            .iter()
            .find(|platform| failed.is_some_and(|name| platform.ends_with(name)));
        found.map_or(all, std::slice::from_ref)
    }

    /// Makes the log tell of the probed run, as if it had had no probes.
    pub fn adopt(&mut self, trail: &Trail) {
        let build = &mut self.log.builds[0];
        if let Some(step) = build.failures[0].step {
            build.steps[step].output = trail.output.clone();
        }
    }
}

impl Rebuilder {
    /// The failure that the builder remembers of this very build.
    pub fn remembered(&self, project: &Project) -> Result<Option<Broken<'_>>, Error> {
        let builder = match Builder::open(self.command.client.clone()) {
            Ok(builder) => builder,
            Err(error @ (Error::NoClient(_) | Error::NoDaemon(_))) => return Err(error),
            Err(_) => return Ok(None),
        };
        self.first_broken(project, true, |target, dockerfile| {
            Ok(builder.failure_of(target, dockerfile))
        })
    }

    /// Builds the targets as they are written, until one fails.
    pub fn find_failure(&self, project: &Project) -> Result<Option<Broken<'_>>, Error> {
        self.first_broken(project, false, |target, dockerfile| {
            let rebuild = Rebuild {
                target,
                dockerfile,
                is_probed: false,
                platforms: &target.platforms,
                image: None,
            };
            self.build(&rebuild).map(Some)
        })
    }

    fn first_broken(
        &self,
        project: &Project,
        is_remembered: bool,
        log_of: impl Fn(&Target, &str) -> Result<Option<Log>, Error>,
    ) -> Result<Option<Broken<'_>>, Error> {
        for target in &self.targets {
            let source = target.source(project)?.ok_or(Error::NotLocal)?;
            let mut log = log_of(target, &source.text)?.unwrap_or_default();
            log.builds.retain(|build| !build.failures.is_empty());
            log.builds.truncate(1);
            let Some(build) = log.builds.first_mut() else {
                continue;
            };
            build.dockerfile = Some(source.clone());
            build.arguments.clone_from(&target.arguments);
            return Ok(Some(Broken {
                target,
                dockerfile: Rc::new(Dockerfile::parse(source)),
                log,
                is_remembered,
            }));
        }
        Ok(None)
    }

    pub fn probe<'a>(&self, broken: &Broken, probes: &'a Probes) -> Result<Probing<'a>, Error> {
        let log = self.build(&Rebuild {
            target: broken.target,
            dockerfile: &probes.dockerfile(),
            is_probed: true,
            platforms: broken.platforms(),
            image: None,
        })?;
        for (build, failure) in log.failures() {
            let (Cause::Process(process), Some(step)) = (&failure.cause, failure.step) else {
                continue;
            };
            let output = &build.steps[step].output;
            if !output.lines().any(|line| line.text.contains(PREFIX)) {
                continue;
            }
            if !matches!(&broken.failure().1.cause, Cause::Process(first) if first.exit == process.exit)
            {
                return Ok(Probing::FailedOtherwise);
            }
            let code = match process.exit {
                Exit::Code(code) => Some(code),
                Exit::OutOfMemory | Exit::Unknown => None,
            };
            return Ok(Probing::Failed(Box::new(probes.read(output)), code));
        }
        let passed = log
            .builds
            .iter()
            .all(|build| build.outcome == Outcome::Passed);
        Ok(if passed {
            Probing::Passed
        } else {
            Probing::NotReached
        })
    }
}
