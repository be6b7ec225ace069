//! Lines that hold more than one line of the builder's, in a string literal or run together.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::{Reader, flattened};
use crate::log::syntax::line::{self, Entry, Line};
use crate::log::syntax::quote;

/// Strings inside strings are opened this many times.
const DEEPEST: usize = 3;

#[derive(Debug, Default)]
pub struct State {
    depth: usize,
    /// At each depth, the JSON key or logfmt field whose values hold the log, up to its opening quote.
    fields: [Option<String>; DEEPEST],
    /// The line being read was split off one that had lost its line breaks.
    pub flattened: bool,
    line_is_open: bool,
}

impl State {
    pub fn expects_string(&self) -> bool {
        self.fields.get(self.depth).is_some_and(Option::is_some)
    }
}

impl Reader {
    pub(super) fn unpack(&mut self, text: &str) {
        let text = &*without_html(text);
        if let Some(inner) = (self.packing.depth < DEEPEST)
            .then(|| self.string_in(text))
            .flatten()
        {
            // Docker's API sends a line and its line break as two strings.
            let was_open =
                std::mem::replace(&mut self.packing.line_is_open, !inner.ends_with(b"\n"));
            if was_open && inner == b"\n" {
                return;
            }
            self.packing.depth += 1;
            inner
                .strip_suffix(b"\n")
                .unwrap_or(&inner)
                .split_str("\n")
                .for_each(|line| self.line(line));
            self.release_piece();
            self.packing.depth -= 1;
        } else if flattened::is_flattened(text, self.build.is_empty()) {
            self.packing.flattened = true;
            flattened::split(text).for_each(|line| self.text_line(line));
            self.packing.flattened = false;
        } else {
            self.text_line(text);
        }
    }

    /// The decoded string literal, if the builder's words in this line are inside one.
    fn string_in(&mut self, text: &str) -> Option<Vec<u8>> {
        let decode = |literal| quote::unescape(quote::split_at_closing_quote(literal).0);
        let depth = self.packing.depth;
        if let Some((_, literal)) = self.packing.fields[depth]
            .as_ref()
            .and_then(|field| text.split_once(field.as_str()))
        {
            return Some(decode(literal));
        }
        let own = self.prefix.strip(text).trim_start();
        if !text.contains(['"', '\\'])
            || line::output(own.as_bytes()).is_some()
            || line::timed(own).is_some()
            || line::row(own).is_some()
            || self.is_dockerfile_line(own)
            // In an error that lost its opening, a quote closes the script.
            || own.trim_start_matches('`').starts_with("/bin/")
            || (self.is_inside_text() && self.packing.fields[depth].is_none())
        {
            return None;
        }
        let start = match line::locate(text) {
            Some((_, Line::Json(_))) => return None,
            Some((_, Line::Error(error))) => text.len() - error.len(),
            Some((start, _)) => start,
            None => ["vertexes\\", "------\\n", "------\""]
                .iter()
                .find_map(|mark| text.find(mark))?,
        };
        // An unescaped quote after `process` shows that the error is not inside double quotes.
        let bare = text.find("process \"");
        if let Some(opening) = opening_quote(text, start).filter(|_| bare.is_none()) {
            let field = text[..opening].trim_end_matches(['"', ':', '=', ' ']);
            let field = &text[field
                .trim_end_matches(|c: char| c.is_alphanumeric() || c == '_')
                .len()..opening];
            if field.starts_with(char::is_alphabetic)
                && (field.contains("\":") || field.ends_with("=\""))
            {
                self.packing.fields[depth] = Some(field.to_owned());
            }
            return Some(decode(&text[opening..]));
        }
        let before_error = &text[..bare.unwrap_or(text.len())];
        let starts_line = |rest: &str| match line::starts_here(rest) {
            Some(line) => {
                matches!(line, Line::Numbered(_, entry) if !matches!(entry, Entry::Other(_)))
            }
            None => ["ERROR: failed to", "failed to solve", "The command "]
                .iter()
                .any(|start| rest.starts_with(start)),
        };
        let escaped = bare.is_none() && text.contains("process \\\"")
            || before_error
                .split("\\n")
                .skip(1)
                .any(|rest| starts_line(rest) || rest == "------");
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
fn without_html(text: &str) -> Cow<'_, str> {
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
