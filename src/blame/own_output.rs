//! Finds the lines that a suspect printed.

use super::graph::{Purpose, SiteId};
use super::inference::Inference;
use super::viterbi::Visit;

/// The lines that a command printed in this run, without trace records.
pub fn output_of(inference: &Inference, site: SiteId, run: &[Visit]) -> Vec<usize> {
    let (evidence, models, groups) = (
        inference.evidence,
        inference.models,
        &inference.odds.groups.items,
    );
    // An `exit` is explained by the `echo` before it.
    let explains = |visit: &&Visit| {
        models.at(site).purpose == Purpose::Internal && !models.at(visit.site).prints.is_empty()
    };
    let at = inference.last_visit(run, evidence.site(site).command);
    let first = at.map(|at| {
        run[..at]
            .iter()
            .rev()
            .take_while(explains)
            .last()
            .unwrap_or(&run[at])
    });
    let start = match first.map_or(0, Visit::since) {
        0 => 0,
        since => groups
            .get(since)
            .map_or(evidence.lines.len(), |group| group.item.lines.start),
    };
    let is_from_trap = |line: usize| {
        let group = groups.get(groups.partition_point(|group| group.item.lines.end <= line));
        group.is_some_and(|group| group.item.lines.contains(&line) && group.item.is_from_trap)
    };
    let is_own = |&line: &usize| {
        !evidence.lines[line].text.trim().is_empty()
            && evidence.record_at(line).is_none()
            && !is_from_trap(line)
    };
    (start..evidence.lines.len()).filter(is_own).collect()
}
