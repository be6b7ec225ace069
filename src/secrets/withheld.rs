//! Build arguments that no log showed. They are masked however short or odd they are.

use std::collections::BTreeSet;

use super::bytes::{ByteRange, whole_matches};

/// A shorter value also turns up by chance, inside other words.
const MIN_UNMISTAKABLE: usize = 6;

#[derive(Default)]
pub struct Withheld {
    values: BTreeSet<String>,
    /// Values that one build showed. That another build did not is no reason to hide them.
    allowed: BTreeSet<String>,
}

impl Withheld {
    pub fn allow(&mut self, value: &str) {
        self.allowed.insert(value.to_owned());
    }

    /// Returns whether the value is new, and was not allowed before.
    pub fn insert(&mut self, value: &str) -> bool {
        !self.allowed.contains(value) && self.values.insert(value.to_owned())
    }

    pub fn contains(&self, value: &str) -> bool {
        self.values.contains(value)
    }

    /// In any text.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = ByteRange> {
        let long = self.values.iter();
        long.filter(move |value| (MIN_UNMISTAKABLE..=text.len()).contains(&value.len()))
            .flat_map(move |value| text.match_indices(value))
            .map(|(start, value)| start..start + value.len())
    }

    /// In a text that may have been made from arguments, where a short one is no coincidence.
    pub fn find_short<'a>(&'a self, text: &'a str) -> impl Iterator<Item = ByteRange> {
        let short = self.values.iter();
        short
            .filter(|value| value.len() < MIN_UNMISTAKABLE)
            .flat_map(move |value| whole_matches(text, value))
    }
}
