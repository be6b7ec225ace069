//! From a `RUN` instruction to the script that the innermost shell ran.

use std::rc::Rc;

use super::model::{Extent, Origin, Script, SourceText};
use crate::dockerfile::{Dockerfile, Instruction, Keyword, RunForm};
use crate::dockerfile::{StepName, Variables, from_step_name, quoted_words};
use crate::shell::parse::{self, Condition};
use crate::shell::syntax::{
    Command, CommandId, Kind, Node, Redirect, RedirectTarget, Stream, Syntax, Word,
};
use crate::shell::{Feed, Interpreter, Shell, Span, invocation};
use crate::text::Mapped;

/// A build's `--build-arg` values.
type Arguments = [(String, String)];

impl Script {
    /// The script of a `RUN` instruction. `None` for any other instruction.
    pub fn from_instruction(
        file: &Rc<Dockerfile>,
        index: usize,
        arguments: &Arguments,
    ) -> Option<Self> {
        let form = file.instructions[index].run_form()?;
        let shell = declared_shell(file, index);
        Some(Self::of_run(file, index, form, shell, arguments))
    }

    /// The script of the `RUN` instruction behind a step, with the values that the step's name shows.
    pub fn of_step(file: &Rc<Dockerfile>, step: &StepName, arguments: &Arguments) -> Option<Self> {
        let index = file.instruction_of(step)?;
        let mut script = Self::from_instruction(file, index, arguments)?;
        let shown = from_step_name(&file.instructions[index].step_name(), &step.instruction);
        script.variables.extend(shown);
        Some(script)
    }

    /// The script in a step's name, for a log that has no more of it. Variables are already substituted.
    pub fn from_step_name(step: &StepName) -> Option<Self> {
        let file = Rc::new(Dockerfile::of_instruction(&step.instruction));
        plain_instruction(&file)?;
        Self::from_instruction(&file, 0, &[]).map(Self::without_origin)
    }

    /// A script file by itself, read as `sh` would.
    pub fn of_text(text: &str) -> Self {
        let shell = invocation::from_shebang("#!/bin/sh");
        Self::parse(shell, Mapped::new(text, 0), Extent::Whole, None)
    }

    /// For a step that several Dockerfiles hold: its script from the log, with whatever all of
    /// the scripts from those files agree on.
    pub fn agreed(logged: Option<Self>, mut written: impl Iterator<Item = Self>) -> Option<Self> {
        let Some(mut first) = written.next() else {
            return logged;
        };
        let mut is_same = true;
        for other in written {
            is_same &= other.text() == first.text() && other.interpreter == first.interpreter;
            first
                .variables
                .retain(|name, value| other.variables.get(name) == Some(value));
        }
        if is_same && logged.as_ref().and_then(Self::origin).is_none() {
            return Some(first.without_origin());
        }
        let mut logged = logged?;
        logged.variables.extend(first.variables);
        Some(logged)
    }

    fn without_origin(mut self) -> Self {
        self.sources[0].origin = None;
        self
    }

    /// `shell` is what runs the shell form.
    pub(super) fn of_run(
        file: &Rc<Dockerfile>,
        index: usize,
        form: RunForm,
        shell: Interpreter,
        arguments: &Arguments,
    ) -> Self {
        let (interpreter, text) = match form {
            RunForm::Shell(written) => (shell, written),
            RunForm::Shebang(body) => (invocation::from_shebang(&body.text), body),
            RunForm::Exec(words) => {
                let (interpreter, command) = invocation::split_words(&words);
                let json = &file.instructions[index].arguments;
                // Text that JSON escaped is not there to point into, so it all maps to the bracket.
                let text = match json.text.find(&command) {
                    Some(at) => json.slice(at..at + command.len()),
                    None => Mapped::new(&command, 0).through(&Mapped::new("[", json.origin(0))),
                };
                (interpreter, text)
            }
        };
        Self {
            variables: file.variables_at(index, arguments),
            ..Self::parse(interpreter, text, Extent::Whole, Some((file, index)))
        }
    }

    /// Parses the text, and steps into it while it is nothing but a heredoc fed to another shell.
    pub(super) fn parse(
        mut interpreter: Interpreter,
        mut text: Mapped,
        extent: Extent,
        written: Option<(&Rc<Dockerfile>, usize)>,
    ) -> Self {
        let mut condition = Condition {
            cut: extent == Extent::Cut,
            ..Condition::default()
        };
        let syntax = loop {
            let syntax = match &interpreter {
                _ if extent == Extent::Missing => break Syntax::default(),
                Interpreter::Shell(_) => parse::parse(&text.text, condition),
                Interpreter::Other(program) => break single(foreign_call(program, &text.text)),
                Interpreter::None => break single(direct_call(&text.text)),
            };
            let inner = syntax
                .only_command()
                .and_then(|id| syntax[id].inner.as_ref());
            let Some(inner) = inner.filter(|inner| inner.shell.feed == Feed::Stdin) else {
                break syntax;
            };
            condition.expanded |= inner.expanded;
            interpreter = Interpreter::Shell(inner.shell.clone());
            text = inner.source.clone().through(&text);
        };
        let mut source = SourceText::new(text.text.clone());
        source.origin = written.map(|(file, instruction)| Origin {
            dockerfile: Rc::clone(file),
            instruction,
            text,
        });
        Self {
            sources: vec![source],
            interpreter,
            syntax,
            extent,
            expanded: condition.expanded,
            lines_added: 0,
            variables: Variables::new(),
            lookups: None,
            raw: None,
        }
    }
}

/// `None` if it opens a heredoc, whose body a step's name lacks.
pub(super) fn plain_instruction(name: &Dockerfile) -> Option<&Instruction> {
    let first = name.instructions.first();
    first.filter(|it| it.heredocs.is_empty())
}

pub(super) fn default_shell() -> Interpreter {
    Interpreter::Shell(Shell::named("/bin/sh"))
}

pub(super) fn declared_shell(dockerfile: &Dockerfile, index: usize) -> Interpreter {
    let mut ancestry = dockerfile.ancestry(index).into_iter();
    shell_of(ancestry.rfind(|instruction| instruction.keyword == Keyword::Shell))
}

pub(super) fn shell_of(declared: Option<&Instruction>) -> Interpreter {
    let words = declared.and_then(Instruction::json_arguments);
    match invocation::split(&words.unwrap_or_default().join(" ")) {
        (Interpreter::None, _) => default_shell(),
        (interpreter, _) => interpreter,
    }
}

fn single(command: Command) -> Syntax {
    Syntax {
        commands: vec![command],
        root: Node::Command(CommandId(0)),
    }
}

fn direct_call(text: &str) -> Command {
    let words = quoted_words(text).map(|at| Word::fixed(Span::in_step(at.clone()), &text[at]));
    Command {
        words: words.collect(),
        ..Command::new(Kind::Simple, Span::in_step(0..text.len()))
    }
}

/// A `#!` line is the call, and the whole text is what it reads. PowerShell and cmd have no such line.
fn foreign_call(program: &str, text: &str) -> Command {
    let whole = Span::in_step(0..text.len());
    let Some(line) = text.lines().next().filter(|line| line.starts_with("#!")) else {
        return Command::new(Kind::Unparsed, whole);
    };
    let mut call = direct_call(program);
    call.span = Span::in_step(0..line.len());
    call.words.iter_mut().for_each(|word| word.span = call.span);
    call.redirects.push(Redirect {
        stream: Stream::Stdin,
        target: RedirectTarget::Text(whole),
    });
    call
}
