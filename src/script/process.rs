//! A failed process as the log gives it, the instruction that ran it, and its script.

use std::borrow::Cow;
use std::rc::Rc;

use super::model::{Extent, Script};
use super::rebuild::{declared_shell, default_shell, plain_instruction, shell_of};
use crate::dockerfile::{Dockerfile, Instruction, Keyword, RunForm, StepName, from_step_name};
use crate::log::{Build, Failure, Invocation};
use crate::shell::{Interpreter, invocation};
use crate::text::{CI_MASK, Mapped};

/// BuildKit runs a heredoc that starts with `#!` as a file in this folder.
const SHEBANG_FOLDER: &str = "/dev/pipes/";

pub struct FailedProcess<'a> {
    build: &'a Build,
    step: Option<&'a StepName>,
    invocation: &'a Invocation,
    /// The snippet's marked lines. Those around them can be the end of another instruction.
    excerpt: Option<Rc<Dockerfile>>,
    interpreter: Interpreter,
    command: String,
    is_cut: bool,
    /// Only the instruction's first line is known, so a heredoc's body is not.
    lacks_body: bool,
}

impl<'a> FailedProcess<'a> {
    /// `None` for a failure in which no process ran.
    pub fn new(build: &'a Build, failure: &'a Failure) -> Option<Self> {
        let process = failure.process()?;
        let mut lacks_body = false;
        let (interpreter, mut command) = match &process.invocation {
            Invocation::Joined(bytes) => invocation::split(&String::from_utf8_lossy(bytes)),
            Invocation::Arguments(words) => invocation::split_words(words),
            Invocation::Instruction(text) => {
                // buildah's error gives the exec form without its quotes.
                let name = build.step_of(failure).map(|step| &step.name.instruction);
                let file = Dockerfile::of_instruction(
                    name.filter(|it| it.starts_with("RUN [\"")).unwrap_or(text),
                );
                let run = file.instructions.first();
                lacks_body = run.is_some_and(|run| !run.heredocs.is_empty());
                let text = run.map(|run| run.arguments.text.clone());
                match run.and_then(Instruction::json_arguments) {
                    Some(words) => invocation::split_words(&words),
                    None => (logged_shell(build, failure), text.unwrap_or_default()),
                }
            }
        };
        if process.truncated {
            command.truncate(before_ellipsis(&command).len());
        }
        let snippet = failure.snippet.as_ref();
        Some(Self {
            build,
            step: build.step_of(failure).map(|step| &step.name),
            invocation: &process.invocation,
            excerpt: snippet.map(|it| Rc::new(it.marked_lines())),
            interpreter,
            command,
            is_cut: process.truncated,
            lacks_body,
        })
    }

    pub fn command(&self) -> &str {
        self.shebang_name().unwrap_or(&self.command)
    }

    fn shebang_name(&self) -> Option<&str> {
        let name = self.command.strip_prefix(SHEBANG_FOLDER)?;
        (!name.contains(char::is_whitespace)).then_some(name)
    }

    fn extent(&self) -> Extent {
        match self.is_cut {
            _ if self.lacks_body || self.shebang_name().is_some() => Extent::Missing,
            true => Extent::Cut,
            false => Extent::Whole,
        }
    }

    /// The instruction that ran this process. Several can have the same text, and a heredoc's name
    /// says little, so the snippet and the step's name decide among them.
    pub fn instruction_in(&self, dockerfile: &Dockerfile) -> Option<usize> {
        let all = &dockerfile.instructions;
        let in_excerpt = self.excerpt.as_ref().map(|file| &file.instructions);
        let marked = in_excerpt.and_then(|all| all.first().filter(|run| self.is_run_by(run)));
        let is_partial = self.extent() != Extent::Whole;
        let mut matches = Vec::from_iter((0..all.len()).filter(|&at| self.is_run_by(&all[at])));
        if let Some(marked) = marked.filter(|_| is_partial) {
            matches.retain(|&at| same_bodies(&all[at], marked));
        }
        let step = self.step.filter(|_| matches.len() > 1 || self.is_cut);
        let named = step.and_then(|step| dockerfile.instruction_of(step));
        let name = step.map_or("", |step| before_ellipsis(&step.instruction));
        let has_name = |at: usize| {
            let heading = Mapped::new(&all[at].heading(), 0);
            named == Some(at) || heading.trace_copy(name, true).is_some()
        };
        // `set -eux; ...` is the start of many scripts, so a name that goes further must fit too.
        if self.is_cut && marked.is_none() && name.len() > self.command.len() {
            matches.retain(|&at| has_name(at));
        }
        let mut prefer = |wanted: &dyn Fn(usize) -> bool| {
            if matches.iter().any(|&at| wanted(at)) {
                matches.retain(|&at| wanted(at));
            }
        };
        prefer(&|at| marked.is_some_and(|marked| marked.lines.start() == all[at].lines.start()));
        prefer(&|at| named == Some(at));
        prefer(&|at| step.is_some_and(|step| dockerfile.is_in_stage(at, step)));
        let (&first, rivals) = matches.split_first()?;
        let is_settled = !is_partial || rivals.iter().all(|&at| same_bodies(&all[first], &all[at]));
        is_settled.then_some(first)
    }

    fn is_run_by(&self, instruction: &Instruction) -> bool {
        let is_trigger = self.step.is_some_and(|it| it.keyword() == Keyword::Onbuild);
        let instruction = if is_trigger {
            instruction.triggered()
        } else {
            Cow::Borrowed(instruction)
        };
        let is_copied = |written: &Mapped| written.trace_copy(&self.command, self.is_cut).is_some();
        match instruction.run_form() {
            None => false,
            Some(_) if self.lacks_body => is_copied(&instruction.arguments),
            Some(RunForm::Shebang(_)) => self.shebang_name() == Some(&instruction.heredocs[0].name),
            Some(RunForm::Exec(words)) => {
                is_copied(&Mapped::new(&invocation::split_words(&words).1, 0))
            }
            Some(RunForm::Shell(written)) => {
                let before = self.command.strip_suffix(&written.text);
                is_copied(&written)
                    || before.is_some_and(|words| self.interpreter.is_preamble(words))
            }
        }
    }

    /// The script, placed at an instruction that [`Self::instruction_in`] found, else in the snippet.
    pub fn script(&self, written: Option<(&Rc<Dockerfile>, usize)>) -> Script {
        let excerpt = self.excerpt.as_ref();
        let written = written.or_else(|| Some((excerpt?, self.instruction_in(excerpt?)?)));
        let script = written.and_then(|(file, index)| self.script_at(file, index));
        let mut script = script.unwrap_or_else(|| self.logged_script());
        if let Some(step) = self.step {
            let name = written.map(|(file, index)| file.instructions[index].step_name());
            let shown = from_step_name(name.as_ref().unwrap_or(&self.command), &step.instruction);
            script.variables.extend(shown);
        }
        let is_heredoc =
            |step: &StepName| step.instruction.ends_with("...)") && step.instruction.contains("<<");
        script.lines_added = u32::from(
            self.build.is_buildah && self.step.is_some_and(is_heredoc) && !script.expanded,
        );
        if let Invocation::Joined(bytes) = self.invocation {
            script.raw = raw_bytes(bytes, script.text());
        }
        script
    }

    /// A cut error is continued from the step's name. That can have been cut too, by a terminal and
    /// without a mark, so the script does not count as whole.
    fn logged_script(&self) -> Script {
        let step = self.step.filter(|_| self.is_cut);
        let name = step.map_or("", |step| before_ellipsis(&step.instruction));
        let name = Dockerfile::of_instruction(name);
        let run = plain_instruction(&name);
        let longer = run.filter(|run| run.arguments.trace_copy(&self.command, true).is_some());
        let text = Mapped::new(longer.map_or(&self.command, |run| &run.arguments.text), 0);
        Script::parse(self.interpreter.clone(), text, self.extent(), None)
    }

    fn script_at(&self, dockerfile: &Rc<Dockerfile>, index: usize) -> Option<Script> {
        let mut instruction = dockerfile.instructions[index].triggered().into_owned();
        if let Some(line_end) = self.line_end() {
            for heredoc in &mut instruction.heredocs {
                heredoc.body = with_line_ends(&heredoc.body, line_end);
            }
        }
        let mut form = instruction.run_form()?;
        if let (RunForm::Shell(written), Extent::Whole) = (&mut form, self.extent()) {
            // The error is exact, unless its runs of spaces were collapsed on its way here.
            let length = |text: &Mapped| text.text.replace('\r', "").len();
            let is_exact =
                |copy: &Mapped| length(copy) >= length(written) || copy.text.contains(CI_MASK);
            if let Some(copy) = written.trace_copy(&self.command, false).filter(is_exact) {
                *written = copy;
            }
        }
        let shell = match &self.interpreter {
            _ if self.build.ignores_shell => default_shell(),
            logged
                if *logged != Interpreter::None
                    && !matches!(self.invocation, Invocation::Instruction(_)) =>
            {
                logged.clone()
            }
            _ => declared_shell(dockerfile, index),
        };
        let arguments = &self.build.arguments;
        Some(Script::of_run(dockerfile, index, form, shell, arguments))
    }

    /// The line end that the built heredocs had, where the log shows it. Git can have checked the
    /// file out with the other.
    fn line_end(&self) -> Option<&'static str> {
        let shown = match (&self.excerpt, self.extent()) {
            _ if self.build.dockerfile.is_some() => return None,
            (Some(excerpt), Extent::Missing) => &excerpt.source.text,
            _ => &self.command,
        };
        // BuildKit itself ends the line that opens a heredoc, always with LF.
        let mut lines = shown.split_inclusive('\n');
        let line = lines.find(|line| line.ends_with('\n') && !line.contains("<<"))?;
        Some(if line.ends_with("\r\n") { "\r\n" } else { "\n" })
    }
}

/// For an error that names only the instruction.
fn logged_shell(build: &Build, failure: &Failure) -> Interpreter {
    let before = &build.steps[..failure.step.unwrap_or(0)];
    let scope = build.step_of(failure).map(|step| &step.name.scope);
    let in_stage = before
        .iter()
        .map(|step| &step.name)
        .filter(|it| Some(&it.scope) == scope);
    let last = { in_stage }
        .rfind(|it| it.keyword() == Keyword::Shell)
        .filter(|_| !build.ignores_shell);
    let file = Dockerfile::of_instruction(last.map_or("", |it| &it.instruction));
    shell_of(file.instructions.first())
}

/// Whoever shortens a command marks the place: `set -eux; ...`.
fn before_ellipsis(text: &str) -> &str {
    let cut = text.strip_suffix("...").or(text.strip_suffix('…'));
    cut.map_or(text, str::trim_end)
}

fn with_line_ends(body: &Mapped, line_end: &str) -> Mapped {
    let (mut changed, mut start) = (Mapped::default(), 0);
    for line in body.text.split_inclusive('\n') {
        let end = start + line.lines().next().map_or(0, str::len);
        changed.append(body, start..end);
        if line.ends_with('\n') {
            changed.push(line_end, body.origin(end));
        }
        start += line.len();
    }
    changed
}

fn same_bodies(one: &Instruction, other: &Instruction) -> bool {
    let is_same = |one: &Mapped, other: &Mapped| one.trace_copy(&other.text, false).is_some();
    let mut heredocs = one.heredocs.iter().zip(&other.heredocs);
    is_same(&one.arguments, &other.arguments)
        && heredocs.all(|(one, other)| is_same(&one.body, &other.body))
}

/// The bytes of `joined` that were read as `text`, when they are not valid UTF-8.
fn raw_bytes(joined: &[u8], text: &str) -> Option<Vec<u8>> {
    if !text.contains(char::REPLACEMENT_CHARACTER) {
        return None;
    }
    let mut invalid = joined.utf8_chunks().flat_map(|chunk| {
        let genuine = chunk.valid().matches(char::REPLACEMENT_CHARACTER);
        let invalid = Some(chunk.invalid()).filter(|bytes| !bytes.is_empty());
        genuine.map(str::as_bytes).chain(invalid)
    });
    let mut pieces = text.split(char::REPLACEMENT_CHARACTER);
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        bytes.extend(invalid.next()?.iter().chain(piece.as_bytes()));
    }
    Some(bytes)
}
