//! From a failed process, or from a `RUN` instruction, to the script that the innermost shell ran.

use std::rc::Rc;

use super::dockerfile::{Dockerfile, Instruction, RunForm};
use super::invocation::{self, Interpreter};
use super::mapped::Mapped;
use super::parse::{self, Condition};
use super::shell::{Feed, Shell};
use super::syntax::{Command, CommandId, Kind, Node, Part, Redirect, Stream, Syntax, Target, Word};
use super::{Extent, Origin, Script, Variables, variables};
use crate::log::{Invocation, Process, Snippet, Source, StepName};

const SHEBANG_FOLDER: &str = "/dev/pipes/";

/// What a log says of a failed process.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    pub process: &'a Process,
    pub snippet: Option<&'a Snippet>,
    pub step: Option<&'a StepName>,
    /// The build's `--build-arg` values.
    pub arguments: &'a [(String, String)],
}

/// The process as the error gives it.
struct Reported {
    interpreter: Interpreter,
    command: String,
    cut: bool,
    /// Only the instruction's first line is known, so a heredoc's body is not.
    lacks_body: bool,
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
        .unwrap_or_else(|| reported.alone());

        let written = script
            .origin
            .as_ref()
            .map(|origin| origin.dockerfile.instructions[origin.instruction].step_name());
        if let Some(step) = evidence.step {
            script.variables.extend(variables::from_step_name(
                written.as_ref().unwrap_or(&reported.command),
                &step.instruction,
            ));
        }
        if let Invocation::Joined(bytes) = &evidence.process.invocation {
            script.raw = raw_bytes(bytes, &script.text);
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
        script.variables.extend(variables::from_step_name(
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
        Self::from_instruction(&dockerfile, 0, &[]).map(|script| Self {
            origin: None,
            ..script
        })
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
                    copy.text.len() < written.text.len() && !copy.text.contains("***")
                };
                (
                    interpreter,
                    copy.filter(|copy| !collapsed(copy)).unwrap_or(written),
                )
            }
        };
        let (mut script, text) = Self::unwrap(interpreter, command, Extent::Whole);
        script.variables = dockerfile.variables_at(index, arguments);
        script.origin = Some(Origin {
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
            expanded: false,
        };
        let syntax = loop {
            let syntax = match &interpreter {
                _ if extent == Extent::Missing => break Syntax::default(),
                Interpreter::Shell(_) => parse::parse(&text.text, condition),
                Interpreter::Other(program) => break foreign_program(program, &text.text),
                Interpreter::None => break direct_call(&text.text),
            };
            let Some(inner) = only_command(&syntax)
                .and_then(|only| only.inner.as_ref())
                .filter(|inner| inner.shell.feed == Feed::Stdin)
            else {
                break syntax;
            };
            condition.expanded |= inner.expanded;
            interpreter = Interpreter::Shell(inner.shell.clone());
            text = inner.source.clone().through(&text);
        };
        let (expanded, line_ends) = (
            condition.expanded,
            memchr::memchr_iter(b'\n', text.text.as_bytes()).collect(),
        );
        (
            Self {
                text: text.text.clone(),
                interpreter,
                syntax,
                extent,
                expanded,
                origin: None,
                variables: Variables::new(),
                raw: None,
                line_ends,
            },
            text,
        )
    }
}

impl Reported {
    fn new(process: &Process) -> Self {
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

    fn from_arguments(words: &[String]) -> Self {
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

    fn alone(&self) -> Script {
        let extent = match self {
            _ if self.lacks_body || self.shebang_name().is_some() => Extent::Missing,
            Self { cut: true, .. } => Extent::Cut,
            _ => Extent::Whole,
        };
        Script::unwrap(
            self.interpreter.clone(),
            Mapped::new(&self.command, 0),
            extent,
        )
        .0
    }

    /// The instruction that ran this process. Several can have the same text, and a heredoc's name
    /// says little, so the snippet and the step's name decide among them.
    fn find_in(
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

fn one_instruction(text: &str) -> Dockerfile {
    let text = text.strip_prefix("ONBUILD ").unwrap_or(text);
    Dockerfile::parse(Source {
        name: String::new(),
        first_line: 1,
        text: text.to_owned(),
    })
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
        .rfind(|instruction| instruction.keyword == "SHELL");
    match declared
        .and_then(Instruction::json_arguments)
        .map(|words| invocation::split(&words.join(" ")).0)
    {
        Some(Interpreter::None) | None => Interpreter::Shell(Shell::named("/bin/sh")),
        Some(interpreter) => interpreter,
    }
}

fn only_command(syntax: &Syntax) -> Option<&Command> {
    match syntax.root.children().collect::<Vec<_>>().as_slice() {
        [Node::Command(id)] => Some(&syntax[*id]),
        _ => None,
    }
}

fn single(command: Command) -> Syntax {
    Syntax {
        commands: vec![command],
        root: Node::Command(CommandId(0)),
    }
}

fn plain_words(text: &str) -> Vec<Word> {
    let ranges = super::dockerfile::quoted_words(text);
    ranges
        .map(|span| Word {
            parts: vec![Part::Text(text[span.clone()].to_owned())],
            span,
        })
        .collect()
}

fn direct_call(text: &str) -> Syntax {
    single(Command {
        span: 0..text.len(),
        words: plain_words(text),
        ..Command::default()
    })
}

/// A `#!` line is the call, and the whole text is what it reads. PowerShell and cmd have no such line.
fn foreign_program(program: &str, text: &str) -> Syntax {
    let Some(first_line) = text.lines().next().filter(|line| line.starts_with("#!")) else {
        return single(Command {
            kind: Kind::Unparsed,
            span: 0..text.len(),
            ..Command::default()
        });
    };
    let span = 0..first_line.len();
    let words = plain_words(program)
        .into_iter()
        .map(|word| Word {
            span: span.clone(),
            ..word
        })
        .collect();
    single(Command {
        span,
        words,
        redirects: vec![Redirect {
            stream: Stream::Stdin,
            target: Target::Text(0..text.len()),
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
