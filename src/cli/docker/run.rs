//! `runblame run`.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, ExitCode, Stdio};
use std::{env, thread};

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::wrapped::{Wrapped, exit_like};
use crate::cli::baselines::is_good;
use crate::cli::explain::Options;
use crate::cli::streams::say;
use crate::log::{Build, Coverage, Failure, FailureKind, Log, LoggedError, Outcome};
use crate::sources::docker::{
    self, BuildCommand, BuildRecord, BuildTool, Builder, RecordStatus, Watched,
};
use crate::sources::project::Project;

/// As a shell gives them.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn run(wrapped: &Wrapped) -> Result<ExitCode> {
    let mut command = wrapped.command();
    anyhow::ensure!(
        !command.words.is_empty(),
        "give the build's command after `--`"
    );
    command.read_stdin().context("cannot read standard input")?;
    // The inputs are read while the build starts: that costs no time, and the Dockerfile may be
    // edited before it ends.
    let (watched, inputs) = thread::scope(|scope| {
        let inputs = scope.spawn(|| inputs(wrapped, &command));
        (docker::watch(&command), inputs.join())
    });
    let watched = match watched {
        Err(error @ docker::Error::NoClient(_)) => return Ok(refuse(&error, NOT_FOUND)),
        Err(error @ docker::Error::Start { .. }) => return Ok(refuse(&error, NOT_EXECUTABLE)),
        watched => watched?,
    };
    let status = watched.status;
    let inputs = inputs.ok().flatten().unwrap_or_default();
    let follow_up = AssertUnwindSafe(|| follow_up(&wrapped.options, &command, watched, &inputs));
    if let Ok(Err(error)) = panic::catch_unwind(follow_up) {
        say(format_args!("{error:#}"));
    }
    Ok(exit_like(status))
}

fn refuse(error: &docker::Error, status: u8) -> ExitCode {
    say(error);
    ExitCode::from(status)
}

fn inputs(wrapped: &Wrapped, command: &BuildCommand) -> Option<docker::Inputs> {
    let project = Project::here(wrapped.options.output.names_files_from_root()).ok()?;
    Some(docker::Inputs::read(&command.targets().ok()?, &project))
}

fn follow_up(
    options: &Options,
    command: &BuildCommand,
    watched: Watched,
    inputs: &docker::Inputs,
) -> Result<()> {
    let mut log = watched.log.context("cannot read the build's output")?;
    let has_history = command.has_history();
    let context = || {
        let mut context = options.context()?;
        context.project.built_at = Some(watched.started);
        anyhow::Ok(context)
    };
    if !watched.status.success() {
        // Docker has said all there is to say of a build that was interrupted or never began.
        if log.failures().all(|(_, failure)| never_began(failure)) {
            return Ok(());
        }
        let context = context()?;
        if has_history && log.failures().any(lacks_output) {
            log = remembered(command, &context.project, watched.started, &log).unwrap_or(log);
        }
        inputs.add_to_failed(&mut log);
        docker::add_image_ids(&mut log, &command.client);
        let report = options.report(&context, &log, Vec::new())?;
        writeln!(io::stderr())?;
        return options.output.print_to_stderr(&report);
    }
    if options.baselines.no_history {
        return Ok(());
    }
    if command.tool != BuildTool::Other {
        // The exit status knows better than the log, which need not show an export.
        let steps = Vec::from_iter(log.builds.drain(..).flat_map(|build| build.steps));
        log.builds = inputs.split(&steps);
    }
    // A build that exports nothing ends without a word.
    for build in log
        .builds
        .iter_mut()
        .filter(|it| it.outcome == Outcome::Unfinished)
    {
        if build.steps.iter().all(|step| step.status.has_passed()) {
            build.outcome = Outcome::Passed;
        }
    }
    log.builds.retain(is_good);
    let lacks_output = watched.was_drawn || log.builds.is_empty();
    if !log.builds.is_empty() {
        docker::add_image_ids(&mut log, &command.client);
        options.baselines.record(&context()?, &log)?;
    }
    if lacks_output && has_history {
        record_output_later(command);
    }
    Ok(())
}

fn never_began(failure: &Failure) -> bool {
    failure.step.is_none()
        && matches!(&failure.error, LoggedError::Other(trouble) if trouble.kind == FailureKind::Daemon)
}

fn lacks_output((build, failure): (&Build, &Failure)) -> bool {
    let coverage = build.step_of(failure).map(|step| step.output.coverage());
    matches!(failure.error, LoggedError::Process(_))
        && matches!(coverage, None | Some(Coverage::Absent | Coverage::Tail))
}

/// The builder's record of the failures that were watched. Builds that ran beside ours are told
/// apart by their errors.
fn remembered(
    command: &BuildCommand,
    project: &Project,
    started: Timestamp,
    watched: &Log,
) -> Option<Log> {
    let mut builder = Builder::open(command.client.clone(), project).ok()?;
    builder.keep_builds_of(&command.targets().ok()?);
    let ids: Vec<&str> = (builder.records.iter())
        .filter(|record| record.status == RecordStatus::Stopped && record.created_at >= started)
        .map(BuildRecord::id)
        .collect();
    if ids.is_empty() {
        return None;
    }
    let mut log = builder.read(ids).ok()?;
    let is_in = |log: &Log, one: &Failure| log.failures().any(|(_, other)| is_same(one, other));
    (log.builds).retain(|build| build.failures.iter().any(|failure| is_in(watched, failure)));
    let shown = Vec::from_iter(watched.builds.iter().flat_map(|build| &build.steps));
    for step in log.builds.iter_mut().flat_map(|build| &mut build.steps) {
        step.is_unseen = !shown
            .iter()
            .any(|it| it.name.instruction == step.name.instruction);
    }
    let is_complete = watched.failures().all(|(_, failure)| is_in(&log, failure));
    is_complete.then_some(log)
}

fn is_same(one: &Failure, other: &Failure) -> bool {
    match (&one.error, &other.error) {
        (LoggedError::Process(one), LoggedError::Process(other)) => one == other,
        (LoggedError::Other(one), LoggedError::Other(other)) => one.kind == other.kind,
        _ => false,
    }
}

/// The builder has the output that the screen did not show. Asking for it takes a few tenths of a
/// second, which the user should not wait for.
fn record_output_later(command: &BuildCommand) {
    let Ok(program) = env::current_exe() else {
        return;
    };
    let mut last = Command::new(program);
    last.args(["last", "--record", "--"]).args(&command.words);
    last.stdin(Stdio::null());
    last.stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut last, 0);
    let _ = last.spawn();
}
