//! The model behind the probabilities: everything that [`super::proof`] knows, plus how likely each
//! command is to fail and how well each line of output fits it.

use rustc_hash::FxHashMap;

use super::actor::Actor;
use super::graph::{Edge, Outcome, Purpose, Sink, SiteId, Traced};
use super::proof;
use super::reading::{Claim, Reader, Reading, Tone};
use super::search::{Bearing, Model, Phase};
use super::subject::{FromShell, Observed, Subject};
use crate::knowledge::Talks;

const MAX_LINES: usize = 1500;
/// stdout and stderr arrive out of order, so any line can turn up while another command runs.
const STRAY: f64 = 0.002;

/// Neighbouring lines that read the same.
pub struct Passage {
    pub lines: std::ops::Range<usize>,
    pub reading: Option<Reading>,
    /// How well it fits each actor, where the best is 1, and what it says of each.
    fits: Vec<(f32, Tone)>,
}

pub struct Odds<'a> {
    subject: &'a Subject<'a>,
    pub reader: Reader<'a>,
    pub passages: Vec<Observed<Passage>>,
    last_gap: Option<f64>,
}

impl<'a> Odds<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let reader = Reader::new(&subject.actors);
        let written = (0..subject.lines.len())
            .filter(|&line| !subject.lines[line].text.trim_ascii().is_empty());
        let (lines, last_gap) = subject.observed(written.collect(), MAX_LINES, 0.02);
        let mut passages: Vec<Observed<Passage>> = Vec::new();
        for Observed { item: line, gap } in lines {
            let reading = subject
                .shell_wrote(line)
                .is_none()
                .then(|| reader.read(subject.lines[line].text));
            match passages.last_mut() {
                Some(last)
                    if gap.is_none() && reading.is_some() && last.item.reading == reading =>
                {
                    last.item.lines.end = line + 1
                }
                _ => passages.push(Observed {
                    item: Passage {
                        lines: line..line + 1,
                        reading,
                        fits: Vec::new(),
                    },
                    gap,
                }),
            }
        }
        let readings = || passages.iter().map(|passage| passage.item.reading.as_ref());
        let wording = novelty(readings().map(|reading| {
            reading.map(|reading| (&reading.claims, reading.is_known, reading.is_error))
        }));
        let naming = novelty(
            readings().map(|reading| reading.map(|reading| (&reading.names, reading.is_error))),
        );
        for (index, Observed { item: passage, .. }) in passages.iter_mut().enumerate() {
            let Some(reading) = &passage.reading else {
                continue;
            };
            let fits = subject.actors.iter().enumerate().map(|(at, actor)| {
                let (weight, tone) = wording_fit(reading, at, actor);
                let weight = if actor.is_quiet() && weight < 1.0 {
                    weight
                } else {
                    weight.powf(wording[index])
                };
                (
                    weight * naming_fit(reading, at, &reader).powf(naming[index]),
                    tone,
                )
            });
            let fits: Vec<(f64, Tone)> = fits.collect();
            let best = fits
                .iter()
                .map(|fit| fit.0)
                .fold(f64::MIN_POSITIVE, f64::max);
            passage.fits = fits
                .into_iter()
                .map(|(weight, tone)| ((weight / best) as f32, tone))
                .collect();
        }
        Self {
            subject,
            reader,
            passages,
            last_gap,
        }
    }
}

/// How much each item counts. A thousand lines in one tool's wording are not a thousand separate
/// facts, so only the first and the last few of a kind count in full.
fn novelty<K: std::hash::Hash + Eq>(kinds: impl Iterator<Item = K> + Clone) -> Vec<f64> {
    let mut counts: FxHashMap<K, (u32, u32)> = FxHashMap::default();
    kinds
        .clone()
        .for_each(|kind| counts.entry(kind).or_default().1 += 1);
    let rank = |kind| {
        let (seen, total) = counts.entry(kind).or_default();
        *seen += 1;
        f64::from((*seen).min(*total + 1 - *seen)).powi(-2)
    };
    kinds.map(rank).collect()
}

/// How much likelier this command is to print the line than a program that could print anything.
fn wording_fit(reading: &Reading, index: usize, actor: &Actor) -> (f64, Tone) {
    let profile = &actor.profile;
    let unmarked = if reading.is_error {
        Tone::Complaint
    } else {
        Tone::Plain
    };
    let is_mute = actor.purpose != Purpose::Run
        || actor.place.stderr_hidden && actor.place.stdout == Sink::Hidden;
    match reading.claim(index) {
        Some((Claim::Printed, tone)) => (300.0, tone),
        _ if is_mute || !actor.prints.is_empty() => (STRAY, Tone::Plain),
        Some((Claim::Own, Tone::Plain)) if actor.is_quiet() => (30.0, Tone::Complaint),
        Some((Claim::Own, tone)) => (30.0, tone),
        Some((Claim::Child, tone)) => (10.0, tone),
        None if profile.runs_anything => (
            if actor.is_quiet() && !reading.is_error {
                0.1
            } else {
                1.0
            },
            unmarked,
        ),
        None if reading.is_known => (if actor.is_quiet() { 0.003 } else { 0.05 }, unmarked),
        // Small tools put their name before every error, and large ones have theirs listed.
        None if reading.is_error => (
            if profile.children.is_empty() {
                0.15
            } else {
                0.5
            },
            unmarked,
        ),
        None if actor.is_quiet() => (0.03, unmarked),
        None => (
            if profile.children.is_empty() {
                0.5
            } else {
                0.8
            },
            unmarked,
        ),
    }
}

fn naming_fit(reading: &Reading, actor: usize, reader: &Reader) -> f64 {
    let named = reading
        .names
        .iter()
        .map(|&name| &reader.names.known[name as usize])
        .filter(|name| name.actors.binary_search(&actor).is_ok());
    let (wholes, parts) = named.fold((0, 0), |(wholes, parts), name| {
        if name.is_whole {
            (wholes + 1, parts)
        } else {
            (wholes, parts + 1)
        }
    });
    let fit = 6.0_f64.powi(wholes.min(2)) * 2.5_f64.powi(parts.min(3));
    if reading.is_error { fit.powf(1.3) } else { fit }
}

impl Model for Odds<'_> {
    fn observations(&self) -> usize {
        self.passages.len()
    }

    fn gap(&self, observation: usize) -> Option<f64> {
        self.passages
            .get(observation)
            .map_or(self.last_gap, |passage| passage.gap)
    }

    fn enter(&self, site: SiteId) -> (f64, f64) {
        proof::enter(self.subject, site, 0.003, 0.1)
    }

    fn observe(
        &self,
        observation: usize,
        site: SiteId,
        phase: Phase,
        mut step: impl FnMut(Phase, f64, Bearing),
    ) {
        let passage = &self.passages[observation].item;
        if let Some(written) = self.subject.shell_wrote(passage.lines.start) {
            // Unlike the proof, this model expects a line that could be the next record to be it.
            let is_record = matches!(written, FromShell::Record(_));
            return proof::observe(
                self.subject,
                written,
                site,
                phase,
                |next, weight, bearing| {
                    step(
                        next,
                        if is_record && bearing == Bearing::None && next != phase {
                            weight * 0.2
                        } else {
                            weight
                        },
                        bearing,
                    );
                },
            );
        }
        let (weight, tone) = passage.fits[self.subject.actor_index(site)];
        let weight = f64::from(weight);
        // With a trace, the order of the two streams is all that a line's place can be wrong about.
        step(
            phase,
            if self.subject.trace.is_present {
                STRAY.sqrt()
            } else {
                STRAY
            },
            Bearing::None,
        );
        let mut say = |next, factor: f64, bearing| step(next, weight * factor, bearing);
        match (phase, tone) {
            (Phase::Untraced | Phase::Reported | Phase::Aborted, _) => {
                say(phase, 0.3, Bearing::None)
            }
            (Phase::Finished, Tone::Fatal) => say(Phase::Fatal, 0.15, Bearing::Cue),
            (Phase::Finished, Tone::Complaint) => say(Phase::Complained, 0.15, Bearing::Cue),
            (Phase::Finished, Tone::Progress) => say(Phase::Talking, 0.2, Bearing::Output),
            (Phase::Finished, Tone::Plain) => say(phase, 1.0, Bearing::Output),
            (_, Tone::Fatal) => say(Phase::Fatal, 1.0, Bearing::Cue),
            (Phase::Fatal, Tone::Complaint) => say(phase, 1.0, Bearing::Output),
            (_, Tone::Complaint) => say(Phase::Complained, 1.0, Bearing::Cue),
            (Phase::Complained | Phase::Fatal, Tone::Plain) => say(phase, 1.0, Bearing::Output),
            (Phase::Complained | Phase::Fatal, Tone::Progress | Tone::Done) => {
                // It may have got over the error, or be tidying up after it.
                say(phase, 0.7, Bearing::Output);
                say(
                    if tone == Tone::Done {
                        Phase::Finished
                    } else {
                        Phase::Talking
                    },
                    if phase == Phase::Fatal { 0.03 } else { 0.7 },
                    Bearing::Output,
                );
            }
            (_, Tone::Done) => say(Phase::Finished, 1.0, Bearing::Output),
            (Phase::Tracing, _) => say(phase, 1.0, Bearing::Output),
            _ => say(Phase::Talking, 1.0, Bearing::Output),
        }
    }

    fn leave(&self, site: SiteId, phase: Phase, edge: &Edge) -> f64 {
        let (subject, actor) = (self.subject, self.subject.actor(site));
        let (succeeds, fails) = actor.outcomes();
        let weight = match (phase, edge.on) {
            (Phase::Untraced, _)
            | (Phase::Reported, Outcome::Success)
            | (Phase::Aborted, Outcome::Success | Outcome::Failure) => 0.0,
            (Phase::Reported, Outcome::Abort) if !proof::is_special_builtin(subject, site) => 0.0,
            (Phase::Reported | Phase::Aborted, _) => fails.max(0.05),
            (_, Outcome::Success) => succeeds * self.seen_succeeding(site, phase),
            (_, Outcome::Failure) if subject.command(site).program() == Some("false") => 1.0,
            (_, Outcome::Failure) => fails * seen_failing(actor, phase),
            (_, Outcome::Abort) if proof::ends_shell_unheard(subject, site) => {
                0.05 * fails * seen_failing(actor, phase)
            }
            (Phase::Unseen, Outcome::Abort) => self.abort_risk(site),
            (_, Outcome::Abort) => 0.0,
        };
        weight * f64::from(edge.weight)
    }
}

impl Odds<'_> {
    /// How likely a command that succeeds is to leave the log in this phase.
    fn seen_succeeding(&self, site: SiteId, phase: Phase) -> f64 {
        let actor = self.subject.actor(site);
        let is_seen_to_run =
            self.subject.trace.is_present && self.subject.site(site).traced == Traced::Yes;
        let reaches_log = actor.place.stdout == Sink::Log && !is_seen_to_run;
        match (phase, actor.is_quiet()) {
            (Phase::Silent, false) if reaches_log && !actor.prints.is_empty() => 0.003,
            (Phase::Silent, false)
                if reaches_log
                    && actor.profile.talks == Talks::Always
                    && !matches!(actor.profile.name.as_str(), "echo" | "printf") =>
            {
                0.02
            }
            (Phase::Silent, false) if reaches_log && actor.profile.runs_anything => 0.4,
            (Phase::Talking, true) => 0.2,
            (Phase::Complained, true) => 0.01,
            (Phase::Complained, false) => 0.1,
            (Phase::Fatal, _) => 0.01,
            _ => 1.0,
        }
    }

    /// The chance that the shell gives up at this command, where the log cannot show it.
    fn abort_risk(&self, site: SiteId) -> f64 {
        let (subject, command) = (self.subject, self.subject.command(site));
        let is_unset = |name: &str| {
            !subject.script.variables.contains_key(name)
                && !subject.script.text.contains(&format!("{name}="))
                && !subject.script.text.contains(&format!("for {name} "))
        };
        let has_carriage_return = command
            .words
            .last()
            .and_then(|word| word.literal())
            .is_some_and(|word| word.ends_with('\r'));
        match command.program() {
            Some("set") if has_carriage_return => 0.9,
            Some("set")
                if subject
                    .script
                    .command_text(subject.site(site).command)
                    .contains("pipefail")
                    && subject.exit_code() == Some(2) =>
            {
                0.01
            }
            _ if proof::can_fail_to_expand(subject, site)
                && command
                    .variables()
                    .any(|name| name.parse::<u8>().is_err() && is_unset(name)) =>
            {
                0.004
            }
            _ => 0.0,
        }
    }
}

/// How likely a command that fails is to leave the log in this phase.
fn seen_failing(actor: &Actor, phase: Phase) -> f64 {
    let has_known_errors = actor
        .profile
        .voices
        .iter()
        .any(|voice| !voice.entry().errors.is_empty());
    match phase {
        Phase::Silent if actor.place.stderr_hidden => actor.profile.fails_silently.max(0.6),
        Phase::Silent => actor.profile.fails_silently.max(0.002),
        Phase::Talking | Phase::Tracing if actor.place.stderr_hidden => 0.6,
        Phase::Talking | Phase::Tracing => {
            actor
                .profile
                .fails_silently
                .max(if has_known_errors { 0.05 } else { 0.2 })
        }
        Phase::Finished => 0.01,
        Phase::Complained if has_known_errors => 0.4,
        _ => 1.0,
    }
}
