//! Leaves out what differs from run to run anyway: times, sizes, hashes and temporary names.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use crate::grammar::lists::changes::noise::{CALENDAR, TEMPORARY, UNITS};

/// Equal for texts that differ only in noise, quotes and punctuation. Versions and codes count.
pub fn fingerprint(text: &str) -> u64 {
    let mut hasher = FxHasher::default();
    let is_kept = |character: char| character.is_alphanumeric() || ".:%_-".contains(character);
    let mut words = text
        .split(|character| !is_kept(character))
        .map(|word| word.trim_matches(['.', ':']))
        .filter(|word| !word.is_empty())
        .peekable();
    let mut follows_day = false;
    while let Some(word) = words.next() {
        let is_number = is_made_of(word, ".");
        let is_day = CALENDAR.contains(&word);
        let has_unit = is_number && words.next_if(|next| is_unit(next)).is_some();
        if !(has_unit || is_day || is_number && follows_day || is_measure(word) || is_time(word)) {
            let mut previous = "";
            for part in word.split(['.', '-', ':']) {
                if !is_hash(part) && !is_random(previous, part) {
                    hasher.write(part.as_bytes());
                }
                previous = part;
            }
        }
        follows_day = is_day;
    }
    hasher.finish()
}

/// A word that every text with the same fingerprint holds too, or else the empty text.
pub fn steady_word(text: &str) -> &str {
    let words = text.split([' ', ',']).map(|it| it.trim_end_matches(':'));
    let steady = words.filter(|it| it.bytes().all(|b| b.is_ascii_lowercase()) && !is_unit(it));
    steady.max_by_key(|word| word.len()).unwrap_or_default()
}

fn is_made_of(word: &str, others: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
        && (word.chars()).all(|it| it.is_ascii_digit() || others.contains(it))
}

fn is_unit(word: &str) -> bool {
    UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(word))
}

/// `12ms`, `1.5MB`, `1m30s`.
fn is_measure(word: &str) -> bool {
    let number = word.trim_end_matches(|last: char| last.is_ascii_alphabetic() || last == '%');
    is_made_of(number, ".hm") && is_unit(&word[number.len()..])
}

/// `10:20:30`, `2025-03-04`, `2025-03-04T10:20:30.1Z`.
fn is_time(word: &str) -> bool {
    let at = |index: usize| word.as_bytes().get(index).copied();
    is_made_of(word, ":-._TZ")
        && (at(4) == Some(b'-') && at(7) == Some(b'-')
            || word.contains(':') && is_made_of(word, ":") && word.len() <= 8
            || word.matches(':').count() == 2)
}

/// Also any long number, such as a timestamp or a job's id.
fn is_hash(part: &str) -> bool {
    part.len() >= 7
        && part.bytes().all(|byte| byte.is_ascii_hexdigit())
        && part.bytes().any(|byte| byte.is_ascii_digit())
}

/// `tmp.Xq3fP0aB1c`, `pip-install-k2_x9abc`, `tmpw8x1z0qa`, `ccJ2kLmN`.
fn is_random(previous: &str, part: &str) -> bool {
    TEMPORARY.contains(&previous) && matches!(part.len(), 6 | 8 | 10)
        || part.len() == 11 && part.starts_with("tmp")
        || part.len() == 8 && part.starts_with("cc")
}
