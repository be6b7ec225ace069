//! Where a script stands in its Dockerfile or its file, and how text is added to it there.

use std::cmp::Reverse;

use super::text::Layer;
use crate::dockerfile::RunForm;
use crate::script::{Extent, Origin, Provenance, Script};
use crate::shell::syntax::{Command, Kind, Word};
use crate::shell::{Builtin, Feed, Interpreter, SourceId};

const DIRECT_CALL: &str = "\"$@\"";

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

/// The text that one source of a script is written in, and that probes are added to.
pub struct Host<'a> {
    pub script: &'a Script,
    pub source: SourceId,
    /// Of the step, whichever source this is.
    pub origin: &'a Origin,
    form: Form,
}

enum Form {
    InDockerfile,
    /// `RUN ["sh", "-c", "..."]`: the words, and which of them is the script.
    Word(Vec<String>, usize),
    /// `RUN ["./build.sh"]`, which is given a shell to run in.
    Direct(Vec<String>),
    File,
}

impl<'a> Host<'a> {
    pub fn of_step(script: &'a Script) -> Result<Self, Unprobeable> {
        let is_direct = script.interpreter == Interpreter::None && script.has_files();
        (script.shell().is_some() || is_direct)
            .then_some(())
            .ok_or(Unprobeable::NotShell)?;
        let origin = (script.origin()).filter(|_| script.extent == Extent::Whole);
        let origin = origin.ok_or(Unprobeable::NotWritten)?;
        let form = match origin.instruction().run_form() {
            Some(RunForm::Exec(words)) if is_direct => Form::Direct(words),
            Some(RunForm::Exec(words)) => {
                let index = words.iter().position(|word| *word == script.text());
                Form::Word(words, index.ok_or(Unprobeable::Generated)?)
            }
            _ => Form::InDockerfile,
        };
        let source = SourceId::STEP;
        Self {
            script,
            source,
            origin,
            form,
        }
        .checked()
    }

    /// `None` unless the container is known to hold this very text, at a path that needs no quotes.
    pub fn of_file(&self, source: SourceId) -> Option<Self> {
        let file = self.script.file(source)?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-+@".contains(c);
        let is_known = matches!(file.provenance, Provenance::Project(_) | Provenance::Inline);
        let has_commands = self.script.root(source).first_command().is_some();
        (is_known
            && file.doubt.is_none()
            && has_commands
            && !file.expanded
            && file.path.chars().all(is_plain))
        .then_some(())?;
        Self {
            source,
            form: Form::File,
            ..*self
        }
        .checked()
        .ok()
    }

    fn checked(self) -> Result<Self, Unprobeable> {
        let watches = |command: &Command| {
            let mut words = command.words.iter().filter_map(Word::literal);
            command.is(Builtin::Trap) && words.any(|word| matches!(word, "DEBUG" | "RETURN"))
        };
        if self.script.text_of(self.source).contains('\r') {
            Err(Unprobeable::CarriageReturns)
        } else if self
            .commands()
            .any(|command| command.kind == Kind::Unparsed)
        {
            Err(Unprobeable::Unparsed)
        } else if self.commands().any(watches) {
            Err(Unprobeable::WatchesCommands)
        } else {
            Ok(self)
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        let commands = self.script.syntax.commands.iter();
        commands.filter(|command| command.span.source == self.source)
    }

    pub fn text(&self) -> &str {
        match self.form {
            Form::InDockerfile => &self.origin.dockerfile.source.text,
            _ => self.script.text_of(self.source),
        }
    }

    /// Where the source's first command can start, which is after any `#!` line.
    pub fn start(&self) -> usize {
        let text = self.script.text_of(self.source);
        let has_shebang = match self.form {
            Form::File => text.starts_with("#!"),
            _ => self
                .script
                .shell()
                .is_some_and(|shell| shell.feed == Feed::File),
        };
        let first_end = text.find('\n').filter(|_| has_shebang);
        first_end.map_or(0, |end| end + 1)
    }

    /// The commands that feed the script to its shell: `<<EOF bash`.
    pub fn wrapping(&self) -> String {
        let form = self.origin.instruction().run_form();
        let (Form::InDockerfile, Some(RunForm::Shell(whole) | RunForm::Shebang(whole))) =
            (&self.form, form)
        else {
            return String::new();
        };
        let characters = whole.text.char_indices();
        let front = characters.take_while(|&(at, _)| whole.origin(at) < self.at(0));
        front.map(|(_, character)| character).collect()
    }

    /// Where a byte of the script is.
    pub fn at(&self, offset: usize) -> usize {
        match self.form {
            Form::InDockerfile => self.origin.text.origin(offset),
            _ => offset,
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

    /// A file, or the Dockerfile up to the end of this instruction, with the additions made.
    pub fn rewritten(&self, mut additions: Vec<(usize, String)>) -> String {
        let source = &self.origin.dockerfile.source.text;
        let instruction = &self.origin.instruction();
        additions.reverse();
        additions.sort_by_key(|(at, _)| Reverse(*at));
        let mut text = match self.form {
            Form::InDockerfile => source[..instruction.span.end].to_owned(),
            Form::Direct(_) => DIRECT_CALL.to_owned(),
            _ => self.text().to_owned(),
        };
        for (at, addition) in additions {
            let is_after_call = matches!(self.form, Form::Direct(_)) && at > 0;
            text.insert_str(
                if is_after_call { DIRECT_CALL.len() } else { at },
                &addition,
            );
        }
        let words = match &self.form {
            Form::InDockerfile | Form::File => return text,
            Form::Word(words, index) => [&words[..*index], &[text], &words[index + 1..]].concat(),
            Form::Direct(words) => [
                &["/bin/sh", "-c", &text, "sh"].map(str::to_owned),
                &words[..],
            ]
            .concat(),
        };
        let front = &source[..instruction.arguments.origin(0)];
        format!("{front}{}\n", serde_json::Value::from(words))
    }
}
