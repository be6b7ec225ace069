//! Tells what ran, what never ran, and which failures the script went past.

use std::collections::BTreeMap;

use super::graph::{Excuse, Outcome, Place, Purpose, Site, SiteId, Traced};
use super::inference::Inference;
use super::reading::Claim;
use super::search::{Phase, Visit};
use super::subject::FromShell;
use super::verdict::RowState;
use super::{Story, Swallowed, Value};
use crate::log::Coverage;
use crate::shell::syntax::{CommandId, Kind};
use crate::shell::xtrace;

const MAX_SWALLOWED: usize = 3;

impl Inference<'_> {
    /// With `is_sure` false, nothing is said of the other commands' states.
    pub(super) fn story(&self, ending: usize, culprit: Option<SiteId>, is_sure: bool) -> Story {
        let subject = self.subject;
        let culprit = culprit.map(|site| subject.site(site).blamed());
        let by_output = self.odds_runs.run(ending);
        let by_trace = self.proof_runs.run(
            culprit
                .map_or(Some(ending), |culprit| self.proving_ending(culprit))
                .unwrap_or(ending),
        );
        let records: Vec<(CommandId, String)> = by_trace
            .iter()
            .filter(|visit| subject.site(visit.site).is_command())
            .filter_map(|visit| {
                Some((
                    subject.site(visit.site).command,
                    self.record_text(self.proof.observed[visit.record()?].item)?,
                ))
            })
            .collect();
        let has_gaps = subject.coverage != Coverage::Whole
            || self
                .proof
                .observed
                .iter()
                .any(|observed| observed.gap.is_some());
        let is_fully_traced = subject.trace.is_present && !has_gaps && !by_trace.is_empty();

        let swallowed = if is_sure {
            self.swallowed(&by_output, culprit)
        } else {
            Vec::new()
        };
        let mut states = if is_sure {
            self.states(
                if subject.trace.is_present {
                    &by_trace
                } else {
                    &by_output
                },
                &by_output,
                culprit,
                is_fully_traced,
            )
        } else {
            BTreeMap::new()
        };
        states.extend(
            swallowed
                .iter()
                .map(|swallowed| (swallowed.command, RowState::Tolerated)),
        );
        states.extend(culprit.map(|culprit| (culprit, RowState::Failed)));
        Story {
            states,
            swallowed,
            is_fully_traced,
            records,
            values: self.values(),
        }
    }

    fn states(
        &self,
        run: &[Visit],
        by_output: &[Visit],
        culprit: Option<CommandId>,
        is_fully_traced: bool,
    ) -> BTreeMap<CommandId, RowState> {
        let subject = self.subject;
        let mut states = BTreeMap::new();
        let culprit_place = culprit
            .and_then(|culprit| self.last_visit(run, culprit))
            .map(|at| (at, &subject.site(run[at].site).place));
        for (at, visit) in run
            .iter()
            .enumerate()
            .filter(|(_, visit)| subject.site(visit.site).is_command())
        {
            let site = subject.site(visit.site);
            let is_on_the_way = site.place.branches == 0
                && (site.place.excuse != Some(Excuse::Tested) || site.place.decides_branch)
                && culprit_place.is_none_or(|(culprit, _)| at < culprit);
            if visit.record().is_some()
                || visit.spoke()
                || is_on_the_way
                || is_fully_traced && site.place.race.is_some()
            {
                states.insert(site.command, RowState::Ran);
            }
        }
        for visit in by_output
            .iter()
            .filter(|visit| visit.outcome != Outcome::Success && visit.cue().is_some())
        {
            states
                .entry(subject.site(visit.site).command)
                .and_modify(|state| *state = RowState::Tolerated);
        }
        // What follows the culprit in its function or loop ran before, but not this time.
        if let Some((at, _)) = culprit_place {
            let (culprit, start) = (
                subject.site(run[at].site),
                subject.command(run[at].site).span.start,
            );
            let shares_body = |site: &Site| {
                let called = |place: &Place| {
                    place
                        .calls
                        .last()
                        .map(|&call| subject.script.syntax[call].program())
                };
                !culprit.place.calls.is_empty() && called(&site.place) == called(&culprit.place)
                    || culprit
                        .place
                        .loops
                        .last()
                        .is_some_and(|inner| site.place.loops.contains(inner))
            };
            for visit in run[..at].iter().filter(|visit| {
                shares_body(subject.site(visit.site))
                    && subject.command(visit.site).span.start > start
            }) {
                states.remove(&subject.site(visit.site).command);
            }
        }
        // A call that the culprit is inside did not finish.
        for around in culprit_place.iter().flat_map(|(_, place)| {
            place
                .calls
                .iter()
                .chain(&place.launcher)
                .chain(&place.substituted_into)
        }) {
            states.remove(around);
        }

        let visited: rustc_hash::FxHashSet<CommandId> = run
            .iter()
            .map(|visit| subject.site(visit.site).command)
            .collect();
        let mut unknown: BTreeMap<CommandId, bool> = BTreeMap::new();
        let culprit_site = culprit_place.map(|(at, _)| run[at].site);
        for (id, site) in (0..)
            .zip(&subject.graph.sites)
            .filter(|(_, site)| site.is_command() && !visited.contains(&site.command))
        {
            let is_later = culprit_site.is_some_and(|culprit| {
                id > culprit
                    && site
                        .place
                        .loops
                        .first()
                        .is_none_or(|outer| !subject.site(culprit).place.loops.contains(outer))
            });
            let is_ruled_out =
                is_fully_traced && site.traced == Traced::Yes || is_later && !site.place.in_trap;
            *unknown.entry(site.command).or_default() |= !is_ruled_out;
        }
        states.extend(
            unknown
                .into_iter()
                .filter(|(_, unknown)| !unknown)
                .map(|(command, _)| (command, RowState::NeverRan)),
        );
        states
    }

    fn swallowed(&self, run: &[Visit], culprit: Option<CommandId>) -> Vec<Swallowed> {
        let subject = self.subject;
        let end = culprit
            .and_then(|culprit| self.last_visit(run, culprit))
            .unwrap_or(run.len());
        let gives_up =
            culprit.is_some_and(|culprit| subject.script.syntax[culprit].program() == Some("exit"));
        let mut found: Vec<Swallowed> = Vec::new();
        for visit in run[..end]
            .iter()
            .filter(|visit| visit.outcome != Outcome::Success)
        {
            let (site, Some(cue)) = (subject.site(visit.site), visit.cue()) else {
                continue;
            };
            let passage = &self.odds.passages[cue].item;
            // An error that is in nobody's words could be anybody's.
            let is_own = passage.reading.as_ref().is_none_or(|reading| {
                reading
                    .claim(subject.actor_index(visit.site))
                    .is_some_and(|claim| matches!(claim.0, Claim::Own | Claim::Variant))
            });
            let reason = match site.place.excuse {
                _ if !is_own
                    || Some(site.blamed()) == culprit
                    || found.iter().any(|known| known.command == site.command) =>
                {
                    continue;
                }
                Some(Excuse::Tested)
                    if visit.phase == Phase::Reported
                        && site.purpose == Purpose::Run
                        && subject.command(visit.site).kind != Kind::Simple =>
                {
                    "the script took that for a false condition"
                }
                Some(Excuse::Tested) if gives_up => "the script caught it",
                Some(Excuse::Tested) => continue,
                Some(Excuse::Pipe) => {
                    "without `set -o pipefail`, only the last command of a pipeline counts"
                }
                Some(Excuse::Substitution) => {
                    "the status of `$(...)` is lost when it is part of another command"
                }
                Some(Excuse::List) => {
                    "a failure before `&&` skips the rest of its list, but does not stop the script"
                }
                Some(Excuse::Inherited) if site.options.errexit => {
                    "`set -e` is off inside anything that is a condition, or comes before `&&` or `||`"
                }
                Some(Excuse::Inherited) | None => "the script does not use `set -e`",
            };
            found.push(Swallowed {
                command: site.command,
                reason,
                output: subject.lines[passage.lines.start].text.to_owned(),
            });
        }
        found.split_off(found.len().saturating_sub(MAX_SWALLOWED))
    }

    /// Taken from every record that fits a command, since a secret must be found in all of them.
    fn values(&self) -> Vec<Value> {
        let subject = self.subject;
        let expanding: Vec<_> = subject
            .script
            .syntax
            .iter()
            .filter(|(_, command)| command.all_words().any(|word| word.literal().is_none()))
            .collect();
        let mut values = Vec::new();
        for observed in &self.proof.observed {
            let Some(FromShell::Record(record)) = subject.shell_wrote(observed.item) else {
                continue;
            };
            let text = &subject.lines[observed.item].text[record.start..];
            for &(id, command) in expanding
                .iter()
                .filter(|(id, _)| subject.trace.fit(record, *id).is_some())
                .take(8)
            {
                values.extend(
                    xtrace::values(command, text)
                        .into_iter()
                        .map(|(variable, text)| Value {
                            command: id,
                            variable: variable.map(str::to_owned),
                            text,
                        }),
                );
            }
        }
        values
    }
}
