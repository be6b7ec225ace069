//! What a command can start, which decides what it can print in the shell's name.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Purpose, Site, SiteId};
use crate::grammar::WRAPPERS;
use crate::grammar::lists::shell::{
    ACCOUNTABLE_PROGRAMS, ASKS_FOR_VERSION, GENERATED_SCRIPTS, LEAF_UTILITIES, PROGRAM_OPTIONS,
    USER_SWITCHERS,
};
use crate::log::Line;
use crate::script::Script;
use crate::shell::syntax::{Command, CommandId, Kind, Word};
use crate::shell::xtrace::{Shape, TraceLine, squeeze};
use crate::shell::{Builtin, is_shell};
use crate::text::{base_name, sounds_like_error, unversioned};

const MAX_WRAPPED_WORDS: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    /// A builtin or a utility such as `mkdir`, which starts no shell.
    Leaf,
    /// A program such as `curl` or `make`, whose children are not taken to trace until a record
    /// shows it, or it reports a failure.
    Program,
    /// Any other name: an interpreter, or perhaps a script on PATH.
    Unknown,
    /// A file, a shell, or text that is sourced. It can trace the very commands of the step.
    Script,
}

impl Callee {
    fn at(site: &Site, script: &Script) -> Self {
        let command = &script.syntax[site.command];
        let is_bash = site.around.is_bash(script);
        match site.purpose {
            // bash marks these records with `++`, so that they cannot pass for the step's.
            Purpose::Run if is_bash && command.builtin().is_some_and(Builtin::runs_unread_text) => {
                Self::Program
            }
            // After `. ./lib.sh`, any name can be a function.
            Purpose::Run if site.follows_unread_text && command.builtin().is_none() => {
                Self::of(command).max(Self::Unknown)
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
        let Some(first) = words.first() else {
            return Self::Leaf;
        };
        if !is_wrapper(first) {
            return Self::named(words);
        }
        // In `sudo -u app ./run`, nothing says whether `app` or `./run` is the program.
        let starts = (0..words.len())
            .filter(|&at| !is_wrapper(&words[at]) && !is_setting(&words[at].outline()));
        let has_values = words.iter().any(|word| word.outline().starts_with('-'));
        let starts = starts.take(if has_values { MAX_WRAPPED_WORDS } else { 1 });
        starts
            .map(|at| Self::named(&words[at..]))
            .fold(Self::Program, Self::max)
    }

    /// `words` start with the program.
    fn named(words: &[Word]) -> Self {
        let arguments = Vec::from_iter(words.iter().map(|word| word.literal().unwrap_or_default()));
        let Some((path, arguments)) = words
            .first()
            .and_then(Word::literal)
            .zip(arguments.get(1..))
        else {
            return Self::Script;
        };
        let name = base_name(path);
        let is_accountable = |call: &&str| {
            let mut call = call.split(' ');
            call.next()
                .is_some_and(|program| program == name || program == unversioned(name))
                && arguments.starts_with(&Vec::from_iter(call))
        };
        let only_asks = matches!(arguments, [only] if ASKS_FOR_VERSION.contains(only));
        let handed = arguments
            .iter()
            .position(|word| PROGRAM_OPTIONS.contains(word));
        let is_on_path = path == name
            || GENERATED_SCRIPTS.contains(&name)
            || path.starts_with('/') && path.ends_with(&format!("bin/{name}"));
        match Builtin::named(path) {
            Some(builtin) if builtin.runs_unread_text() => Self::Script,
            Some(_) => Self::Leaf,
            None if !is_on_path || name.ends_with(".sh") => Self::Script,
            None if is_shell(name) || USER_SWITCHERS.contains(&name) => Self::Script,
            None if LEAF_UTILITIES.contains(&name) => Self::Leaf,
            None if only_asks || ACCOUNTABLE_PROGRAMS.iter().any(is_accountable) => handed
                .map_or(Self::Program, |at| {
                    Self::called(&words[at + 2..]).max(Self::Program)
                }),
            None => Self::Unknown,
        }
    }
}

/// The callee of each site. A program that reports a failure in its own name can have printed the
/// records after its own, whatever it is:
///
/// ```text
/// + make
/// + cp app /usr/bin
/// make: *** [all] Error 1
/// ```
pub fn callees(script: &Script, graph: &Graph, lines: &[Line]) -> Vec<Callee> {
    let failing = failing_commands(script, lines);
    let callee = |site: &Site| match site.purpose {
        Purpose::Run if failing.contains(&site.command) => Callee::Script,
        _ => Callee::at(site, script),
    };
    graph.sites.iter().map(callee).collect()
}

/// `make`, in `A=1 sudo -E make`.
fn program_among<'a>(words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut names = words.filter(|word| !is_setting(word)).map(base_name);
    names.find(|name| !WRAPPERS.contains(name))
}

fn is_setting(word: &str) -> bool {
    word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
}

fn failing_commands(script: &Script, lines: &[Line]) -> FxHashSet<CommandId> {
    let mut by_name: FxHashMap<&str, Vec<CommandId>> = FxHashMap::default();
    for (id, command) in script.syntax.iter() {
        if let Some(name) = program_among(command.words.iter().filter_map(Word::literal)) {
            by_name.entry(name).or_default().push(id);
        }
    }
    // By program: its latest record, and the record before its last error.
    let (mut latest, mut before_error) = (FxHashMap::default(), FxHashMap::default());
    for Line { text, .. } in lines {
        if let Some(TraceLine { command, .. }) = TraceLine::parse(text) {
            latest.extend(program_among(command.split(' ')).zip(Some(command)));
            continue;
        }
        let name = base_name(text.split([' ', ':', '[']).next().unwrap_or_default());
        if by_name.contains_key(name) && sounds_like_error(text) {
            before_error.insert(name, latest.get(name).copied().map(squeeze));
        }
    }
    let mut failing = FxHashSet::default();
    for (name, record) in before_error {
        let fits = |id: &&CommandId| {
            let own = Shape::of(&script.syntax[**id]).main;
            record
                .as_ref()
                .is_none_or(|record| own.iter().any(|own| own.matches(record)))
        };
        let fitting = Vec::from_iter(by_name[name].iter().filter(fits));
        // Of two `mkdir a`, the later made the record, and no `mkdir` prints the other's.
        failing.extend(
            fitting
                .iter()
                .copied()
                .filter(|_| fitting.len() == 1 || record.is_none()),
        );
    }
    failing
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
