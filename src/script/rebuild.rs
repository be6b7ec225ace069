//! From a failed process, or from a `RUN` instruction, to the script that the innermost shell ran.

use crate::dockerfile::Keyword;
use crate::text::CI_MASK;
use std::rc::Rc;

use super::SourceText;
use super::reported::{Reported, one_instruction};
use super::{Extent, Origin, Script};
use crate::dockerfile::{Dockerfile, Instruction, RunForm};
use crate::dockerfile::{Source, StepName, Variables, from_step_name};
use crate::log::{Invocation, Process, Snippet};
use crate::shell::Span;
use crate::shell::invocation::{self, Interpreter};
use crate::shell::parse::{self, Condition};
use crate::shell::syntax::{
    Command, CommandId, Kind, Node, Part, Redirect, Stream, Syntax, Target, Word,
};
use crate::shell::{Feed, Shell};
use crate::text::Mapped;

/// What a log says of a failed process.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    pub process: &'a Process,
    pub snippet: Option<&'a Snippet>,
    pub step: Option<&'a StepName>,
    /// The build's `--build-arg` values.
    pub arguments: &'a [(String, String)],
}

impl Script {
    /// Takes positions from the first of `dockerfiles` that holds the script, else from the snippet.
    pub fn rebuild(
        evidence: Evidence,
        dockerfiles: impl IntoIterator<Item = Rc<Dockerfile>>,
    ) -> Self {
        let reported = Reported::new(evidence.process);
        let excerpt = evidence
            .snippet
            .map(|snippet| Rc::new(marked_lines(snippet)));
        let found = dockerfiles
            .into_iter()
            .chain(excerpt.clone())
            .find_map(|dockerfile| {
                Some((
                    reported.find_in(&dockerfile, excerpt.as_deref(), evidence.step)?,
                    dockerfile,
                ))
            });
        let mut script = match found {
            Some((index, dockerfile)) => {
                Self::of_instruction(&dockerfile, index, evidence.arguments, Some(&reported))
            }
            None => None,
        }
        .unwrap_or_else(|| {
            Self::unwrap(
                reported.interpreter.clone(),
                Mapped::new(&reported.command, 0),
                reported.extent(),
            )
            .0
        });

        let written = script
            .origin()
            .map(|origin| origin.instruction().step_name());
        if let Some(step) = evidence.step {
            script.variables.extend(from_step_name(
                written.as_ref().unwrap_or(&reported.command),
                &step.instruction,
            ));
        }
        if let Invocation::Joined(bytes) = &evidence.process.invocation {
            script.raw = raw_bytes(bytes, script.text());
        }
        script
    }

    /// The script of a `RUN` instruction. `None` for any other instruction.
    pub fn from_instruction(
        dockerfile: &Rc<Dockerfile>,
        index: usize,
        arguments: &[(String, String)],
    ) -> Option<Self> {
        Self::of_instruction(dockerfile, index, arguments, None)
    }

    /// The script of the `RUN` instruction behind a step, with the values that the step's name shows.
    pub fn of_step(
        dockerfile: &Rc<Dockerfile>,
        step: &StepName,
        arguments: &[(String, String)],
    ) -> Option<Self> {
        let index = dockerfile.instruction_of(step)?;
        let mut script = Self::from_instruction(dockerfile, index, arguments)?;
        script.variables.extend(from_step_name(
            &dockerfile.instructions[index].step_name(),
            &step.instruction,
        ));
        Some(script)
    }

    /// The script in a step's name, for a log that has no more of it. Variables are already substituted.
    pub fn from_step_name(step: &StepName) -> Option<Self> {
        let dockerfile = Rc::new(one_instruction(&step.instruction));
        dockerfile
            .instructions
            .first()
            .filter(|instruction| instruction.heredocs.is_empty())?;
        let mut script = Self::from_instruction(&dockerfile, 0, &[])?;
        script.sources[0].origin = None;
        Some(script)
    }

    fn of_instruction(
        dockerfile: &Rc<Dockerfile>,
        index: usize,
        arguments: &[(String, String)],
        reported: Option<&Reported>,
    ) -> Option<Self> {
        let instruction = &dockerfile.instructions[index];
        let (interpreter, command) = match instruction.run_form()? {
            RunForm::Shebang(body) => (invocation::from_shebang(&body.text), body),
            RunForm::Exec(words) => {
                let Reported {
                    interpreter,
                    command,
                    ..
                } = Reported::from_arguments(&words);
                let start = instruction.arguments.origin(0);
                let at = instruction
                    .arguments
                    .text
                    .find(&command)
                    .map(|at| instruction.arguments.slice(at..at + command.len()));
                (
                    interpreter,
                    at.unwrap_or_else(|| {
                        Mapped::new(&command, 0).through(&Mapped::new("[", start))
                    }),
                )
            }
            RunForm::Shell(written) => {
                let interpreter = match reported.map(|reported| &reported.interpreter) {
                    Some(known @ (Interpreter::Shell(_) | Interpreter::Other(_)))
                        if !reported?.lacks_body =>
                    {
                        known.clone()
                    }
                    _ => declared_shell(dockerfile, index),
                };
                // The error is exact unless it lost something on its way here.
                let exact = reported.filter(|reported| !reported.cut && !reported.lacks_body);
                let copy = exact.and_then(|reported| written.trace_copy(&reported.command, false));
                let collapsed = |copy: &Mapped| {
                    copy.text.len() < written.text.len() && !copy.text.contains(CI_MASK)
                };
                (
                    interpreter,
                    copy.filter(|copy| !collapsed(copy)).unwrap_or(written),
                )
            }
        };
        let (mut script, text) = Self::unwrap(interpreter, command, Extent::Whole);
        script.variables = dockerfile.variables_at(index, arguments);
        script.sources[0].origin = Some(Origin {
            dockerfile: Rc::clone(dockerfile),
            instruction: index,
            text,
        });
        Some(script)
    }

    /// Parses the text, and steps into it while it is nothing but a heredoc fed to another shell.
    fn unwrap(mut interpreter: Interpreter, mut text: Mapped, extent: Extent) -> (Self, Mapped) {
        let mut condition = Condition {
            cut: extent == Extent::Cut,
            ..Condition::default()
        };
        let syntax = loop {
            let syntax = match &interpreter {
                _ if extent == Extent::Missing => break Syntax::default(),
                Interpreter::Shell(_) => parse::parse(&text.text, condition),
                Interpreter::Other(program) => break foreign_program(program, &text.text),
                Interpreter::None => break direct_call(&text.text),
            };
            let Some(inner) = syntax
                .only_command()
                .map(|id| &syntax[id])
                .and_then(|only| only.inner.as_ref())
                .filter(|inner| inner.shell.feed == Feed::Stdin)
            else {
                break syntax;
            };
            condition.expanded |= inner.expanded;
            interpreter = Interpreter::Shell(inner.shell.clone());
            text = inner.source.clone().through(&text);
        };
        (
            Self {
                sources: vec![SourceText::new(text.text.clone())],
                interpreter,
                syntax,
                extent,
                expanded: condition.expanded,
                variables: Variables::new(),
                raw: None,
            },
            text,
        )
    }
}

/// The lines around the marked ones can be the end of another instruction.
fn marked_lines(snippet: &Snippet) -> Dockerfile {
    let numbered = (snippet.source.first_line..).zip(snippet.source.text.split_inclusive('\n'));
    let text = numbered
        .filter(|(number, _)| snippet.marked.contains(number))
        .map(|(_, line)| line)
        .collect();
    Dockerfile::parse(Source {
        name: snippet.source.name.clone(),
        first_line: *snippet.marked.start(),
        text,
    })
}

fn declared_shell(dockerfile: &Dockerfile, index: usize) -> Interpreter {
    let declared = dockerfile
        .ancestry(index)
        .into_iter()
        .rfind(|instruction| instruction.keyword == Keyword::Shell);
    match declared
        .and_then(Instruction::json_arguments)
        .map(|words| invocation::split(&words.join(" ")).0)
    {
        Some(Interpreter::None) | None => Interpreter::Shell(Shell::named("/bin/sh")),
        Some(interpreter) => interpreter,
    }
}

fn single(command: Command) -> Syntax {
    Syntax {
        commands: vec![command],
        root: Node::Command(CommandId(0)),
    }
}

fn plain_words(text: &str) -> Vec<Word> {
    let ranges = crate::dockerfile::quoted_words(text);
    ranges
        .map(|span| Word {
            parts: vec![Part::Text(text[span.clone()].to_owned())],
            span: Span::in_step(span),
        })
        .collect()
}

fn direct_call(text: &str) -> Syntax {
    single(Command {
        span: Span::in_step(0..text.len()),
        words: plain_words(text),
        ..Command::default()
    })
}

/// A `#!` line is the call, and the whole text is what it reads. PowerShell and cmd have no such line.
fn foreign_program(program: &str, text: &str) -> Syntax {
    let Some(first_line) = text.lines().next().filter(|line| line.starts_with("#!")) else {
        return single(Command {
            kind: Kind::Unparsed,
            span: Span::in_step(0..text.len()),
            ..Command::default()
        });
    };
    let span = Span::in_step(0..first_line.len());
    let words = plain_words(program)
        .into_iter()
        .map(|word| Word { span, ..word })
        .collect();
    single(Command {
        span,
        words,
        redirects: vec![Redirect {
            stream: Stream::Stdin,
            target: Target::Text(Span::in_step(0..text.len())),
        }],
        ..Command::default()
    })
}

/// The bytes of `joined` that were read as `text`, when they are not valid UTF-8.
fn raw_bytes(joined: &[u8], text: &str) -> Option<Vec<u8>> {
    if !text.contains(char::REPLACEMENT_CHARACTER) {
        return None;
    }
    let mut invalid = joined.utf8_chunks().flat_map(|chunk| {
        let genuine = chunk
            .valid()
            .matches(char::REPLACEMENT_CHARACTER)
            .map(str::as_bytes);
        genuine.chain(Some(chunk.invalid()).filter(|bytes| !bytes.is_empty()))
    });
    let mut pieces = text.split(char::REPLACEMENT_CHARACTER);
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        bytes.extend(invalid.next()?.iter().chain(piece.as_bytes()));
    }
    Some(bytes)
}
