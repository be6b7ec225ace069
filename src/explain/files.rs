//! Gives a step's container its files, and its script the script files that it calls.

use super::context::{Context, ProjectFiles};
use crate::blame;
use crate::dockerfile::{Instruction, Keyword, from_step_name};
use crate::image::{Image, ScriptFinder};
use crate::log::{Build, Contexts, Step};
use crate::script::{Origin, Script};

const MAX_STEPS_READ: usize = 200;

impl<Files: ProjectFiles> Context<Files> {
    /// `None` when the step calls no script file that can be found.
    pub fn with_files(
        &self,
        build: &Build,
        logged: Option<&Step>,
        step: &Script,
    ) -> Option<Script> {
        let (tree, contexts) = (self.project.tree(), self.contexts_of(build));
        let arguments = step
            .origin()
            .map(|it| arguments_shown(build, it))
            .unwrap_or_default();
        let image = (step.origin())
            .map(|it| Image::new(tree, &contexts, &it.dockerfile, &arguments, it.instruction));
        let mut lines = logged.into_iter().flat_map(|it| it.output.lines());
        let shows_crlf = lines.any(|it| {
            ["\r", "\\r'", "^M"]
                .iter()
                .any(|sign| it.text.contains(sign))
        });
        let finder = ScriptFinder::new(tree, image, shows_crlf);
        let mut linked = blame::with_files(step, &finder)?;
        linked.lookups.as_mut()?.secret_texts = finder.secret_texts.take();
        Some(linked)
    }

    pub fn contexts_of(&self, build: &Build) -> Contexts {
        let (given, own) = (&self.contexts, &build.contexts);
        Contexts {
            main: given.main.clone().or(own.main.clone()),
            named: [&given.named[..], &own.named].concat(),
        }
    }
}

/// The build's arguments, with those that the log shows in a step such as `COPY scripts/$FLAVOR /s`.
fn arguments_shown(build: &Build, Origin { dockerfile, .. }: &Origin) -> Vec<(String, String)> {
    let mut arguments = build.arguments.clone();
    let places_files = |keyword| matches!(keyword, Keyword::Copy | Keyword::Add | Keyword::Workdir);
    let has_variable =
        |it: &Instruction| places_files(it.keyword) && it.arguments.text.contains('$');
    if !dockerfile.instructions.iter().any(has_variable) {
        return arguments;
    }
    let names = build.steps.iter().map(|step| &step.name);
    for name in names
        .filter(|it| places_files(it.keyword()))
        .take(MAX_STEPS_READ)
    {
        let written = dockerfile
            .instruction_of(name)
            .map(|at| dockerfile.instructions[at].heading());
        for (variable, value) in from_step_name(&written.unwrap_or_default(), &name.instruction) {
            if arguments.iter().all(|(known, _)| *known != variable) {
                arguments.push((variable, value));
            }
        }
    }
    arguments
}
