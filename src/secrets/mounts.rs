//! Follows what a script reads from a secret mount, through its variables and files.

use std::collections::BTreeSet;

use crate::dockerfile::Mount;
use crate::script::Script;
use crate::shell::references;
use crate::shell::syntax::{Command, CommandId, Kind, Part, Stream, Target, Word};

const DEFAULT_FOLDER: &str = "/run/secrets";
/// A loop can hand a value to an earlier command, so the script is read more than once.
const ROUNDS: usize = 3;
/// Shells and images set these, so a secret file is not where they came from.
const USUAL_VARIABLES: [&str; 8] = [
    "PATH", "HOME", "PWD", "OLDPWD", "USER", "SHELL", "LANG", "TMPDIR",
];

/// The files and variables that hold a mounted secret, the way to one, or something made from one.
pub struct Mounts {
    pub are_declared: bool,
    files: BTreeSet<String>,
    variables: BTreeSet<String>,
}

impl Mounts {
    /// `flags` are those of a `RUN`.
    pub fn new(flags: &str) -> Self {
        let mut mounts = Self {
            are_declared: false,
            files: BTreeSet::new(),
            variables: BTreeSet::new(),
        };
        let declared = flags.split_whitespace().filter_map(Mount::parse);
        for mount in declared.filter(Mount::may_lend_secret) {
            mounts.are_declared = true;
            mounts.variables.extend(mount.env);
            mount.target.iter().for_each(|path| mounts.add_path(path));
        }
        mounts
    }

    pub fn add_variable(&mut self, name: &str) {
        self.variables.insert(name.to_owned());
    }

    /// By its last part, since a script can reach it from `~` or from the working directory.
    fn add_path(&mut self, path: &str) {
        if !path.starts_with("/dev/") {
            self.files
                .extend(names(path).next_back().map(str::to_owned));
        }
    }

    pub fn holds(&self, variable: &str) -> bool {
        self.variables.contains(variable)
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        text.contains(DEFAULT_FOLDER) || names(text).any(|name| self.files.contains(name))
    }

    /// Whether a value only says where a secret is.
    pub fn is_path(&self, value: &str) -> bool {
        value.starts_with('/') && !value.contains(' ') && self.is_named_in(value)
    }

    pub fn is_read_by(&self, text: &str) -> bool {
        self.is_named_in(text) || references::names(text).any(|name| self.holds(name))
    }

    /// Whether the command sets variables that only the secret's own text names.
    pub fn is_imported_by(&self, script: &Script, id: CommandId) -> bool {
        let command = &script.syntax[id];
        let is_nameless = || {
            let mut starts = command.words.iter().filter_map(|word| word.parts.first());
            starts.any(|part| !matches!(part, Part::Text(_)))
        };
        let imports = match command.program() {
            Some("." | "source" | "eval") => true,
            Some("export" | "declare") => is_nameless(),
            _ => false,
        };
        imports && self.is_read_by(script.command_text(id))
    }

    /// After an import that the trace does not show, any variable from nowhere may be one of its.
    pub fn add_unset_variables(&mut self, script: &Script) {
        let commands = &script.syntax.commands;
        let set: BTreeSet<&str> = commands.iter().flat_map(assigned).collect();
        let unset = references::names(script.text()).filter(|name| {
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
                self.add_variable(name);
            }
        }
        let functions = functions(script.text());
        for _ in 0..ROUNDS {
            if !self.is_read_by(script.text()) {
                return;
            }
            let is_fed = script.syntax.iter().any(|(id, command)| {
                (command.kind == Kind::Redirects || is_piped(script, command))
                    && self.is_read_by(script.command_text(id))
            });
            let mut is_piped_in = false;
            for (id, command) in script.syntax.iter() {
                let reads = is_piped_in || self.is_read_by(script.command_text(id));
                if reads || is_fed && reads_lines(command) {
                    self.follow_command(script, command, &functions);
                }
                is_piped_in = reads && is_piped(script, command);
            }
        }
    }

    fn follow_command(&mut self, script: &Script, command: &Command, functions: &BTreeSet<&str>) {
        for assignment in &command.assignments {
            let value = script.slice(assignment.value.span);
            if command.kind == Kind::ForHeader || self.is_read_by(value) {
                self.add_variable(&assignment.name);
            }
        }
        for word in declarations(command) {
            let text = script.slice(word.span);
            match text.split_once('=') {
                Some((name, value)) if self.is_read_by(value) => {
                    self.add_variable(name.trim_start_matches(['"', '\'']))
                }
                None if reads_lines(command) => self.add_variable(text),
                _ => {}
            }
        }
        let written = command.redirects.iter().filter_map(|redirect| {
            match (&redirect.target, redirect.stream) {
                (Target::File(file), Stream::Stdout) => Some(file),
                _ => None,
            }
        });
        let copies = matches!(command.program(), Some("cp" | "ln" | "install" | "tee"));
        for file in written.chain(command.words.last().filter(|_| copies)) {
            self.add_path(script.slice(file.span).trim_matches(['"', '\'']));
        }
        if command
            .program()
            .is_some_and(|name| functions.contains(name))
        {
            for (position, word) in command.words.iter().enumerate() {
                if self.is_read_by(script.slice(word.span)) {
                    self.add_variable(&position.to_string());
                }
            }
        }
        if reads_lines(command) {
            self.add_variable("REPLY");
        }
    }
}

/// The words of a text that could each name a file in a folder.
fn names(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    words.filter(|word| word.contains(char::is_alphanumeric))
}

fn functions(script: &str) -> BTreeSet<&str> {
    let before_brackets = script
        .rsplit("()")
        .skip(1)
        .map(|text| names(text).next_back());
    let after_keyword = script
        .split("function ")
        .skip(1)
        .map(|text| names(text).next());
    before_brackets.chain(after_keyword).flatten().collect()
}

pub fn is_piped(script: &Script, command: &Command) -> bool {
    let rest = script.text().get(command.span.end..).unwrap_or_default();
    let rest = rest.trim_start_matches([' ', '\t', '\\', '\n']);
    rest.starts_with('|') && !rest.starts_with("||")
}

fn reads_lines(command: &Command) -> bool {
    matches!(command.program(), Some("read" | "mapfile" | "readarray"))
}

/// The arguments of a command that sets variables through them.
fn declarations(command: &Command) -> &[Word] {
    let declares = matches!(
        command.program(),
        Some("export" | "local" | "declare" | "readonly" | "typeset")
    );
    if declares || reads_lines(command) {
        &command.words[1..]
    } else {
        &[]
    }
}

fn assigned(command: &Command) -> impl Iterator<Item = &str> {
    let declared = declarations(command)
        .iter()
        .filter_map(|word| match word.parts.first()? {
            Part::Text(text) => text.split('=').next(),
            _ => None,
        });
    let assignments = command.assignments.iter();
    declared.chain(assignments.map(|assignment| assignment.name.as_str()))
}
