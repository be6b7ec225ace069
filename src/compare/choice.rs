//! Picks the good runs to compare a failure with.

use super::align::{Bag, same};
use super::baselines::{Baselines, GoodRun};
use super::build_view::{BuildView, are_namesakes, ran};
use super::counterpart::{Counterpart, Wanted};
use super::files::Today;
use super::noise::fingerprint;
use crate::dockerfile::Keyword;
use crate::grammar::weights::baselines::run::MARGIN;
use crate::log::Step;

/// Besides the run that changes are measured against, this many show what varies anyway.
const MAX_OTHERS: usize = 2;
/// The choice is among this many of the newest runs of the same variant.
const MAX_WEIGHED: usize = 24;

/// How far a run is from being the same cell of a build matrix, most telling first: the platform,
/// the target, the Dockerfile, the arguments that name something, and the rest. `None` is unknown.
type Distances = [Option<usize>; 5];

/// The run that changes are measured against comes first. Empty when no run has the step.
pub fn good_runs(wanted: &Wanted, baselines: &Baselines, today: &Today) -> Vec<Counterpart> {
    let given = &baselines.given;
    let dockerfile = wanted.side.place.map(|place| &*place.dockerfile);
    let logs = given.iter().map(|run| &**run).enumerate();
    let logs = fitting(wanted, logs).into_iter().map(|at| &given[at]);
    let files = given.iter().filter(|run| run.steps.is_empty());
    let given = files.chain(logs.filter(|run| !run.steps.is_empty()));
    let mut runs = enough(given.filter_map(|run| wanted.find_in(run)));
    let Some(others) = &baselines.others else {
        return runs;
    };
    let named = others.named_version(dockerfile);
    match (named.and_then(|run| wanted.find_in(&run)), runs.first_mut()) {
        (Some(named), Some(log)) if log.place.is_none() && !named.is_new => {
            (log.place, log.files_from) = (named.place, named.files_from);
        }
        (Some(named), _) => runs.insert(0, named),
        (None, _) => {}
    }
    if runs.is_empty() {
        let recorded = fitting(wanted, others.outlines()).into_iter();
        runs = enough(recorded.filter_map(|number| wanted.find_in(&others.recorded(number)?)));
    }
    if runs.is_empty() {
        let previous = dockerfile
            .and_then(|it| others.previous_version(it, &today.scripts(), &|| today.has_edits()));
        runs.extend(previous.and_then(|run| wanted.find_in(&run)));
    }
    runs
}

/// Reaches back as far as it takes to find a run in which the step was not cached.
fn enough(mut runs: impl Iterator<Item = Counterpart>) -> Vec<Counterpart> {
    let mut chosen: Vec<_> = runs.by_ref().take(1 + MAX_OTHERS).collect();
    let has_run = |good: &Counterpart| good.step().is_some_and(ran);
    if !chosen.iter().any(has_run) {
        chosen.extend(runs.find(has_run));
    }
    // Digests with two salts differ even where the values do not, which must not pass for varying.
    for at in 1..chosen.len() {
        if chosen[at].run.salt() != chosen[0].run.salt() {
            chosen[at].arguments = chosen[0].arguments.clone();
        }
    }
    chosen
}

/// How well a run that has the failed step fits the failed build.
struct RunMatch {
    number: usize,
    score: f64,
    distances: Distances,
    /// It has every step that the failed build got to.
    is_exact: bool,
    /// For each of those steps, whether it has the output.
    has_output: Vec<bool>,
}

/// The numbers of the runs that are worth reading whole, best first. `runs` come newest first.
fn fitting<'a>(wanted: &Wanted, runs: impl Iterator<Item = (usize, &'a GoodRun)>) -> Vec<usize> {
    let mut own = wanted.side.earlier_steps();
    own.extend(wanted.side.step.filter(|step| step.name.position.is_some()));
    let own = with_words(own);
    let (mut newest, mut matches) = (Vec::new(), Vec::new());
    let (mut of_variant, mut ideal) = (0, 0);
    for (number, run) in runs {
        newest.extend((newest.len() < MAX_WEIGHED).then_some(number));
        let Some(found) = RunMatch::new(number, run, wanted, &own) else {
            continue;
        };
        if found.distances.iter().flatten().all(|&apart| apart == 0) {
            let has_output = !found.has_output.contains(&false);
            of_variant += usize::from(found.has_output.last() != Some(&false));
            ideal += usize::from(found.is_exact && has_output);
        }
        matches.push(found);
        if of_variant == MAX_WEIGHED || ideal > MAX_OTHERS {
            break;
        }
    }
    // A heredoc's name says little, and a new step has none there, but the Dockerfile may tell.
    if matches.is_empty() {
        return newest;
    }
    let top = matches.iter().map(|run| run.score).fold(0.0, f64::max);
    matches.retain(|run| run.score >= top - MARGIN);
    for at in 0..Distances::default().len() {
        let least = matches.iter().filter_map(|run| run.distances[at]).min();
        matches.retain(|run| run.distances[at] <= least);
    }
    matches.sort_by_key(|run| !run.is_exact);

    // After the first, a run is worth more when it ran a step that those before it had cached.
    let mut seen = vec![false; own.len()];
    let (mut useful, mut rest) = (Vec::new(), Vec::new());
    for run in matches {
        let mut adds_output = useful.is_empty();
        for (seen, has_output) in seen.iter_mut().zip(run.has_output) {
            adds_output |= has_output && !*seen;
            *seen |= has_output;
        }
        if adds_output { &mut useful } else { &mut rest }.push(run.number);
    }
    [useful, rest].concat()
}

fn with_words<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<(&'a Step, Bag)> {
    let with_words = |step: &'a Step| (step, Bag::of(&step.name.instruction));
    steps.into_iter().map(with_words).collect()
}

impl RunMatch {
    fn new(number: usize, run: &GoodRun, wanted: &Wanted, own: &[(&Step, Bag)]) -> Option<Self> {
        let steps = with_words(&run.steps);
        let by_score = |(_, one): &(&Step, f64), (_, other): &(&Step, f64)| one.total_cmp(other);
        let fits =
            (steps.iter()).filter_map(|(step, words)| Some((*step, wanted.fit(step, words)?)));
        let (step, score) = fits.max_by(by_score)?;
        let mut found = Self {
            number,
            score,
            distances: distances(&wanted.side, run, step),
            is_exact: true,
            has_output: Vec::new(),
        };
        // The digest of a base image is what moved, not what tells two images apart.
        let print = |step: &Step| fingerprint(&step.name.instruction);
        for (step, words) in own {
            let others = steps.iter();
            let others = others.filter(|(other, _)| other.name.platform == step.name.platform);
            let scored = others.map(|(other, other_words)| (*other, words.likeness(other_words)));
            let closest = scored.max_by(by_score);
            found.score += closest.map_or(0.0, |(_, likeness)| likeness) / own.len() as f64;
            found.is_exact &= closest.is_some_and(|(other, _)| print(other) == print(step));
            let has_output = |(other, _)| ran(other) || step.name.keyword() != Keyword::Run;
            found.has_output.push(closest.is_some_and(has_output));
        }
        Some(found)
    }
}

fn distances(failed: &BuildView, run: &GoodRun, step: &Step) -> Distances {
    let own = failed.step.map(|own| &own.name);
    let has_namesake = |own| run.dockerfiles.iter().any(|file| are_namesakes(own, file));
    let place = failed.place.filter(|_| !run.dockerfiles.is_empty());
    let arguments = failed.arguments.zip(run.arguments_beside(failed.arguments));
    let changed = arguments.as_ref().map(|(now, then)| {
        let is_in = |arguments: &[(String, String)], (name, value): &(String, String)| {
            let is_alike = |other| same(value, other) || fingerprint(value) == fingerprint(other);
            (arguments.iter()).any(|(own, other)| own == name && is_alike(other))
        };
        let new = now.iter().filter(|argument| !is_in(then, argument));
        let old = then.iter().filter(|argument| !is_in(now, argument));
        (new.count(), Vec::from_iter(old.map(|(_, value)| value)))
    });
    // `FLAVOR=cpu` marks another variant more surely than `BUILD=812` or a token's digest does.
    let is_name = |value: &&&String| !value.bytes().all(|byte| byte.is_ascii_hexdigit());
    [
        own.map(|own| usize::from(own.platform != step.name.platform)),
        own.map(|own| usize::from(own.scope != step.name.scope)),
        place.map(|place| usize::from(!has_namesake(&place.dockerfile))),
        (changed.as_ref()).map(|(_, old)| old.iter().filter(is_name).count()),
        changed.map(|(new, old)| new + old.len()),
    ]
}
