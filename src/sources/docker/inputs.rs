//! Adds to a log what only the build command knows: the Dockerfile, the arguments and the commit.

use std::path::Path;

use super::target::BuildTarget;
use crate::log::{Build, Log, Outcome, Step};
use crate::sources::git::Commit;
use crate::sources::project::Project;

/// Each target's name, and a build with no steps that holds its inputs.
#[derive(Debug, Default)]
pub struct Inputs {
    targets: Vec<(Option<String>, Build)>,
}

impl Inputs {
    pub fn read(targets: &[BuildTarget], project: &Project) -> Self {
        let read = |target: &BuildTarget| Build {
            dockerfile: target.source(project).ok().flatten(),
            arguments: target.arguments.clone(),
            contexts: target.contexts(project),
            revision: (Commit::named(Path::new(&target.context), "HEAD").ok()).map(|head| head.id),
            ..Build::default()
        };
        let named = |target: &BuildTarget| (target.name.clone(), read(target));
        let targets = targets.iter().map(named).collect();
        Self { targets }
    }

    /// Steps carry their target's name when there are several.
    fn owns(&self, name: &Option<String>, step: Option<&Step>) -> bool {
        self.targets.len() <= 1 || step.is_some_and(|step| step.name.scope.first() == name.as_ref())
    }

    /// Gives each build the inputs of the target that failed in it.
    pub fn add_to_failed(&self, log: &mut Log) {
        for build in &mut log.builds {
            let step = build
                .failures
                .first()
                .and_then(|first| build.step_of(first));
            if let Some((_, inputs)) = self.targets.iter().find(|(name, _)| self.owns(name, step)) {
                build.dockerfile.clone_from(&inputs.dockerfile);
                build.arguments.clone_from(&inputs.arguments);
                build.contexts.clone_from(&inputs.contexts);
                build.revision.clone_from(&inputs.revision);
            }
        }
    }

    /// One build for each target, from the steps of a command that passed.
    pub fn split(&self, steps: &[Step]) -> Vec<Build> {
        let share = |(name, inputs): &(Option<String>, Build)| {
            let is_own = |step: &&Step| self.owns(name, Some(step));
            Build {
                outcome: Outcome::Passed,
                steps: steps.iter().filter(is_own).cloned().collect(),
                ..inputs.clone()
            }
        };
        let unknown = self.targets.is_empty().then(|| (None, Build::default()));
        self.targets.iter().chain(&unknown).map(share).collect()
    }
}
