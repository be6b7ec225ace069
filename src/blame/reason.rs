//! Why a command is suspected, and why a script went on after a failure, with their wording.

use std::fmt::{Display, Formatter, Result};

use super::graph::{Exemption, Graph, Site};
use crate::script::Script;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    OnlyOneFitsTrace,
    OnlyOneNamedByShell,
    OnlyCommand,
    ProbedStatus(i32),
    ProbedStart,
    DoesNotParse,
    NamedByShell,
    /// The program whose wording it is, or `None` for a tool that the command runs.
    Wording(Words, Option<String>),
    FailsSilently,
    Mentioned(String),
    TraceReachesIt,
    /// The command before it, which the output shows running.
    Follows(String),
    /// In the words of the comparison, or of a tool's entry.
    Given(String),
    ScriptExitsWith(i32),
    NotFoundCode,
    NotRunnableCode,
    ToolsCode(String, i32),
    NeedsServer,
    NeedsPackages,
    RunsOwnCode,
    OftenFails,
    OutputGoesOn,
    NoOutputFromIt,
    RareCode(String, i32),
    /// The call of a script that runblame has not read.
    ScriptCouldTraceIt(String),
    TraceDoesNotFit,
}

/// Which of a command's lines show its wording.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Words {
    Error,
    LastOutput,
}

impl Reason {
    pub fn is_objection(&self) -> bool {
        matches!(
            self,
            Self::OutputGoesOn
                | Self::NoOutputFromIt
                | Self::RareCode(..)
                | Self::ScriptCouldTraceIt(_)
                | Self::TraceDoesNotFit
        )
    }
}

impl Display for Reason {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let fixed = match self {
            Self::OnlyOneFitsTrace => {
                "the trace leaves no other command that could have ended the script"
            }
            Self::OnlyOneNamedByShell => "the shell's own message names it",
            Self::OnlyCommand => "it is the only command",
            Self::ProbedStatus(code) => {
                return write!(out, "a probe saw it end with status {code}");
            }
            Self::ProbedStart => "a probe saw it start, and the script went no further",
            Self::DoesNotParse => "the script does not parse here",
            Self::NamedByShell => "the shell's message names it",
            Self::Wording(lines, program) => {
                let lines = match lines {
                    Words::Error => "error",
                    Words::LastOutput => "last output",
                };
                return match program {
                    Some(program) => write!(out, "the {lines} is in `{program}`'s words"),
                    None => write!(out, "the {lines} is from a tool that it runs"),
                };
            }
            Self::FailsSilently => "it can fail without a word",
            Self::Mentioned(word) => return write!(out, "the output mentions `{word}`"),
            Self::TraceReachesIt => "the trace reaches it",
            Self::Follows(name) => {
                return write!(out, "it follows `{name}`, which the output shows running");
            }
            Self::Given(words) => words,
            Self::ScriptExitsWith(code) => return write!(out, "the script exits with {code} here"),
            Self::NotFoundCode => "127 means that a program was not found",
            Self::NotRunnableCode => "126 means that a file could not be run",
            Self::ToolsCode(name, code) => {
                return write!(out, "{code} is one of `{name}`'s exit codes");
            }
            Self::NeedsServer => "it depends on a server, which can move or be down",
            Self::NeedsPackages => "it depends on packages, which can change or disappear",
            Self::RunsOwnCode => "it runs code of its own, which can fail in many ways",
            Self::OftenFails => "commands of this kind often fail",
            Self::OutputGoesOn => "but the output seems to go on past it",
            Self::NoOutputFromIt => "but nothing in the output seems to be from it",
            Self::RareCode(name, code) => {
                return write!(out, "but `{name}` hardly ever exits with {code}");
            }
            Self::ScriptCouldTraceIt(name) => {
                return write!(out, "but `{name}` could have traced the same commands");
            }
            Self::TraceDoesNotFit => "but no run of the script was found that gives this trace",
        };
        out.write_str(fixed)
    }
}

/// Why a script did not stop for a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tolerance {
    TakenForFalse,
    Caught,
    Pipe,
    Substitution,
    List,
    ErrexitSuspended,
    ErrexitOff,
    NoErrexit,
}

impl Tolerance {
    pub(super) fn at(site: &Site, graph: &Graph, script: &Script) -> Self {
        match site.around.exemption {
            Some(Exemption::Tested) => Self::Caught,
            Some(Exemption::Pipe) => Self::Pipe,
            Some(Exemption::Substitution) => Self::Substitution,
            Some(Exemption::List) => Self::List,
            Some(Exemption::Inherited) if site.options.errexit => Self::ErrexitSuspended,
            _ if (site.around.substituted_into.iter())
                .any(|it| script.source_of(*it) == site.source) =>
            {
                Self::Substitution
            }
            _ if site.options.errexit => Self::Caught,
            _ if graph
                .sites
                .iter()
                .any(|other| other.source == site.source && other.options.errexit) =>
            {
                Self::ErrexitOff
            }
            _ => Self::NoErrexit,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::TakenForFalse => "the script took that for a false condition",
            Self::Caught => "the script caught it",
            Self::Pipe => "without `set -o pipefail`, only the last command of a pipeline counts",
            Self::Substitution => {
                "the status of `$(...)` is lost when it is part of another command"
            }
            Self::List => {
                "a failure before `&&` skips the rest of its list, but does not stop the script"
            }
            Self::ErrexitSuspended => {
                "`set -e` is off inside anything that is a condition, or comes before `&&` or `||`"
            }
            Self::ErrexitOff => "`set -e` is off at that point",
            Self::NoErrexit => "the script does not use `set -e`",
        }
    }
}
