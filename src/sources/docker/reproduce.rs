//! Finds the step that a build command fails at, and runs that step again with probes.

use std::rc::Rc;

use super::builder::Builder;
use super::error::Error;
use super::rebuild::{Rebuild, Rebuilder, Substitutes};
use super::target::BuildTarget;
use crate::dockerfile::Dockerfile;
use crate::explain::ProbedBuild;
use crate::log::Log;
use crate::probes::{Probes, Recipe};
use crate::script::Script;
use crate::sources::project::{Context, Project};

pub struct FailingTarget<'a> {
    pub(super) target: &'a BuildTarget,
    /// One build, with its Dockerfile and at least one failure.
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
        let step = build.step_of(&build.failures[0]);
        // A cross-compiling step is named `linux/amd64->arm64`.
        let failed = step.and_then(|step| step.name.platform.as_ref()?.rsplit("->").next());
        let found = failed.and_then(|name| all.iter().find(|platform| platform.ends_with(name)));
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
            if matches!(&remembered.probed, Some(probed) if probed.was_reached()) {
                return Ok(Some(remembered));
            }
        }
        announce("building, to find the step that fails");
        let mut failing = self.as_written(&context.project)?;
        if let Some(failing) = &mut failing {
            self.probe(failing, context, &announce)?;
        }
        Ok(failing)
    }

    /// Builds each target until one fails.
    pub(super) fn as_written(&self, project: &Project) -> Result<Option<FailingTarget<'_>>, Error> {
        self.first_failing(project, |target, dockerfile| {
            let as_written = Rebuild {
                target,
                recipe: &Recipe::plain(dockerfile.to_owned()),
                is_probed: false,
                platforms: &target.platforms,
                image: None,
                substitutes: Substitutes::default(),
            };
            self.build(&as_written).map(Some)
        })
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
            build.dockerfile = Some(source);
            build.arguments.clone_from(&target.arguments);
            build.contexts = target.contexts(project);
            return Ok(Some(FailingTarget {
                target,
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
        let build = &failing.log.builds[0];
        context.dockerfile = build.dockerfile.clone().map(Dockerfile::parse).map(Rc::new);
        failing.script = context.script(build, &build.failures[0]);
        let linked = failing.script.as_ref().and_then(|step| {
            let script = context.with_files(build, build.step_of(&build.failures[0]), step);
            script.filter(|it| Probes::new(it, 0).is_ok_and(|probes| probes.reach_into_files()))
        });
        // A probed copy is not the file in every way: its owner and mode can be others.
        let attempts = [
            (
                linked,
                "building again, with probes in the step that failed and in its scripts",
            ),
            (
                failing.script.clone(),
                "building again, with probes in the step that failed",
            ),
        ];
        for (script, announcement) in attempts {
            let (mark, Some(script)) = (fastrand::u32(..), script) else {
                continue;
            };
            let Ok(recipe) = Probes::new(&script, mark).map(|probes| probes.recipe(None)) else {
                continue;
            };
            announce(announcement);
            let log = match self.build(&Rebuild {
                target: failing.target,
                recipe: &recipe,
                is_probed: true,
                platforms: failing.platforms(),
                image: None,
                substitutes: Substitutes::default(),
            }) {
                // An old frontend knows no named contexts.
                Err(Error::Refused { .. }) if script.has_files() => continue,
                log => log?,
            };
            let probed = failing.probed.insert(ProbedBuild { script, mark, log });
            if probed.repeats(&failing.log) {
                break;
            }
        }
        Ok(())
    }
}
