//! Pairs up two versions of a sequence: commands, instructions, trace lines or words.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::text::{Pattern, UNKNOWN};

/// What CI systems and the history put in place of a secret.
pub const MASK: &str = "***";
/// Less alike than this, two items are not versions of one.
pub const ALIKE: f64 = 0.3;
/// Past these, a diff is coarser than it could be.
const MOST_PAIRINGS: usize = 20_000;
const DIFF_TIME: Duration = Duration::from_millis(200);

/// The words of a text, in any order.
#[derive(Default)]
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
        masked.contains(MASK) && {
            let pattern = masked.replace(MASK, &UNKNOWN.to_string());
            Pattern::new(&pattern).matches(&crate::text::tidy(plain))
        }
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
pub fn hunks<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<(Range<usize>, Range<usize>)> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let (mut hunks, mut is_open) = (Vec::<(Range<usize>, Range<usize>)>::new(), false);
    let (mut old_at, mut new_at) = (0, 0);
    for operation in capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        let (tag, olds, news) = operation.as_tag_tuple();
        if tag != DiffTag::Equal && !is_open {
            hunks.push((old_at..old_at, new_at..new_at));
        }
        (old_at, new_at) = (old_at + olds.len(), new_at + news.len());
        is_open = tag != DiffTag::Equal;
        if let Some(hunk) = hunks.last_mut().filter(|_| is_open) {
            (hunk.0.end, hunk.1.end) = (old_at, new_at);
        }
    }
    hunks
}

/// Texts that differ are paired by their likeness, and more readily when they start with the same word.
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
    let rows = olds.len().min(MOST_PAIRINGS / news.len().max(1));
    let columns = news.len();
    let bags = |texts: &[T]| -> Vec<Bag> { texts.iter().map(|t| Bag::of(t.as_ref())).collect() };
    let (old_bags, new_bags) = (bags(&old[olds.start..][..rows]), bags(&new[news.clone()]));
    let texts = |row: usize, column: usize| {
        (
            old[olds.start + row].as_ref(),
            new[news.start + column].as_ref(),
        )
    };
    let gain = |row: usize, column: usize| {
        let (one, other) = texts(row, column);
        let is_same_program = one.split([' ', '=']).next() == other.split([' ', '=']).next();
        let likeness = old_bags[row].likeness(&new_bags[column]);
        Some(likeness + if is_same_program { 0.2 } else { 0.0 }).filter(|&gain| gain >= ALIKE)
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
            let (one, other) = texts(row, column);
            let pair = if same(one, other) {
                Pair::Kept
            } else {
                Pair::Edited
            };
            pairs.push(pair(at_old, at_new));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_paired_once_and_in_order() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let mut texts = || -> Vec<String> {
                let count = random.usize(..12);
                let text = |_| format!("p{} a{}", random.u8(..4), random.u8(..3));
                (0..count).map(text).collect()
            };
            let (old, new) = (texts(), texts());
            let pairs = align(&old, &new);
            let sides = || pairs.iter().map(|pair| pair.sides());
            assert!(sides().filter_map(|(old, _)| old).eq(0..old.len()));
            assert!(sides().filter_map(|(_, new)| new).eq(0..new.len()));
            for pair in &pairs {
                if let (Some(one), Some(other)) = pair.sides() {
                    assert_eq!(old[one] == new[other], matches!(pair, Pair::Kept(..)));
                }
            }
        }
    }
}
