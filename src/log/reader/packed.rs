//! Lines that are not one line of the builder's: pieces of one, several run together, or a string.

use super::Reader;
use crate::log::syntax::line::{self, Entry, Line};
use crate::log::syntax::quote;

/// Strings inside strings are opened this many times.
const DEEPEST: u8 = 3;
const LONGEST_JOINED_LINE: usize = 4 << 20;

#[derive(Debug, Default)]
pub struct State {
    depth: u8,
    /// The JSON key or logfmt field, up to its opening quote, whose values hold the log.
    field: Option<String>,
    /// GitLab's latest line, which the next may continue, and its stream.
    held: Option<(String, String)>,
}

impl State {
    pub fn is_idle(&self) -> bool {
        self.field.is_none() && self.held.is_none()
    }
}

impl Reader {
    pub(super) fn unpack(&mut self, text: &str) {
        let text = text.trim_start_matches('\u{feff}');
        if let Some((stream, continues, rest)) = gitlab_piece(text) {
            match &mut self.packing.held {
                Some((own, held))
                    if continues && own == stream && held.len() < LONGEST_JOINED_LINE =>
                {
                    held.push_str(rest)
                }
                _ => {
                    self.flush_packing();
                    self.packing.held = Some((stream.to_owned(), rest.to_owned()));
                }
            }
            return;
        }
        self.flush_packing();
        self.open(text);
    }

    pub(super) fn flush_packing(&mut self) {
        if let Some((_, line)) = self.packing.held.take() {
            self.open(&line);
            self.streaming = None;
        }
    }

    fn open(&mut self, text: &str) {
        if self.packing.depth >= DEEPEST {
            return self.text_line(text);
        }
        let text = &*unspaced(text);
        if let Some(inner) = self.string_in(text) {
            let inner = String::from_utf8_lossy(&inner);
            self.packing.depth += 1;
            inner
                .strip_suffix('\n')
                .unwrap_or(&inner)
                .split('\n')
                .for_each(|line| self.open(&crate::log::terminal::plain(line)));
            self.packing.depth -= 1;
            self.streaming = None;
        } else if is_flattened(text) {
            split_flattened(text).for_each(|line| self.text_line(line));
        } else {
            self.text_line(text);
        }
    }

    /// The decoded string literal, if the builder's words in this line are inside one.
    fn string_in(&mut self, text: &str) -> Option<Vec<u8>> {
        let decode = |literal| quote::unescape(quote::split_at_closing_quote(literal).0);
        let outermost = self.packing.depth == 0;
        if let Some((_, literal)) = self
            .packing
            .field
            .as_ref()
            .filter(|_| outermost)
            .and_then(|field| text.split_once(field.as_str()))
        {
            return Some(decode(literal));
        }
        let own = self.prefix.strip(text).trim_start();
        if !text.contains(['"', '\\'])
            || line::output(own.as_bytes()).is_some()
            || line::timed(own).is_some()
            || line::row(own).is_some()
            || self.is_inside_text()
        {
            return None;
        }
        let start = match line::locate(text) {
            Some((_, Line::Json(_))) => return None,
            Some((_, Line::Error(error))) => text.len() - error.len(),
            Some((start, _)) => start,
            None => text
                .find("\\n------")
                .or_else(|| text.find("------\""))
                .or_else(|| text.find("------\\n"))?,
        };
        // An unescaped quote after `process` shows that the error is not inside double quotes.
        let bare = text.find("process \"");
        if let Some(opening) = opening_quote(text, start).filter(|_| bare.is_none()) {
            let field = text[..opening].trim_end_matches(['"', ':', '=', ' ']);
            let field = &text[field
                .trim_end_matches(|c: char| c.is_alphanumeric() || c == '_')
                .len()..opening];
            if outermost
                && field.starts_with(char::is_alphabetic)
                && (field.contains("\":") || field.ends_with("=\""))
            {
                self.packing.field = Some(field.to_owned());
            }
            return Some(decode(&text[opening..]));
        }
        let before_error = &text[..bare.unwrap_or(text.len())];
        let escaped = bare.is_none() && text.contains("process \\\"")
            || [
                "\\n------\\n",
                "\\nERROR: ",
                "\\n\\n#",
                "\\nfailed to solve",
            ]
            .iter()
            .any(|mark| before_error.contains(mark));
        escaped.then(|| quote::unescape(text))
    }

    fn is_inside_text(&self) -> bool {
        matches!(self.block, super::Block::Output(_))
            || self
                .error
                .as_ref()
                .is_some_and(|error| !error.is_complete())
    }
}

/// Web pages keep their layout with no-break spaces, and some escape it as HTML.
fn unspaced(text: &str) -> std::borrow::Cow<'_, str> {
    if text.contains("process &quot;") || text.contains("| &gt;&gt;&gt;") {
        let entities = [
            ("&quot;", "\""),
            ("&#39;", "'"),
            ("&#x27;", "'"),
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&amp;", "&"),
        ];
        return entities
            .iter()
            .fold(text.to_owned(), |text, (entity, plain)| {
                text.replace(entity, plain)
            })
            .into();
    }
    if !text.is_ascii() && text.contains('\u{a0}') {
        text.replace('\u{a0}', " ").into()
    } else {
        text.into()
    }
}

/// The stream of `2025-01-02T03:04:05.123456Z 01O text`, whether it continues a line, and its text.
fn gitlab_piece(text: &str) -> Option<(&str, bool, &str)> {
    let (stamp, rest) = text.split_at_checked(32)?;
    match stamp.as_bytes()[19..] {
        [
            b'.',
            ..,
            b'Z',
            b' ',
            a,
            b,
            b'O' | b'E',
            mark @ (b' ' | b'+'),
        ] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => {
            Some((&stamp[28..31], mark == b'+', rest))
        }
        _ => None,
    }
}

/// Where the string literal that holds offset `at` begins.
fn opening_quote(text: &str, at: usize) -> Option<usize> {
    let mut rest = text;
    loop {
        let inside = quote::split_at_closing_quote(rest).1?;
        let opening = Some(text.len() - inside.len()).filter(|&opening| opening <= at)?;
        rest = quote::split_at_closing_quote(inside).1.unwrap_or_default();
        if text.len() - rest.len() > at {
            return Some(opening);
        }
    }
}

fn is_flattened(text: &str) -> bool {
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
    ];
    let before_script = &text[..text.find("process \"").unwrap_or(text.len())];
    marks
        .iter()
        .any(|mark| before_script.trim_end().contains(mark))
        && line_starts(before_script).nth(1).is_some()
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
                    && word.starts_with(['#', '=', 'S', '-', 'R'])
                    && (line::starts_here(near).is_some_and(opens) || word == "--->"))
                || (rest.starts_with("ERROR: failed to")
                    && !before
                        .rsplit(' ')
                        .next()
                        .is_some_and(|last| last.starts_with('#') || last == "with:"))
        })
}

fn split_flattened(text: &str) -> impl Iterator<Item = &str> {
    line_starts(text).chain([text.len()]).scan(0, |start, end| {
        let line = &text[*start..end];
        *start = end + 1;
        Some(line)
    })
}
