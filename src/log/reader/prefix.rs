//! The text that a CI system, a log viewer or a Markdown quote puts before every line.
//!
//! No vendor is listed. Whatever precedes a line that a builder must have printed is taken as a
//! sample, and other lines lose a prefix of the same shape.

use crate::grammar::lists::log::LOG_LEVELS;
use crate::log::syntax::line::timed;
use crate::log::syntax::run_length;

const MAX_BYTES: usize = 512;

/// A line, with and without its prefix.
#[derive(Debug, Clone, Copy)]
pub struct Prefixed<'a> {
    pub whole: &'a str,
    pub text: &'a str,
}

#[derive(Debug, Default, Clone)]
pub struct Prefix {
    sample: Vec<u8>,
}

impl Prefix {
    pub fn learn(&mut self, sample: &str) {
        if sample.len() <= MAX_BYTES {
            self.sample.clear();
            self.sample.extend_from_slice(sample.as_bytes());
        }
    }

    /// The length of this prefix in `line`, or `None` if the line does not have it.
    #[inline]
    pub fn measure(&self, line: &[u8]) -> Option<usize> {
        let sample = self.sample.as_slice();
        if sample.is_empty() {
            return Some(0);
        }
        // Time stamps keep their width, so nearly every line passes this branch-free test.
        let alike = |same, (a, b): (&u8, &u8)| {
            same & ((a == b) | (a.is_ascii_digit() & b.is_ascii_digit()))
        };
        if line.len() >= sample.len() && sample.iter().zip(line).fold(true, alike) {
            return Some(sample.len());
        }
        measure_by_words(sample, line)
    }

    pub fn strip<'a>(&self, line: &'a str) -> &'a str {
        self.measure(line.as_bytes())
            .and_then(|length| line.get(length..))
            .unwrap_or(line)
    }
}

/// Words with digits match each other, as do log levels, and inner padding may vary.
fn measure_by_words(mut sample: &[u8], line: &[u8]) -> Option<usize> {
    let mut at = 0;
    while let Some(first) = sample.first() {
        let rest = &line[at..];
        let runs = |test: fn(&u8) -> bool| (run_length(sample, test), run_length(rest, test));
        let (wanted, found) = if first.is_ascii_alphanumeric() {
            let (wanted, found) = runs(u8::is_ascii_alphanumeric);
            words_match(&sample[..wanted], &rest[..found]).then_some((wanted, found))?
        } else if *first == b' ' {
            let (wanted, found) = runs(|&byte| byte == b' ');
            if wanted < sample.len() {
                (wanted, found)
            } else {
                // An empty line often loses the prefix's last space.
                return (found > 0 || rest.trim_ascii().is_empty())
                    .then_some(at + found.min(wanted));
            }
        } else {
            (rest.first() == Some(first)).then_some((1, 1))?
        };
        sample = &sample[wanted..];
        at += found;
    }
    Some(at)
}

fn words_match(a: &[u8], b: &[u8]) -> bool {
    let has_digit = |word: &[u8]| word.iter().any(u8::is_ascii_digit);
    let is_level = |word: &[u8]| {
        LOG_LEVELS
            .iter()
            .any(|level| word.eq_ignore_ascii_case(level.as_bytes()))
    };
    a == b || (has_digit(a) && has_digit(b)) || (is_level(a) && is_level(b))
}

/// Whether the line is a date and time alone, as copying from some log viewers leaves them.
pub fn is_time_stamp(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let count = |test: fn(&u8) -> bool| line.iter().filter(|byte| test(byte)).count();
    let has_clock = |text: &[u8]| {
        text.windows(7).any(|clock| {
            let mut pairs = clock.iter().zip(b"9:59:59");
            pairs.all(|(byte, max)| byte == max || (*max != b':' && (b'0'..*max).contains(byte)))
        })
    };
    let is_end = |word: &[u8]| has_clock(word) || matches!(word, b"AM" | b"PM" | b"UTC");
    (8..=36).contains(&line.len())
        && line.contains(&b':')
        && has_clock(line)
        && count(u8::is_ascii_alphabetic) <= 5
        && line
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b" :.,/-+[]".contains(byte))
        && line[0] != b'+'
        && timed(&String::from_utf8_lossy(line)).is_none()
        && line.rsplit(|byte| *byte == b' ').next().is_some_and(is_end)
}
