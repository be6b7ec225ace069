//! Groups a step's output into passages, and weighs how well each fits each command.

use rustc_hash::FxHashMap;

use super::actor::Actor;
use super::graph::{Purpose, Sink};
use super::names::Strength;
use super::reading::{Claim, Reader, Reading, Tone};
use super::subject::{Observed, Subject};
use crate::log::{Coverage, Line};
use crate::shell::is_shell;
use crate::text::sounds_like_error;
use crate::tools::Talks;

/// stdout and stderr arrive out of order, so any line can turn up while another command runs.
pub const STRAY: f64 = 0.002;
const MAX_LINES: usize = 800;
/// A trace has already shown how far the script got.
const MAX_LINES_WITH_TRACE: usize = 200;

/// Neighbouring lines that read the same.
pub struct Passage {
    pub lines: std::ops::Range<usize>,
    pub reading: Option<Reading>,
    pub is_from_trap: bool,
    /// It follows the line before it too closely for a program to have started and done its work between them.
    pub is_sudden: bool,
    /// It repeats the step's first line, as a tool does each time it is called.
    pub starts_over: bool,
    /// How well it fits each actor, where the best is 1, and what it says of each.
    pub fits: Vec<(f32, Tone)>,
    /// For each pipeline, the best fit among its members, if the line is no error.
    pub race_fits: Vec<f32>,
}

/// The passages, and how likely it is that lines are missing after the last.
pub fn passages(subject: &Subject, reader: &Reader) -> (Vec<Observed<Passage>>, Option<f64>) {
    let written =
        (0..subject.lines.len()).filter(|&line| !subject.lines[line].text.trim_ascii().is_empty());
    let (lines, last_gap) = subject.observed(
        written.collect(),
        subject.affordable().min(if subject.trace.is_present {
            MAX_LINES_WITH_TRACE
        } else {
            MAX_LINES
        }),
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
    weigh(&mut passages, subject, reader);
    (passages, last_gap)
}

fn weigh(passages: &mut [Observed<Passage>], subject: &Subject, reader: &Reader) {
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
                weight * damped(naming_fit(reading, at, reader), naming[index]),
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
        Some((Claim::Own, _))
            if actor.purpose == Purpose::Launch
                && !profile.programs.iter().all(|program| is_shell(program)) =>
        {
            (30.0, Tone::Fatal)
        }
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
