//! Which file a command would run, going by its words.

use crate::script::Call;
use crate::shell::{Builtin, Feed, Shell};
use crate::text::resolved;
use crate::tools::Knowledge;

pub struct CalledFile<'a> {
    pub call: &'a Call,
    /// As the command gives it.
    pub name: &'a str,
    pub reader: Reader,
    pub arguments: &'a [String],
}

/// What is asked to read the file.
pub enum Reader {
    /// `. file`.
    Caller,
    /// `bash -e file`.
    Shell(Shell),
    /// The file is the program, so its `#!` line decides.
    System,
}

impl<'a> CalledFile<'a> {
    /// `None` for a builtin, and for a shell that is given its script in another way.
    pub fn of(call: &'a Call, knowledge: &Knowledge) -> Option<Self> {
        let (reader, words) = match Builtin::named(call.words.first()?) {
            Some(Builtin::Source) => (Reader::Caller, &call.words[1..]),
            Some(Builtin::Exec | Builtin::Command) | None => {
                let words = &call.words[knowledge.profile(&call.words, "").program_at..];
                match Shell::from_command_line(words) {
                    Some((shell, at)) if shell.feed == Feed::File => {
                        (Reader::Shell(shell), &words[at..])
                    }
                    Some(_) => return None,
                    None => (Reader::System, words),
                }
            }
            Some(_) => return None,
        };
        let (name, arguments) = words.split_first()?;
        Some(Self {
            call,
            name,
            reader,
            arguments,
        })
    }

    pub fn path(&self) -> String {
        resolved(&self.call.folder, self.name)
    }

    /// The paths that are tried, in order.
    pub fn paths(&self) -> Vec<String> {
        let folders = self.call.search_path.split(':');
        let on_path = folders.map(|it| resolved(&resolved(&self.call.folder, it), self.name));
        match self.reader {
            _ if self.name.contains('/') => vec![self.path()],
            Reader::System => on_path.collect(),
            Reader::Shell(_) => [self.path()].into_iter().chain(on_path).collect(),
            Reader::Caller => on_path.chain([self.path()]).collect(),
        }
    }
}
