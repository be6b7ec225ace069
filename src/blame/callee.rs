//! What a command can start, which decides what it can print in the shell's name.

use super::graph::{Graph, Purpose, Site, SiteId};
use crate::grammar::lists::shell::{GENERATED_SCRIPTS, LEAF_UTILITIES, USER_SWITCHERS};
use crate::grammar::{PROGRAMS, WRAPPERS};
use crate::script::Script;
use crate::shell::syntax::{Command, CommandId, Kind, Word};
use crate::shell::{Builtin, is_shell};
use crate::text::base_name;

const MAX_WRAPPED_WORDS: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    /// A builtin or a utility such as `mkdir`, which starts no shell.
    Leaf,
    /// A well-known program such as `make`. It can start a shell, but that shell is not taken to
    /// trace until a record shows it.
    Program,
    /// Any other name, which may be a script on PATH.
    Unknown,
    /// A file, a shell, or text that is sourced. It can trace the very commands of the step.
    Script,
}

impl Callee {
    pub fn at(site: &Site, script: &Script) -> Self {
        let command = &script.syntax[site.command];
        let is_bash = site.around.is_bash(script);
        match site.purpose {
            // bash marks these records with `++`, so that they cannot pass for the step's.
            Purpose::Run if is_bash && command.builtin().is_some_and(Builtin::runs_unread_text) => {
                Self::Program
            }
            Purpose::Run => Self::of(command),
            Purpose::Launch => Self::Program,
            _ if command.hides_commands => Self::Program,
            _ => Self::Leaf,
        }
    }

    fn of(command: &Command) -> Self {
        match command.kind {
            Kind::Simple => Self::called(&command.words),
            Kind::Unparsed | Kind::Lost => Self::Script,
            _ => Self::Leaf,
        }
    }

    fn called(words: &[Word]) -> Self {
        let is_wrapper = |word: &Word| {
            word.literal()
                .is_some_and(|name| WRAPPERS.contains(&base_name(name)))
        };
        let is_setting = |word: &Word| {
            let text = word.outline();
            text.contains('=') || text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        let Some(first) = words.first() else {
            return Self::Leaf;
        };
        // In `sudo -u app ./run`, nothing says whether `app` or `./run` is the program.
        let wrapped = words
            .iter()
            .filter(|word| !is_wrapper(word) && !is_setting(word));
        let has_values = words.iter().any(|word| word.outline().starts_with('-'));
        let candidates = wrapped.take(if has_values { MAX_WRAPPED_WORDS } else { 1 });
        match is_wrapper(first) {
            true => candidates.map(Self::named).fold(Self::Program, Self::max),
            false => Self::named(first),
        }
    }

    fn named(program: &Word) -> Self {
        let Some(path) = program.literal() else {
            return Self::Script;
        };
        let name = base_name(path);
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_known = |name| {
            PROGRAMS
                .binary_search_by_key(&name, |&(known, _)| known)
                .is_ok()
        };
        let is_on_path =
            path == name || path.starts_with('/') && path.ends_with(&format!("bin/{name}"));
        match Builtin::named(path) {
            Some(builtin) if builtin.runs_unread_text() => Self::Script,
            Some(_) => Self::Leaf,
            None if GENERATED_SCRIPTS.contains(&name) => Self::Program,
            None if !is_on_path || name.ends_with(".sh") => Self::Script,
            None if is_shell(name) || USER_SWITCHERS.contains(&name) => Self::Script,
            None if LEAF_UTILITIES.contains(&name) => Self::Leaf,
            None if is_known(name) || is_known(unversioned) => Self::Program,
            None => Self::Unknown,
        }
    }
}

/// The first site after which a script's trace can arrive late: from `./a &`, `./a 2>&1 | tee log`
/// or `./a 2>log || cat log`.
pub fn late_trace_from(script: &Script, graph: &Graph) -> Option<SiteId> {
    let may_trace = |&id: &CommandId| Callee::of(&script.syntax[id]) >= Callee::Unknown;
    let has_tracing_job = graph.background_commands.iter().any(may_trace);
    let first = graph.sites.iter().position(|site| {
        let is_rerouted = site.around.stderr_rerouted && !site.around.stderr_discarded;
        is_rerouted && Callee::at(site, script) >= Callee::Unknown
            || has_tracing_job
                && (site.around.in_background
                    || script.syntax[site.command]
                        .substitutions
                        .iter()
                        .any(|inner| inner.unordered))
    })?;
    // In a loop, earlier commands come after it too.
    let outer_loop = graph.sites[first].around.loops.first();
    let start = graph
        .sites
        .iter()
        .position(|site| outer_loop.is_some() && site.around.loops.first() == outer_loop);
    Some(start.unwrap_or(first) as SiteId)
}
