//! Takes out of a text what differs from run to run anyway: times, sizes, hashes and temporary names.

use std::hash::Hasher;

use rustc_hash::FxHasher;

#[rustfmt::skip]
const UNITS: &[&str] = &[
    "b", "kb", "mb", "gb", "kib", "mib", "gib", "k", "m", "g", "bytes", "s", "ms", "us", "sec",
    "secs", "seconds", "min", "minutes", "%",
];
#[rustfmt::skip]
const CALENDAR: &[&str] = &[
    "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr", "May", "Jun",
    "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
/// What stands before the random part of a temporary name.
const TEMPORARY: [&str; 6] = ["tmp", "temp", "pip", "build", "install", "env"];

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
    let words = text
        .split([' ', ','])
        .map(|word| word.trim_end_matches(':'));
    let steady =
        words.filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()) && !is_unit(word));
    steady.max_by_key(|word| word.len()).unwrap_or_default()
}

fn is_made_of(word: &str, others: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
        && word
            .chars()
            .all(|character| character.is_ascii_digit() || others.contains(character))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_ignored_and_facts_are_not() {
        for (one, other) in [
            (
                "Fetched 1856 B in 0s (0 B/s)",
                "Fetched 2.1 kB in 1m3s (9 kB/s)",
            ),
            ("at 2025-03-04T10:20:30Z ok", "at 2026-11-30T01:02:03Z ok"),
            ("Tue Mar 4 10:20:30 done", "Wed Apr 16 09:00:01 done"),
            ("cd /tmp/tmp.Xq3fP0aB1c", "cd /tmp/tmp.zzzzYYYY11"),
            ("HEAD is now at 3f2a91c", "HEAD is now at fe7508d"),
        ] {
            assert_eq!(fingerprint(one), fingerprint(other), "{one}");
        }
        for (one, other) in [
            ("status 200", "status 404"),
            ("lib-1.2.3", "lib-1.3.0"),
            ("lib-1.12", "lib-11.2"),
        ] {
            assert_ne!(fingerprint(one), fingerprint(other), "{one}");
        }
    }
}
