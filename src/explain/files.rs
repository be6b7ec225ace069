//! Gives a step's container its files, and its script the script files that it calls.

use super::context::{Context, ProjectFiles};
use crate::blame;
use crate::image::{Image, ScriptFinder};
use crate::log::{Build, Contexts, Step};
use crate::script::Script;

impl<Files: ProjectFiles> Context<Files> {
    /// `None` when the step calls no script file that can be found.
    pub fn with_files(
        &self,
        build: &Build,
        logged: Option<&Step>,
        step: &Script,
    ) -> Option<Script> {
        let (tree, contexts) = (self.project.tree(), self.contexts_of(build));
        let image = (step.origin()).map(|it| {
            Image::new(
                tree,
                &contexts,
                &it.dockerfile,
                &build.arguments,
                it.instruction,
            )
        });
        let mut lines = logged.into_iter().flat_map(|it| it.output.lines());
        let shows_crlf = lines.any(|it| {
            ["\r", "\\r'", "^M"]
                .iter()
                .any(|sign| it.text.contains(sign))
        });
        blame::with_files(step, &ScriptFinder::new(tree, image, shows_crlf))
    }

    pub fn contexts_of(&self, build: &Build) -> Contexts {
        let (given, own) = (&self.contexts, &build.contexts);
        Contexts {
            main: given.main.clone().or(own.main.clone()),
            named: [&given.named[..], &own.named].concat(),
        }
    }
}
