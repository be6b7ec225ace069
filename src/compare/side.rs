//! One of the two builds being compared, seen from the step in question.

use crate::dockerfile::{Keyword, Mount};
use std::rc::Rc;

use super::Failed;
use crate::dockerfile::{Dockerfile, Instruction};
use crate::log::{self, Cause, Status, Step};

/// An instruction of a whole Dockerfile.
#[derive(Clone)]
pub struct Place {
    pub dockerfile: Rc<Dockerfile>,
    pub index: usize,
}

pub struct Side<'a> {
    pub steps: &'a [Step],
    pub step: Option<&'a Step>,
    pub place: Option<&'a Place>,
    pub arguments: Option<&'a [(String, String)]>,
}

impl Failed<'_> {
    pub(super) fn failure(&self) -> Option<&log::Failure> {
        let address = |step: Option<&Step>| step.map(std::ptr::from_ref);
        self.build.failures.iter().find(|failure| {
            address(failure.step.and_then(|index| self.build.steps.get(index)))
                == address(self.step)
        })
    }

    pub(super) fn place(&self) -> Option<Place> {
        let is_whole = |dockerfile: &Rc<Dockerfile>| {
            dockerfile.instructions.len() > 1 && dockerfile.stage_start(0).is_some()
        };
        let dockerfile = self.dockerfile.clone().filter(is_whole)?;
        let by_line = || {
            let failure = self.failure()?;
            let marked = failure
                .snippet
                .as_ref()
                .map(|snippet| *snippet.marked.start());
            let line = match &failure.cause {
                Cause::Other(trouble) => marked.or(trouble.line)?,
                Cause::Process(_) => marked?,
            };
            let mut instructions = dockerfile.instructions.iter();
            instructions.position(|instruction| instruction.lines.contains(&line))
        };
        let index = match self.script {
            Some(script) => script.origin()?.instruction,
            None => by_line().or_else(|| dockerfile.instruction_of(&self.step?.name))?,
        };
        Some(Place { dockerfile, index })
    }

    pub(super) fn side<'a>(&'a self, place: Option<&'a Place>) -> Side<'a> {
        let knows_arguments = self.build.dockerfile.is_some() || !self.build.arguments.is_empty();
        Side {
            steps: &self.build.steps,
            step: self.step,
            place,
            arguments: knows_arguments.then_some(&self.build.arguments),
        }
    }
}

impl Place {
    pub fn instruction(&self) -> &Instruction {
        &self.dockerfile.instructions[self.index]
    }

    /// The instructions that this one builds on, in order. Stages that it copies from count.
    pub fn lineage(&self) -> Vec<usize> {
        let instructions = &self.dockerfile.instructions;
        let own = self.instruction().stage;
        let (mut wanted, mut is_in, mut lineage) = (Vec::<String>::new(), true, Vec::new());
        let mut stage = own;
        for (index, instruction) in instructions[..=self.index].iter().enumerate().rev() {
            if instruction.stage != stage {
                stage = instruction.stage;
                let name = stage_name(&self.dockerfile, instruction);
                is_in = stage.is_none_or(|stage| {
                    wanted.contains(&stage.to_string()) || wanted.contains(&name)
                });
            }
            if is_in {
                wanted.extend(instruction.flags.iter().filter_map(|flag| source(flag)));
                wanted.extend(instruction.base_image().map(str::to_lowercase));
                lineage.extend((index != self.index).then_some(index));
            }
        }
        lineage.reverse();
        lineage
    }
}

/// As step names show it.
pub fn stage_name(dockerfile: &Dockerfile, instruction: &Instruction) -> String {
    instruction
        .stage
        .map(|stage| dockerfile.stage_label(stage))
        .unwrap_or_default()
}

/// The stage in `--from=build` or `--mount=type=bind,from=build`.
fn source(flag: &str) -> Option<String> {
    let copied = flag.strip_prefix("--from=").map(str::to_owned);
    Some(copied.or_else(|| Mount::parse(flag)?.from)?.to_lowercase())
}

pub fn with_heredocs(instruction: &Instruction) -> String {
    let bodies = instruction
        .heredocs
        .iter()
        .map(|heredoc| &heredoc.body.text);
    bodies.fold(instruction.heading(), |text, body| text + "\n" + body)
}

pub fn ran(step: &Step) -> bool {
    matches!(step.status, Status::Done | Status::Failed)
}

impl<'a> Side<'a> {
    /// The steps that this one builds on, as far as the log shows them: other stages first.
    pub fn earlier_steps(&self) -> Vec<&'a Step> {
        let Some(own) = self
            .step
            .map(|step| &step.name)
            .filter(|name| name.position.is_some())
        else {
            return Vec::new();
        };
        let mut stages: Vec<String> = Vec::new();
        if let Some(place) = self.place {
            let instructions = place
                .lineage()
                .into_iter()
                .map(|at| &place.dockerfile.instructions[at]);
            let starts = instructions.filter(|instruction| instruction.keyword == Keyword::From);
            stages.extend(starts.map(|start| stage_name(&place.dockerfile, start)));
        }
        let is_before =
            |step: &Step| step.name.scope == own.scope && step.name.position < own.position;
        for step in self.steps.iter().filter(|step| is_before(step)) {
            let flags = step
                .name
                .instruction
                .split(' ')
                .filter(|word| word.starts_with("--"));
            stages.extend(flags.filter_map(source));
        }
        let is_in_other_stage = |step: &Step| {
            let is_same_target = step.name.scope.split_last().zip(own.scope.split_last());
            is_same_target.is_some_and(|((stage, target), (own_stage, own_target))| {
                stage != own_stage && target == own_target && stages.contains(stage)
            })
        };
        let mut steps: Vec<&Step> = self
            .steps
            .iter()
            .filter(|step| step.name.position.is_some() && step.name.platform == own.platform)
            .filter(|step| is_before(step) || is_in_other_stage(step))
            .collect();
        steps.sort_by_key(|step| (is_before(step), &step.name.scope, step.name.position));
        steps
    }
}
