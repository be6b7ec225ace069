//! Decides what a rebuild with probes shows about the failure that it was meant to repeat.

mod outputs;
mod proof;

use super::context::{Context, ProjectFiles};
use super::diagnosis::Diagnosis;
use crate::blame::{self, Certainty, Verdict};
use crate::compare::Baselines;
use crate::log::{Exit, Log, LoggedError, Outcome, Output};
use crate::probes::{PREFIX, ProbeLog, Probes, Stop, Unprobeable};
use crate::report::Report;
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::shell::{Builtin, Shell};
use outputs::Mismatch;

const NOTABLE_SECONDS: f32 = 0.5;
const MAX_SLOWEST: usize = 5;
/// SIGKILL, which can come at any point of a program's output.
const KILLED: Exit = Exit::Code(137);
const FLAKY: &str = "the step passed when it was built again, so it is flaky, or the build's flags or something that it reads has changed";
const UNDECIDED: &str = "the probes leave more than one possibility: the script may have given up over an earlier failure, or what failed has no probe, as with a background job, an exported function or the head of a loop";
const CUT_OFF: &str = "a file that the script sources took the descriptors that probes write to";
const NO_PROOF: &str =
    "so it proves nothing; the step may be flaky, or may have changed since it failed";

/// A build of the recipe that [`Probes`] gave.
pub struct ProbedBuild {
    /// The step, and the files that were probed with it.
    pub script: Script,
    pub mark: u32,
    pub log: Log,
}

pub struct Confirmation {
    pub report: Report,
    /// The step did not fail again.
    pub has_passed: bool,
    /// The moment before the command that is blamed.
    pub stop: Option<Stop>,
    /// The shell that reads that command.
    pub shell: Option<Shell>,
}

/// What became of the failed step.
enum Rerun<'a> {
    Unprobeable(Unprobeable),
    NotReached,
    Passed,
    CutOff,
    OtherExit,
    OtherOutput(Mismatch),
    Repeated(Box<ProbeLog<'a>>, Exit),
}

impl ProbedBuild {
    /// Whether the build got as far as the probes.
    pub fn was_reached(&self) -> bool {
        self.has_passed() || self.failure().is_some()
    }

    /// Whether the step ended as it did in `original`.
    pub fn repeats(&self, original: &Log) -> bool {
        let probes = Probes::new(&self.script, self.mark);
        probes.is_ok_and(|probes| matches!(judge(original, &probes, self), Rerun::Repeated(..)))
    }

    fn has_passed(&self) -> bool {
        (self.log.builds.iter()).all(|build| build.outcome == Outcome::Passed)
    }

    fn failure(&self) -> Option<(Exit, &Output)> {
        let mut failures = failed_processes(&self.log);
        failures.find(|(_, output)| output.lines().any(|line| line.text.contains(PREFIX)))
    }
}

impl<Files: ProjectFiles> Context<Files> {
    /// Reports on the first failure of `original`, with the proof that `probed` gives if it failed
    /// in the same way.
    pub fn confirm(
        &self,
        mut original: Log,
        probed: Option<&ProbedBuild>,
        baselines: &Baselines,
    ) -> Confirmation {
        let first = original.failures().next();
        let plain = first.and_then(|(build, failure)| self.script(build, failure));
        let script = probed.map(|probed| &probed.script).or(plain.as_ref());
        let probes = script.map(|script| Probes::new(script, probed.map_or(0, |it| it.mark)));
        let rerun = match (&probes, probed) {
            (Some(Err(reason)), _) => Rerun::Unprobeable(*reason),
            (Some(Ok(probes)), Some(probed)) => judge(&original, probes, probed),
            _ => Rerun::NotReached,
        };
        if let Rerun::Repeated(probe_log, exit) = &rerun {
            adopt_output(&mut original, probe_log, *exit);
        }
        let mut diagnoses = self.diagnose(&original, baselines);
        let suspects = diagnoses.first_mut().map(|it| rerun.conclude(it));
        let stop_before = |suspect| {
            if let Rerun::Repeated(probe_log, _) = &rerun
                && let Some(failing_run) = probe_log.stop(suspect)
            {
                return Some(failing_run);
            }
            probes.as_ref()?.as_ref().ok()?.stop(suspect, 0)
        };
        let mut suspects = suspects.into_iter().flatten();
        let found = suspects.find_map(|(suspect, shell)| Some((stop_before(suspect)?, shell)));
        let (stop, shell) = found.unzip();
        Confirmation {
            report: self.report(&original, &diagnoses),
            has_passed: matches!(rerun, Rerun::Passed),
            stop,
            shell: shell.flatten(),
        }
    }
}

fn failed_processes(log: &Log) -> impl Iterator<Item = (Exit, &Output)> {
    log.failures()
        .filter_map(|(build, failure)| match &failure.error {
            LoggedError::Process(process) => Some((process.exit, &build.step_of(failure)?.output)),
            LoggedError::Other(_) => None,
        })
}

fn judge<'a>(original: &Log, probes: &'a Probes, probed: &ProbedBuild) -> Rerun<'a> {
    let ((first_exit, first_output), (exit, output)) =
        match failed_processes(original).next().zip(probed.failure()) {
            Some(both) => both,
            None if probed.has_passed() => return Rerun::Passed,
            None => return Rerun::NotReached,
        };
    if probes.were_cut_off(output, exit) {
        return Rerun::CutOff;
    }
    if exit != first_exit {
        return Rerun::OtherExit;
    }
    if !matches!(exit, KILLED | Exit::OutOfMemory)
        && let Some(difference) =
            outputs::difference(&probed.script, first_output, &probes.strip(output))
    {
        return Rerun::OtherOutput(difference);
    }
    Rerun::Repeated(Box::new(probes.read(output)), exit)
}

/// Makes the log tell of the probed run, if that settles the matter. Its trace lacks the records that
/// quoted probes, so it is no ground for an inference.
fn adopt_output(original: &mut Log, probe_log: &ProbeLog, exit: Exit) {
    let build = &mut original.builds[0];
    let is_settled = |_: &usize| blame::blame_by_probes(probe_log, exit, None).is_some();
    if let Some(step) = build.failures[0].step.filter(is_settled) {
        build.steps[step].output = probe_log.output.clone();
    }
}

impl Rerun<'_> {
    /// Gives the diagnosis its verdicts and notes. Returns the commands that a shell could stop
    /// before, best first, each with the shell that reads it.
    fn conclude(&self, diagnosis: &mut Diagnosis) -> Vec<(CommandId, Option<Shell>)> {
        let (mut times, mut stops) = (None, Vec::new());
        if let Self::Repeated(probe_log, exit) = self {
            let proof = proof::take_in(probe_log, *exit, diagnosis);
            let in_file = proof.filter(|it| it.suspects[0].way.len() > 1);
            stops.extend(in_file.map(|it| (innermost(&it, probe_log.script()), it.shell)));
            times = slowest(probe_log);
        }
        let verdict = diagnosis.verdict.as_ref();
        diagnosis.notes.extend(self.note(verdict));
        diagnosis.notes.extend(times);
        diagnosis.probed = true;
        let outer = verdict.zip(diagnosis.script.as_ref());
        stops.extend(outer.map(|(it, script)| (innermost(it, script), script.shell().cloned())));
        stops
    }

    fn note(&self, verdict: Option<&Verdict>) -> Option<String> {
        Some(match self {
            Self::Passed => FLAKY.to_owned(),
            Self::OtherExit => format!("the rebuild failed with another exit code, {NO_PROOF}"),
            Self::OtherOutput(Mismatch::Lacks(line)) => {
                format!("the rebuild failed without printing `{line}`, {NO_PROOF}")
            }
            // The masker has learned the secrets of the original run only, so nothing is quoted.
            Self::OtherOutput(Mismatch::Adds) => {
                format!("the rebuild ended with output that the failed build lacks, {NO_PROOF}")
            }
            _ if verdict?.certainty == Certainty::Proven => return None,
            Self::Unprobeable(reason) => format!("this step cannot be probed: {reason}"),
            Self::CutOff => format!("this step cannot be probed: {CUT_OFF}"),
            Self::NotReached => "the rebuild ended before any probe ran".to_owned(),
            Self::Repeated(probe_log, _) if probe_log.is_whole() => UNDECIDED.to_owned(),
            Self::Repeated(..) => {
                "the builder clipped the output that held the deciding probes".to_owned()
            }
        })
    }
}

/// For `sh -c 'a; b'`, `runblame shell` stops before `b` if the probes showed that it failed.
fn innermost(verdict: &Verdict, script: &Script) -> CommandId {
    let (suspect, mut commands) = (&verdict.suspects[0], script.syntax.iter());
    let inner = commands.find(|(_, command)| Some(command.span) == suspect.inner_line);
    inner.map_or(suspect.command, |(id, _)| id)
}

fn slowest(probe_log: &ProbeLog) -> Option<String> {
    let (script, mut times) = (probe_log.script(), Vec::from_iter(probe_log.times()));
    times.retain(|&(_, seconds)| seconds >= NOTABLE_SECONDS);
    times.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    let worded = times.iter().filter_map(|&(id, seconds)| {
        let (line, _) = script.position(script.syntax[id].span)?;
        let name = short_name(script, id)?;
        let file = script.file(script.source_of(id));
        Some(match file.and_then(|file| file.provenance.project_file()) {
            Some(file) => format!("`{name}` at {file}:{line}, {seconds:.1} s"),
            None => format!("`{name}` on line {line}, {seconds:.1} s"),
        })
    });
    let slowest: Vec<String> = worded.take(MAX_SLOWEST).collect();
    (!slowest.is_empty()).then(|| format!("slowest: {}", slowest.join("; ")))
}

/// `apt-get install`, but only `echo` of `echo word | passwd --stdin`: out of its context, the
/// masker could not tell that the argument is a secret.
fn short_name(script: &Script, id: CommandId) -> Option<String> {
    let command = &script.syntax[id];
    let Some(program) = command.words.first() else {
        return Some(format!("{}=", command.assignments.first()?.name));
    };
    let prints = command.builtin().is_some_and(Builtin::prints);
    let is_plain = |word: &&str| !prints && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let second = command.words.get(1).and_then(|word| word.literal());
    let mut words = vec![script.slice(program.span)];
    words.extend(second.filter(is_plain));
    Some(words.join(" "))
}
