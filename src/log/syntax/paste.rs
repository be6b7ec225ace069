//! Lines that people and web pages add to a log, or leave of it.

use super::{line, name};
use crate::dockerfile::StepName;
use crate::grammar::lists::log::ELISION_WORDS;

/// What people write where they have left lines out: `...`, `[snip]`, `(40 lines omitted)`.
pub fn is_elision(line: &str) -> bool {
    let line = line
        .trim()
        .trim_matches(['[', ']', '(', ')', '<', '>', ' ']);
    let words = line.trim_matches(['.', '…', ' ', '-']);
    let counts_lines = words.len() < 40 && words.contains("lines");
    let says =
        |word: &&str| words.eq_ignore_ascii_case(word) || (counts_lines && words.contains(word));
    (line.starts_with("...") || line.starts_with('…') || line.ends_with("...")) && words.is_empty()
        || ELISION_WORDS.iter().any(says)
}

/// A blank line, or a line's number, which copying from a web page can put on a line of its own.
pub fn is_filler(line: &str) -> bool {
    line.trim().is_empty() || line.trim().parse::<u32>().is_ok()
}

/// `[build 3/5] RUN make` with no mark before it, as deploy platforms and Markdown show it.
pub fn bare_heading(line: &str) -> Option<StepName> {
    let (before, _) = line.split_once("] RUN ")?;
    let heading = line[before.rfind('[')?..].trim_end().trim_end_matches(':');
    name::is_step_name(heading).then(|| name::step_name(heading))
}

pub fn is_sign_of_step(line: &str) -> bool {
    line::timed(line.trim_start()).is_some() || bare_heading(line).is_some()
}
