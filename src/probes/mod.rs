//! Puts probes around the commands of a `RUN`, and reads what they print.
//!
//! A command `c` becomes `{ probe; c; probe; }`. A probe prints the command's number, the status so
//! far and the commands that it runs inside, to a descriptor of its own, and leaves `$?` as it was.
//! Text is only ever added, and never a line break, so the shell's line numbers stay true.

mod host;
mod order;
mod placement;
mod probe_log;
mod recipe;
mod sites;
mod stop;
mod stopping;
mod text;

pub use host::Unprobeable;
pub use placement::Probes;
pub use probe_log::{ProbeLog, ProbedRun};
pub use recipe::{LENDING_CONTEXT, Recipe};
pub use stop::{Stop, opening_script};
pub use text::PREFIX;
