//! What the failing command printed that no good run did.

use rustc_hash::FxHashSet;

use super::align::{MASK, same};
use super::change::ChangeKind;
use super::fact::Fact;
use super::is_trace;
use super::noise::{fingerprint, steady_word};
use super::quote::Quote;
use crate::blame::Verdict;
use crate::log::{Coverage, Line, Output};
use crate::text::sounds_like_error;

const MOST_WEIGHED: usize = 8;
/// The end of a long output is where its error is.
const LINES_READ: usize = 200;

pub fn is_whole(output: &Output) -> bool {
    output.coverage() == Coverage::Whole && !output.lines().any(|line| line.after_gap)
}

/// `goods` is the step's output in each good run that has any.
pub fn facts(verdict: &Verdict, own: &Output, goods: &[&Output]) -> Vec<Fact> {
    let printed = &verdict.output[verdict.output.len().saturating_sub(LINES_READ)..];
    let candidates = verdict.excerpt.iter().chain(printed);
    let mut candidates: Vec<&String> = candidates
        .filter(|line| !is_trace(line) && line.contains(char::is_alphanumeric))
        .collect();
    if candidates.is_empty() || !goods.iter().any(|good| covers(good, own)) {
        return Vec::new();
    }
    let lines = || {
        goods
            .iter()
            .flat_map(|good| good.lines())
            .map(|line| line.text)
    };
    let exact: FxHashSet<&str> = lines().collect();
    candidates.retain(|line| !exact.contains(line.as_str()));
    candidates.sort_by_cached_key(|line| !sounds_like_error(line));
    let mut seen = FxHashSet::default();
    candidates.retain(|line| seen.insert(fingerprint(line)));
    candidates.truncate(MOST_WEIGHED);
    let masked = lines().filter(|line| line.contains(MASK));
    let masked: Vec<&str> = masked.take(LINES_READ).collect();
    candidates.retain(|line| {
        let (print, word) = (fingerprint(line), steady_word(line));
        !lines().any(|good| good.contains(word) && fingerprint(good) == print)
            && !masked.iter().any(|good| same(good, line))
    });
    if !candidates.iter().any(|line| sounds_like_error(line))
        && let Some(fact) = out_of_place(verdict, own, goods)
    {
        return vec![fact];
    }
    // The other new lines are the rest of the same message, not further changes.
    let fact = |line: &&String| Fact {
        remark: Some("no good run printed this".to_owned()),
        ..Fact::new(ChangeKind::Output, None, Some(Quote::of(line)), 0.4)
    };
    Vec::from_iter(candidates.first().map(fact))
}

/// A good run can print the same error for another command, one that is allowed to fail.
fn out_of_place(verdict: &Verdict, own: &Output, goods: &[&Output]) -> Option<Fact> {
    let error = verdict
        .excerpt
        .iter()
        .find(|line| sounds_like_error(line))?;
    let print = fingerprint(error);
    let leads = |output: &Output| -> Vec<u64> {
        let prints: Vec<u64> = output.lines().map(|line| fingerprint(line.text)).collect();
        let lead = |at: usize| at.checked_sub(1).map_or(0, |before| prints[before]);
        (0..prints.len())
            .filter(|&at| prints[at] == print)
            .map(lead)
            .collect()
    };
    let lead = leads(own).pop()?;
    let is_elsewhere = |good: &&Output| is_whole(good) && !leads(good).contains(&lead);
    goods.iter().all(is_elsewhere).then(|| Fact {
        remark: Some("no good run printed this here".to_owned()),
        ..Fact::new(ChangeKind::Output, None, Some(Quote::of(error)), 0.4)
    })
}

/// Whether the good output goes on unbroken from the last line that the failed one shares with it.
fn covers(good: &Output, own: &Output) -> bool {
    if is_whole(good) {
        return true;
    }
    let (good_lines, own_lines): (Vec<Line>, Vec<Line>) =
        (good.lines().collect(), own.lines().collect());
    let prints: Vec<u64> = good_lines
        .iter()
        .map(|line| fingerprint(line.text))
        .collect();
    let recent = own_lines
        .iter()
        .rev()
        .take(LINES_READ)
        .filter(|line| line.text.len() > 8);
    let mut shared = recent.map(|line| fingerprint(line.text));
    let Some(at) = shared.find_map(|print| prints.iter().position(|known| *known == print)) else {
        return false;
    };
    let following = &good_lines[at + 1..];
    (following.len() >= LINES_READ || good.coverage() != Coverage::Head)
        && !following.iter().take(LINES_READ).any(|line| line.after_gap)
}
