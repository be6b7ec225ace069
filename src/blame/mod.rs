//! Works out which command failed.
//!
//! `graph` turns the script into every way in which it can run and end. `viterbi` then aligns what
//! was seen to that graph, under each of the `models`: the proof rules commands out, the odds weigh
//! those that are left, and probes show what really ran. A traced log, a bare tail and a lone error
//! line differ only in how many observations there are.

mod callee;
mod certainty;
mod child_trace;
mod command_model;
mod conclusion;
mod echo;
mod evidence;
mod execution;
mod features;
mod file_fit;
#[cfg(feature = "internals")]
pub mod fitting;
mod graph;
mod inference;
mod input;
mod levels;
mod linking;
mod messages;
mod models;
mod output;
mod own_output;
mod prior;
mod probed;
mod ranking;
mod reason;
mod records;
mod suspects;
mod syntax_error;
mod verdict;
mod viterbi;

pub use conclusion::{blame, replay};
pub use input::{BlameInput, Suspicion};
pub use levels::Level;
pub use linking::with_files;
pub use probed::{add_probed_failures, blame_by_probes};
pub use reason::Reason;
pub use verdict::{Basis, Certainty, Execution, RowState, Suspect, Swallowed, Verdict};
