//! Finds the lines of a log whose line breaks were turned into spaces.

use crate::log::syntax::line::{self, Entry, Line, Tty};
use crate::log::syntax::quote;

/// A flattened log holds one of these away from its ends. They spare other lines the search.
const MARKS: [&str; 9] = [
    "------ ", "------\r", " ---> ", "\r#", " DONE ", " ERROR: ", " STEP ", " INFO[", " | >>> ",
];
const FINAL_ERRORS: [&str; 5] = [
    "ERROR: failed to",
    "error: failed to",
    "failed to solve",
    "Error: building at STEP",
    "error building image:",
];

/// `first` says that nothing of a build has been read yet. Later on, a step's output that quotes
/// another log stays output.
pub fn is_flattened(text: &str, first: bool) -> bool {
    let is_output = line::output(text.as_bytes()).is_some() || line::timed(text).is_some();
    if text.len() < 60 || (is_output && !first) {
        return false;
    }
    let before_script = text[..text.find("process \"").unwrap_or(text.len())].trim_end();
    let needed = if first && line::starts_here(text.trim_start()).is_some() {
        1
    } else {
        3
    };
    MARKS.iter().any(|mark| before_script.contains(mark))
        && breaks(before_script).nth(needed - 1).is_some()
}

pub fn split(text: &str) -> impl Iterator<Item = &str> {
    breaks(text).chain([text.len()]).scan(0, |start, end| {
        let line = &text[*start..end];
        *start = end + 1;
        Some(line)
    })
}

/// The offsets of the spaces that stand for line breaks.
fn breaks(text: &str) -> impl Iterator<Item = usize> {
    let indent = text.len() - text.trim_start().len();
    let mut scan = Scan {
        place: if text[indent..].starts_with("> [") {
            Place::Summary
        } else {
            Place::Progress
        },
        ..Scan::default()
    };
    text.match_indices([' ', '\r'])
        .filter_map(move |(at, gap)| {
            let (before, rest) = (&text[..at], &text[at + 1..]);
            let in_script = scan.after_script.is_some_and(|left| rest.len() >= left);
            (!in_script && (scan.starts_line(before, rest) || gap == "\r") && at > indent)
                .then_some(at)
        })
}

#[derive(Default)]
struct Scan {
    place: Place,
    /// The number of the last `#N` line.
    step: Option<u32>,
    /// How much of the text is left after the quoted script, which may hold anything.
    after_script: Option<usize>,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Progress,
    Summary,
    Snippet,
}

impl Scan {
    fn starts_line(&mut self, before: &str, rest: &str) -> bool {
        let near = &rest[..rest.floor_char_boundary(120)];
        let word = near.split([' ', '\r']).next().unwrap_or_default();
        let last_word = before.rsplit([' ', '\r']).next().unwrap_or_default();
        if let Some(script) = rest.strip_prefix("process \"") {
            self.after_script = Some(quote::split_at_closing_quote(script).1.map_or(0, str::len));
            return false;
        }
        if let Some(script) = rest
            .strip_prefix("The command '")
            .or(rest.strip_prefix("building at STEP"))
        {
            self.after_script = Some(
                script
                    .split_once("' returned a non-zero")
                    .map_or(0, |(_, after)| after.len()),
            );
            return word == "The";
        }
        if FINAL_ERRORS.iter().any(|error| rest.starts_with(error)) {
            return !last_word.starts_with('#') && !last_word.ends_with(':');
        }
        if word == "--------------------" {
            self.place = if self.place == Place::Snippet {
                Place::Progress
            } else {
                Place::Snippet
            };
            return true;
        }
        if last_word == "------" || last_word == "--------------------" || word == "------" {
            if self.place != Place::Snippet {
                self.place = if near.trim_start().starts_with("> ") {
                    Place::Summary
                } else {
                    Place::Progress
                };
            }
            return true;
        }
        match self.place {
            Place::Snippet => !word.is_empty() && line::row(near).is_some(),
            Place::Summary if line::timed(near).is_some() => !last_word.starts_with('#'),
            _ => {
                word == "--->"
                    || (word.starts_with(['#', '=', '>', 'S', 'R', '[', 'I'])
                        && self.starts_progress_line(last_word, near))
            }
        }
    }

    fn starts_progress_line(&mut self, last_word: &str, near: &str) -> bool {
        match line::starts_here(near) {
            Some(Line::Numbered(number, Entry::Other(_))) => self.step == Some(number),
            Some(Line::Numbered(number, _)) => {
                self.step = Some(number);
                true
            }
            Some(Line::SummaryHeader(_)) => {
                self.place = Place::Summary;
                true
            }
            Some(Line::Tty(Tty::Step { .. })) => last_word != "=>",
            // `[1/2] STEP` has already begun its line.
            Some(_) => !(near.starts_with("STEP") && last_word.ends_with(']')),
            None => false,
        }
    }
}
