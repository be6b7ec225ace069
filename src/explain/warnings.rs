//! Finds commands that failed unnoticed in a build that passed.

use std::rc::Rc;

use super::{Context, failure};
use crate::blame::{self, Case};
use crate::log::{Build, Log, Outcome, Status, Step};
use crate::report::Warning;
use crate::script::Script;
use crate::secrets::Masker;
use crate::text::sounds_like_error;

/// Bounds on the work done for a build that needs no explaining.
const MAX_STEPS: usize = 30;
const MAX_LINES: usize = 100_000;

impl Context {
    pub(super) fn warnings(&self, log: &Log, masker: &mut Masker) -> Vec<Warning> {
        let passed = log
            .builds
            .iter()
            .filter(|build| build.outcome == Outcome::Passed);
        let steps = passed.flat_map(|build| build.steps.iter().map(move |step| (build, step)));
        let mut lines_left = MAX_LINES;
        let mut complains = |step: &Step| {
            step.output
                .lines()
                .take(lines_left)
                .inspect(|_| lines_left -= 1)
                .any(|line| sounds_like_error(line.text))
        };
        let mut warnings = Vec::new();
        for (build, step) in steps
            .filter(|(_, step)| step.status == Status::Done && complains(step))
            .take(MAX_STEPS)
        {
            let Some(script) = self.script_of_step(build, step) else {
                continue;
            };
            let story = blame::replay(&Case {
                script: &script,
                output: Some(&step.output),
                exit: None,
                base_images: &[],
                knowledge: &self.knowledge,
                suspicions: &[],
            });
            if !story.swallowed.is_empty() {
                let dockerfile = script.origin().map(|origin| Rc::clone(&origin.dockerfile));
                masker.learn_build(build, dockerfile.as_slice());
                masker.learn_step(step, Some(&script), &self.knowledge);
            }
            warnings.extend(story.swallowed.iter().filter_map(|swallowed| {
                let location = failure::location(&script, script.syntax[swallowed.command].span);
                Some(Warning {
                    step: failure::step(step)?,
                    location,
                    failure: failure::earlier_failure(&script, swallowed),
                })
            }));
        }
        warnings
    }

    /// A step that passed has no error to hold its script, only its name.
    fn script_of_step(&self, build: &Build, step: &Step) -> Option<Script> {
        let written = self
            .dockerfiles(build, None)
            .find_map(|dockerfile| Script::of_step(&dockerfile, &step.name, &build.arguments));
        written.or_else(|| Script::from_step_name(&step.name))
    }
}
