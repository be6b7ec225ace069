//! Rebuilds the script that a step ran, parses it, and maps it to its Dockerfile.

mod dockerfile;
mod invocation;
mod mapped;
mod parse;
mod rebuild;
mod reported;
mod rows;
mod shell;
mod steps;
pub mod syntax;
mod variables;

use std::ops::Range;
use std::rc::Rc;

pub use dockerfile::{Dockerfile, Heredoc, Instruction, RunForm};
pub use invocation::Interpreter;
pub use mapped::Mapped;
pub use rebuild::Evidence;
pub use shell::{Dialect, Feed, Options, Shell, base_name, is_shell};
use syntax::{CommandId, Kind, Syntax};
pub use variables::{Variables, from_step_name, substitute};

#[derive(Debug, Clone)]
pub struct Script {
    /// What the innermost shell or interpreter ran.
    pub text: String,
    pub interpreter: Interpreter,
    pub syntax: Syntax,
    pub extent: Extent,
    /// An outer shell expanded the variables in `text` before the interpreter read it.
    pub expanded: bool,
    pub origin: Option<Origin>,
    /// The ARG and ENV values that are known.
    pub variables: Variables,
    /// Set when the script is not valid UTF-8, so that `text` differs from it.
    raw: Option<Vec<u8>>,
    line_ends: Vec<usize>,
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
    /// Byte for byte as the interpreter got it.
    pub fn bytes(&self) -> &[u8] {
        self.raw.as_deref().unwrap_or(self.text.as_bytes())
    }

    pub fn command_text(&self, id: CommandId) -> &str {
        self.slice(self.syntax[id].span.clone())
    }

    /// Its program as written, or else its first word, of which an assignment gives only the `name=`.
    pub fn command_name(&self, id: CommandId) -> &str {
        if self.syntax[id].kind == Kind::Redirects {
            return self.command_text(id);
        }
        let first_word = self
            .command_text(id)
            .split_whitespace()
            .next()
            .unwrap_or_default();
        self.syntax[id]
            .program()
            .or_else(|| first_word.split_inclusive('=').next())
            .unwrap_or_default()
    }

    pub fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    /// It is more than one line long.
    pub fn has_lines(&self) -> bool {
        self.line(self.text.trim_end().len()) > 1
    }

    /// The line of the script that a byte is on, from 1.
    pub fn line(&self, offset: usize) -> u32 {
        self.line_ends.partition_point(|&end| end < offset) as u32 + 1
    }

    /// The Dockerfile line and column of a byte of the script.
    pub fn position(&self, offset: usize) -> Option<(u32, u32)> {
        self.origin
            .as_ref()
            .map(|origin| origin.dockerfile.position(origin.text.origin(offset)))
    }

    /// Whether an outer shell replaced this variable, which it does unless the `$` is escaped.
    pub fn is_expanded_outside(&self, name: &str) -> bool {
        let written = self
            .origin
            .as_ref()
            .map(|origin| &origin.dockerfile.source.text[origin.instruction().span.clone()]);
        self.expanded
            && written.is_some_and(|written| {
                !written.contains(&format!("\\${name}"))
                    && !written.contains(&format!("\\${{{name}"))
            })
    }

    /// It starts a shell on a script that is neither the `RUN`'s own heredoc nor all that the `RUN` does.
    pub fn is_embedded_call(&self, id: CommandId) -> bool {
        let command = &self.syntax[id];
        let is_alone = self.syntax.only_command() == Some(id);
        let is_on_run_line = self.line(command.span.start) == 1
            && self
                .shell()
                .is_some_and(|shell| shell.feed == Feed::Argument);
        command
            .inner
            .as_ref()
            .is_some_and(|inner| !(is_alone || inner.shell.feed == Feed::Stdin && is_on_run_line))
    }

    pub fn shell(&self) -> Option<&Shell> {
        match &self.interpreter {
            Interpreter::Shell(shell) => Some(shell),
            _ => None,
        }
    }
}
