//! What blame concludes.

use std::collections::BTreeMap;

use super::graph::Way;
use super::reason::{Reason, Tolerance};
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::shell::{Shell, SourceId, Span};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// Only one command fits.
    Proven,
    /// The output points at the command.
    Likely,
    /// Only the script, the exit code and what changed point at it.
    Guess,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Trace,
    ShellMessage,
    Probe,
    OnlyCommand,
    Output,
    /// The script does not parse.
    Syntax,
    /// The script and the exit code.
    Script,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum RowState {
    Ran,
    /// Failed, and the script went on.
    Tolerated,
    Failed,
    NeverRan,
}

#[derive(Debug, Clone)]
pub struct Verdict {
    pub certainty: Certainty,
    pub basis: Basis,
    /// Best first, and never empty.
    pub suspects: Vec<Suspect>,
    pub descent: Descent,
    pub execution: Execution,
    /// The shell that reads the first suspect's source, with `set` taken into account.
    pub shell: Option<Shell>,
    /// What the first suspect printed, as far as the log shows it.
    pub output: Vec<String>,
    /// The shell read its script from standard input, and a command took some of it.
    pub script_was_eaten: bool,
    /// The work that this took: roughly, one for each command at each line of output.
    pub effort: usize,
}

/// How sure the calls are that lead down through script files to the first suspect.
#[derive(Debug, Clone, Default)]
pub struct Descent {
    /// The way to every command that may have failed, listed or not, with its probability.
    pub ways: Vec<(Way, f64)>,
    /// How many of the first suspect's calls are proven, even if it is not.
    pub proven_calls: usize,
    /// A file whose text does not fit the log.
    pub changed_file: Option<SourceId>,
    /// The log contradicts a file, and does not show the first suspect in it either.
    pub is_lost: bool,
}

impl Descent {
    pub fn of(suspects: &[Suspect]) -> Self {
        Self {
            ways: (suspects.iter().map(|it| (it.way.clone(), it.probability))).collect(),
            ..Self::default()
        }
    }

    /// The probability that the failure lies at or below these calls.
    pub fn probability(&self, calls: &[CommandId]) -> f64 {
        let below = self.ways.iter().filter(|(way, _)| way.starts_with(calls));
        below.map(|(_, probability)| probability).sum()
    }
}

#[derive(Debug, Clone)]
pub struct Suspect {
    pub command: CommandId,
    pub way: Way,
    pub probability: f64,
    /// For it, and then against it.
    pub reasons: Vec<Reason>,
    pub name: String,
    /// Its trace record.
    pub record: Option<String>,
    pub seconds: Option<f32>,
    pub loop_turn: Option<u32>,
    /// A later `exit` chose the code.
    pub handled: bool,
    /// It often fails without a word, as `grep -q` does.
    pub fails_silently: bool,
    pub calls: Vec<CommandId>,
    /// The part of its heredoc or quoted script that a traceback or the output points at.
    pub inner_line: Option<Span>,
    /// For a script that was not read: the record of its own trace at which it seems to have failed.
    pub last_traced: Option<String>,
}

/// What happened in the run that fits the output best.
#[derive(Debug, Clone, Default)]
pub struct Execution {
    /// Only for the commands that the evidence speaks of.
    pub states: BTreeMap<CommandId, RowState>,
    pub swallowed: Vec<Swallowed>,
    /// The trace covers the whole run, so a command that has no record did not run.
    pub is_fully_traced: bool,
    /// The traced commands in order, with their records.
    pub records: Vec<(CommandId, String)>,
    /// What the trace shows expansions to be.
    pub values: Vec<TracedValue>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TracedValue {
    pub command: CommandId,
    /// `None` for a `$(...)` or a glob.
    pub variable: Option<String>,
    pub text: String,
}

/// A failure that the script did not stop for.
#[derive(Debug, Clone)]
pub struct Swallowed {
    pub command: CommandId,
    pub tolerance: Tolerance,
    pub output: String,
}

impl Suspect {
    /// The command succeeded, and it is `! grep` that failed.
    pub fn negate(&mut self) {
        (self.name, self.handled) = (format!("! {}", self.name), false);
    }

    /// A suspect of which nothing is known but its text.
    pub fn bare(script: &Script, command: CommandId, probability: f64) -> Self {
        Self {
            command,
            way: vec![command],
            probability,
            reasons: Vec::new(),
            name: script.command_name(command).to_owned(),
            record: None,
            seconds: None,
            loop_turn: None,
            handled: false,
            fails_silently: false,
            calls: Vec::new(),
            inner_line: None,
            last_traced: None,
        }
    }
}
