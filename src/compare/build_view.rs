//! One of the two builds being compared, seen from the step in question.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::dockerfile::{Configured, Dockerfile, Instruction};
use crate::log::{Step, StepStatus};

/// An instruction, with the Dockerfile around it.
#[derive(Clone)]
pub struct InstructionRef {
    pub dockerfile: Rc<Dockerfile>,
    pub index: usize,
}

impl std::ops::Deref for InstructionRef {
    type Target = Instruction;

    fn deref(&self) -> &Instruction {
        &self.dockerfile.instructions[self.index]
    }
}

/// Whether two names can mean one Dockerfile. A name is relative to where runblame was run.
pub fn are_namesakes(one: &Dockerfile, other: &Dockerfile) -> bool {
    let [one, other] = [one, other].map(|file| Path::new(&file.source.name));
    one.ends_with(other) || other.ends_with(one)
}

pub fn ran(step: &Step) -> bool {
    matches!(step.status, StepStatus::Done | StepStatus::Failed)
}

#[derive(Clone, Copy)]
pub struct BuildView<'a> {
    pub steps: &'a [Step],
    pub step: Option<&'a Step>,
    /// Where the step is written.
    pub place: Option<&'a InstructionRef>,
    pub arguments: Option<&'a [(String, String)]>,
}

impl<'a> BuildView<'a> {
    /// Where nothing shows its Dockerfile or its arguments, assumes that they are the other's.
    pub fn completed_by(mut self, other: &Self) -> Self {
        self.place = self.place.or(other.place);
        self.arguments = self.arguments.or(other.arguments);
        self
    }

    pub fn dockerfile(&self) -> Option<Configured<'a>> {
        let arguments = self.arguments.unwrap_or_default();
        Some(self.place?.dockerfile.with_arguments(arguments))
    }

    /// The instructions that this one builds on, in order.
    pub fn lineage(&self) -> Option<Vec<InstructionRef>> {
        let own = self.place?;
        let at = |index| InstructionRef {
            index,
            ..own.clone()
        };
        let indices = self.dockerfile()?.lineage(own.index);
        Some(indices.into_iter().map(at).collect())
    }

    /// Its Dockerfile is known, and `test` fits neither its instruction nor what that builds on.
    pub fn is_free_of(&self, test: impl Fn(&Configured<'a>, &Instruction) -> bool) -> bool {
        let Some((dockerfile, lineage)) = self.dockerfile().zip(self.lineage()) else {
            return false;
        };
        !(lineage.iter().chain(self.place)).any(|it| test(&dockerfile, it))
    }

    /// The steps that this one builds on, as far as the log shows them: other stages first.
    pub fn earlier_steps(&self) -> Vec<&'a Step> {
        let own = self.step.map(|step| &step.name);
        let Some(own) = own.filter(|name| name.position.is_some()) else {
            return Vec::new();
        };
        let is_before = |it: &Step| it.name.scope == own.scope && it.name.position < own.position;
        let label = |at: InstructionRef| Some(at.dockerfile.stage_label(at.stage?));
        let written = self.lineage().into_iter().flatten().filter_map(label);
        let before = self.steps.iter().filter(|step| is_before(step));
        let copied = before.flat_map(|step| step.name.sources());
        let stages: FxHashSet<String> = written.chain(copied).collect();
        let is_in_other_stage = |step: &Step| {
            let scopes = step.name.scope.split_last().zip(own.scope.split_last());
            scopes.is_some_and(|((stage, target), (own_stage, own_target))| {
                stage != own_stage && target == own_target && stages.contains(stage)
            })
        };
        let mut steps: Vec<&Step> = (self.steps.iter())
            .filter(|step| step.name.position.is_some() && step.name.platform == own.platform)
            .filter(|step| is_before(step) || is_in_other_stage(step))
            .collect();
        steps.sort_by_key(|step| (is_before(step), &step.name.scope, step.name.position));
        steps
    }

    /// The stage of an earlier step, in terms that hold for the other build too. `stage-1` does
    /// not, since it is another stage there if one was added.
    pub fn stage_of(&self, step: &'a Step) -> Option<LoggedStage<'a>> {
        if step.name.scope == self.step?.name.scope {
            return Some(LoggedStage::Own);
        }
        let label = step.name.scope.last()?;
        (!label.starts_with("stage-")).then_some(LoggedStage::Named(label))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LoggedStage<'a> {
    Own,
    Named(&'a str),
}
