//! A parsed script, and the places in it.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::calls::{Lookups, ScriptFile};
use crate::dockerfile::{Dockerfile, Instruction, Variables};
use crate::shell::invocation::foreign_shell;
use crate::shell::syntax::{CommandId, Kind, Node, Syntax};
use crate::shell::{Feed, Interpreter, Shell, SourceId, Span};
use crate::text::Mapped;

#[derive(Debug, Clone)]
pub struct Script {
    /// By [`SourceId`]. The first is what the step's innermost shell or interpreter ran.
    pub(super) sources: Vec<SourceText>,
    pub interpreter: Interpreter,
    pub syntax: Syntax,
    pub extent: Extent,
    /// An outer shell expanded the variables in `text` before the interpreter read it.
    pub expanded: bool,
    /// The builder put this many lines above the step's text, and the shell's messages count them.
    pub lines_added: u32,
    /// The ARG and ENV values that are known.
    pub variables: Variables,
    /// Set when calls are followed into script files.
    pub lookups: Option<Lookups>,
    /// Set when the script is not valid UTF-8, so that `text` differs from it.
    pub(super) raw: Option<Vec<u8>>,
}

#[derive(Debug, Clone)]
pub(super) struct SourceText {
    text: String,
    pub origin: Option<Origin>,
    pub file: Option<(ScriptFile, Node)>,
    line_ends: Vec<usize>,
}

impl SourceText {
    pub fn new(text: String) -> Self {
        Self {
            line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect(),
            text,
            origin: None,
            file: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// The error was cut short, and no Dockerfile had the rest.
    Cut,
    /// The error does not hold this kind of heredoc, and no Dockerfile had it.
    Missing,
}

/// Where a script is written.
#[derive(Debug, Clone)]
pub struct Origin {
    pub dockerfile: Rc<Dockerfile>,
    /// Index into the Dockerfile's instructions.
    pub instruction: usize,
    /// The script's text, mapped to the Dockerfile's.
    pub text: Mapped,
}

impl Origin {
    pub fn instruction(&self) -> &Instruction {
        &self.dockerfile.instructions[self.instruction]
    }
}

impl Script {
    pub(super) fn source(&self, id: SourceId) -> &SourceText {
        &self.sources[id.0 as usize]
    }

    /// What the step's innermost shell or interpreter ran.
    pub fn text(&self) -> &str {
        self.text_of(SourceId::STEP)
    }

    pub fn text_of(&self, source: SourceId) -> &str {
        &self.source(source).text
    }

    /// The step's text, and then that of each file.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|source| &*source.text)
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.origin_of(SourceId::STEP)
    }

    pub fn origin_of(&self, source: SourceId) -> Option<&Origin> {
        self.source(source).origin.as_ref()
    }

    /// Byte for byte as the interpreter got it.
    pub fn bytes(&self) -> &[u8] {
        self.raw.as_deref().unwrap_or(self.text().as_bytes())
    }

    pub fn command_text(&self, id: CommandId) -> &str {
        self.slice(self.syntax[id].span)
    }

    /// Its program as written, or else its first word, of which an assignment gives only the `name=`.
    /// A script that is not taken apart is named for its interpreter, as any part of it may be at fault.
    pub fn command_name(&self, id: CommandId) -> &str {
        let (command, text) = (&self.syntax[id], self.command_text(id));
        let first_word = || text.split_whitespace().next()?.split_inclusive('=').next();
        match (&command.kind, &self.interpreter) {
            (Kind::Unparsed, Interpreter::Other(name)) => foreign_shell(name).unwrap_or(name),
            (Kind::Redirects, _) => text,
            _ => command.program().or_else(first_word).unwrap_or_default(),
        }
    }

    pub fn slice(&self, span: Span) -> &str {
        let text = &self.source(span.source).text;
        text.get(span.range()).unwrap_or_default()
    }

    /// It is a file, or is more than one line long, so that a line number says something.
    pub fn has_lines(&self, source: SourceId) -> bool {
        source != SourceId::STEP || self.line_count(source) > 1
    }

    pub fn line_count(&self, source: SourceId) -> u32 {
        let end = self.text_of(source).trim_end().len();
        self.line(Span::new(source, end..end))
    }

    /// The line of its source that a span starts on, from 1.
    pub fn line(&self, span: Span) -> u32 {
        let line_ends = &self.source(span.source).line_ends;
        line_ends.partition_point(|&end| end < span.start) as u32 + 1
    }

    pub fn lines(&self, span: Span) -> RangeInclusive<u32> {
        self.line(span)..=self.line(span.with(span.end..span.end))
    }

    /// The line and the column at which a span starts, in the Dockerfile or the project's file.
    pub fn position(&self, span: Span) -> Option<(u32, u32)> {
        if let Some(origin) = self.origin_of(span.source) {
            return Some(origin.dockerfile.position(origin.text.origin(span.start)));
        }
        self.source(span.source)
            .file
            .as_ref()?
            .0
            .provenance
            .project_file()?;
        let before = self.slice(span.with(0..span.start)).rsplit('\n').next()?;
        Some((self.line(span), before.chars().count() as u32 + 1))
    }

    /// Whether an outer shell replaced this variable, which it does unless the `$` is escaped.
    pub fn is_expanded_outside(&self, name: &str) -> bool {
        let Some(origin) = self.origin() else {
            return false;
        };
        let written = &origin.dockerfile.source.text[origin.instruction().span.clone()];
        let escaped = [format!("\\${name}"), format!("\\${{{name}")];
        self.expanded && !escaped.iter().any(|it| written.contains(it))
    }

    /// It starts a shell on a script that is neither the `RUN`'s own heredoc nor all that the `RUN` does.
    pub fn is_embedded_call(&self, id: CommandId) -> bool {
        let command = &self.syntax[id];
        let is_alone = self.syntax.only_command() == Some(id);
        let feed = self.shell().map(|shell| shell.feed);
        let is_on_run_line = self.line(command.span) == 1
            && command.span.source == SourceId::STEP
            && feed == Some(Feed::Argument);
        let inner = command.inner.as_ref().filter(|_| !is_alone);
        inner.is_some_and(|inner| inner.shell.feed != Feed::Stdin || !is_on_run_line)
    }

    pub fn shell(&self) -> Option<&Shell> {
        match &self.interpreter {
            Interpreter::Shell(shell) => Some(shell),
            _ => None,
        }
    }
}
