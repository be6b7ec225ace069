//! Finds the command that failed inside a Docker `RUN` step.
//!
//! [`explain()`] makes a [`Report`] from a build log, and [`render`] draws it. Neither reads a file or
//! calls the network or another program. An archive over 4 MiB passes through a temporary file.
//!
//! ```
//! let log = br#"
//! #5 [2/2] RUN set -x && mkdir /out && cp app /out
//! #5 0.101 + mkdir /out
//! #5 0.102 + cp app /out
//! #5 0.103 cp: cannot stat 'app': No such file or directory
//! #5 ERROR: process "/bin/sh -c set -x && mkdir /out && cp app /out" did not complete successfully: exit code: 1
//! "#;
//! let options = runblame::Options {
//!     dockerfile: Some("FROM debian\nRUN set -x && mkdir /out \\\n && cp app /out\n"),
//!     ..Default::default()
//! };
//! let report = runblame::explain(&log[..], &options)?;
//! let culprit = &report.failures[0].candidates[0];
//! assert_eq!((&*culprit.command, culprit.dockerfile_line), ("cp app /out", Some(3)));
//! # Ok::<(), runblame::Error>(())
//! ```

// Each layer imports only those before it. `tests/suite/layers.rs` reads the order from here.
mod grammar;

mod text;

mod manifests;

mod tools;

mod shell;

mod dockerfile;

mod log;

mod script;

mod image;

mod probes;

mod blame;

mod cause;

mod secrets;

mod compare;

mod advice;

pub mod report;

pub mod render;

mod explain;

mod sources;

mod cli;

#[doc(hidden)]
pub use cli::main;
/// Why a log could not be read.
pub use log::input::Error;
pub use report::Report;

/// What is known besides the log.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    /// The text of the Dockerfile that was built. It gives line numbers, and what the log leaves out.
    pub dockerfile: Option<&'a str>,
    /// A log in which the same build passed, to say what changed.
    pub good_log: Option<&'a [u8]>,
}

/// Explains every failure in a log, a pasted error, an archive of logs or a build record.
///
/// Secrets are masked. Input in which nothing is recognised gives an empty report.
///
/// # Errors
///
/// When `log` or the good log cannot be read, is a damaged archive, or is past the limits of size.
pub fn explain(log: impl std::io::Read, options: &Options) -> Result<Report, Error> {
    let log = log::input::read(log)?;
    let good_log = options.good_log.map(log::input::read).transpose()?;
    let builds = good_log.unwrap_or_default().builds.into_iter().rev();
    let passed = builds.filter(|build| build.outcome == report::Outcome::Passed);
    let source = report::BaselineSource::File;
    let good = passed.map(|build| compare::GoodRun::of_build(build, source, "the good log".into()));
    let baselines = compare::Baselines::new(good.collect(), None);
    let named = options
        .dockerfile
        .map(|text| dockerfile::Source::whole("Dockerfile", text.to_owned()));
    let context = explain::Context::new(Vec::new(), named);
    Ok(context.report(&log, &context.diagnose(&log, &baselines)))
}

/// What the tests and the fitter reach into. It can change with any release.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::blame::blame_by_probes;
    pub use crate::blame::fitting::{Rival, rivals};
    pub use crate::dockerfile::{Dockerfile, RunForm, Source};
    pub use crate::log::input::read;
    pub use crate::log::{
        Coverage, Exit, Invocation, Line, Log, LoggedError, Outcome, Output, Process, Step,
        StepStatus,
    };
    pub use crate::probes::Probes;
    pub use crate::script::Script;
    pub use crate::secrets::{Masker, is_secret_name};
}
