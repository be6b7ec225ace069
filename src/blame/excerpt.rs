//! Picks the few output lines that explain a failure.

use std::cmp::Reverse;

use super::graph::{Purpose, SiteId};
use super::inference::Inference;
use super::output::classify::LineKind;
use super::viterbi::Visit;
use crate::grammar::lists::blame::{DIAGNOSTIC, FILLER, SUMMARY};
use crate::log::Line;

pub const MAX_LINES: usize = 5;
const MAX_ERRORS: usize = 3;
/// A cause can be far above the end of a parallel build, but not further than this.
const MAX_LINES_BACK: usize = 400;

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

/// The first of the most telling errors is usually the cause, and the last error the verdict.
pub fn pick(inference: &Inference, site: SiteId, output: &[usize]) -> Vec<String> {
    let recent = &output[output.len().saturating_sub(MAX_LINES_BACK)..];
    let text = |at: usize| inference.evidence.lines[recent[at]].text;
    let mut errors: Vec<(usize, u8)> = Vec::new();
    for (at, &line) in recent.iter().enumerate() {
        let is_new = |_: &u8| errors.iter().all(|&(earlier, _)| text(earlier) != text(at));
        let detail = detail(inference, site, line).filter(is_new);
        errors.extend(detail.map(|detail| (at, detail)));
    }
    let last = errors.last().map(|&(at, _)| at);
    errors.sort_by_key(|&(at, detail)| (Reverse(detail), at));
    let best = errors.first().map_or(0, |&(_, detail)| detail);
    let telling = errors
        .iter()
        .filter(|&&(_, detail)| detail + 1 >= best)
        .take(MAX_ERRORS);
    let mut picked = Vec::new();
    for at in telling.map(|&(at, _)| at).chain(last) {
        let introduces_next = text(at).trim_end().ends_with(':') && at + 1 < recent.len();
        picked.extend(at..=at + usize::from(introduces_next));
    }
    if picked.is_empty() {
        picked.extend(recent.len().saturating_sub(MAX_ERRORS)..recent.len());
    }
    picked.sort_unstable();
    picked.dedup();
    let shown = picked.into_iter().take(MAX_LINES);
    shown
        .map(|at| mended(&inference.evidence.lines[..=recent[at]]))
        .collect()
}

/// How much a line tells, if it is an error that is worth quoting.
fn detail(inference: &Inference, site: SiteId, line: usize) -> Option<u8> {
    let text = inference.evidence.lines[line].text;
    let class = inference.odds.classifier.classify(text);
    let kind = class.of(inference.models.index(site)).map(|to| to.kind);
    let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let is_error = matches!(kind, Some(LineKind::Complaint | LineKind::Fatal))
        || class.is_error && kind != Some(LineKind::Progress)
        || inference.evidence.shell_wrote(line).is_some();
    let is_stack_frame = text.trim_start().starts_with("at ");
    (is_error && !is_stack_frame && !has(FILLER)).then(|| match has(SUMMARY) {
        true => 0,
        false => {
            // A compiler's own diagnostic counts as two signs.
            let (is_diagnostic, is_fatal) = (has(DIAGNOSTIC), kind == Some(LineKind::Fatal));
            let signs = [
                is_diagnostic,
                is_diagnostic,
                is_fatal,
                !class.names.is_empty(),
            ];
            1 + signs.map(u8::from).iter().sum::<u8>()
        }
    })
}

/// The last of these lines. apt writes the `E` of `E: ...` by itself, and stdout can come between.
fn mended(lines: &[Line]) -> String {
    let mut back = lines.iter().rev().map(|line| line.text);
    let text = back.next().unwrap_or_default().trim_end_matches(' ');
    match text.split_once("...E: ") {
        Some((_, error)) => format!("E: {error}"),
        None if text.starts_with(": ") && back.take(3).any(|line| line.ends_with('E')) => {
            format!("E{text}")
        }
        None => text.to_owned(),
    }
}
