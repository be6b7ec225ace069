//! Compares a failed step with the same step in earlier good runs.
//!
//! `choice` and `counterpart` find the step in those runs. `inputs` and `files` list what differs in
//! what went in, which is evidence for blame. After blame, `packages`, `trace` and
//! `output` add what differs in what came out, and `rank` orders every `difference` by the
//! `dependencies` that lead from it to the failing command. `comparison` runs these in turn.

mod align;
mod baselines;
mod blamed;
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
mod files;
mod images;
mod inputs;
mod layers;
mod maskable_span;
mod mentions;
mod noise;
mod order;
mod output;
mod packages;
mod rank;
mod script;
mod steps;
mod suspicion;
mod trace;
mod variables;
mod versions;

pub use baselines::{ArgumentValue, Baselines, GoodRun, GoodRuns, ValueDigest};
pub use build_view::InstructionRef;
pub use change::{Baseline, BaselineSource, Change, ChangeKind, FileEvent, NotCompared, OwnSide};
pub use comparison::Comparison;
pub use failed::Failed;
pub use noise::fingerprint;
pub use versions::names_a_version;
