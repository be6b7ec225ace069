//! `runblame run`.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, ExitCode, Stdio};
use std::{env, thread};

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::wrapped::{Wrapped, exit_like};
use crate::cli::streams::say;
use crate::log::{Build, Cause, Coverage, Failure, FailureKind, Log, Outcome};
use crate::sources::docker::{
    self, BuildCommand, BuildRecord, BuildTool, Builder, Piped, RecordStatus, Watched,
};
use crate::sources::project::Project;

/// As a shell gives them.
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn run(wrapped: &Wrapped) -> Result<ExitCode> {
    let command = wrapped.command();
    let piped = Piped::read(&command).context("cannot read standard input")?;
    // The inputs are read while the build starts: that costs no time, and the Dockerfile may be
    // edited before it ends.
    let (watched, inputs) = thread::scope(|scope| {
        let inputs = scope.spawn(|| inputs(wrapped, &command, &piped));
        (docker::watch(&command, &piped), inputs.join())
    });
    let watched = match watched {
        Err(error @ docker::Error::NoClient(_)) => return Ok(refuse(&error, NOT_FOUND)),
        Err(error @ docker::Error::Start { .. }) => return Ok(refuse(&error, NOT_EXECUTABLE)),
        watched => watched?,
    };
    let status = watched.status;
    let inputs = inputs.ok().flatten().unwrap_or_default();
    let follow_up = AssertUnwindSafe(|| follow_up(wrapped, &command, watched, &inputs));
    if let Ok(Err(error)) = panic::catch_unwind(follow_up) {
        say(format_args!("{error:#}"));
    }
    Ok(exit_like(status))
}

fn refuse(error: &docker::Error, status: u8) -> ExitCode {
    say(error);
    ExitCode::from(status)
}

fn inputs(wrapped: &Wrapped, command: &BuildCommand, piped: &Piped) -> Option<docker::Inputs> {
    let from_root = wrapped.options.output.names_files_from_root();
    let project = Project::at(env::current_dir().ok()?, from_root);
    Some(docker::Inputs::read(
        &command.targets(piped).ok()?,
        &project,
    ))
}

fn follow_up(
    wrapped: &Wrapped,
    command: &BuildCommand,
    watched: Watched,
    inputs: &docker::Inputs,
) -> Result<()> {
    let options = &wrapped.options;
    let mut log = watched.log.context("cannot read the build's output")?;
    let has_history = matches!(
        command.tool,
        BuildTool::Build | BuildTool::Bake | BuildTool::Compose
    ) && !command.client.is_launched;
    if !watched.status.success() {
        // Docker has said all there is to say of a build that was interrupted or never began.
        if log.failures().all(|(_, failure)| never_began(failure)) {
            return Ok(());
        }
        let context = options.context()?;
        if has_history
            && log
                .failures()
                .any(|(build, failure)| lacks_output(build, failure))
        {
            log = remembered(command, &context.project, watched.started, &log).unwrap_or(log);
        }
        inputs.add_to_failed(&mut log);
        let report = options.report(&context, &log, Vec::new())?;
        writeln!(io::stderr())?;
        return options.output.print_to_stderr(&report);
    }
    if options.baselines.no_history {
        return Ok(());
    }
    let mut passed = passed_builds(log, command.tool, inputs);
    let shows_steps = |build: &Build| build.steps.iter().any(|step| step.name.position.is_some());
    passed.builds.retain(shows_steps);
    let lacks_output = watched.was_drawn || passed.builds.is_empty();
    if !passed.builds.is_empty() {
        options.baselines.record(&options.context()?, &passed)?;
    }
    if lacks_output && has_history {
        record_output_later(command);
    }
    Ok(())
}

fn never_began(failure: &Failure) -> bool {
    failure.step.is_none()
        && matches!(&failure.cause, Cause::Other(trouble) if trouble.kind == FailureKind::Daemon)
}

fn lacks_output(build: &Build, failure: &Failure) -> bool {
    let coverage = build.step_of(failure).map(|step| step.output.coverage());
    matches!(failure.cause, Cause::Process(_))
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
    builder.keep_builds_of(&command.targets(&Piped::default()).ok()?);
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
    let is_complete = watched.failures().all(|(_, failure)| is_in(&log, failure));
    is_complete.then_some(log)
}

fn is_same(one: &Failure, other: &Failure) -> bool {
    match (&one.cause, &other.cause) {
        (Cause::Process(one), Cause::Process(other)) => one == other,
        (Cause::Other(one), Cause::Other(other)) => one.kind == other.kind,
        _ => false,
    }
}

fn passed_builds(mut log: Log, tool: BuildTool, inputs: &docker::Inputs) -> Log {
    if tool == BuildTool::Other {
        log.builds.retain(|build| build.outcome == Outcome::Passed);
        return log;
    }
    // The exit status knows better than the log, which need not show an export.
    let whole = Build {
        outcome: Outcome::Passed,
        steps: log
            .builds
            .into_iter()
            .flat_map(|build| build.steps)
            .collect(),
        ..Build::default()
    };
    Log {
        builds: inputs.split(&whole),
        findings: Vec::new(),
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
