//! What a command touches, and so what it can break further on.

use super::mentions::Mentions;
use crate::dockerfile::substitute;
use crate::grammar::lists::changes::environment::{COMPILER_PREFIXES, COMPILERS, NODE_PROGRAMS};
use crate::grammar::lists::changes::programs::{
    BUILD_THE_FOLDER, FILE_TOOLS, FILL_THE_FOLDER, ONLY_LOOK,
};
use crate::grammar::weights::changes::dependency;
use crate::script::Script;
use crate::shell::syntax::{CommandId, Kind, Word};
use crate::shell::{Builtin, references};
use crate::text::base_name;
use crate::text::unversioned;

#[derive(Clone, Default)]
pub struct Effects {
    pub program: String,
    names: Mentions,
    pub reads: Vec<String>,
    pub sets: Vec<String>,
    pub leaves_traces: bool,
    /// It prints a message, and cannot fail.
    pub only_talks: bool,
    /// It runs code that is not in the script, and can read any variable.
    pub is_opaque: bool,
}

impl Effects {
    pub fn of_command(script: &Script, id: CommandId) -> Self {
        use Builtin::{Colon, Command, Echo, Exec, Printf, Read, True, Unset};
        let command = &script.syntax[id];
        let program = base_name(command.program().unwrap_or_default());
        let body = command.heredoc().filter(|_| command.inner.is_none());
        let body = body.map(|body| script.slice(body)).unwrap_or_default();
        let (builtin, has_files) = (Builtin::named(program), command.files().next().is_some());
        let acts = command.kind == Kind::Simple && !ONLY_LOOK.contains(&program);
        let runs_code =
            builtin.is_none_or(|it| it.runs_unread_text() || matches!(it, Command | Exec));

        // A program's name ties it to whatever installs it, but not to each other use of it.
        let skipped = usize::from(command.program() == Some(program));
        let expanded = |word: &Word| substitute(script.slice(word.span), &script.variables);
        let words: Vec<String> = command.all_words().skip(skipped).map(expanded).collect();
        let takes_names = builtin.is_some_and(|it| it.declares() || matches!(it, Read | Unset));
        let named = command.words.iter().skip(1).filter(|_| takes_names);
        let sets = (command.assigned().map(|it| &*it.name)).chain(named.filter_map(Word::literal));
        let reads = references::names(script.command_text(id)).chain(references::names(body));
        Self {
            program: program.to_owned(),
            names: Mentions::of(words.iter().map(String::as_str).chain([body])),
            reads: reads.map(str::to_owned).collect(),
            sets: sets.map(str::to_owned).collect(),
            leaves_traces: has_files || acts,
            only_talks: !has_files && matches!(builtin, Some(Echo | Printf | True | Colon)),
            is_opaque: acts
                && runs_code
                && !command.words.is_empty()
                && !FILE_TOOLS.contains(&program),
        }
    }

    /// For an instruction, or anything else that is not a command.
    pub fn of_text(text: &str) -> Self {
        Self {
            names: Mentions::of([text]),
            reads: references::names(text).map(str::to_owned).collect(),
            leaves_traces: true,
            ..Self::default()
        }
    }

    /// How likely it is that a later command depends on this one, from 0 to 1.
    pub fn feeds(&self, later: &Self) -> f64 {
        let own = self.program.as_str();
        let by_program = match later.program.as_str() {
            _ if self.sets.iter().any(|it| later.reads.contains(it)) => {
                return dependency::VARIABLE;
            }
            _ if !self.leaves_traces => return 0.0,
            "" => 0.0,
            program if self.provides(program) => dependency::PROGRAM,
            it if FILL_THE_FOLDER.contains(&own) && BUILD_THE_FOLDER.contains(&it) => {
                dependency::FOLDER
            }
            program if program == own && !FILE_TOOLS.contains(&own) => dependency::SAME_PROGRAM,
            _ => 0.0,
        };
        self.names.affinity(&later.names).max(by_program)
    }

    /// It installs the program, or writes its settings.
    pub fn provides(&self, program: &str) -> bool {
        let family = unversioned(program.split('-').next().unwrap_or(program));
        !program.is_empty() && self.names.has_word(&program.replace('_', "-"))
            || self.names.has_file(program)
            || self.names.has_settings_of(family)
            || self.sets.iter().any(|name| steers(name, program))
    }
}

/// Whether a program is likely to read a variable from its environment.
pub fn steers(variable: &str, program: &str) -> bool {
    let (variable, program) = (variable.to_ascii_lowercase(), unversioned(program));
    let prefix = variable.split('_').next().unwrap_or_default();
    let is_for_compiler = variable.ends_with("flags") || COMPILER_PREFIXES.contains(&prefix);
    variable == "path"
        || variable.ends_with("_proxy")
        || program.len() >= 2 && prefix.starts_with(program)
        || prefix == "node" && NODE_PROGRAMS.contains(&program)
        || is_for_compiler && COMPILERS.contains(&program)
}
