//! Which stages an instruction builds on.

use std::collections::BTreeSet;

use super::keyword::Keyword;
use super::mounts::{Mount, MountKind};
use super::parse::{Dockerfile, Instruction, quoted_words};
use super::scope::{Declaration, Scope};
use super::variables::{Variables, substitute};

/// A Dockerfile under one build's arguments, which can choose its stages: `FROM build-$VARIANT`.
pub struct Configured<'a> {
    dockerfile: &'a Dockerfile,
    /// As it is after the last global `ARG`.
    scope: Scope<'a>,
}

impl Dockerfile {
    /// `arguments` are the build's `--build-arg` values.
    pub fn with_arguments<'a>(&'a self, arguments: &'a [(String, String)]) -> Configured<'a> {
        Configured {
            dockerfile: self,
            scope: Scope::new(&self.instructions[self.preamble()], arguments),
        }
    }

    /// Its [ancestry](Configured::ancestry) when no argument is given.
    pub fn ancestry(&self, index: usize) -> Vec<&Instruction> {
        let ancestry = self.with_arguments(&[]).ancestry(index);
        ancestry.iter().map(|&at| &self.instructions[at]).collect()
    }

    pub fn variables_at(&self, index: usize, arguments: &[(String, String)]) -> Variables {
        self.with_arguments(arguments).evaluate(index).visible
    }

    /// What an instruction's stage and those that it extends start from.
    pub fn base_images(&self, index: usize, arguments: &[(String, String)]) -> Vec<String> {
        let configured = self.with_arguments(arguments);
        let ancestry = self.ancestry(index);
        let image = |it: &Instruction| Some(substitute(it.base_image()?, configured.globals()));
        ancestry.into_iter().filter_map(image).collect()
    }

    /// The `USER` that an instruction runs under and the user's name, unless that is root.
    pub fn unprivileged_user(&self, index: usize) -> Option<(&Instruction, &str)> {
        let mut ancestry = self.ancestry(index).into_iter();
        let last = ancestry.rfind(|it| it.keyword == Keyword::User)?;
        let user = last.arguments.text.trim();
        (!["root", "0"].contains(&user.split(':').next()?)).then_some((last, user))
    }

    /// The variable is an `ARG` before the first `FROM` or in another stage, but not in this one.
    pub fn is_out_of_scope(&self, name: &str, index: usize) -> bool {
        let declares = |it: &Instruction| it.declarations().iter().any(|(own, _)| own == name);
        let mut ancestry = self.ancestry(index).into_iter();
        (self.instructions.iter()).any(|it| it.keyword == Keyword::Arg && declares(it))
            && !ancestry.any(|it| it.stage.is_some() && declares(it))
    }
}

pub struct Evaluated {
    /// Of an instruction and its lineage, each after those that it can use.
    pub declarations: Vec<Declaration>,
    /// What the instruction itself sees.
    pub visible: Variables,
}

impl Configured<'_> {
    /// What a `FROM` sees.
    pub fn globals(&self) -> &Variables {
        &self.scope.globals
    }

    /// `None` for a stage that starts from an image.
    pub fn parent(&self, stage: usize) -> Option<usize> {
        self.stage_named(self.dockerfile.stage_start(stage)?.base_image()?, stage)
    }

    /// The instructions that an instruction's container is made from, in order: those before it in
    /// its stage and in the stages that this one extends.
    pub fn ancestry(&self, index: usize) -> Vec<usize> {
        let own = self.dockerfile.instructions[index].stage;
        let stages = std::iter::successors(own, |&stage| self.parent(stage)).collect();
        self.before(index, &stages)
    }

    /// The last instruction of the stage that another names in `--from`.
    pub fn end_of_stage(&self, name: &str, user: &Instruction) -> Option<usize> {
        let stage = self.stage_named(name, user.stage?)?;
        Some(self.dockerfile.stage_range(stage, usize::MAX).end - 1)
    }

    /// Its [ancestry](Self::ancestry), with the stages that any of it copies or mounts from.
    pub fn lineage(&self, index: usize) -> Vec<usize> {
        self.before(index, &self.stages_behind(index))
    }

    /// It is a `FROM` that could mean an earlier stage, by a variable whose value is not known.
    pub fn hides_parent(&self, from: &Instruction) -> bool {
        let is_unknown = |name| substitute(name, self.globals()).contains('$');
        from.stage > Some(0) && from.base_image().is_some_and(is_unknown)
    }

    /// It copies or mounts files that neither a stage nor a heredoc made.
    pub fn takes_outside_files(&self, instruction: &Instruction) -> bool {
        let stage = instruction.stage.unwrap_or_default();
        let is_stage = |name: String| self.stage_named(&name, stage).is_some();
        let is_outside = |it: Mount| it.kind != MountKind::Tmpfs && !it.from.is_some_and(is_stage);
        let paths = quoted_words(&instruction.arguments.text).count();
        match instruction.keyword {
            Keyword::Copy | Keyword::Add if instruction.sources().any(is_stage) => false,
            Keyword::Copy | Keyword::Add => {
                instruction.heredocs.is_empty() || paths > instruction.heredocs.len() + 1
            }
            // It runs in the stages that extend this one.
            Keyword::Onbuild => true,
            _ => instruction.mounts().any(is_outside),
        }
    }

    /// Goes depth first, so that a stage with many children is evaluated once.
    pub fn evaluate(self, index: usize) -> Evaluated {
        let Self { dockerfile, .. } = self;
        let (mut children, mut waiting) = (vec![Vec::new(); dockerfile.stages.len()], Vec::new());
        for stage in self.stages_behind(index).into_iter().rev() {
            match self.parent(stage) {
                Some(parent) => children[parent].push(stage),
                None => waiting.push((stage, 0)),
            }
        }
        let (mut scope, mut visible) = (self.scope, Variables::new());
        while let Some((stage, inherited)) = waiting.pop() {
            scope.rewind(inherited);
            let range = dockerfile.stage_range(stage, index + 1);
            scope.declare(&dockerfile.instructions[range]);
            if dockerfile.instructions[index].stage == Some(stage) {
                visible = scope.visible(Some(stage));
            }
            waiting.extend(children[stage].iter().map(|&child| (child, scope.depth())));
        }
        Evaluated {
            declarations: scope.declarations,
            visible,
        }
    }

    /// A name means the latest stage before `user` that has it.
    fn stage_named(&self, name: &str, user: usize) -> Option<usize> {
        let name = substitute(name, self.globals()).to_ascii_lowercase();
        let Some(stages) = self.dockerfile.stages_by_label.get(&name) else {
            return name.parse().ok().filter(|&number| number < user);
        };
        let earlier = &stages[..stages.partition_point(|&stage| stage < user)];
        earlier.last().copied()
    }

    fn stages_behind(&self, index: usize) -> BTreeSet<usize> {
        let instructions = &self.dockerfile.instructions;
        let (mut stages, mut waiting) =
            (BTreeSet::new(), Vec::from_iter(instructions[index].stage));
        while let Some(stage) = waiting.pop() {
            if stages.insert(stage) {
                let own = &instructions[self.dockerfile.stage_range(stage, index + 1)];
                let sources = own.iter().flat_map(Instruction::sources);
                waiting.extend(sources.filter_map(|name| self.stage_named(&name, stage)));
                waiting.extend(self.parent(stage));
            }
        }
        stages
    }

    fn before(&self, index: usize, stages: &BTreeSet<usize>) -> Vec<usize> {
        let in_stages =
            (stages.iter()).flat_map(|&stage| self.dockerfile.stage_range(stage, index));
        let preamble = self.dockerfile.preamble().take(index);
        preamble.chain(in_stages).collect()
    }
}
