//! What a command touches, and so what it can break further on.

use super::names::Names;
use crate::dockerfile::substitute;
use crate::script::Script;
use crate::shell::references;
use crate::shell::syntax::{CommandId, Kind};
use crate::text::base_name;

/// They change nothing that a later command could see, unless their output goes to a file.
#[rustfmt::skip]
const ONLY_LOOK: &[&str] = &[
    "echo", "printf", "true", ":", "ls", "cat", "test", "[", "grep", "pwd", "sleep", "date",
    "which", "command", "id", "uname", "exit",
];
const ONLY_TALK: [&str; 4] = ["echo", "printf", "true", ":"];
#[rustfmt::skip]
const FILE_TOOLS: &[&str] = &[
    "cp", "mv", "rm", "ln", "mkdir", "touch", "chmod", "chown", "sed", "tar", "curl", "wget",
    "echo", "printf", "cat",
];
/// What they unpack, fetch or generate is built by commands that name no file.
#[rustfmt::skip]
const FILL_THE_FOLDER: &[&str] = &[
    "tar", "unzip", "git", "patch", "configure", "cmake", "meson", "autoreconf", "autogen.sh",
];
#[rustfmt::skip]
const BUILD_THE_FOLDER: &[&str] = &[
    "configure", "make", "cmake", "meson", "ninja", "cargo", "go", "npm", "yarn", "pnpm", "mvn",
    "gradle", "gradlew", "bundle", "composer", "dotnet", "bazel", "patch",
];
const DECLARE: [&str; 6] = ["export", "local", "declare", "readonly", "read", "unset"];
#[rustfmt::skip]
const SET_THE_SCENE: &[&str] = &[
    "cd", "pushd", "popd", "set", "shopt", "source", ".", "umask",
];

#[derive(Default)]
pub struct Footprint {
    pub program: String,
    pub names: Names,
    pub reads: Vec<String>,
    pub sets: Vec<String>,
    pub leaves_traces: bool,
    /// It prints a message, and cannot fail.
    pub only_talks: bool,
    /// It changes the folder or the shell for whatever follows.
    pub sets_the_scene: bool,
}

impl Footprint {
    pub fn of_command(script: &Script, id: CommandId) -> Self {
        let command = &script.syntax[id];
        let program = base_name(command.program().unwrap_or_default());
        let body = command.heredoc().filter(|_| command.inner.is_none());
        let body = body.map(|body| script.slice(body)).unwrap_or_default();
        let written = script.command_text(id);
        let has_files = command.files().next().is_some();
        let is_known_program = command.program() == Some(program);

        // A program's name ties it to whatever installs it, but not to each other use of it.
        let skipped = usize::from(is_known_program);
        let words = command.all_words().skip(skipped);
        let words = words.map(|word| substitute(script.slice(word.span), &script.variables));
        let words: Vec<String> = words.collect();
        let declared = command
            .words
            .iter()
            .skip(1)
            .filter(|_| DECLARE.contains(&program));
        let declared = declared.filter_map(|word| script.slice(word.span).split('=').next());
        let assigned = command.assignments.iter().map(|a| a.name.as_str());
        Self {
            program: program.to_owned(),
            names: Names::of(words.iter().map(String::as_str).chain([body])),
            reads: [written, body]
                .into_iter()
                .flat_map(references::names)
                .map(str::to_owned)
                .collect(),
            sets: assigned.chain(declared).map(str::to_owned).collect(),
            leaves_traces: has_files
                || command.kind == Kind::Simple && !ONLY_LOOK.contains(&program),
            only_talks: !has_files && ONLY_TALK.contains(&program),
            sets_the_scene: SET_THE_SCENE.contains(&program),
        }
    }

    /// For an instruction, or anything else that is not a command.
    pub fn of_text(text: &str) -> Self {
        Self {
            names: Names::of([text]),
            reads: references::names(text).map(str::to_owned).collect(),
            leaves_traces: true,
            ..Self::default()
        }
    }

    /// How likely it is that a later command depends on this one, from 0 to 1.
    pub fn feeds(&self, later: &Self) -> f64 {
        if self.sets.iter().any(|name| later.reads.contains(name)) {
            return 0.9;
        }
        if !self.leaves_traces {
            return 0.0;
        }
        let by_program = match later.program.as_str() {
            "" => 0.0,
            program if self.provides(program) => 0.7,
            program
                if FILL_THE_FOLDER.contains(&self.program.as_str())
                    && BUILD_THE_FOLDER.contains(&program) =>
            {
                0.7
            }
            // `apt-get update` before `apt-get install`. Two `cp`s have only their files in common.
            program if program == self.program && !FILE_TOOLS.contains(&program) => 0.45,
            _ => 0.0,
        };
        self.names.affinity(&later.names).max(by_program)
    }

    /// It installs the program, or writes its settings.
    pub fn provides(&self, program: &str) -> bool {
        let family = program.split('-').next().unwrap_or(program);
        let family = family.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
        !program.is_empty() && self.names.has_word(&program.replace('_', "-"))
            || self.names.has_file(program)
            || self.names.has_settings_of(family)
            || self.sets.iter().any(|name| steers(name, program))
    }
}

/// Whether a program is likely to read a variable from its environment.
pub fn steers(variable: &str, program: &str) -> bool {
    let variable = variable.to_ascii_lowercase();
    let prefix = variable.split('_').next().unwrap_or_default();
    let program = program.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    let is_compiler = [
        "make",
        "cmake",
        "configure",
        "gcc",
        "g++",
        "cc",
        "clang",
        "ninja",
        "meson",
    ];
    let is_for_compiler = variable.ends_with("flags") || ["cc", "cxx", "pkg"].contains(&prefix);
    variable == "path"
        || variable.ends_with("_proxy")
        || program.len() >= 2 && prefix.starts_with(program)
        || prefix == "node" && ["npm", "npx", "yarn", "pnpm"].contains(&program)
        || is_for_compiler && is_compiler.contains(&program)
}
