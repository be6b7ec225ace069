//! What the failing command printed that no good run did.

use rustc_hash::FxHashSet;

use super::align::same;
use super::change::ChangeKind;
use super::difference::Difference;
use super::maskable_span::Quote;
use super::noise::{fingerprint, steady_word};
use crate::blame::Verdict;
use crate::grammar::weights::changes::output::NEW_LINE;
use crate::log::{Coverage, Output};
use crate::shell::xtrace::TraceLine;
use crate::text::{CI_MASK, sounds_like_error};

const MAX_CANDIDATES: usize = 8;
/// From the end of an output, which is where its error is.
const MAX_LINES: usize = 200;
/// Lines this short, such as `done`, are too common to mark a place in an output.
const MAX_COMMON_LINE_BYTES: usize = 8;

pub fn is_trace(line: &str) -> bool {
    TraceLine::parse(line).is_some()
}

pub fn is_whole(output: &Output) -> bool {
    output.coverage() == Coverage::Whole && !output.lines().any(|line| line.after_gap)
}

/// Each line that a terminal may have broken at its edge, with the row that goes on from it.
pub fn cut_lines(output: &Output) -> impl Iterator<Item = (&str, &str)> {
    let rows = output.lines().zip(output.lines().skip(1)).enumerate();
    rows.filter(|(index, _)| output.may_be_cut(*index))
        .map(|(_, (line, rest))| (line.text, rest.text))
}

fn new_line(line: &str, remark: &str) -> Difference {
    Difference {
        remark: Some(remark.to_owned()),
        ..Difference::new(ChangeKind::Output, None, Some(Quote::of(line)), NEW_LINE)
    }
}

/// The most telling new line, since the others are the rest of the same message. `goods` is the
/// step's output in each good run that has any.
pub fn difference(
    verdict: &Verdict,
    quoted: &[String],
    own: &Output,
    goods: &[&Output],
) -> Option<Difference> {
    let printed = &verdict.output[verdict.output.len().saturating_sub(MAX_LINES)..];
    let mut candidates: Vec<&String> = quoted.iter().chain(printed).collect();
    candidates.retain(|line| !is_trace(line) && line.contains(char::is_alphanumeric));
    (!candidates.is_empty() && goods.iter().any(|good| covers(good, own))).then_some(())?;
    let lines = || goods.iter().flat_map(|it| it.lines()).map(|line| line.text);
    let exact: FxHashSet<&str> = lines().collect();
    candidates.retain(|line| !exact.contains(line.as_str()));
    candidates.sort_by_cached_key(|line| !sounds_like_error(line));
    let mut seen = FxHashSet::default();
    candidates.retain(|line| seen.insert(fingerprint(line)));
    let masked = Vec::from_iter(lines().filter(|it| it.contains(CI_MASK)).take(MAX_LINES));
    let own_pieces = FxHashSet::from_iter(cut_lines(own).flat_map(<[&str; 2]>::from));
    let good_starts = Vec::from_iter(goods.iter().flat_map(|good| cut_lines(good)));
    let was_printed = |line: &str| {
        let (print, word) = (fingerprint(line), steady_word(line));
        lines().any(|good| good.contains(word) && fingerprint(good) == print)
            || masked.iter().any(|good| same(good, line))
            || own_pieces.contains(line) && lines().any(|good| good.contains(line))
            || good_starts.iter().any(|(start, _)| line.starts_with(start))
    };
    candidates.truncate(MAX_CANDIDATES);
    let first = candidates.into_iter().find(|line| !was_printed(line));
    let is_error = first.is_some_and(|line| sounds_like_error(line));
    let moved = (!is_error).then(|| out_of_place(quoted, own, goods));
    (moved.flatten()).or(first.map(|line| new_line(line, "no good run printed this")))
}

fn fingerprints(output: &Output) -> Vec<u64> {
    output.lines().map(|line| fingerprint(line.text)).collect()
}

/// A good run can print the same error for another command, one that is allowed to fail.
fn out_of_place(quoted: &[String], own: &Output, goods: &[&Output]) -> Option<Difference> {
    let error = quoted.iter().find(|it| sounds_like_error(it))?;
    let print = fingerprint(error);
    let lines_before = |output: &Output| -> Vec<u64> {
        let prints = fingerprints(output);
        let places = (0..prints.len()).filter(|&at| prints[at] == print);
        Vec::from_iter(places.map(|at| at.checked_sub(1).map_or(0, |before| prints[before])))
    };
    let before = lines_before(own).pop()?;
    let is_elsewhere = |good: &&Output| is_whole(good) && !lines_before(good).contains(&before);
    (goods.iter().all(is_elsewhere)).then(|| new_line(error, "no good run printed this here"))
}

/// Whether the good output goes on unbroken from the last line that the failed one shares with it.
fn covers(good: &Output, own: &Output) -> bool {
    if is_whole(good) {
        return true;
    }
    let (prints, own) = (fingerprints(good), Vec::from_iter(own.lines()));
    let recent = own.iter().rev().take(MAX_LINES);
    let shared = (recent.filter(|line| line.text.len() > MAX_COMMON_LINE_BYTES))
        .map(|line| fingerprint(line.text))
        .find_map(|print| prints.iter().position(|known| *known == print));
    shared.is_some_and(|at| {
        (prints.len() - at > MAX_LINES || good.coverage() != Coverage::Head)
            && !(good.lines().skip(at + 1).take(MAX_LINES)).any(|line| line.after_gap)
    })
}
