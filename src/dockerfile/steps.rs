//! Finds the instruction behind a step's name.

use std::collections::BTreeSet;

use super::keyword::Keyword;
use super::parse::{Dockerfile, Instruction};
use super::{mounts, variables};

/// `[<target> <platform> <stage> <i>/<n>] <instruction>`, taken apart.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StepName {
    /// The words before the position, less the platform: a bake target, a stage, or both.
    pub scope: Vec<String>,
    pub platform: Option<String>,
    /// `(i, n)`. The builder's own steps have none.
    pub position: Option<(u32, u32)>,
    /// `RUN make`. BuildKit has substituted ARG and ENV values in it.
    pub instruction: String,
}

impl StepName {
    pub fn keyword(&self) -> Keyword {
        Keyword::starting(&self.instruction)
    }

    /// The image of a `FROM`, without its digest.
    pub fn image(&self) -> Option<&str> {
        let mut words = self.instruction.strip_prefix("FROM ")?.split(' ');
        words
            .find(|word| !word.starts_with("--"))?
            .split('@')
            .next()
    }

    /// The stages or images that it copies or mounts from, in lower case.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        let sources = self.instruction.split(' ').filter_map(mounts::source);
        sources.map(|source| source.to_ascii_lowercase())
    }
}

impl Dockerfile {
    /// The index of the instruction that a step ran. `None` when none fits, or several do.
    pub fn instruction_of(&self, step: &StepName) -> Option<usize> {
        let name = variables::folded(&step.instruction);
        let count = self.instructions.len();
        let fits =
            |&at: &usize| variables::outline(&self.instructions[at].step_name()).matches(&name);
        let stages = (step.scope.iter()).filter_map(|label| self.stages_by_label.get(label));
        let in_stages = stages.flatten().flat_map(|&it| self.stage_range(it, count));
        let mut fitting: BTreeSet<usize> = in_stages.filter(fits).collect();
        if fitting.is_empty() {
            fitting.extend((0..count).filter(fits));
        }
        if let Some(position) = step.position.filter(|_| fitting.len() > 1) {
            let counted = self.numbered();
            fitting.retain(|&at| self.positions(at, &counted).contains(&position));
        }
        fitting.first().copied().filter(|_| fitting.len() == 1)
    }

    pub fn is_in_stage(&self, index: usize, step: &StepName) -> bool {
        let stage = self.instructions[index].stage;
        stage.is_some_and(|stage| step.scope.contains(&self.stages[stage].label))
    }

    pub fn is_at_position(&self, index: usize, step: &StepName) -> bool {
        let positions = self.positions(index, &self.numbered());
        step.position.is_some_and(|it| positions.contains(&it))
    }

    fn numbered(&self) -> Vec<usize> {
        let all = 0..self.instructions.len();
        all.filter(|&at| self.instructions[at].keyword.is_numbered())
            .collect()
    }

    /// `i/n` as BuildKit counts it, with and without the `FROM`, and as the legacy builder does.
    /// `counted` are the instructions that BuildKit numbers.
    fn positions(&self, index: usize, counted: &[usize]) -> [(u32, u32); 3] {
        let count = self.instructions.len();
        let stage = self.instructions[index].stage;
        let stage = stage.map_or(self.preamble(), |stage| self.stage_range(stage, count));
        let [start, own, end] = [stage.start, index + 1, stage.end]
            .map(|end| counted.partition_point(|&at| at < end) as u32);
        let (own, all) = (own - start, end - start);
        let legacy = (index as u32 + 1, count as u32);
        [(own + 1, all + 1), (own, all), legacy]
    }
}

impl Instruction {
    /// The name of its step, before variables are substituted.
    pub fn step_name(&self) -> String {
        let mut name = self.heading();
        if let Some(heredoc) = self.simple_heredoc() {
            let mut lines = heredoc.body.text.trim().lines();
            let first = lines.next().unwrap_or_default();
            name += &format!(" ({first}{})", lines.next().map_or("", |_| "..."));
        }
        name
    }
}
