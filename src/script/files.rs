//! The script files that a step calls, as further sources of its script.

use super::calls::ScriptFile;
use super::model::{Origin, Script, SourceText};
use crate::shell::SourceId;
use crate::shell::message::{self, ShellLine};
use crate::shell::parse::{self, Condition};
use crate::shell::syntax::{Command, CommandId, Node};
use crate::text::base_name;

impl Script {
    /// `origin` is the file's place in the Dockerfile, if it is written there.
    pub fn add_file(&mut self, file: ScriptFile, text: String, origin: Option<Origin>) -> SourceId {
        let source = SourceId(self.sources.len() as u32);
        let condition = Condition {
            source,
            cut: false,
            expanded: file.expanded,
        };
        let root = parse::parse_into(&mut self.syntax.commands, &text, condition);
        let mut added = SourceText::new(text);
        (added.origin, added.file) = (origin, Some((file, root)));
        self.sources.push(added);
        source
    }

    /// `None` for the step's own text.
    pub fn file(&self, source: SourceId) -> Option<&ScriptFile> {
        self.source(source).file.as_ref().map(|(file, _)| file)
    }

    pub fn files(&self) -> impl Iterator<Item = (SourceId, &ScriptFile)> {
        let sources = (0..self.sources.len() as u32).map(SourceId);
        sources.filter_map(|source| Some((source, self.file(source)?)))
    }

    pub fn has_files(&self) -> bool {
        self.sources.len() > 1
    }

    /// The commands that run a file.
    pub fn callers(&self, source: SourceId) -> impl Iterator<Item = CommandId> {
        let all = self.lookups.iter().flat_map(|lookups| &lookups.callers);
        all.filter(move |(file, _)| *file == source)
            .map(|&(_, id)| id)
    }

    /// The same script, in which a call of any other file is a call of a program.
    pub fn following(&self, is_followed: impl Fn(SourceId) -> bool) -> Self {
        let mut script = self.clone();
        if let Some(lookups) = &mut script.lookups {
            lookups.calls.retain(|_, entry| is_followed(entry.source));
            lookups.callers.retain(|&(source, _)| is_followed(source));
        }
        script
    }

    pub fn root(&self, source: SourceId) -> &Node {
        let file = self.source(source).file.as_ref();
        file.map_or(&self.syntax.root, |(_, root)| root)
    }

    pub fn commands_in(&self, source: SourceId) -> impl Iterator<Item = (CommandId, &Command)> {
        (self.syntax.iter()).filter(move |(_, command)| command.span.source == source)
    }

    pub fn source_of(&self, command: CommandId) -> SourceId {
        self.syntax[command].span.source
    }

    /// What a reader calls a source: a file of the project where it is in one.
    pub fn file_name(&self, source: SourceId) -> Option<&str> {
        let in_dockerfile = self.origin_of(source).map(|it| &*it.dockerfile.source.name);
        in_dockerfile.or(match self.file(source) {
            Some(file) => file.provenance.project_file().or(Some(&file.path)),
            None => None,
        })
    }

    /// Whether the container calls this source by that name, folders aside.
    pub fn is_named(&self, source: SourceId, name: &str) -> bool {
        (self.file(source)).is_some_and(|file| base_name(&file.path) == name)
    }

    /// A line as a message of the step's shell, or of one that runs its files.
    pub fn message<'a>(&self, line: &'a str) -> Option<ShellLine<'a>> {
        message::parse_among(line, |name| {
            self.files().any(|(id, _)| self.is_named(id, name))
        })
    }
}
