//! Finds the step that a build command fails at, and runs that step again with probes.

use std::rc::Rc;

use super::builder::Builder;
use super::error::Error;
use super::rebuild::{Rebuild, Rebuilder};
use super::target::BuildTarget;
use crate::dockerfile::Dockerfile;
use crate::explain::ProbedBuild;
use crate::log::Log;
use crate::probes::Probes;
use crate::script::Script;
use crate::sources::project::Context;
use crate::sources::project::Project;

pub struct FailingTarget<'a> {
    pub(super) target: &'a BuildTarget,
    dockerfile: Rc<Dockerfile>,
    /// One build, with at least one failure.
    pub log: Log,
    /// Absent when no process failed.
    pub script: Option<Script>,
    /// Absent when the step cannot be probed.
    pub probed: Option<ProbedBuild>,
}

impl FailingTarget<'_> {
    /// Of several platforms, only the one that failed.
    pub(super) fn platforms(&self) -> &[String] {
        let all = &self.target.platforms;
        let build = &self.log.builds[0];
        let failed = build
            .step_of(&build.failures[0])
            .and_then(|step| step.name.platform.as_deref());
        // A cross-compiling step is named `linux/amd64->arm64`.
        let failed = failed.and_then(|name| name.rsplit("->").next());
        let found = all
            .iter()
            .find(|platform| failed.is_some_and(|name| platform.ends_with(name)));
        found.map_or(all, std::slice::from_ref)
    }
}

impl Rebuilder {
    /// `None` when the build passes. `announce` is told of each build before it starts.
    pub fn reproduce(
        &self,
        context: &mut Context,
        announce: impl Fn(&'static str),
    ) -> Result<Option<FailingTarget<'_>>, Error> {
        if let Some(mut remembered) = self.remembered(&context.project)? {
            self.probe(&mut remembered, context, &announce)?;
            // Otherwise the build may fail at another step by now.
            if remembered
                .probed
                .as_ref()
                .is_some_and(ProbedBuild::was_reached)
            {
                return Ok(Some(remembered));
            }
        }
        announce("building, to find the step that fails");
        let mut failing = self.find_failure(&context.project)?;
        if let Some(failing) = &mut failing {
            self.probe(failing, context, &announce)?;
        }
        Ok(failing)
    }

    /// The failure that the builder remembers of this very build.
    fn remembered(&self, project: &Project) -> Result<Option<FailingTarget<'_>>, Error> {
        let builder = match Builder::open(self.command.client.clone(), project) {
            Ok(builder) => builder,
            Err(error @ (Error::NoClient(_) | Error::NoDaemon(_))) => return Err(error),
            Err(_) => return Ok(None),
        };
        self.first_failing(project, |target, dockerfile| {
            Ok(builder.failure_of(target, dockerfile))
        })
    }

    /// Builds the targets as they are written, until one fails.
    fn find_failure(&self, project: &Project) -> Result<Option<FailingTarget<'_>>, Error> {
        self.first_failing(project, |target, dockerfile| {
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

    fn first_failing(
        &self,
        project: &Project,
        log_of: impl Fn(&BuildTarget, &str) -> Result<Option<Log>, Error>,
    ) -> Result<Option<FailingTarget<'_>>, Error> {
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
            return Ok(Some(FailingTarget {
                target,
                dockerfile: Rc::new(Dockerfile::parse(source)),
                log,
                script: None,
                probed: None,
            }));
        }
        Ok(None)
    }

    fn probe(
        &self,
        failing: &mut FailingTarget,
        context: &mut Context,
        announce: impl Fn(&'static str),
    ) -> Result<(), Error> {
        context.dockerfile = Some(Rc::clone(&failing.dockerfile));
        let build = &failing.log.builds[0];
        failing.script = context.script(build, &build.failures[0]);
        let mark = fastrand::u32(..);
        let Some(Ok(probes)) = failing
            .script
            .as_ref()
            .map(|script| Probes::new(script, mark))
        else {
            return Ok(());
        };
        announce("building again, with probes in the step that failed");
        let log = self.build(&Rebuild {
            target: failing.target,
            dockerfile: &probes.dockerfile(),
            is_probed: true,
            platforms: failing.platforms(),
            image: None,
        })?;
        failing.probed = Some(ProbedBuild { mark, log });
        Ok(())
    }
}
