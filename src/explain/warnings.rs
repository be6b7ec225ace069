//! Finds commands that failed unnoticed in steps that passed.

use super::clues::Clues;
use super::context::{Context, ProjectFiles};
use super::failure;
use crate::blame::{self, BlameInput};
use crate::log::{Build, Log, Outcome, Step, StepStatus};
use crate::report::Warning;
use crate::secrets::Masker;
use crate::text::sounds_like_error;

/// Bounds on the work done for steps that need no explaining.
const MAX_STEPS: usize = 30;
const MAX_LINES: usize = 100_000;

impl<Files: ProjectFiles> Context<Files> {
    pub(super) fn warnings<'a>(
        &self,
        log: &'a Log,
        masker: &mut Masker,
    ) -> Vec<(&'a Build, Warning)> {
        let passed = (log.builds.iter()).filter(|build| build.outcome != Outcome::Unfinished);
        let steps = passed.flat_map(|build| build.steps.iter().map(move |step| (build, step)));
        let mut lines_left = MAX_LINES;
        let mut complains = |step: &Step| {
            let lines = step.output.lines().take(lines_left);
            let mut counted = lines.inspect(|_| lines_left -= 1);
            counted.any(|line| sounds_like_error(line.text))
        };
        let suspect = steps.filter(|(_, step)| step.status == StepStatus::Done && complains(step));
        let mut warnings = Vec::new();
        for (build, step) in suspect.take(MAX_STEPS) {
            let located = self.locate(&Clues::of_passed(build, &step.name));
            let Some(script) = &located.script else {
                continue;
            };
            let execution = blame::replay(&BlameInput {
                script,
                output: Some(&step.output),
                exit: None,
                base_images: &[],
                knowledge: &self.knowledge,
                suspicions: &[],
                within: None,
            });
            if !execution.swallowed.is_empty() {
                masker.learn_build(build, located.dockerfile.as_slice());
                masker.learn_step(step, Some(script), &self.knowledge);
            }
            warnings.extend(execution.swallowed.iter().filter_map(|swallowed| {
                let warning = Warning {
                    step: failure::step(step)?,
                    location: failure::location(script, script.syntax[swallowed.command].span),
                    failure: failure::earlier_failure(
                        script,
                        swallowed,
                        script.command_text(swallowed.command).to_owned(),
                    ),
                };
                Some((build, warning))
            }));
        }
        warnings
    }
}
