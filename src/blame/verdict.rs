//! What blame concludes.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// Only one command fits.
    Proven,
    /// The output points at the command.
    Likely,
    /// Only the script, the exit code and what changed point at it.
    Guess,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RowState {
    Ran,
    /// Failed, and the script went on.
    Tolerated,
    Failed,
    NeverRan,
}
