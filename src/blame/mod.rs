//! Works out which command failed.
//!
//! [`flow`] turns the script into a graph of every way in which it can run and end. [`search`] then
//! aligns the step's output to that graph twice: under [`proof`], which rules commands out, and under
//! [`odds`], which weighs the ones that are left. A traced log, a bare tail and a lone error line
//! differ only in how many observations there are.

mod actor;
mod alignment;
mod excerpt;
mod flow;
mod graph;
mod hints;
mod inference;
mod message;
mod names;
mod odds;
mod passage;
mod prior;
mod proof;
mod reading;
mod reasons;
mod search;
mod story;
mod subject;
mod syntax_error;
mod trace;
mod verdict;

use std::collections::BTreeMap;

use inference::Inference;
use subject::Subject;

use crate::log::{Exit, Output};
use crate::script::Script;
use crate::shell::Options;
use crate::shell::syntax::CommandId;
use crate::tools::Knowledge;
pub use verdict::{Basis, Certainty, RowState};

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub script: &'a Script,
    pub output: Option<&'a Output>,
    /// `None` for a step that passed.
    pub exit: Option<Exit>,
    pub base_images: &'a [String],
    pub knowledge: &'a Knowledge,
    pub suspicions: &'a [Suspicion],
}

/// A change since the last good run that makes a command likelier to fail.
#[derive(Debug, Clone)]
pub struct Suspicion {
    pub command: CommandId,
    /// The chance that the change breaks it.
    pub risk: f64,
    pub program_changed: bool,
    pub reason: String,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    pub certainty: Certainty,
    pub basis: Basis,
    /// Best first, and never empty.
    pub suspects: Vec<Suspect>,
    pub story: Story,
    /// The shell's options at the first suspect, with `set` taken into account.
    pub options: Option<Options>,
    /// What the first suspect printed, as far as the log shows it.
    pub output: Vec<String>,
    /// The few lines that explain the failure.
    pub excerpt: Vec<String>,
    pub hints: Vec<String>,
    /// The work that this took: roughly, one for each command at each line of output.
    pub effort: usize,
}

#[derive(Debug, Clone)]
pub struct Suspect {
    pub command: CommandId,
    pub probability: f64,
    pub evidence: Vec<String>,
    pub name: String,
    /// Its words, with the variables that are known filled in.
    pub words: Vec<String>,
    /// Its trace record.
    pub record: Option<String>,
    pub seconds: Option<f32>,
    pub loop_turn: Option<u32>,
    /// A later `exit` chose the code.
    pub handled: bool,
    pub calls: Vec<CommandId>,
    /// The part of its heredoc or quoted script that a traceback or the output points at.
    pub inner_line: Option<crate::shell::Span>,
}

/// What happened in the run that fits the output best.
#[derive(Debug, Clone, Default)]
pub struct Story {
    /// Only for the commands that the evidence speaks of.
    pub states: BTreeMap<CommandId, RowState>,
    pub swallowed: Vec<Swallowed>,
    /// The trace covers the whole run, so a command that has no record did not run.
    pub is_fully_traced: bool,
    /// The traced commands in order, with their records.
    pub records: Vec<(CommandId, String)>,
    /// What the trace shows expansions to be.
    pub values: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value {
    pub command: CommandId,
    /// `None` for a `$(...)` or a glob.
    pub variable: Option<String>,
    pub text: String,
}

/// A failure that the script did not stop for.
#[derive(Debug, Clone)]
pub struct Swallowed {
    pub command: CommandId,
    pub reason: &'static str,
    pub output: String,
}

/// `None` when the script has no command to blame.
pub fn blame(case: &Case) -> Option<Verdict> {
    // A script that cannot fail by the shell's rules has failed some other way.
    [flow::build, flow::flat]
        .into_iter()
        .find_map(|graph| Inference::new(&Subject::new(case, graph(case.script))).verdict(case))
}

/// What happened in a step that passed.
pub fn replay(case: &Case) -> Story {
    let subject = Subject::new(
        &Case {
            exit: None,
            ..*case
        },
        flow::build(case.script),
    );
    let inference = Inference::new(&subject);
    let passed = subject
        .graph
        .endings
        .iter()
        .position(|ending| *ending == graph::Ending::Passed);
    passed
        .map(|ending| inference.story(ending, None, true))
        .unwrap_or_default()
}
