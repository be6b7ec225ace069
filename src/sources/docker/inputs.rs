//! Adds to a log what only the build command knows: the Dockerfile, the arguments and the commit.

use std::path::Path;

use super::target::BuildTarget;
use crate::log::{Build, Log, Step};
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
            revision: revision(&target.context),
            ..Build::default()
        };
        let named = |target: &BuildTarget| (target.name.clone(), read(target));
        let targets = targets.iter().map(named).collect();
        Self { targets }
    }

    /// Steps carry their target's name when there are several.
    fn owns(&self, name: &Option<String>, step: Option<&Step>) -> bool {
        self.targets.len() == 1 || step.is_some_and(|step| step.name.scope.first() == name.as_ref())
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
                build.revision.clone_from(&inputs.revision);
            }
        }
    }

    /// One build for each target, from a build that passed and holds the steps of all.
    pub fn split(&self, whole: &Build) -> Vec<Build> {
        if self.targets.is_empty() {
            return vec![whole.clone()];
        }
        let share = |(name, inputs): &(Option<String>, Build)| Build {
            outcome: whole.outcome,
            steps: (whole.steps.iter())
                .filter(|step| self.owns(name, Some(step)))
                .cloned()
                .collect(),
            ..inputs.clone()
        };
        self.targets.iter().map(share).collect()
    }
}

fn revision(folder: &str) -> Option<String> {
    let head = Commit::named(Path::new(folder), "HEAD").ok()?;
    Some(head.id().to_owned())
}
