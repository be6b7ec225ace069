//! Picks the good runs to compare a failure with.

use super::align::Bag;
use super::baselines::{Baselines, Recorded};
use super::counterpart::{Counterpart, Wanted};
use super::noise::fingerprint;
use super::side::ran;
use crate::log::Step;

/// Besides the run that changes are measured against, this many show what varies anyway.
const MOST_OTHERS: usize = 2;
/// The choice is among this many of the newest recorded runs that have the step.
const MOST_WEIGHED: usize = 24;
/// A run that fits this much less well than the best is of another image.
const MARGIN: f64 = 0.2;

/// The run that changes are measured against comes first. Empty when no run has the step.
pub fn good_runs(wanted: &Wanted, baselines: &Baselines) -> Vec<Counterpart> {
    let dockerfile = wanted.side.place.map(|place| &*place.dockerfile);
    let from_git = || wanted.find_in(&baselines.earlier_version(dockerfile)?);
    let mut runs = enough(baselines.given.iter().filter_map(|run| wanted.find_in(run)));
    match (
        baselines.since.as_ref().and_then(|_| from_git()),
        runs.first_mut(),
    ) {
        (Some(named), Some(log)) if log.place.is_none() && !named.is_new => log.place = named.place,
        (Some(named), _) => runs.insert(0, named),
        (None, _) => {}
    }
    if runs.is_empty() {
        let recorded = fitting(wanted, baselines.recorded()).into_iter();
        runs = enough(recorded.filter_map(|recorded| wanted.find_in(recorded.run.as_ref()?)));
    }
    if runs.is_empty() {
        runs.extend(from_git());
    }
    runs
}

/// Reaches back as far as it takes to find a run in which the step was not cached.
fn enough(mut runs: impl Iterator<Item = Counterpart>) -> Vec<Counterpart> {
    let mut chosen: Vec<_> = runs.by_ref().take(1 + MOST_OTHERS).collect();
    let has_run = |good: &Counterpart| good.step().is_some_and(ran);
    if !chosen.iter().any(has_run) {
        chosen.extend(runs.find(has_run));
    }
    chosen
}

struct Fit<'a, 'b> {
    recorded: &'a Recorded<'b>,
    score: f64,
    /// It has every step that the failed build got to, as one cell of a build matrix would.
    is_exact: bool,
    /// Which of those steps it ran, so that it has their output.
    ran: Vec<bool>,
}

/// Goes by step names alone, so that few runs are read whole.
fn fitting<'a, 'b>(wanted: &Wanted, recorded: &'a [Recorded<'b>]) -> Vec<&'a Recorded<'b>> {
    let own = wanted
        .side
        .earlier_steps()
        .into_iter()
        .chain(wanted.side.step);
    let own: Vec<(&Step, Bag)> = own
        .filter(|step| step.name.position.is_some())
        .map(|step| (step, Bag::of(&step.name.instruction)))
        .collect();
    let mut fits: Vec<Fit> = Vec::new();
    for recorded in recorded {
        let steps = recorded.outline.iter();
        let found = steps.filter_map(|(step, words)| Some((step, wanted.fit(step, words)?)));
        let Some((step, score)) = found.max_by(|one, other| one.1.total_cmp(&other.1)) else {
            continue;
        };
        let is_wanted = fits.len() < MOST_WEIGHED || ran(step);
        if is_wanted && fits.len() < 2 * MOST_WEIGHED {
            fits.push(Fit::new(recorded, score, &own));
        }
        let has_output = |fit: &Fit| fit.is_exact && fit.ran.iter().all(|ran| *ran);
        if fits.len() == 2 * MOST_WEIGHED
            || fits.iter().filter(|fit| has_output(fit)).count() > MOST_OTHERS
        {
            break;
        }
    }
    // A heredoc's name says little, and a new step has none there, but the Dockerfile may tell.
    if fits.is_empty() {
        return recorded.iter().take(MOST_WEIGHED).collect();
    }
    let top = fits.iter().map(|fit| fit.score).fold(0.0, f64::max);
    fits.retain(|fit| fit.score >= top - MARGIN);
    fits.sort_by_key(|fit| !fit.is_exact);

    // After the first, a run is worth more when it ran a step that those before it had cached.
    let mut seen = vec![false; own.len()];
    let mut adds_output = |fit: &Fit| {
        let before = seen.clone();
        seen.iter_mut()
            .zip(&fit.ran)
            .for_each(|(seen, ran)| *seen |= ran);
        before != seen
    };
    let ranks: Vec<bool> = fits.iter().map(&mut adds_output).collect();
    let mut ranked: Vec<_> = fits.iter().zip(ranks).enumerate().collect();
    ranked.sort_by_key(|(index, (_, adds_output))| *index > 0 && !adds_output);
    ranked
        .into_iter()
        .map(|(_, (fit, _))| fit.recorded)
        .collect()
}

impl<'a, 'b> Fit<'a, 'b> {
    fn new(recorded: &'a Recorded<'b>, score: f64, own: &[(&Step, Bag)]) -> Self {
        let mut fit = Self {
            recorded,
            score,
            is_exact: true,
            ran: Vec::new(),
        };
        // The digest of a base image is what moved, not what tells two images apart.
        let print = |step: &Step| fingerprint(&step.name.instruction);
        for (step, words) in own {
            let others = recorded.outline.iter();
            let others = others.filter(|(other, _)| other.name.platform == step.name.platform);
            let scored = others.map(|(other, other_words)| (other, words.likeness(other_words)));
            let closest = scored.max_by(|one, other| one.1.total_cmp(&other.1));
            fit.score += closest.map_or(0.0, |(_, likeness)| likeness) / own.len() as f64;
            fit.is_exact &= closest.is_some_and(|(other, _)| print(other) == print(step));
            let has_output = |other| ran(other) || !step.name.instruction.starts_with("RUN ");
            fit.ran
                .push(closest.is_some_and(|(other, _)| has_output(other)));
        }
        fit
    }
}
