//! Compares a failed step with the same step in earlier good runs.
//!
//! [`choice`] and [`counterpart`] find the step in those runs. [`inputs`] lists what differs in
//! what went in, which is [evidence](suspicion) for blame. After blame, [`packages`], [`trace`] and
//! [`output`] add what differs in what came out, and [`rank`] orders every [`difference`] by the
//! [`dependencies`] that lead from it to the failing command. [`comparison`] runs these in turn.

mod align;
mod baselines;
mod build_view;
mod change;
mod choice;
mod comparison;
mod counterpart;
mod dependencies;
mod difference;
mod edits;
mod effects;
mod failed;
mod images;
mod inputs;
mod layers;
mod mentions;
mod noise;
mod output;
mod packages;
mod quote;
mod rank;
mod script;
mod secrets;
mod steps;
mod suspicion;
mod trace;
mod variables;
mod versions;

pub use baselines::{Baselines, GoodBuild, GoodRun, Recorded};
pub use change::{Baseline, BaselineSource, Change, ChangeKind, NotCompared};
pub use comparison::Comparison;
pub use failed::Failed;
pub(crate) use noise::fingerprint;
pub(crate) use versions::names_a_version;
