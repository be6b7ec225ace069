//! Puts probes around the commands of a `RUN`, and reads what they print.
//!
//! A command `c` becomes `{ probe; c; probe; }`. A probe prints the command's number, the status so
//! far and the commands that it runs inside, to a descriptor of its own, and leaves `$?` as it was.
//! Text is only ever added, and never a line break, so the shell's line numbers stay true.

mod culprit;
mod ending;
mod sites;
mod stop;
mod text;
mod trail;
mod verdict;

use std::cmp::Reverse;

use crate::dockerfile::RunForm;
use crate::log::Output;
use crate::script::{Extent, Origin, Script};
use crate::shell::Feed;
use crate::shell::syntax::Kind;
use sites::Sites;
pub use stop::{Stop, opening_script};
pub use text::PREFIX;
use text::{Layer, Wording};
pub use trail::Trail;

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

pub struct Probes<'a> {
    script: &'a Script,
    host: Host<'a>,
    sites: Sites,
    wording: Wording,
}

/// The text that the script is written in, and that probes are added to.
struct Host<'a> {
    script: &'a Script,
    origin: &'a Origin,
    /// For `RUN ["sh", "-c", "..."]`: the words, and which of them is the script.
    exec: Option<(Vec<String>, usize)>,
}

impl Host<'_> {
    fn text(&self) -> &str {
        match self.exec {
            Some(_) => self.script.text(),
            None => &self.origin.dockerfile.source.text,
        }
    }

    /// The commands that feed the script to its shell: `<<EOF bash`.
    fn wrapping(&self) -> String {
        let instruction = &self.origin.instruction();
        let Some(RunForm::Shell(whole) | RunForm::Shebang(whole)) = instruction.run_form() else {
            return String::new();
        };
        let characters = whole.text.char_indices();
        let front = characters.take_while(|&(at, _)| whole.origin(at) < self.at(0));
        front.map(|(_, character)| character).collect()
    }

    /// Where a byte of the script is.
    fn at(&self, offset: usize) -> usize {
        match self.exec {
            Some(_) => offset,
            None => self.origin.text.origin(offset),
        }
    }

    /// Where text can be put in front of a byte of the script: before any backslash that guards it.
    fn before(&self, offset: usize, layers: &[Layer]) -> usize {
        let front = &self.text()[..self.at(offset)];
        if layers.iter().any(|layer| layer.expands()) {
            front.trim_end_matches('\\').len()
        } else {
            front.len()
        }
    }

    fn after(&self, end: usize) -> usize {
        self.at(end - 1) + 1
    }

    /// The Dockerfile up to the end of this instruction, with the additions made.
    fn rewritten(&self, mut additions: Vec<(usize, String)>) -> String {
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

impl<'a> Probes<'a> {
    pub fn new(script: &'a Script) -> Result<Self, Unprobeable> {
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
        let host = Host {
            script,
            origin,
            exec,
        };
        Ok(Self {
            script,
            sites: Sites::find(&host)?,
            wording: Wording::new(script)?,
            host,
        })
    }

    /// The Dockerfile up to the probed step, so that nothing after it is built.
    pub fn dockerfile(&self) -> String {
        self.host.rewritten(self.additions(None))
    }

    pub fn read(&self, output: &Output) -> Trail<'_> {
        Trail::read(self, output)
    }

    /// In the order in which those at one place belong.
    fn additions(&self, stop: Option<&Stop>) -> Vec<(usize, String)> {
        let (host, wording) = (&self.host, &self.wording);
        let mut additions = Vec::new();
        for shell in &self.sites.shells {
            let is_file = self.script.shell().map(|shell| shell.feed) == Some(Feed::File);
            let start = match shell.started_by {
                None if is_file => self.script.text().find('\n').map_or(0, |end| end + 1),
                _ => shell.start,
            };
            let prelude = wording.prelude(shell.started_by, stop);
            additions.push((
                host.before(start, &shell.layers),
                text::quoted(prelude, &shell.layers),
            ));
        }
        for (&id, site) in &self.sites.commands {
            let (opening, closing) = wording.around(self.script, id, stop);
            additions.extend([
                (
                    host.before(site.span.start, &site.layers),
                    text::quoted(opening, &site.layers),
                ),
                (
                    host.after(site.span.end),
                    text::quoted(closing, &site.layers),
                ),
            ]);
        }
        // A probe overwrites PIPESTATUS, so commands read the copy that it makes first.
        for (at, _) in self.script.text().match_indices(text::PIPE_STATUS) {
            if self
                .sites
                .commands
                .values()
                .any(|site| site.span.contains(&at))
            {
                additions.push((host.at(at), format!("{PREFIX}_")));
            }
        }
        additions
    }
}
