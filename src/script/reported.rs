//! The process as an error gives it, and the Dockerfile instruction that ran it.

use super::Extent;
use crate::dockerfile::{Dockerfile, Instruction, RunForm};
use crate::dockerfile::{Source, StepName};
use crate::log::{Invocation, Process};
use crate::shell::Shell;
use crate::shell::invocation::{self, Interpreter};
use crate::text::Mapped;

const SHEBANG_FOLDER: &str = "/dev/pipes/";

/// The process as the error gives it.
pub(super) struct Reported {
    pub interpreter: Interpreter,
    pub command: String,
    pub cut: bool,
    /// Only the instruction's first line is known, so a heredoc's body is not.
    pub lacks_body: bool,
}

impl Reported {
    pub(super) fn new(process: &Process) -> Self {
        let reported = match &process.invocation {
            Invocation::Joined(bytes) => Self::from_joined(&String::from_utf8_lossy(bytes)),
            Invocation::Arguments(words) => Self::from_arguments(words),
            Invocation::Instruction(text) => {
                let dockerfile = one_instruction(text);
                let instruction = dockerfile.instructions.first();
                match instruction.and_then(Instruction::json_arguments) {
                    Some(words) => Self::from_arguments(&words),
                    None => Self {
                        interpreter: Interpreter::Shell(Shell::named("/bin/sh")),
                        command: instruction
                            .map(|instruction| instruction.arguments.text.clone())
                            .unwrap_or_default(),
                        cut: false,
                        lacks_body: instruction
                            .is_some_and(|instruction| !instruction.heredocs.is_empty()),
                    },
                }
            }
        };
        Self {
            cut: process.truncated,
            ..reported
        }
    }

    fn from_joined(joined: &str) -> Self {
        let (interpreter, start) = invocation::split(joined);
        Self {
            interpreter,
            command: joined[start..].to_owned(),
            cut: false,
            lacks_body: false,
        }
    }

    pub(super) fn from_arguments(words: &[String]) -> Self {
        let mut reported = Self::from_joined(&words.join(" "));
        // Words after a shell's script are its parameters, not more of it.
        let script = (0..words.len()).find(|&index| words[index..].join(" ") == reported.command);
        if let (Interpreter::Shell(_), Some(index)) = (&reported.interpreter, script) {
            reported.command.clone_from(&words[index]);
        }
        reported
    }

    fn shebang_name(&self) -> Option<&str> {
        self.command
            .strip_prefix(SHEBANG_FOLDER)
            .filter(|name| !name.contains(char::is_whitespace))
    }

    pub(super) fn extent(&self) -> Extent {
        match self {
            _ if self.lacks_body || self.shebang_name().is_some() => Extent::Missing,
            Self { cut: true, .. } => Extent::Cut,
            _ => Extent::Whole,
        }
    }

    /// The instruction that ran this process. Several can have the same text, and a heredoc's name
    /// says little, so the snippet and the step's name decide among them.
    pub(super) fn find_in(
        &self,
        dockerfile: &Dockerfile,
        excerpt: Option<&Dockerfile>,
        step: Option<&StepName>,
    ) -> Option<usize> {
        let marked = excerpt
            .and_then(|excerpt| excerpt.instructions.first())
            .filter(|marked| self.ran(marked));
        let by_name_only = self.lacks_body || self.shebang_name().is_some();
        let mut matches: Vec<(usize, &Instruction)> = dockerfile
            .instructions
            .iter()
            .enumerate()
            .filter(|(_, instruction)| self.ran(instruction))
            .collect();
        if let Some(marked) = marked.filter(|_| by_name_only || self.cut) {
            matches.retain(|(_, instruction)| same_bodies(instruction, marked));
        }
        let mut prefer = |wanted: &dyn Fn(usize) -> bool| {
            if matches.len() > 1 && matches.iter().any(|&(index, _)| wanted(index)) {
                matches.retain(|&(index, _)| wanted(index));
            }
        };
        prefer(&|index| {
            marked.is_some_and(|marked| {
                marked.lines.start() == dockerfile.instructions[index].lines.start()
            })
        });
        prefer(&|index| step.is_some_and(|step| dockerfile.instruction_of(step) == Some(index)));
        prefer(&|index| step.is_some_and(|step| dockerfile.is_in_stage(index, step)));
        let ambiguous = (by_name_only || self.cut)
            && matches
                .windows(2)
                .any(|pair| !same_bodies(pair[0].1, pair[1].1));
        matches
            .first()
            .filter(|_| !ambiguous)
            .map(|&(index, _)| index)
    }

    fn ran(&self, instruction: &Instruction) -> bool {
        match instruction.run_form() {
            None => false,
            Some(_) if self.lacks_body => instruction
                .arguments
                .trace_copy(&self.command, false)
                .is_some(),
            Some(RunForm::Shebang(_)) => self.shebang_name() == Some(&instruction.heredocs[0].name),
            Some(RunForm::Exec(words)) => Mapped::new(&Self::from_arguments(&words).command, 0)
                .trace_copy(&self.command, self.cut)
                .is_some(),
            // Under a `SHELL` that is not a shell, its words are still at the front.
            Some(RunForm::Shell(written)) => {
                written.trace_copy(&self.command, self.cut).is_some()
                    || self.interpreter == Interpreter::None
                        && self
                            .command
                            .strip_suffix(&written.text)
                            .is_some_and(|shell| shell.ends_with(' '))
            }
        }
    }
}

fn same_bodies(one: &Instruction, other: &Instruction) -> bool {
    let bodies = one
        .heredocs
        .iter()
        .zip(&other.heredocs)
        .map(|(one, other)| (&one.body, &other.body));
    bodies
        .chain([(&one.arguments, &other.arguments)])
        .all(|(one, other)| one.trace_copy(&other.text, false).is_some())
}

pub(super) fn one_instruction(text: &str) -> Dockerfile {
    let text = text.strip_prefix("ONBUILD ").unwrap_or(text);
    Dockerfile::parse(Source {
        name: String::new(),
        first_line: 1,
        text: text.to_owned(),
    })
}
