//! Puts the code of probes in its places in a script.

use super::host::{Host, Unprobeable};
use super::sites::Sites;
use super::stop::Stop;
use super::text::{self, CUT_OFF, PREFIX, ProbeCode};
use crate::log::{Exit, Output};
use crate::script::Script;
use crate::shell::syntax::{Command, CommandId, Node};
use crate::shell::{Builtin, Feed, Options};

pub struct Probes<'a> {
    pub(super) script: &'a Script,
    pub(super) host: Host<'a>,
    pub(super) sites: Sites,
    pub(super) wording: ProbeCode,
}

impl<'a> Probes<'a> {
    pub fn new(script: &'a Script) -> Result<Self, Unprobeable> {
        Self::with_mark(script, 0)
    }

    /// `mark` should be new for each build, so that the step is never cached and no program prints it
    /// by chance.
    pub fn with_mark(script: &'a Script, mark: u32) -> Result<Self, Unprobeable> {
        let host = Host::of(script)?;
        let mut sites = Sites::find(&host)?;
        let mut exported = Vec::new();
        find_exported(script, &script.syntax.root, &mut false, &mut exported);
        sites.commands.retain(|id, _| !exported.contains(id));
        (sites.shells).retain(|shell| shell.started_by.is_none_or(|id| !exported.contains(&id)));
        Ok(Self {
            script,
            host,
            sites,
            wording: ProbeCode::new(script, mark).ok_or(Unprobeable::NoDescriptor)?,
        })
    }

    /// The Dockerfile up to the probed step, so that nothing after it is built.
    pub fn dockerfile(&self) -> String {
        self.host.rewritten(self.additions(None))
    }

    /// What the step would have printed without probes.
    pub fn strip(&self, output: &Output) -> Output {
        self.wording.strip(output)
    }

    /// Whether a probe found all its descriptors taken, and ended the script.
    pub fn were_cut_off(&self, output: &Output, exit: Exit) -> bool {
        let mut statuses = output
            .lines()
            .filter_map(|line| self.wording.status_in(line.text));
        exit == Exit::Code(CUT_OFF) || statuses.any(|status| status == CUT_OFF)
    }

    /// In the order in which those at one place belong.
    pub(super) fn additions(&self, stop: Option<&Stop>) -> Vec<(usize, String)> {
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

/// Finds the commands of functions that are defined under `set -a`. bash hands their text to every
/// program, so they get no probes.
fn find_exported(script: &Script, node: &Node, exports_all: &mut bool, found: &mut Vec<CommandId>) {
    match node {
        Node::Function { body, .. } if *exports_all => list_commands(script, body, found),
        Node::Command(id) => {
            let command = &script.syntax[*id];
            *exports_all = sets_allexport(command).unwrap_or(*exports_all);
            if let Some(inner) = &command.inner {
                find_exported(script, &inner.root, &mut false, found);
            }
        }
        _ => (node.children()).for_each(|child| find_exported(script, child, exports_all, found)),
    }
}

fn list_commands(script: &Script, node: &Node, found: &mut Vec<CommandId>) {
    let Node::Command(id) = node else {
        return (node.children()).for_each(|child| list_commands(script, child, found));
    };
    found.push(*id);
    let command = &script.syntax[*id];
    let substituted = command.substitutions.iter().map(|part| &part.body);
    let inner = command.inner.iter().map(|inner| &inner.root);
    for part in substituted.chain(inner).chain(command.handler.as_deref()) {
        list_commands(script, part, found);
    }
}

/// `Some(true)` for `set -a`, and `Some(false)` for `set +a`.
fn sets_allexport(command: &Command) -> Option<bool> {
    let words = command
        .words
        .get(1..)
        .filter(|_| command.is(Builtin::Set))?;
    let words: Vec<&str> = words.iter().map_while(|word| word.literal()).collect();
    let (count, _) = Options::default().apply(&words);
    (0..count).rev().find_map(|at| {
        let letters = words[at].strip_prefix(['-', '+'])?;
        let is_named = letters.ends_with('o') && words.get(at + 1) == Some(&"allexport");
        (is_named || letters.contains('a')).then(|| words[at].starts_with('-'))
    })
}
