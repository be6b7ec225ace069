//! Whether a Dockerfile fits what a log shows of a step, and which of several fits best.

use std::rc::Rc;

use crate::dockerfile::{Dockerfile, Keyword, StepName};
use crate::log::{Build, Failure, Snippet, Step};
use crate::script::{FailedProcess, Script};
use crate::text::{CI_MASK, base_name};

const MAX_NEIGHBOURS: usize = 16;
const MAX_BASES: usize = 4;
const LOADING: &str = "load build definition from ";

/// What a log shows of the Dockerfile behind one step.
pub struct Clues<'a> {
    pub(super) build: &'a Build,
    pub(super) snippet: Option<&'a Snippet>,
    step: Option<&'a StepName>,
    sought: Sought<'a>,
}

enum Sought<'a> {
    Process(FailedProcess<'a>),
    /// A step that passed has no error to hold its script, only its name. So has a failed `COPY`.
    NamedStep(&'a StepName),
    /// No process ran, so only the snippet tells one file from another.
    Snippet,
}

/// A Dockerfile that holds the step.
pub struct Holder {
    pub dockerfile: Rc<Dockerfile>,
    /// The step's `RUN`, if it was found.
    instruction: Option<usize>,
}

impl<'a> Clues<'a> {
    pub fn of_failure(build: &'a Build, failure: &'a Failure) -> Self {
        let step = build.step_of(failure).map(|step| &step.name);
        let copies = |name: &&StepName| matches!(name.keyword(), Keyword::Copy | Keyword::Add);
        let named = step.filter(copies).filter(|_| failure.snippet.is_none());
        let other = named.map_or(Sought::Snippet, Sought::NamedStep);
        Self {
            build,
            snippet: failure.snippet.as_ref(),
            step,
            sought: FailedProcess::new(build, failure).map_or(other, Sought::Process),
        }
    }

    pub(super) fn of_passed(build: &'a Build, step: &'a StepName) -> Self {
        Self {
            build,
            snippet: None,
            step: Some(step),
            sought: Sought::NamedStep(step),
        }
    }

    /// Text that the right file holds, give or take its layout and its variables.
    pub(super) fn quoted(&self) -> Option<&str> {
        match &self.sought {
            Sought::Process(process) => Some(process.command()),
            Sought::NamedStep(step) => Some(&step.instruction),
            Sought::Snippet => Some(&self.snippet?.source.text),
        }
    }

    /// The one test of whether a Dockerfile fits.
    pub fn holder(&self, dockerfile: Rc<Dockerfile>) -> Option<Holder> {
        let instruction = match &self.sought {
            Sought::Process(process) => process.instruction_in(&dockerfile),
            Sought::NamedStep(step) => dockerfile.instruction_of(step),
            Sought::Snippet => None,
        };
        let fits =
            instruction.is_some() || self.quoted().is_none() || self.shows_snippet(&dockerfile);
        fits.then_some(Holder {
            dockerfile,
            instruction,
        })
    }

    /// The step's script, from a file that holds it or else from the log alone.
    pub(super) fn script(&self, holder: Option<&Holder>) -> Option<Script> {
        let written = holder.and_then(|holder| Some((&holder.dockerfile, holder.instruction?)));
        match (&self.sought, written) {
            (Sought::Process(process), _) => Some(process.script(written)),
            (Sought::NamedStep(step), Some((file, _))) => {
                Script::of_step(file, step, &self.build.arguments)
            }
            (Sought::NamedStep(step), None) => Script::from_step_name(step),
            (Sought::Snippet, _) => None,
        }
    }

    /// The files that may have been built. One drops out only for a rival that is ahead on some
    /// clue and behind on none, so clues that disagree settle nothing.
    pub fn best(&self, mut holders: Vec<Holder>) -> Vec<Holder> {
        holders.retain(|holder| {
            self.has_logged_name(&holder.dockerfile) || self.shows_snippet(&holder.dockerfile)
        });
        if holders.len() > 1 {
            let scores = Vec::from_iter(holders.iter().map(|holder| self.scores(holder)));
            let mut is_beaten = scores.iter().map(|own| {
                let mut rivals = scores.iter().filter(|rival| *rival != own);
                rivals.any(|rival| rival.iter().zip(own).all(|(rival, own)| rival >= own))
            });
            holders.retain(|_| is_beaten.next() == Some(false));
        }
        holders
    }

    /// The step is on the lines that the log marks, so the file has not changed above it.
    pub fn is_on_marked_lines(&self, holder: &Holder) -> bool {
        let all = &holder.dockerfile.instructions;
        let placed = self.snippet.zip(holder.instruction);
        placed.is_none_or(|(snippet, index)| all[index].lines.contains(snippet.marked.start()))
    }

    /// One number for each clue. More is better.
    fn scores(&self, holder: &Holder) -> Vec<usize> {
        let file = &*holder.dockerfile;
        let placed = holder.instruction.zip(self.step);
        let agreements = [
            self.has_logged_name(file),
            self.shows_snippet(file),
            self.is_on_marked_lines(holder),
            placed.is_some_and(|(index, step)| file.is_in_stage(index, step)),
            placed.is_some_and(|(index, step)| file.is_at_position(index, step)),
            placed.is_some_and(|(index, step)| self.has_logged_base(file, index, step)),
        ];
        let names = self.build.steps.iter().rev().map(|step| &step.name);
        let others = names.filter(|it| it.position.is_some() && it.keyword() != Keyword::From);
        let neighbours = others.take(MAX_NEIGHBOURS);
        let held = neighbours.filter_map(|name| file.instruction_of(name));
        [&agreements.map(usize::from)[..], &[held.count()]].concat()
    }

    /// The names, without folders, that the log gives the Dockerfile.
    pub fn logged_names(&self) -> Vec<&str> {
        if let Some(snippet) = self.snippet {
            return vec![base_name(&snippet.source.name)];
        }
        // Under bake, `[api internal] load build definition from api.Dockerfile` is for `[api 2/3]`.
        let loaded = self.build.steps.iter().filter_map(|Step { name, .. }| {
            let file = name.instruction.strip_prefix(LOADING)?;
            let (_internal, target) = name.scope.split_last()?;
            let is_own = self.step.is_none_or(|step| step.scope.starts_with(target));
            is_own.then(|| base_name(file))
        });
        loaded.collect()
    }

    fn has_logged_name(&self, dockerfile: &Dockerfile) -> bool {
        let names = self.logged_names();
        names.is_empty() || names.contains(&base_name(&dockerfile.source.name))
    }

    /// The snippet's lines stand in the Dockerfile under the same numbers.
    fn shows_snippet(&self, dockerfile: &Dockerfile) -> bool {
        self.snippet.is_some_and(|Snippet { source, .. }| {
            let above = source.first_line.saturating_sub(1) as usize;
            let mut lines = dockerfile.source.text.lines().skip(above);
            source.text.lines().all(|shown| {
                let written = lines.next().unwrap_or_default();
                shown.contains(CI_MASK) || written.split_whitespace().eq(shown.split_whitespace())
            })
        })
    }

    /// `FROM node:20` is logged as `FROM docker.io/library/node:20@sha256:...`. What the log or the
    /// file leaves open agrees with anything.
    fn has_logged_base(&self, dockerfile: &Dockerfile, index: usize, step: &StepName) -> bool {
        fn plain(image: &str) -> &str {
            base_name(image.split('@').next().unwrap_or(image)).trim_end_matches(":latest")
        }
        let stage = dockerfile.instructions[index].stage;
        let written = stage.and_then(|stage| dockerfile.stage_start(stage)?.base_image());
        let logged = logged_bases(self.build, Some(step));
        let known = written.filter(|written| !written.contains('$') && !logged.is_empty());
        known.is_none_or(|written| logged.iter().any(|image| plain(image) == plain(written)))
    }
}

/// The images that the log shows a step's stage starting from.
pub(super) fn logged_bases<'a>(build: &'a Build, step: Option<&StepName>) -> Vec<&'a str> {
    let names = build.steps.iter().map(|other| &other.name);
    let in_stage = names.filter(|name| step.is_none_or(|step| name.scope == step.scope));
    let sources = in_stage.filter_map(|name| name.instruction.strip_prefix("FROM "));
    let images = sources.filter_map(|source| source.split(['@', ' ']).next());
    images.take(MAX_BASES).collect()
}

/// A build that passed has no one step to find its Dockerfile by, so a whole stage must be there.
pub fn holds_a_stage<'a>(file: &Dockerfile, steps: impl IntoIterator<Item = &'a Step>) -> bool {
    let names = steps.into_iter().map(|step| &step.name);
    let mut runs = Vec::from_iter(names.filter(|name| name.keyword() == Keyword::Run));
    runs.sort_by_key(|name| &name.scope);
    let mut stages = runs.chunk_by(|one, other| one.scope == other.scope);
    stages.any(|stage| stage.iter().all(|name| file.instruction_of(name).is_some()))
}
