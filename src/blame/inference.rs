//! Runs the two searches and turns their weights into probabilities and a certainty.

use std::collections::BTreeMap;

use super::graph::{Ending, Outcome, SiteId};
use super::odds::Odds;
use super::proof::{Proof, RULED_OUT};
use super::search::{Phase, Runs, Visit, search};
use super::subject::{FromShell, Subject};
use super::verdict::{Basis, Certainty};
use super::{Case, Suspect, Verdict, syntax_error};
use crate::log::Coverage;
use crate::script::Extent;
use crate::shell::syntax::{CommandId, Kind};
use crate::shell::xtrace::Fit;

const MAX_SUSPECTS: usize = 10;
/// The clues are not independent, so their product overstates the odds.
const TEMPERING: f64 = 0.9;
/// The odds of a run that the proof allows never fall further than this behind the best.
const MODEL_ERROR: f64 = 1e-5;
/// The risks of tools are estimates, and estimates lean towards the middle.
const SHARPENING: f64 = 1.1;
const LIKELY: f64 = 0.7;

pub struct Inference<'a> {
    pub subject: &'a Subject<'a>,
    pub proof: Proof<'a>,
    pub odds: Odds<'a>,
    pub proof_runs: Runs,
    pub odds_runs: Runs,
}

/// A command, with the best of the endings that blame it.
#[derive(Debug, Clone, Copy)]
pub struct Ranked {
    pub command: CommandId,
    pub site: SiteId,
    pub ending: usize,
    /// Under the proof, where the best is 1.
    possibility: f64,
    weight: f64,
    probability: f64,
    /// The part of the command's probability that is this site's.
    pub site_share: f64,
}

impl<'a> Inference<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let (proof, odds) = (Proof::new(subject), Odds::new(subject));
        Self {
            subject,
            proof_runs: search(&subject.graph, &proof),
            odds_runs: search(&subject.graph, &odds),
            proof,
            odds,
        }
    }

    pub fn verdict(&self, case: &Case) -> Option<Verdict> {
        if let Some(verdict) = self.syntax_verdict() {
            return Some(verdict);
        }
        let mut ranking = self.ranking();
        let best = *ranking.first()?;
        let proof = self.proof_basis(&ranking);
        if proof.is_some() {
            ranking = vec![Ranked {
                probability: 1.0,
                ..best
            }];
        }
        let run = self.odds_runs.run(best.ending);
        let has_output =
            self.subject.coverage != Coverage::Absent && !self.subject.lines.is_empty();
        let seen = if run.iter().any(|visit| visit.record().is_some()) {
            Basis::Trace
        } else {
            Basis::Output
        };
        let (certainty, basis) = match proof {
            Some(basis) => (Certainty::Proven, basis),
            None if !has_output => (Certainty::Guess, Basis::Script),
            None if best.probability >= LIKELY
                && run
                    .iter()
                    .any(|visit| visit.spoke() || visit.record().is_some()) =>
            {
                (Certainty::Likely, seen)
            }
            None => (Certainty::Guess, seen),
        };
        let kept = ranking.iter().enumerate().take_while(|(place, ranked)| {
            *place == 0
                || *place < 3 && ranked.probability > 0.0
                || *place < MAX_SUSPECTS && ranked.probability >= 0.002
        });
        let suspects: Vec<Suspect> = kept
            .map(|(_, ranked)| self.suspect(ranked, ranked.probability, &run, proof, case))
            .collect();
        let output = self.output_of(best.site, &run);
        let site = self.subject.site(best.site);
        let outermost = site
            .place
            .launcher
            .or(site.place.substituted_into.first().copied());
        let site = outermost
            .and_then(|outermost| {
                self.subject
                    .graph
                    .sites
                    .iter()
                    .find(|site| site.command == outermost)
            })
            .unwrap_or(site);
        let options = (!self.subject.graph.approximate).then_some(site.options);
        let excerpt = self.excerpt(best.site, &output);
        let story = self.story(best.ending, Some(best.site), certainty != Certainty::Guess);
        let hints = if certainty == Certainty::Guess && best.probability < LIKELY {
            self.script_hints()
        } else {
            self.hints(best.site, &output)
        };
        let output = output
            .iter()
            .map(|&line| self.subject.lines[line].text.to_owned())
            .collect();
        Some(Verdict {
            certainty,
            basis,
            suspects,
            story,
            options,
            output,
            excerpt,
            hints,
            effort: self.subject.effort(),
        })
    }

    fn ranking(&self) -> Vec<Ranked> {
        let subject = self.subject;
        let endings = subject
            .graph
            .endings
            .iter()
            .enumerate()
            .filter_map(|(index, &ending)| {
                let Ending::Failed { culprit, code } = ending else {
                    return None;
                };
                let possibility = if self.proof.allows(ending) {
                    self.proof_runs.weight(index)
                } else {
                    0.0
                };
                let weight = self.odds_runs.weight(index)
                    * subject
                        .actor(culprit)
                        .ending_weight(code, subject.exit_code());
                Some(Ranked {
                    command: subject.site(culprit).blamed(),
                    site: culprit,
                    ending: index,
                    possibility,
                    weight,
                    probability: 0.0,
                    site_share: 1.0,
                })
            });
        let mut endings: Vec<Ranked> = endings
            .filter(|ranked| ranked.possibility > 0.0 || ranked.weight > 0.0)
            .collect();
        let most_possible = endings
            .iter()
            .map(|ranked| ranked.possibility)
            .fold(0.0, f64::max);
        endings.iter_mut().for_each(|ranked| {
            ranked.possibility = if most_possible > 0.0 {
                ranked.possibility / most_possible
            } else {
                1.0
            }
        });
        let open = endings
            .iter()
            .filter(|ranked| ranked.possibility >= RULED_OUT);
        let heaviest = open
            .map(|ranked| ranked.weight)
            .fold(f64::MIN_POSITIVE, f64::max);

        let mut by_site: BTreeMap<SiteId, f64> = BTreeMap::new();
        let mut by_command: BTreeMap<CommandId, Ranked> = BTreeMap::new();
        for mut ranked in endings {
            let relative = (ranked.weight / heaviest).min(1.0);
            // The odds have already paid for a coincidence that the proof merely notes.
            ranked.weight = if ranked.possibility >= RULED_OUT {
                relative
                    + MODEL_ERROR
                        * ranked.possibility
                        * f64::from(u8::from(self.subject.trace.is_present))
            } else {
                relative * ranked.possibility.max(1e-9)
            };
            *by_site.entry(ranked.site).or_default() += ranked.weight;
            let best = by_command.entry(ranked.command).or_insert(Ranked {
                probability: 0.0,
                ..ranked
            });
            let (probability, possibility) = (
                best.probability + ranked.weight,
                best.possibility.max(ranked.possibility),
            );
            *best = Ranked {
                probability,
                possibility,
                ..if ranked.weight > best.weight {
                    ranked
                } else {
                    *best
                }
            };
        }
        let mut ranking: Vec<Ranked> = by_command.into_values().collect();
        ranking
            .iter_mut()
            .for_each(|ranked| ranked.site_share = by_site[&ranked.site] / ranked.probability);
        let tempering = if subject.lines.is_empty() {
            SHARPENING
        } else {
            TEMPERING
        };
        let total: f64 = ranking
            .iter()
            .map(|ranked| ranked.probability.powf(tempering))
            .sum();
        ranking.iter_mut().for_each(|ranked| {
            ranked.probability =
                (ranked.probability.powf(tempering) / total.max(f64::MIN_POSITIVE)).min(0.99)
        });
        ranking.sort_by(|one, other| {
            other
                .probability
                .total_cmp(&one.probability)
                .then(other.possibility.total_cmp(&one.possibility))
        });
        ranking
    }

    fn proof_basis(&self, ranking: &[Ranked]) -> Option<Basis> {
        let (subject, (best, rivals)) = (self.subject, ranking.split_first()?);
        let is_understood = !subject.graph.approximate
            && subject.script.extent == Extent::Whole
            && subject
                .script
                .syntax
                .commands
                .iter()
                .all(|command| command.kind != Kind::Unparsed);
        if !is_understood {
            return None;
        }
        // Which job a `wait` is for is not followed, nor is every way of looking at a status.
        let gives_up = subject.command(best.site).gives_up();
        let reads_status = ["$?", "PIPESTATUS"]
            .iter()
            .any(|sign| subject.script.text().contains(sign));
        if subject.site(best.site).place.in_background || gives_up && reads_status {
            return None;
        }
        if subject.script.syntax.commands.len() == 1 {
            return Some(Basis::OnlyCommand);
        }
        if best.possibility < 1.0
            || rivals.iter().any(|rival| rival.possibility >= RULED_OUT)
            || self.script_was_eaten()
        {
            return None;
        }
        let run = self.proof_runs.run(self.proving_ending(best.command)?);
        let at = self.last_visit(&run, best.command)?;
        let sets_flag = |pair: &[Visit]| {
            pair[0].outcome == Outcome::Failure
                && !subject.command(pair[0].site).is_test()
                && subject.command(pair[1].site).words.is_empty()
        };
        if (gives_up || subject.command(best.site).is_test())
            && run[..=at].windows(2).any(sets_flag)
        {
            return None;
        }
        let race = subject.site(run[at].site).place.race;
        let mut own = run[..=at]
            .iter()
            .rev()
            .enumerate()
            .take_while(|(back, visit)| {
                *back == 0 || race.is_some() && subject.site(visit.site).place.race == race
            });
        match run[at].phase {
            _ if own.any(|(_, visit)| self.has_sure_record(visit)) => Some(Basis::Trace),
            Phase::Reported | Phase::Aborted => Some(Basis::ShellMessage),
            _ => None,
        }
    }

    /// A record that only resembles the command proves nothing.
    fn has_sure_record(&self, visit: &Visit) -> bool {
        let site = self.subject.site(visit.site);
        match visit.record().and_then(|observation| {
            self.subject
                .shell_wrote(self.proof.observed[observation].item)
        }) {
            Some(FromShell::Record(record)) => {
                site.place.race.is_some()
                    || self.subject.trace.fit(record, site.command) == Some(Fit::Exact)
            }
            _ => false,
        }
    }

    /// Among the endings that blame a command, the one that fits the trace best.
    pub fn proving_ending(&self, command: CommandId) -> Option<usize> {
        let blames = |ending: Ending| {
            matches!(ending, Ending::Failed { culprit, .. } if self.subject.site(culprit).blamed() == command)
                && self.proof.allows(ending)
        };
        let endings = self
            .subject
            .graph
            .endings
            .iter()
            .enumerate()
            .filter(|&(index, &ending)| blames(ending) && self.proof_runs.weight(index) > 0.0);
        endings.map(|(index, _)| index).max_by(|&one, &other| {
            self.proof_runs
                .weight(one)
                .total_cmp(&self.proof_runs.weight(other))
        })
    }

    /// Where in a run a command last failed or, if it never did, last ran.
    pub fn last_visit(&self, run: &[Visit], command: CommandId) -> Option<usize> {
        let is_it = |visit: &Visit| self.subject.site(visit.site).command == command;
        let failed = run
            .iter()
            .rposition(|visit| is_it(visit) && visit.outcome != Outcome::Success);
        failed.or_else(|| {
            run.iter()
                .rposition(|visit| is_it(visit) && self.subject.site(visit.site).is_command())
        })
    }

    fn syntax_verdict(&self) -> Option<Verdict> {
        let (mut weighed, line) = syntax_error::suspects(self.subject)?;
        weighed.sort_by(|one, other| other.1.total_cmp(&one.1));
        let total: f64 = weighed.iter().map(|(_, weight)| weight).sum();
        let best = weighed[0].1;
        let suspects = weighed
            .into_iter()
            .take_while(|(_, weight)| weight * 20.0 >= best)
            .take(MAX_SUSPECTS)
            .map(|(command, weight)| Suspect {
                evidence: vec!["the script does not parse here".to_owned()],
                ..Suspect::bare(self.subject.script, command, (weight / total).min(0.95))
            });
        let suspects: Vec<Suspect> = suspects.collect();
        let certainty = if line.is_some() && suspects[0].probability >= LIKELY {
            Certainty::Likely
        } else {
            Certainty::Guess
        };
        let output = Vec::from_iter(line.map(|line| self.subject.lines[line].text.to_owned()));
        Some(Verdict {
            certainty,
            basis: Basis::Syntax,
            suspects,
            story: Default::default(),
            options: None,
            excerpt: output.clone(),
            output,
            hints: self.script_hints(),
            effort: self.subject.effort(),
        })
    }
}
