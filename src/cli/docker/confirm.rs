//! `runblame confirm`, and the rebuilds that `runblame shell` starts with.

use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;

use super::Wrapped;
use crate::cli::say;
use crate::explain::Context;
use crate::log::{Build, Log, Outcome};
use crate::probes::{Probes, Trail};
use crate::report::{Certainty, Report};
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::sources::docker::{Broken, Probing, Rebuilder};

const NOTABLE_SECONDS: f32 = 0.5;
const SLOWEST_SHOWN: usize = 5;
const FLAKY: &str = "the step passed when it was built again, so it is flaky, or something that it reads has changed";
const UNDECIDED: &str = "the probes leave more than one possibility: the script may have given up over an earlier failure, or what failed has no probe, as with a background job or the head of a loop";

pub fn run(wrapped: &Wrapped) -> Result<ExitCode> {
    investigate(wrapped, |_, findings| {
        wrapped.options.output.print(&findings.report)?;
        Ok(ExitCode::SUCCESS)
    })
}

pub struct Findings<'a> {
    pub report: Report,
    /// Absent when no command fails.
    pub scene: Option<Scene<'a>>,
}

pub struct Scene<'a> {
    pub broken: &'a Broken<'a>,
    pub script: &'a Script,
    pub probed: Option<(&'a Trail<'a>, Option<i32>)>,
    pub suspect: Option<CommandId>,
}

/// Finds the failure, probes it, and hands what it learned to `conclude`.
pub fn investigate(
    wrapped: &Wrapped,
    conclude: impl FnOnce(&Rebuilder, Findings) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let options = &wrapped.options;
    let mut context = options.context()?;
    let rebuilder = Rebuilder::new(wrapped.command())?;
    let mut remembered = rebuilder.remembered(&context.project)?;
    loop {
        let found = match remembered.take() {
            Some(broken) => Some(broken),
            None => {
                say("building, to find the step that fails");
                rebuilder.find_failure(&context.project)?
            }
        };
        let Some(mut broken) = found else {
            let report = passed(&context);
            return conclude(
                &rebuilder,
                Findings {
                    report,
                    scene: None,
                },
            );
        };
        context.dockerfile = Some(Rc::clone(&broken.dockerfile));
        let (build, failure) = broken.failure();
        let script = context.script(build, failure);
        let probes = script.as_ref().map(Probes::new);
        let probing = match &probes {
            Some(Ok(probes)) => {
                say("building again, with probes in the step that failed");
                rebuilder.probe(&broken, probes)?
            }
            _ => Probing::NotReached,
        };
        let probed = match &probing {
            Probing::NotReached | Probing::FailedOtherwise if broken.is_remembered => continue,
            Probing::Failed(trail, code) => {
                // A trace lacks the records that quoted probes, so it is no ground for an inference.
                if trail.verdict(*code, None).is_some() {
                    broken.adopt(trail);
                }
                Some((&**trail, *code))
            }
            _ => None,
        };

        let baselines = options.baselines.load(&context, Vec::new())?;
        let mut diagnoses = context.diagnose(&broken.log, &baselines);
        let verdict = &mut diagnoses[0].verdict;
        if let Some((trail, code)) = probed {
            match (trail.verdict(code, verdict.as_ref()), verdict.as_mut()) {
                (None, Some(inferred)) => trail.add_failures(inferred),
                (proof, _) => *verdict = proof,
            }
        }
        let suspect = verdict.as_ref().map(|verdict| verdict.suspects[0].command);
        let mut report = context.report(&broken.log, &diagnoses);
        let failure = &mut report.failures[0];
        let is_open = failure
            .certainty
            .is_some_and(|certainty| certainty != Certainty::Proven);
        let note = match (&probes, &probing) {
            (_, Probing::Passed) => Some(FLAKY.to_owned()),
            (_, Probing::FailedOtherwise) => Some(
                "the step failed with another exit code under probes, so it may be flaky"
                    .to_owned(),
            ),
            _ if !is_open => None,
            (Some(Err(reason)), _) => Some(format!("this step cannot be probed: {reason}")),
            (_, Probing::NotReached) => Some("the rebuild ended before any probe ran".to_owned()),
            (_, Probing::Failed(trail, _)) if !trail.is_whole() => {
                Some("the builder clipped the output that held the deciding probes".to_owned())
            }
            _ => Some(UNDECIDED.to_owned()),
        };
        failure.notes.extend(note);
        failure.probed = true;
        if let (Some(script), Some(shown), Some((trail, _))) = (&script, &failure.script, probed) {
            failure.notes.extend(times(trail, script, &shown.text));
        }
        let scene = script
            .as_ref()
            .filter(|_| !matches!(probing, Probing::Passed))
            .map(|script| Scene {
                broken: &broken,
                script,
                probed,
                suspect,
            });
        return conclude(&rebuilder, Findings { report, scene });
    }
}

fn passed(context: &Context) -> Report {
    let build = Build {
        outcome: Outcome::Passed,
        ..Build::default()
    };
    let log = Log {
        builds: vec![build],
        findings: Vec::new(),
    };
    context.report(&log, &[])
}

/// `masked` is the script's text with its secrets hidden, byte for byte.
fn times(trail: &Trail, script: &Script, masked: &str) -> Option<String> {
    let mut times: Vec<_> = trail
        .times()
        .into_iter()
        .filter(|(_, seconds)| *seconds >= NOTABLE_SECONDS)
        .collect();
    times.sort_by(|one, other| other.1.total_cmp(&one.1));
    let slowest = times
        .iter()
        .take(SLOWEST_SHOWN)
        .filter_map(|&(id, seconds)| {
            let span = script.syntax[id].span;
            let (line, _) = script.position(span)?;
            let name: Vec<&str> = masked
                .get(span.range())?
                .split_whitespace()
                .take(2)
                .collect();
            Some(format!(
                "`{}` on line {line}, {seconds:.1} s",
                name.join(" ")
            ))
        });
    let slowest: Vec<String> = slowest.collect();
    (!slowest.is_empty()).then(|| format!("slowest: {}", slowest.join("; ")))
}
