//! Follows a secret through a script's variables, files and functions.

use std::collections::{BTreeMap, BTreeSet};

use super::bytes::is_one_of;
use crate::dockerfile::Mount;
use crate::grammar::lists::secrets::commands::{COPIERS, PRINTERS};
use crate::grammar::lists::secrets::names::USUAL_VARIABLES;
use crate::grammar::lists::secrets::values::USUAL_FOLDERS;
use crate::script::Script;
use crate::shell::syntax::{Command, CommandId, Kind, Node, Part, RedirectTarget, Stream};
use crate::shell::{Builtin, references};

const MOUNT_FOLDER: &str = "/run/secrets";
/// A loop or a function can hand a value to an earlier command, so the script is read again.
const MAX_ROUNDS: usize = 4;

/// What holds a secret, the way to one, or something made from one.
#[derive(Default, Clone, PartialEq)]
pub struct SecretFlow {
    pub has_mount: bool,
    /// By their last parts, since a script can reach a file from `~` or from the working directory.
    pub files: BTreeSet<String>,
    pub variables: BTreeSet<String>,
    /// The commands that read any of these, themselves or through a function or a `$(...)`.
    pub readers: BTreeSet<CommandId>,
    /// A command copies a secret file straight to the log.
    pub prints_file: bool,
    /// Each function, and whether its output may hold a secret.
    functions: BTreeMap<String, bool>,
    /// A pipe or a redirection carries a secret, so any `read` may get it.
    feeds_input: bool,
}

/// What a command's standard input and output are joined to.
#[derive(Clone, Copy, Default)]
struct Wiring {
    is_fed_secret: bool,
    is_captured: bool,
}

impl SecretFlow {
    /// `copies` are the files that earlier steps wrote a secret to.
    pub fn from_mounts(mounts: impl Iterator<Item = Mount>, copies: &BTreeSet<String>) -> Self {
        let mut flow = Self::default();
        flow.files.clone_from(copies);
        for mount in mounts.filter(Mount::may_lend_secret) {
            flow.has_mount = true;
            flow.variables.extend(mount.env);
            flow.add_path(&mount.target.unwrap_or_default());
        }
        flow
    }

    fn add_path(&mut self, path: &str) {
        let name = file_names(path).next_back();
        let is_file = |name: &&str| !is_one_of(name.as_bytes(), USUAL_FOLDERS);
        if !path.starts_with("/dev/") {
            self.files.extend(name.filter(is_file).map(str::to_owned));
        }
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        text.contains(MOUNT_FOLDER) || file_names(text).any(|name| self.files.contains(name))
    }

    /// Whether a value only says where a secret is.
    pub fn is_path(&self, value: &str) -> bool {
        value.starts_with('/') && !value.contains(' ') && self.is_named_in(value)
    }

    fn is_read_by(&self, text: &str) -> bool {
        self.is_named_in(text) || references::names(text).any(|name| self.variables.contains(name))
    }

    /// Whether a secret can come out of a command's `variable`, or else out of its `$(...)`.
    pub fn reaches(&self, script: &Script, id: CommandId, variable: Option<&str>) -> bool {
        let command = &script.syntax[id];
        let mut words = command.all_words().map(|word| script.slice(word.span));
        match variable {
            Some(name) => self.variables.contains(name),
            None if command.hides_commands => words.any(|text| self.is_read_by(text)),
            None => command
                .substitutions
                .iter()
                .any(|it| self.has_reader(&it.body)),
        }
    }

    fn has_reader(&self, node: &Node) -> bool {
        matches!(node, Node::Command(id) if self.readers.contains(id))
            || node.children().any(|child| self.has_reader(child))
    }

    /// Whether the command sets variables that only the secret's own text names: `. file`,
    /// `eval "$(cat file)"` or `export $(cat file)`.
    pub fn is_sourced_by(&self, script: &Script, id: CommandId) -> bool {
        let command = &script.syntax[id];
        let mut starts = command.words.iter().filter_map(|word| word.parts.first());
        let is_nameless = starts.any(|part| !matches!(part, Part::Text(_)));
        let sources = |it: Builtin| it.runs_unread_text() || it.declares() && is_nameless;
        self.readers.contains(&id) && command.builtin().is_some_and(sources)
    }

    /// After a sourced file that the trace does not show, any variable from nowhere may be from it.
    pub fn add_unset_variables(&mut self, script: &Script) {
        let assigned = script.syntax.commands.iter().flat_map(Command::assigned);
        let set: BTreeSet<&str> = assigned.map(|assignment| &*assignment.name).collect();
        let unset = script.texts().flat_map(references::names).filter(|name| {
            name.starts_with(char::is_alphabetic)
                && !set.contains(name)
                && !script.variables.contains_key(*name)
                && !USUAL_VARIABLES.contains(name)
        });
        self.variables.extend(unset.map(str::to_owned));
    }

    pub fn follow(&mut self, script: &Script) {
        for (name, value) in &script.variables {
            if self.is_named_in(value) {
                self.variables.insert(name.clone());
            }
        }
        for _ in 0..MAX_ROUNDS {
            let before = self.clone();
            self.visit(script, &script.syntax.root, Wiring::default());
            if *self == before {
                break;
            }
        }
    }

    /// Returns whether the node's output may hold a secret.
    fn visit(&mut self, script: &Script, node: &Node, mut wiring: Wiring) -> bool {
        match node {
            Node::Command(id) => return self.visit_command(script, *id, wiring),
            Node::Pipeline(stages) => {
                let is_captured = wiring.is_captured;
                for (index, stage) in stages.iter().enumerate() {
                    wiring.is_captured = is_captured || index + 1 < stages.len();
                    self.feeds_input |= wiring.is_fed_secret;
                    wiring.is_fed_secret |= self.visit(script, stage, wiring);
                }
                return wiring.is_fed_secret;
            }
            Node::Function { name, body } => {
                let reads = self.visit(script, body, wiring);
                *self.functions.entry(name.clone()).or_default() |= reads;
                return false;
            }
            Node::Redirected { redirects, body } => {
                self.feeds_input |= self.visit_command(script, *redirects, wiring);
                wiring.is_fed_secret = self.visit(script, body, wiring);
                return self.visit_command(script, *redirects, wiring);
            }
            Node::For { header, .. } | Node::Case { header, .. } => {
                self.visit_command(script, *header, wiring);
            }
            _ => {}
        }
        let children = node.children();
        children.fold(false, |any, child| self.visit(script, child, wiring) | any)
    }

    fn visit_command(&mut self, script: &Script, id: CommandId, wiring: Wiring) -> bool {
        let command = &script.syntax[id];
        let captured = Wiring {
            is_captured: true,
            ..wiring
        };
        let mut reads = wiring.is_fed_secret;
        for substitution in &command.substitutions {
            reads |= self.visit(script, &substitution.body, captured);
        }
        let inner = command.inner.iter().map(|inner| &inner.root);
        for node in inner.chain(command.handler.as_deref()) {
            reads |= self.visit(script, node, wiring);
        }
        let program = command.program().unwrap_or_default();
        let mut texts = [command.span].into_iter().chain(command.heredoc());
        let names_secret = texts.any(|span| self.is_read_by(script.slice(span)));
        self.prints_file |= names_secret
            && PRINTERS.contains(&program)
            && command.redirects.is_empty()
            && !wiring.is_captured;
        reads |= names_secret
            || self.functions.get(program) == Some(&true)
            || self.feeds_input && command.is(Builtin::Read);
        if reads {
            self.readers.insert(id);
            self.add_variables_of(script, id);
            self.add_files_of(script, command);
        }
        reads
    }

    fn add_variables_of(&mut self, script: &Script, id: CommandId) {
        let command = &script.syntax[id];
        let takes_input = command.kind == Kind::ForHeader || command.is(Builtin::Read);
        let substitutes = self.reaches(script, id, None);
        let assigned = command.assignments.iter().chain(&command.declared);
        let assigned = assigned.map(|assignment| (assignment.name.clone(), &assignment.value));
        // A function's arguments become `$1` and so on.
        let is_call = self
            .functions
            .contains_key(command.program().unwrap_or_default());
        let arguments = command.words.iter().filter(|_| is_call);
        let numbered = (0..)
            .map(|position: u32| position.to_string())
            .zip(arguments);
        for (name, word) in assigned.chain(numbered) {
            let is_substituted = substitutes && word.parts.iter().any(is_substitution);
            if takes_input || is_substituted || self.is_read_by(script.slice(word.span)) {
                self.variables.insert(name);
            }
        }
        if command.is(Builtin::Read) {
            self.variables.insert("REPLY".to_owned());
        }
    }

    fn add_files_of(&mut self, script: &Script, command: &Command) {
        for redirect in &command.redirects {
            if let (RedirectTarget::File(file), Stream::Stdout | Stream::Both) =
                (&redirect.target, redirect.stream)
            {
                self.add_path(script.slice(file.span).trim_start_matches(['"', '\'']));
            }
        }
        if let [_, sources @ .., target] = &command.words[..]
            && command
                .program()
                .is_some_and(|name| COPIERS.contains(&name))
        {
            // If the target is a folder, the copy keeps its name.
            let source = sources.last().map(|source| script.slice(source.span));
            let secret = source.filter(|path| self.is_named_in(path));
            self.add_path(secret.unwrap_or_default());
            self.add_path(script.slice(target.span));
        }
    }
}

pub fn is_substitution(part: &Part) -> bool {
    matches!(part, Part::Unknown { variable: None, .. })
}

/// The words of a text that could each name a file in a folder.
fn file_names(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    words.filter(|word| word.contains(char::is_alphanumeric))
}
