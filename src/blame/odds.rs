//! The model behind the probabilities: everything that [`super::proof`] knows, plus how likely each
//! command is to fail and how well each line of output fits it.

use rustc_hash::FxHashMap;

use super::actor::Actor;
use super::graph::{Edge, Outcome, Purpose, Sink, SiteId, Traced};
use super::names::Strength;
use super::proof;
use super::reading::{Claim, Reader, Reading, Tone};
use super::search::{Bearing, Model, Phase};
use super::subject::{FromShell, Observed, Subject};
use super::wording::sounds_like_error;
use crate::knowledge::Talks;
use crate::log::{Coverage, Line};

const MAX_LINES: usize = 800;
/// stdout and stderr arrive out of order, so any line can turn up while another command runs.
const STRAY: f64 = 0.002;

/// Neighbouring lines that read the same.
pub struct Passage {
    pub lines: std::ops::Range<usize>,
    pub reading: Option<Reading>,
    pub is_from_trap: bool,
    /// It follows the line before it too closely for a program to have started and done its work between them.
    is_sudden: bool,
    /// It repeats the step's first line, as a tool does each time it is called.
    starts_over: bool,
    /// How well it fits each actor, where the best is 1, and what it says of each.
    fits: Vec<(f32, Tone)>,
    /// For each pipeline, the best fit among its members, if the line is no error.
    race_fits: Vec<f32>,
}

pub struct Odds<'a> {
    subject: &'a Subject<'a>,
    pub reader: Reader<'a>,
    pub passages: Vec<Observed<Passage>>,
    last_gap: Option<f64>,
    /// Only the last lines are shown and none is an error, so later output may have pushed it out.
    error_is_missing: bool,
}

impl<'a> Odds<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let reader = Reader::new(&subject.actors);
        let written = (0..subject.lines.len())
            .filter(|&line| !subject.lines[line].text.trim_ascii().is_empty());
        let (lines, last_gap) = subject.observed(
            written.collect(),
            MAX_LINES.min(subject.affordable()),
            0.02,
            |line| sounds_like_error(subject.lines[line].text),
        );
        let mut restarts = 0;
        let mut passages: Vec<Observed<Passage>> = Vec::new();
        for Observed { item: line, gap } in lines {
            let reading = subject
                .shell_wrote(line)
                .is_none()
                .then(|| reader.read(subject.lines[line].text));
            let text = |line: usize| subject.lines[line].text;
            let starts_over = subject.coverage != Coverage::Tail
                && line > 0
                && text(line) == text(0)
                && text(line - 1) != text(0)
                && text(0).len() > 10
                && restarts < 3;
            restarts += usize::from(starts_over);
            match passages.last_mut() {
                Some(last)
                    if !starts_over
                        && gap.is_none()
                        && reading.is_some()
                        && last.item.reading == reading =>
                {
                    last.item.lines.end = line + 1
                }
                _ => passages.push(Observed {
                    item: Passage {
                        lines: line..line + 1,
                        reading,
                        starts_over,
                        is_sudden: gap.is_none() && is_sudden(&subject.lines, line),
                        is_from_trap: false,
                        fits: Vec::new(),
                        race_fits: vec![0.0; subject.graph.races.len()],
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
            passage.is_from_trap = reading.claims.iter().any(|&(actor, claim, _)| {
                claim == Claim::Printed && subject.actors[actor].place.in_trap
            });
            let fits = subject.actors.iter().enumerate().map(|(at, actor)| {
                let (weight, tone) = wording_fit(reading, at, actor);
                let weight = if actor.is_quiet() && weight < 1.0 {
                    weight
                } else {
                    damped(weight, wording[index])
                };
                (
                    weight * damped(naming_fit(reading, at, &reader), naming[index]),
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
            for (actor, &(fit, _)) in subject
                .actors
                .iter()
                .zip(&passage.fits)
                .filter(|_| !reading.is_error)
            {
                if let Some(race) = actor.place.race {
                    passage.race_fits[race] = passage.race_fits[race].max(fit);
                }
            }
        }
        let is_calm = |passage: &Observed<Passage>| {
            passage.item.reading.as_ref().is_some_and(|reading| {
                !reading.is_error && reading.claims.iter().all(|claim| claim.2 != Tone::Fatal)
            })
        };
        let error_is_missing = subject.coverage == Coverage::Tail && passages.iter().all(is_calm);
        Self {
            subject,
            reader,
            passages,
            last_gap,
            error_is_missing,
        }
    }
}

/// `powf` is slow, and most weights are 1.
fn damped(weight: f64, exponent: f64) -> f64 {
    if weight == 1.0 || exponent == 1.0 {
        weight
    } else {
        weight.powf(exponent)
    }
}

fn is_sudden(lines: &[Line], line: usize) -> bool {
    let seconds = |line: usize| lines.get(line)?.seconds;
    // Times lose a decimal from ten seconds on.
    seconds(line)
        .zip(seconds(line.wrapping_sub(1)))
        .is_some_and(|(now, before)| now < 10.0 && now - before < 0.0025)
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
    let is_small = profile.children.is_empty() && !profile.runs_anything;
    match reading.claim(index) {
        Some((Claim::Printed, tone)) => (300.0, tone),
        _ if is_mute || !actor.prints.is_empty() => (STRAY, Tone::Plain),
        // A small tool puts its name before a line only to complain.
        Some((Claim::Own, Tone::Plain)) if is_small && profile.talks != Talks::Always => {
            (30.0, Tone::Complaint)
        }
        Some((Claim::Own, Tone::Complaint)) if is_small => (30.0, Tone::Fatal),
        Some((Claim::Own, tone)) => (30.0, tone),
        Some((Claim::Variant, tone)) => (90.0, tone),
        Some((Claim::Child, tone)) => (4.0, tone),
        // A program that nobody has described can be written in the same language as one that is known.
        None if profile.runs_anything
            && reading.is_known
            && reading.claims.iter().all(|claim| claim.1 == Claim::Child) =>
        {
            (3.0, unmarked)
        }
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
        None if reading.is_error => (if is_small { 0.15 } else { 0.5 }, unmarked),
        None if actor.is_quiet() => (0.03, unmarked),
        // The likes of `cat` print anything, and have no wording of their own.
        None if profile.errors_cover == 0.0 && profile.talks == Talks::Always => (1.0, unmarked),
        None => (if is_small { 0.5 } else { 0.8 }, unmarked),
    }
}

fn naming_fit(reading: &Reading, actor: usize, reader: &Reader) -> f64 {
    let is_own_error = reading.is_error
        && reading
            .claim(actor)
            .is_some_and(|(claim, _)| claim >= Claim::Own)
        || reading
            .claim(actor)
            .is_some_and(|(_, tone)| tone == Tone::Fatal);
    // The parts of one URL are not separate clues.
    let mut parts = 0;
    let fits = reading
        .names
        .iter()
        .map(|&name| &reader.names.known[name as usize])
        .map(
            |name| match (name.strength, name.actors.binary_search(&actor)) {
                (Strength::Whole, Ok(_)) => 6.0,
                (Strength::Part, Ok(_)) => {
                    parts += 1;
                    if parts <= 2 { 2.5 } else { 1.0 }
                }
                (Strength::Common, Ok(_)) if is_own_error => 4.0,
                // A file is seldom mentioned before the first command that names it.
                (Strength::Whole, Err(later)) if later > 0 => 2.0,
                _ => 1.0,
            },
        );
    let fit = fits.product::<f64>().min(200.0);
    if reading.is_error {
        damped(fit, 1.3)
    } else {
        fit
    }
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
            // Unlike the proof, this model expects a line that could be the script's record to be it.
            let surprise = match written {
                FromShell::Record(record) if record.is_scripts_own && !record.is_doubtful => 0.1,
                _ => 1.0,
            };
            return proof::observe(
                self.subject,
                written,
                site,
                phase,
                |next, weight, bearing| {
                    let is_childs =
                        matches!(written, FromShell::Record(_)) && bearing == Bearing::None;
                    step(
                        next,
                        weight
                            * if is_childs && next != phase { 0.2 } else { 1.0 }
                            * if is_childs && weight < 1.0 {
                                surprise
                            } else {
                                1.0
                            },
                        bearing,
                    );
                },
            );
        }
        let (weight, tone) = passage.fits[self.subject.actor_index(site)];
        let is_too_soon = passage.is_sudden
            && phase == Phase::Silent
            && self.subject.actor(site).profile.risk >= 0.04
            && self.subject.site(site).place.race.is_none()
            && !self.subject.trace.is_present;
        let weight = f64::from(weight)
            * if is_too_soon || passage.starts_over && phase != Phase::Silent {
                0.3
            } else {
                1.0
            };
        let stray = match phase {
            // An error on stderr often overtakes what was written to stdout before it.
            Phase::Reported | Phase::Aborted => 0.5,
            // So can what a trap prints overtake the error.
            _ if passage.is_from_trap => 0.2,
            Phase::Fatal => 0.05,
            _ if self.subject.trace.is_present => 0.05,
            _ => STRAY,
        };
        // The members of a pipeline print at the same time.
        let beside = self
            .subject
            .site(site)
            .place
            .race
            .map_or(0.0, |race| f64::from(passage.race_fits[race]) * 0.8);
        step(phase, beside.max(stray), Bearing::None);
        let mut say = |next, factor: f64, bearing| step(next, weight * factor, bearing);
        match (phase, tone) {
            (Phase::Untraced | Phase::Reported | Phase::Aborted, _) => {
                say(phase, 0.3, Bearing::None)
            }
            (Phase::Finished, Tone::Fatal) => say(Phase::Fatal, 0.08, Bearing::Cue),
            (Phase::Finished, Tone::Complaint) => say(Phase::Complained, 0.05, Bearing::Cue),
            (Phase::Finished, Tone::Progress) => {
                say(Phase::Talking, 0.08, Bearing::Output);
                say(phase, 0.4, Bearing::Output);
            }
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
            (Phase::Tracing | Phase::Mimicking, _) => say(phase, 1.0, Bearing::Output),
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
            (Phase::Reported | Phase::Aborted, _) => (fails * 10.0).clamp(0.002, 0.5),
            (_, Outcome::Success) => succeeds * self.seen_succeeding(site, phase),
            (_, Outcome::Failure) if subject.command(site).program() == Some("false") => 1.0,
            (_, Outcome::Failure) => fails * self.seen_failing(actor, phase),
            (_, Outcome::Abort) if proof::ends_shell_unheard(subject, site) => {
                0.05 * fails * self.seen_failing(actor, phase)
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
            (Phase::Silent, false)
                if reaches_log && actor.place.race.is_some() && actor.prints.is_empty() =>
            {
                0.7
            }
            (Phase::Silent, false) if reaches_log && !actor.prints.is_empty() => {
                if actor.place.in_trap { 0.1 } else { 0.003 }
            }
            (Phase::Silent, false)
                if reaches_log
                    && actor.profile.talks == Talks::Always
                    && !matches!(actor.profile.name.as_str(), "echo" | "printf") =>
            {
                0.02
            }
            // Nothing shows where its output ends and the next command's starts.
            (Phase::Silent | Phase::Talking, false)
                if reaches_log && actor.profile.runs_anything =>
            {
                0.6
            }
            (Phase::Talking, false)
                if reaches_log
                    && actor.profile.talks == Talks::Always
                    && actor
                        .profile
                        .voices
                        .iter()
                        .any(|voice| !voice.entry().done.is_empty()) =>
            {
                0.4
            }
            (Phase::Talking, true) => 0.2,
            (Phase::Complained, true) => 0.01,
            (Phase::Complained, false) => 0.1,
            (Phase::Fatal, _) => 0.1 * actor.risk().min(0.1),
            _ => 1.0,
        }
    }

    /// How likely a command that fails is to leave the log in this phase.
    fn seen_failing(&self, actor: &Actor, phase: Phase) -> f64 {
        let unheard = match actor.place.stderr_hidden {
            true => 0.6,
            false if self.error_is_missing => 0.1,
            false => 0.002,
        };
        let (silent, in_other_words) = (
            actor.profile.fails_silently.max(unheard),
            (1.0 - actor.profile.errors_cover).max(0.02),
        );
        match phase {
            Phase::Silent => silent,
            Phase::Talking | Phase::Tracing | Phase::Mimicking => silent.max(0.2 * in_other_words),
            Phase::Finished => 0.01,
            Phase::Complained => in_other_words.max(unheard),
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
