//! Where a script stands in its Dockerfile, and how text is added to it there.

use std::cmp::Reverse;

use super::text::Layer;
use crate::dockerfile::RunForm;
use crate::script::{Extent, Origin, Script};
use crate::shell::syntax::Kind;

/// Why a script cannot be probed without risk to its meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unprobeable {
    #[error("it is not a shell script")]
    NotShell,
    #[error("its text is not in the Dockerfile")]
    NotWritten,
    #[error("part of it does not parse")]
    Unparsed,
    #[error("its lines end in CRLF")]
    CarriageReturns,
    #[error("it sets a DEBUG or RETURN trap")]
    WatchesCommands,
    #[error("the outer shell fills in whole commands of its heredoc")]
    Generated,
    #[error("it leaves no file descriptor free")]
    NoDescriptor,
}

/// The text that the script is written in, and that probes are added to.
pub struct Host<'a> {
    pub script: &'a Script,
    origin: &'a Origin,
    /// For `RUN ["sh", "-c", "..."]`: the words, and which of them is the script.
    exec: Option<(Vec<String>, usize)>,
}

impl<'a> Host<'a> {
    pub fn of(script: &'a Script) -> Result<Self, Unprobeable> {
        script.shell().ok_or(Unprobeable::NotShell)?;
        let origin = (script.origin()).filter(|_| script.extent == Extent::Whole);
        let origin = origin.ok_or(Unprobeable::NotWritten)?;
        if script.text().contains('\r') {
            return Err(Unprobeable::CarriageReturns);
        }
        let mut commands = script.syntax.commands.iter();
        if commands.any(|command| command.kind == Kind::Unparsed) {
            return Err(Unprobeable::Unparsed);
        }
        let exec = match origin.instruction().run_form() {
            Some(RunForm::Exec(words)) => {
                let index = words.iter().position(|word| *word == script.text());
                Some((words, index.ok_or(Unprobeable::Generated)?))
            }
            _ => None,
        };
        Ok(Self {
            script,
            origin,
            exec,
        })
    }

    pub fn text(&self) -> &str {
        match self.exec {
            Some(_) => self.script.text(),
            None => &self.origin.dockerfile.source.text,
        }
    }

    /// The commands that feed the script to its shell: `<<EOF bash`.
    pub fn wrapping(&self) -> String {
        let instruction = &self.origin.instruction();
        let Some(RunForm::Shell(whole) | RunForm::Shebang(whole)) = instruction.run_form() else {
            return String::new();
        };
        let characters = whole.text.char_indices();
        let front = characters.take_while(|&(at, _)| whole.origin(at) < self.at(0));
        front.map(|(_, character)| character).collect()
    }

    /// Where a byte of the script is.
    pub fn at(&self, offset: usize) -> usize {
        match self.exec {
            Some(_) => offset,
            None => self.origin.text.origin(offset),
        }
    }

    /// Where text can be put in front of a byte of the script: before any backslash that guards it.
    pub fn before(&self, offset: usize, layers: &[Layer]) -> usize {
        let front = &self.text()[..self.at(offset)];
        if layers.iter().any(|layer| layer.expands()) {
            front.trim_end_matches('\\').len()
        } else {
            front.len()
        }
    }

    pub fn after(&self, end: usize) -> usize {
        self.at(end - 1) + 1
    }

    /// The Dockerfile up to the end of this instruction, with the additions made.
    pub fn rewritten(&self, mut additions: Vec<(usize, String)>) -> String {
        let source = &self.origin.dockerfile.source.text;
        let instruction = &self.origin.instruction();
        let mut text = match self.exec {
            Some(_) => self.script.text().to_owned(),
            None => source[..instruction.span.end].to_owned(),
        };
        additions.reverse();
        additions.sort_by_key(|(at, _)| Reverse(*at));
        for (at, addition) in additions {
            text.insert_str(at, &addition);
        }
        let Some((mut words, index)) = self.exec.clone() else {
            return text;
        };
        words[index] = text;
        let front = &source[..instruction.arguments.origin(0)];
        format!("{front}{}\n", serde_json::Value::from(words))
    }
}
