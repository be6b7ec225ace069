//! Lines that people and web pages add to a log, or leave of it.

use super::{line, name};
use crate::dockerfile::StepName;
use crate::grammar::lists::log::ELISION_WORDS;
use crate::grammar::lists::log::PROSE_WORDS;
use crate::text::sounds_like_error;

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

/// A person's words, a heading, a Dockerfile or a typed command, rather than a program's output.
pub fn is_prose(paragraph: &[String]) -> bool {
    let is_personal = |line: &String| {
        line.starts_with(['$', '#', '*'])
            || super::name::after_keyword(line).is_some()
            || (line.split([' ', '\'', ',']))
                .any(|word| PROSE_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
    };
    let is_lead_in = |last: &String| last.trim_end().ends_with(':');
    let is_telling = |line: &String| sounds_like_error(line) || line.contains(['[', '/']);
    paragraph.last().is_some_and(is_lead_in)
        || paragraph.iter().any(is_personal)
        || !paragraph.iter().any(is_telling)
}
