//! Finds the lines of a log whose line breaks were turned into spaces.

use crate::grammar::lists::log::{FLATTENED_ERROR_STARTS, FLATTENED_MARKS};
use crate::log::draft::Draft;
use crate::log::syntax::line::{self, BuilderLine, StepEvent, Tty};
use crate::log::syntax::{quote, starts_with_any};

/// Once some of a build has been read, a step's output that quotes another log stays output.
pub fn is_flattened(text: &str, build: &Draft) -> bool {
    let first = build.is_empty();
    let is_output = line::output(text.as_bytes()).is_some() || line::timed(text).is_some();
    if text.len() < 60 || (is_output && !first) {
        return false;
    }
    let before_script = &text[..text.find("process \"").unwrap_or(text.len())];
    let needed = if first && line::starts_here(text.trim_start()).is_some() {
        1
    } else {
        3
    };
    FLATTENED_MARKS
        .iter()
        .any(|mark| before_script.contains(mark))
        && breaks(before_script.trim_end()).nth(needed - 1).is_some()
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
    let mut scan = Scan::default();
    if text[indent..].starts_with("> [") {
        scan.section = Section::Summary;
    }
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
    section: Section,
    /// The number of the last `#N` line.
    step: Option<u32>,
    /// How much of the text is left after the quoted script, which may hold anything.
    after_script: Option<usize>,
}

#[derive(Default, PartialEq)]
enum Section {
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
            let (_, after) = quote::split_at_closing_quote(script);
            self.after_script = Some(after.map_or(0, str::len));
            return false;
        }
        if starts_with_any(rest, &["The command '", "building at STEP"]) {
            let end = rest.split_once("' returned a non-zero");
            self.after_script = Some(end.map_or(0, |(_, after)| after.len()));
            return word == "The";
        }
        if starts_with_any(rest, FLATTENED_ERROR_STARTS) {
            return !last_word.starts_with('#') && !last_word.ends_with(':');
        }
        if word == "--------------------" {
            self.section = match self.section {
                Section::Snippet => Section::Progress,
                _ => Section::Snippet,
            };
            return true;
        }
        if last_word == "------" || last_word == "--------------------" || word == "------" {
            if self.section != Section::Snippet {
                self.section = if near.trim_start().starts_with("> ") {
                    Section::Summary
                } else {
                    Section::Progress
                };
            }
            return true;
        }
        match self.section {
            Section::Snippet => !word.is_empty() && line::row(near).is_some(),
            Section::Summary if line::timed(near).is_some() => !last_word.starts_with('#'),
            _ => {
                word == "--->"
                    || (word.starts_with(['#', '=', '>', 'S', 'R', '[', 'I'])
                        && self.starts_progress_line(last_word, near))
            }
        }
    }

    fn starts_progress_line(&mut self, last_word: &str, near: &str) -> bool {
        match line::starts_here(near) {
            Some(BuilderLine::Numbered(number, StepEvent::Other(_))) => self.step == Some(number),
            Some(BuilderLine::Numbered(number, _)) => {
                self.step = Some(number);
                true
            }
            Some(BuilderLine::SummaryHeader(_)) => {
                self.section = Section::Summary;
                true
            }
            Some(BuilderLine::Tty(Tty::Step { .. })) => last_word != "=>",
            // `[1/2] STEP` has already begun its line.
            Some(_) => !(near.starts_with("STEP") && last_word.ends_with(']')),
            None => false,
        }
    }
}
