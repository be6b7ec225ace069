//! Turns the weights of the endings into a probability for each command.

use std::collections::BTreeMap;

use super::callee::Callee;
use super::features::fitted;
use super::file_fit::{self, FileFit};
use super::graph::{Ending, Site, SiteId, Traced, Way};
use super::inference::{Inference, Standing};
use super::input::BlameInput;
use super::viterbi::Phase;
use crate::grammar::weights::blame::{ranking as weight, record};
use crate::log::Coverage;
use crate::shell::syntax::CommandId;

/// A command, with the best of the endings that blame it.
#[derive(Debug, Clone, Copy)]
pub struct Ranked {
    pub command: CommandId,
    pub site: SiteId,
    pub ending: usize,
    pub standing: Standing,
    pub probability: f64,
    /// The output points at this one call of the command, and not at any of several.
    pub is_one_call: bool,
}

pub struct Ranking {
    /// Best first.
    pub commands: Vec<Ranked>,
    /// The site of a rival that could have written the best command's records itself.
    pub script_in_doubt: Option<SiteId>,
    /// There is a trace, and the best that the odds can find is a run that cannot have written it.
    pub is_misfit: bool,
    pub files: FileFit,
}

impl Ranked {
    pub fn way(&self, inference: &Inference) -> Way {
        inference
            .evidence
            .site(self.site)
            .way(inference.evidence.script)
    }
}

pub fn rank(inference: &Inference, input: &BlameInput) -> Ranking {
    let mut by_way: BTreeMap<Way, Vec<Ranked>> = BTreeMap::new();
    for ending in weighed_endings(inference, input.within) {
        by_way
            .entry(ending.way(inference))
            .or_default()
            .push(ending);
    }
    let mut ranking: Vec<Ranked> = by_way.values().map(|endings| merged(endings)).collect();
    let power = match inference.evidence.lines.is_empty() {
        true if input.has_telling_change() => weight::SHARPENING_BY_CHANGE,
        true => fitted("power.without_output"),
        false => weight::TEMPERING,
    };
    let total: f64 = ranking
        .iter()
        .map(|ranked| ranked.probability.powf(power))
        .sum();
    for ranked in &mut ranking {
        let share = ranked.probability.powf(power) / total.max(f64::MIN_POSITIVE);
        ranked.probability = share.min(weight::CEILING);
    }
    sort(&mut ranking);
    let mut in_doubt = None;
    if let Some(script) = script_in_doubt(inference, &ranking) {
        let excess = (ranking[0].probability - weight::CEILING_AFTER_SCRIPT).max(0.0);
        ranking[0].probability -= excess;
        ranking[script].probability += excess;
        in_doubt = Some(ranking[script].site);
        sort(&mut ranking);
    }
    lead_with_likeliest_calls(inference, &mut ranking);
    let is_ruled_out = |best: &Ranked| best.standing == Standing::RuledOut;
    let is_misfit =
        inference.evidence.records.are_present && ranking.first().is_some_and(is_ruled_out);
    let fit = |best: &Ranked| file_fit::of(inference, best.site, is_misfit);
    let files = ranking.first().map(fit).unwrap_or_default();
    let ceiling = match ranking.first() {
        _ if is_misfit || files.changed.is_some() => weight::CEILING_ON_MISFIT,
        Some(best) if rests_on_silence(inference, best) => weight::CEILING_ON_SILENCE,
        // The step's own command fits the same records without any coincidence.
        Some(best) if ranking.iter().any(|rival| rival.standing > best.standing) => {
            weight::CEILING_AFTER_SCRIPT
        }
        _ => 1.0,
    };
    let factor = (ranking.first()).map_or(1.0, |best| (ceiling / best.probability).min(1.0));
    (ranking.iter_mut()).for_each(|ranked| ranked.probability *= factor);
    Ranking {
        commands: ranking,
        script_in_doubt: in_doubt,
        is_misfit,
        files,
    }
}

/// Ten commands of one script at 6% each count for more than one command of the step at 40%.
fn lead_with_likeliest_calls(inference: &Inference, ranking: &mut [Ranked]) {
    let mut below = Vec::from_iter(ranking.iter().map(|it| it.way(inference)).enumerate());
    for depth in 0.. {
        let mut shares: BTreeMap<Option<CommandId>, f64> = BTreeMap::new();
        for (place, way) in &below {
            *shares.entry(way.get(depth).copied()).or_default() += ranking[*place].probability;
        }
        let share = |(_, way): &&(usize, Way)| shares[&way.get(depth).copied()];
        let best = below
            .iter()
            .rev()
            .max_by(|one, other| share(one).total_cmp(&share(other)));
        let Some(next) = best.and_then(|(_, way)| way.get(depth).copied()) else {
            let place = best.map_or(0, |&(place, _)| place);
            return ranking
                .get_mut(..=place)
                .map_or((), |front| front.rotate_right(1));
        };
        below.retain(|(_, way)| way.get(depth) == Some(&next));
    }
}

/// The log has the step's output, but neither a record of the command nor an error from it.
fn rests_on_silence(inference: &Inference, best: &Ranked) -> bool {
    let (evidence, run) = (inference.evidence, inference.odds_runs.run(best.ending));
    let visit = inference.last_visit(&run, evidence.site(best.site).command);
    evidence.coverage != Coverage::Absent
        && visit.is_some_and(|at| run[at].record().or(run[at].error()).is_none())
}

fn sort(ranking: &mut [Ranked]) {
    ranking.sort_by(|one, other| {
        let by_odds = other.probability.total_cmp(&one.probability);
        by_odds.then(other.standing.cmp(&one.standing))
    });
}

/// The rival that could have written the last few records itself, as `./setup.sh` could in
/// `./setup.sh; make` if it runs `make` under `set -x`.
fn script_in_doubt(inference: &Inference, ranking: &[Ranked]) -> Option<usize> {
    let (evidence, best) = (inference.evidence, ranking.first()?);
    let is_open = |rival: &Ranked| rival.standing > Standing::RuledOut;
    ranking[1..].iter().any(is_open).then_some(())?;
    let run = inference.traced_run(best.command)?;
    let has_own_error = inference.odds.has_own_error(best.site);
    let mut before = run[..inference.last_visit(&run, best.command)?]
        .iter()
        .rev();
    before.find_map(|visit| {
        let next = visit
            .record()
            .and_then(|at| inference.proof.lines.items.get(at + 1));
        let next = next.and_then(|next| evidence.record_at(next.item));
        let is_seen_tracing = next.is_some_and(|record| !record.is_scripts_own);
        let is_in_gap = visit.phase == Phase::Unseen && evidence.records.are_present;
        let is_script = match evidence.callee(visit.site) {
            Callee::Unknown => is_seen_tracing || !has_own_error,
            callee => callee == Callee::Script,
        };
        let command = evidence.site(visit.site).command;
        let rival = ranking
            .iter()
            .position(|rival| rival.command == command && is_open(rival));
        rival.filter(|&rival| rival > 0 && is_script && (visit.record().is_some() || is_in_gap))
    })
}

/// Every failed ending, with its weight against the best as its `probability`.
pub fn weighed_endings(inference: &Inference, within: Option<CommandId>) -> Vec<Ranked> {
    let evidence = inference.evidence;
    let endings = evidence
        .graph
        .endings
        .iter()
        .enumerate()
        .filter_map(|(index, &ending)| {
            let Ending::Failed { culprit, code } = ending else {
                return None;
            };
            let fit = inference
                .models
                .at(culprit)
                .ending_weight(code, evidence.exit_code());
            Some(Ranked {
                command: evidence.site(culprit).blamed(),
                site: culprit,
                ending: index,
                standing: inference.standing(index),
                probability: inference.odds_runs.weight(index)
                    * fit
                    * trace_weight(inference, culprit),
                is_one_call: true,
            })
        });
    let is_in_play =
        |ranked: &Ranked| ranked.standing > Standing::RuledOut || ranked.probability > 0.0;
    let is_within = |ranked: &Ranked| within.is_none_or(|call| ranked.way(inference)[0] == call);
    let mut endings: Vec<Ranked> = endings.filter(is_in_play).filter(is_within).collect();
    // Where nothing plainly fits, lines have probably been lost, and the proof is no guide.
    let is_guide = endings
        .iter()
        .any(|ranked| ranked.standing == Standing::Possible);
    let is_open = |ranked: &Ranked| ranked.standing > Standing::RuledOut || !is_guide;
    let open = endings.iter().filter(|ranked| is_open(ranked));
    let best = open
        .map(|ranked| ranked.probability)
        .fold(f64::MIN_POSITIVE, f64::max);
    for ranked in &mut endings {
        let relative = (ranked.probability / best).min(1.0);
        ranked.probability = match ranked.standing {
            _ if !is_open(ranked) => relative * weight::RULED_OUT,
            Standing::Possible if evidence.records.are_present => {
                relative + weight::ALLOWED_BY_TRACE
            }
            _ => relative,
        };
    }
    endings
}

/// The records of a pipeline can be shuffled, so no run requires each. But a member that a whole
/// trace never names has hardly run.
fn trace_weight(inference: &Inference, site: SiteId) -> f64 {
    let evidence = inference.evidence;
    let pipeline = evidence.site(site).around.pipeline;
    let is_traced_start = |it: &Site| it.around.pipeline == pipeline && it.traced == Traced::Yes;
    let is_expected = pipeline.is_some()
        && evidence.graph.sites.iter().any(is_traced_start)
        && evidence.records.are_present
        && evidence.coverage == Coverage::Whole;
    let program = evidence.command(site).program().filter(|_| is_expected);
    let is_absent = |program| {
        (evidence.lines.iter().rev()).all(|it| !it.after_gap && !it.text.contains(program))
    };
    match program.is_some_and(is_absent) {
        true => record::MISSING,
        false => 1.0,
    }
}

/// One command's endings as one.
fn merged(endings: &[Ranked]) -> Ranked {
    let heavier = |best: Ranked, next: &Ranked| {
        if next.probability > best.probability {
            *next
        } else {
            best
        }
    };
    let best = endings.iter().fold(endings[0], heavier);
    let at_site = endings.iter().filter(|ending| ending.site == best.site);
    let probability: f64 = endings.iter().map(|ending| ending.probability).sum();
    Ranked {
        probability,
        standing: endings
            .iter()
            .map(|ending| ending.standing)
            .fold(best.standing, Ord::max),
        is_one_call: at_site.map(|ending| ending.probability).sum::<f64>()
            >= weight::ONE_CALL * probability,
        ..best
    }
}
