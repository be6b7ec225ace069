//! Finds the lines of a log whose line breaks were turned into spaces.

use crate::log::syntax::line::{self, Entry, Line};
use crate::log::syntax::quote;

pub fn is_flattened(text: &str) -> bool {
    if text.len() < 60 {
        return false;
    }
    // Output that quotes another build has that build's step numbers, and not its own again.
    if let Some((number, record)) = line::output(text.as_bytes()) {
        return record.len() > 60
            && [" ", "\r"].iter().any(|gap| {
                text.contains(&format!("{gap}#{number} ERROR: "))
                    && !text.contains(&format!("{gap}#{number} ERROR: \""))
                    && line_starts(text).nth(2).is_some()
            });
    }
    let marks = [
        "------ > [",
        "------  > [",
        "------\r",
        "-------------------- ",
        " ------ ",
        " ---> ",
        "\r#",
        " DONE ",
        " STEP ",
        " INFO[",
        " | >>> ",
    ];
    let before_script = &text[..text.find("process \"").unwrap_or(text.len())];
    let before_script = before_script.trim_end();
    marks.iter().any(|mark| before_script.contains(mark))
        && line_starts(before_script).nth(2).is_some()
}

/// The offsets of the spaces that stand for line breaks.
fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let (mut in_summary, mut in_snippet, mut skip_to) = (false, false, 0);
    text.match_indices([' ', '\r'])
        .map(|(at, _)| at)
        .filter(move |&at| {
            if at < skip_to {
                return false;
            }
            let (before, rest) = (&text[..at], &text[at + 1..]);
            let near = &rest[..rest.floor_char_boundary(120)];
            let word = near.split([' ', '\r']).next().unwrap_or_default();
            if let Some(script) = rest.strip_prefix("process \"") {
                skip_to = text.len() - quote::split_at_closing_quote(script).1.map_or(0, str::len);
            }
            if let Some(script) = rest.strip_prefix("The command '") {
                skip_to = script
                    .find("' returned a non-zero")
                    .map_or(text.len(), |end| text.len() - script.len() + end);
                return true;
            }
            if rest.starts_with("Error: building at STEP")
                || rest.starts_with("error building image:")
            {
                skip_to = text.len();
                return true;
            }
            if word == "------" {
                in_summary = rest[6..].trim_start().starts_with("> ");
                return true;
            }
            if word == "--------------------" {
                in_snippet = !in_snippet;
                return true;
            }
            let opens = |line: Line<'_>| match line {
                Line::Numbered(_, Entry::Other(text)) => [
                    "...",
                    "transferring ",
                    "resolve ",
                    "sha256:",
                    "CACHED",
                    "CANCELED",
                ]
                .iter()
                .any(|start| text.starts_with(start)),
                _ => {
                    !before.ends_with("=>") && !before.ends_with(']')
                        || matches!(line, Line::Numbered(..))
                }
            };
            text.as_bytes()[at] == b'\r'
                || before.ends_with("------") && !word.is_empty() | in_summary
                || (in_summary
                    && line::timed(near).is_some()
                    && !before
                        .rsplit(' ')
                        .next()
                        .is_some_and(|last| last.starts_with('#')))
                || (in_snippet && !word.is_empty() && line::row(near).is_some())
                || (!in_snippet
                    && word.starts_with(['#', '=', 'S', '-', 'R', '[', 'I'])
                    && (line::starts_here(near).is_some_and(opens) || word == "--->"))
                || (rest.starts_with("ERROR: failed to")
                    && !before
                        .rsplit(' ')
                        .next()
                        .is_some_and(|last| last.starts_with('#') || last == "with:"))
        })
}

pub fn split(text: &str) -> impl Iterator<Item = &str> {
    line_starts(text).chain([text.len()]).scan(0, |start, end| {
        let line = &text[*start..end];
        *start = end + 1;
        Some(line)
    })
}
