//! Which commands get probes, and what stands around each of them in the script.

use std::collections::BTreeMap;
use std::ops::Range;

use super::host::{Host, Unprobeable};
use super::text::Layer;
use crate::script::Script;
use crate::shell::syntax::{Command, CommandId, InnerScript, Kind, Node, Part, Word};
use crate::shell::{Builtin, Feed, ShellOptions, SourceId};

/// The code that a command is a direct part of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Script,
    Function,
    Substitution,
    /// The script of `sh -c`.
    Shell,
    File,
    Trap,
}

/// A pipeline that a command is in, and its part in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Member {
    /// The pipeline's first command.
    pub pipeline: Option<CommandId>,
    pub index: usize,
    pub of: usize,
    /// It can run many times for one start of the pipeline, as in `a | while read ...`.
    pub in_loop: bool,
}

#[derive(Debug, Clone, Default)]
pub struct ProbeSite {
    pub span: Range<usize>,
    pub owner: Owner,
    /// Outermost first, within the owner.
    pub pipelines: Vec<Member>,
    pub layers: Vec<Layer>,
    in_backticks: bool,
}

/// A shell whose commands have probes.
pub struct ProbedShell {
    pub source: SourceId,
    /// For a file, the first command that runs it.
    pub started_by: Option<CommandId>,
    pub start: usize,
    pub layers: Vec<Layer>,
}

#[derive(Default)]
pub struct Sites {
    pub commands: BTreeMap<CommandId, ProbeSite>,
    pub shells: Vec<ProbedShell>,
}

impl Sites {
    pub(super) fn find(hosts: &[Host]) -> Result<Self, Unprobeable> {
        let exports_function = |command: &Command| {
            let mut words = command.words.iter().filter_map(Word::literal);
            command.builtin().is_some_and(Builtin::declares)
                && words.any(|word| word.starts_with('-') && word.contains('f'))
        };
        let functions_travel = hosts.iter().flat_map(Host::commands).any(exports_function);
        let mut sites = Self::default();
        for host in hosts {
            let (script, root) = (host.script, host.script.root(host.source));
            let layers = heredoc_layers(&host.wrapping());
            if !layers.is_empty() && is_generated(script, root) {
                return Err(Unprobeable::Generated);
            }
            let caller = script.callers(host.source).next();
            let place = ProbeSite {
                owner: caller.map_or(Owner::Script, |_| Owner::File),
                layers,
                ..ProbeSite::default()
            };
            let mut walk = Walk {
                host,
                sites: &mut sites,
                options: script.shell().map(|it| it.options).unwrap_or_default(),
                functions_travel,
            };
            walk.shell(caller, host.start(), root, &place);
        }
        Ok(sites)
    }
}

struct Walk<'a> {
    host: &'a Host<'a>,
    sites: &'a mut Sites,
    /// `export -f` hands functions to shells that have no probe to call.
    functions_travel: bool,
    /// As written so far. `set -a` exports each function that is defined under it.
    options: ShellOptions,
}

impl ProbeSite {
    fn owned_by(&self, owner: Owner, layer: Option<Layer>) -> Self {
        Self {
            owner,
            layers: self.layers.iter().copied().chain(layer).collect(),
            in_backticks: self.in_backticks,
            ..Self::default()
        }
    }
}

impl Walk<'_> {
    fn shell(
        &mut self,
        started_by: Option<CommandId>,
        start: usize,
        root: &Node,
        place: &ProbeSite,
    ) {
        self.sites.shells.push(ProbedShell {
            source: self.host.source,
            started_by,
            start,
            layers: place.layers.clone(),
        });
        self.node(root, place);
    }

    fn node(&mut self, node: &Node, place: &ProbeSite) {
        match node {
            Node::Command(id) => self.command(*id, place),
            // Braces would put a subshell's process id in `$!`.
            Node::Background(_) => {}
            Node::Function { .. } if self.functions_travel || self.options.allexport => {}
            Node::Function { body, .. } => self.node(body, &place.owned_by(Owner::Function, None)),
            Node::Pipeline(members) => {
                for (index, member) in members.iter().enumerate() {
                    let mut inside = place.clone();
                    inside.pipelines.push(Member {
                        pipeline: node.first_command(),
                        index,
                        of: members.len(),
                        in_loop: false,
                    });
                    self.node(member, &inside);
                }
            }
            Node::For { .. } | Node::While { .. } => {
                let mut inside = place.clone();
                inside
                    .pipelines
                    .iter_mut()
                    .for_each(|member| member.in_loop = true);
                node.children().for_each(|child| self.node(child, &inside));
            }
            _ => node.children().for_each(|child| self.node(child, place)),
        }
    }

    fn command(&mut self, id: CommandId, place: &ProbeSite) {
        let script = self.host.script;
        let command = &script.syntax[id];
        if command.is(Builtin::Set) {
            let words = command.words[1..].iter().map_while(|word| word.literal());
            self.options.apply(&Vec::from_iter(words));
        }
        // `$(<file)` is not a command.
        let only_redirects = command.words.is_empty() && !command.redirects.is_empty();
        if command.span.is_empty() || only_redirects && place.owner == Owner::Substitution {
            return;
        }
        let text = script.text_of(self.host.source);
        let span = start_with_time(text, command.span.start)..command.span.end;
        self.sites.commands.insert(
            id,
            ProbeSite {
                span,
                ..place.clone()
            },
        );
        self.substitutions(command, place);
        if place.in_backticks {
            return;
        }
        if let Some(inner) = &command.inner {
            self.inner(id, inner, place);
        }
        if let Some(handler) = &command.handler
            && let Some(layer) = handler_quoting(script, command)
            && !(layer.expands() && is_generated(script, handler))
        {
            self.node(handler, &place.owned_by(Owner::Trap, Some(layer)));
        }
    }

    fn substitutions(&mut self, command: &Command, place: &ProbeSite) {
        let span =
            self.host.before(command.span.start, &place.layers)..self.host.after(command.span.end);
        let written = &self.host.text()[span];
        let is_escaped = |opener| {
            written.matches(opener).count() == written.matches(&format!("\\{opener}")).count()
        };
        // Unless they are escaped, an outer shell runs them while it expands this text.
        let are_ours = match place.layers.iter().filter(|layer| layer.expands()).count() {
            0 => true,
            1 => is_escaped("$(") && !written.contains('`'),
            _ => false,
        };
        let mut inside = place.owned_by(Owner::Substitution, None);
        inside.in_backticks |= written.contains('`');
        for substitution in &command.substitutions {
            if are_ours && !substitution.unordered && !command.hides_commands {
                self.node(&substitution.body, &inside);
            }
        }
    }

    fn inner(&mut self, id: CommandId, inner: &InnerScript, place: &ProbeSite) {
        let script = self.host.script;
        let layer = match inner.shell.feed {
            Feed::Argument if inner.expanded => Some(Layer::DoubleQuotes),
            Feed::Argument => Some(Layer::SingleQuotes),
            _ => heredoc_layers(script.command_text(id)).pop(),
        };
        let expands = layer.is_some_and(Layer::expands);
        if inner.source.text.is_empty() || expands && is_generated(script, &inner.root) {
            return;
        }
        let inside = place.owned_by(Owner::Shell, layer);
        let outer = std::mem::replace(&mut self.options, inner.shell.options);
        self.shell(Some(id), inner.source.origin(0), &inner.root, &inside);
        self.options = outer;
    }
}

/// One for each heredoc that `text` opens with an unquoted name. The parser calls a heredoc
/// expanded only if it has something to expand, and probes always have.
fn heredoc_layers(text: &str) -> Vec<Layer> {
    let names = text
        .split("<<")
        .skip(1)
        .filter_map(|rest| rest.trim_start_matches('-').split_whitespace().next());
    let unquoted = names.filter(|name| !name.contains(['\'', '"', '\\']));
    unquoted.map(|_| Layer::Heredoc).collect()
}

/// To dash, `time` is a program, which cannot run braces.
fn start_with_time(text: &str, start: usize) -> usize {
    let front = text[..start].trim_end_matches([' ', '\t']);
    let front = front.strip_suffix(" -p").unwrap_or(front);
    let is_a_word = |before: &&str| {
        before
            .chars()
            .last()
            .is_none_or(|c| " \t\n;&|('\"".contains(c))
    };
    front
        .strip_suffix("time")
        .filter(is_a_word)
        .map_or(start, str::len)
}

/// `None` unless the handler is one plain word or one quoted string.
fn handler_quoting(script: &Script, trap: &Command) -> Option<Layer> {
    let [_, handler, _, ..] = trap.words.as_slice() else {
        return None;
    };
    let written = script.slice(handler.span);
    let is_quoted = |quote: char| {
        let inside = written
            .strip_prefix(quote)
            .and_then(|rest| rest.strip_suffix(quote));
        inside.is_some_and(|inside| !inside.replace("\\\"", "").contains(quote))
    };
    let is_plain = |c: char| c.is_alphanumeric() || c == '_';
    match () {
        () if written.chars().all(is_plain) => Some(Layer::Word),
        () if is_quoted('\'') => Some(Layer::SingleQuotes),
        () => is_quoted('"').then_some(Layer::DoubleQuotes),
    }
}

/// Some command is nothing but expansions, which an outer shell can turn into any code, or none.
fn is_generated(script: &Script, node: &Node) -> bool {
    let Node::Command(id) = node else {
        return node.children().any(|child| is_generated(script, child));
    };
    let command = &script.syntax[*id];
    let mut parts = command.words.iter().flat_map(|word| &word.parts);
    command.kind == Kind::Simple
        && !command.words.is_empty()
        && !script.command_text(*id).starts_with('"')
        && parts.all(|part| !matches!(part, Part::Text(_)))
}
