//! Finds the instruction behind a step's name.

use super::keyword::Keyword;
use super::parse::{Dockerfile, Instruction};
use super::variables;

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
        let word = self.instruction.split(' ').next();
        Keyword::named(word.unwrap_or_default())
    }
}

impl Dockerfile {
    /// The index of the instruction that a step ran. `None` when none fits, or several do.
    pub fn instruction_of(&self, step: &StepName) -> Option<usize> {
        let mut fitting: Vec<usize> = (0..self.instructions.len())
            .filter(|&index| {
                variables::can_be_named(&self.instructions[index].step_name(), &step.instruction)
            })
            .collect();
        let mut prefer = |wanted: &dyn Fn(usize) -> bool| {
            if fitting.iter().any(|&index| wanted(index)) {
                fitting.retain(|&index| wanted(index));
            }
        };
        prefer(&|index| self.is_in_stage(index, step));
        prefer(&|index| {
            step.position
                .is_some_and(|position| self.positions(index).contains(&position))
        });
        fitting.first().copied().filter(|_| fitting.len() == 1)
    }

    pub fn is_in_stage(&self, index: usize, step: &StepName) -> bool {
        let Some(stage) = self.instructions[index].stage else {
            return false;
        };
        step.scope.contains(&self.stage_label(stage))
    }

    /// `i/n` as BuildKit counts it, with and without the `FROM`, and as the legacy builder does.
    fn positions(&self, index: usize) -> [(u32, u32); 3] {
        let stage = self.instructions[index].stage;
        let count = |instructions: &[Instruction]| {
            instructions
                .iter()
                .filter(|other| {
                    other.stage == stage
                        && matches!(
                            other.keyword,
                            Keyword::Run | Keyword::Copy | Keyword::Add | Keyword::Workdir
                        )
                })
                .count() as u32
        };
        let (own, all) = (
            count(&self.instructions[..=index]),
            count(&self.instructions),
        );
        [
            (own + 1, all + 1),
            (own, all),
            (index as u32 + 1, self.instructions.len() as u32),
        ]
    }
}

impl Instruction {
    /// The name of its step, before variables are substituted.
    pub fn step_name(&self) -> String {
        let mut name = self.heading();
        if let Some(heredoc) = self.simple_heredoc() {
            let mut lines = heredoc.body.text.trim().lines();
            name += &format!(
                " ({}{})",
                lines.next().unwrap_or_default(),
                if lines.next().is_some() { "..." } else { "" }
            );
        }
        name
    }
}
