//! Pairs up two versions of a sequence: commands, instructions, trace lines or words.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::FxBuildHasher;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use crate::grammar::weights::changes::pairing::{ALIKE, SAME_PROGRAM};
use crate::text::{CI_MASK, Pattern, UNKNOWN, tidy};

/// For each stretch that differs. Past it, items count as removed and added, not as edited.
const MAX_PAIRINGS: usize = 20_000;
/// Longer sequences are compared this many items at a time, which keeps the work linear.
const MAX_WINDOW: usize = 2000;

/// The words of a text, in any order.
pub struct Bag(Vec<u64>);

impl Bag {
    pub fn of(text: &str) -> Self {
        let words = text.split(|character: char| !character.is_alphanumeric());
        let words = words.filter(|word| !word.is_empty());
        let mut hashes: Vec<u64> = words.map(|word| FxBuildHasher.hash_one(word)).collect();
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    /// From 0, with no word in common, to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let is_shared = |word: &&u64| other.0.binary_search(word).is_ok();
        let shared = self.0.iter().filter(is_shared).count();
        2.0 * shared as f64 / (self.0.len() + other.0.len()).max(1) as f64
    }
}

/// Equal but for white space and masked secrets.
pub fn same(one: &str, other: &str) -> bool {
    let hides = |masked: &str, plain: &str| {
        masked.contains(CI_MASK)
            && Pattern::new(&masked.replace(CI_MASK, &UNKNOWN.to_string())).matches(&tidy(plain))
    };
    one.split_whitespace().eq(other.split_whitespace()) || hides(one, other) || hides(other, one)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pair {
    Kept(usize, usize),
    Edited(usize, usize),
    Removed(usize),
    Added(usize),
}

impl Pair {
    pub fn sides(self) -> (Option<usize>, Option<usize>) {
        match self {
            Self::Kept(old, new) | Self::Edited(old, new) => (Some(old), Some(new)),
            Self::Removed(old) => (Some(old), None),
            Self::Added(new) => (None, Some(new)),
        }
    }
}

/// The stretches in which two sequences differ.
pub fn hunks<T: Hash + Ord>(mut old: &[T], mut new: &[T]) -> Vec<(Range<usize>, Range<usize>)> {
    let is_long = |old: &[T], new: &[T]| old.len().max(new.len()) > MAX_WINDOW;
    while is_long(old, new) && old.last() == new.last() {
        (old, new) = (&old[..old.len() - 1], &new[..new.len() - 1]);
    }
    let (mut hunks, mut is_open) = (Vec::<(Range<usize>, Range<usize>)>::new(), false);
    let (mut old_at, mut new_at) = (0, 0);
    while old_at < old.len() || new_at < new.len() {
        for operation in diff_of_start(&old[old_at..], &new[new_at..]) {
            let (tag, olds, news) = operation.as_tag_tuple();
            if tag != DiffTag::Equal && !is_open {
                hunks.push((old_at..old_at, new_at..new_at));
            }
            (old_at, new_at) = (old_at + olds.len(), new_at + news.len());
            is_open = tag != DiffTag::Equal;
            if let Some((olds, news)) = hunks.last_mut().filter(|_| is_open) {
                (olds.end, news.end) = (old_at, new_at);
            }
        }
    }
    hunks
}

/// Covers both sequences, or a part of their first windows.
fn diff_of_start<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let [olds, news] = [old, new].map(|items| &items[..items.len().min(MAX_WINDOW)]);
    let mut operations = capture_diff_slices(Algorithm::Myers, olds, news);
    // Items at a window's edge may have their match in the next window.
    if old.len().max(new.len()) > MAX_WINDOW {
        let is_short = |it: &mut DiffOp| it.old_range().len() + it.new_range().len() < MAX_WINDOW;
        operations.pop_if(|last| last.tag() != DiffTag::Equal && is_short(last));
    }
    operations
}

/// The first word of a command, or the variable that it assigns.
pub fn program(text: &str) -> &str {
    text.split([' ', '=']).next().unwrap_or_default()
}

/// Texts that differ are paired by likeness, and more readily when they start with the same word.
pub fn align<T: AsRef<str> + Hash + Ord>(old: &[T], new: &[T]) -> Vec<Pair> {
    let (mut pairs, mut from) = (Vec::new(), (0, 0));
    let end = (old.len()..old.len(), new.len()..new.len());
    for (olds, news) in hunks(old, new).into_iter().chain([end]) {
        let kept = (from.0..olds.start).zip(from.1..news.start);
        pairs.extend(kept.map(|(old, new)| Pair::Kept(old, new)));
        from = (olds.end, news.end);
        pair_within(old, new, olds, news, &mut pairs);
    }
    pairs
}

fn pair_within<T: AsRef<str>>(
    old: &[T],
    new: &[T],
    olds: Range<usize>,
    news: Range<usize>,
    pairs: &mut Vec<Pair>,
) {
    // A failed run's trace ends early, so the start of the old side matters most.
    let rows = olds.len().min(MAX_PAIRINGS / news.len().max(1));
    let columns = news.len();
    let [old_bags, new_bags] = [&old[olds.start..][..rows], &new[news.clone()]]
        .map(|texts| Vec::from_iter(texts.iter().map(|text| Bag::of(text.as_ref()))));
    let (old, new) = (&old[olds.clone()], &new[news.clone()]);
    let gain = |row: usize, column: usize| {
        let is_same_program = program(old[row].as_ref()) == program(new[column].as_ref());
        let bonus = if is_same_program { SAME_PROGRAM } else { 0.0 };
        Some(old_bags[row].likeness(&new_bags[column]) + bonus).filter(|&gain| gain >= ALIKE)
    };

    let mut best = vec![vec![0.0_f64; columns + 1]; rows + 1];
    for row in (0..rows).rev() {
        for column in (0..columns).rev() {
            let paired = gain(row, column).map_or(0.0, |gain| gain + best[row + 1][column + 1]);
            best[row][column] = paired.max(best[row + 1][column]).max(best[row][column + 1]);
        }
    }
    let (mut row, mut column) = (0, 0);
    while row < rows && column < columns {
        let (at_old, at_new) = (olds.start + row, news.start + column);
        if gain(row, column).is_some_and(|g| g + best[row + 1][column + 1] >= best[row][column]) {
            pairs.push(match same(old[row].as_ref(), new[column].as_ref()) {
                true => Pair::Kept(at_old, at_new),
                false => Pair::Edited(at_old, at_new),
            });
            (row, column) = (row + 1, column + 1);
        } else if best[row + 1][column] >= best[row][column + 1] {
            pairs.push(Pair::Removed(at_old));
            row += 1;
        } else {
            pairs.push(Pair::Added(at_new));
            column += 1;
        }
    }
    pairs.extend((olds.start + row..olds.end).map(Pair::Removed));
    pairs.extend((news.start + column..news.end).map(Pair::Added));
}
