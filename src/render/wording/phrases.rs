//! What every part of the wording needs.

use crate::render::clip;

const MAX_SENTENCE_COLUMNS: usize = 600;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn sentence(text: &str) -> String {
    clip::one_line(text, MAX_SENTENCE_COLUMNS)
}
