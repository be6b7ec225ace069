//! Secrets too short or common to mask everywhere. Each is masked after the words that led to it.

use std::collections::{BTreeMap, BTreeSet};

use super::bytes::{ByteRange, run_start};

/// Each one costs a pass over every text.
const MAX_VALUES: usize = 200;

#[derive(Default)]
pub struct ShortValues {
    leads: BTreeMap<String, BTreeSet<Vec<u8>>>,
}

impl ShortValues {
    pub fn insert(&mut self, record: &str, value: &str) {
        if !value.is_empty() && self.leads.len() < MAX_VALUES {
            let leads = places(record, value).map(|(_, lead)| lead.to_vec());
            self.leads
                .entry(value.to_owned())
                .or_default()
                .extend(leads);
        }
    }

    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = ByteRange> {
        self.leads.iter().flat_map(move |(value, leads)| {
            let led = places(text, value).filter(|(_, lead)| leads.contains(*lead));
            led.map(|(span, _)| span)
        })
    }
}

/// Where a value ends a word, with the text from the start of that word, or else of the one before.
fn places<'a>(text: &'a str, value: &'a str) -> impl Iterator<Item = (ByteRange, &'a [u8])> {
    text.match_indices(value).filter_map(move |(at, _)| {
        let (bytes, end) = (text.as_bytes(), at + value.len());
        let gap = run_start(bytes, at, |byte| b" '".contains(&byte));
        let start = run_start(bytes, gap, |byte| !byte.is_ascii_whitespace());
        let ends_word = !bytes.get(end).is_some_and(u8::is_ascii_alphanumeric);
        (ends_word && start < gap).then(|| (at..end, &bytes[start..gap]))
    })
}
