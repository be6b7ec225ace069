//! Lines of a log inside JSON, logfmt or Python strings, or escaped for a web page.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::grammar::lists::log::{ESCAPED_ERROR_STARTS, ESCAPED_LOG_MARKS};
use crate::log::reader::LogReader;
use crate::log::syntax::line::{self, BuilderLine, StepEvent};
use crate::log::syntax::{quote, starts_with_any};

#[derive(Debug, Default)]
pub struct Literals {
    /// The JSON key or logfmt field whose values hold the log, up to its opening quote.
    field: Option<String>,
    line_is_open: bool,
}

impl Literals {
    pub fn are_expected(&self) -> bool {
        self.field.is_some()
    }

    /// The decoded string literal, if the builder's words in this line are inside one.
    pub fn open(&mut self, text: &str, reader: &LogReader) -> Option<Vec<u8>> {
        let decode = |literal| {
            let (inside, _) = quote::split_at_closing_quote(literal);
            quote::unescape(inside)
        };
        if let Some((_, literal)) = self.field.as_deref().and_then(|key| text.split_once(key)) {
            return Some(decode(literal));
        }
        if !text.contains(['"', '\\'])
            || reader.is_verbatim(text)
            || (reader.is_inside_text() && self.field.is_none())
        {
            return None;
        }
        let start = match line::locate(text) {
            Some((_, BuilderLine::Json(_))) => return None,
            Some((_, BuilderLine::Error(error))) => text.len() - error.len(),
            Some((start, _)) => start,
            None => ESCAPED_LOG_MARKS.iter().find_map(|mark| text.find(mark))?,
        };
        // An unescaped quote after `process` shows that the error is not inside double quotes.
        let bare = text.find("process \"");
        if let Some(opening) = opening_quote(text, start).filter(|_| bare.is_none()) {
            self.field = field_at_end(&text[..opening]).or(self.field.take());
            let mut lines = decode(&text[opening..]);
            if text[..opening]
                .trim_end_matches(['"', ' '])
                .ends_with(['[', ','])
            {
                lines.extend(rest_of_array(&text[opening..]));
            }
            return Some(lines);
        }
        let mut after_breaks = text[..bare.unwrap_or(text.len())].split("\\n").skip(1);
        let escaped =
            bare.is_none() && text.contains("process \\\"") || after_breaks.any(starts_line);
        escaped.then(|| quote::unescape(text))
    }

    /// Docker's API sends a line and its line break as two strings, and the second is no line.
    pub fn lines<'a>(&mut self, contents: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let closed = contents.strip_suffix(b"\n");
        let was_open = std::mem::replace(&mut self.line_is_open, closed.is_none());
        let lines = closed.unwrap_or(contents).split_str("\n");
        lines.skip(usize::from(was_open && contents == b"\n"))
    }
}

/// `"log":"` or `msg="`.
fn field_at_end(text: &str) -> Option<String> {
    let before = text
        .trim_end_matches(['"', ':', '=', ' '])
        .trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
    let field = &text[before.len()..];
    (field.starts_with(char::is_alphabetic) && (field.contains("\":") || field.ends_with("=\"")))
        .then(|| field.to_owned())
}

fn starts_line(text: &str) -> bool {
    match line::starts_here(text) {
        Some(BuilderLine::Numbered(_, entry)) => !matches!(entry, StepEvent::Other(_)),
        Some(_) => text == "------",
        None => starts_with_any(text, ESCAPED_ERROR_STARTS),
    }
}

/// Web pages keep their layout with no-break spaces, and some escape it as HTML.
pub fn without_html(text: &str) -> Cow<'_, str> {
    let has_any = |signs: &[&str]| signs.iter().any(|it| text.contains(it));
    // A chat escapes the signs of the shell, but not quotes.
    let is_from_chat =
        has_any(&["&amp;&amp;", "&lt;&lt;", "&gt;&amp;"]) && has_any(&["] RUN ", "process \""]);
    if is_from_chat || has_any(&["process &quot;", "| &gt;&gt;&gt;"]) {
        let entities = [
            ("&quot;", "\""),
            ("&#39;", "'"),
            ("&#x27;", "'"),
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&amp;", "&"),
        ];
        let decode = |text: String, (entity, plain)| text.replace(entity, plain);
        return entities.into_iter().fold(text.to_owned(), decode).into();
    }
    if !text.is_ascii() && text.contains('\u{a0}') {
        text.replace('\u{a0}', " ").into()
    } else {
        text.into()
    }
}

/// `1700000000,"#5 RUN echo ""a"""`, as a row of an export. Its other columns stay, as a prefix.
pub fn without_csv(text: &str) -> Cow<'_, str> {
    let unquoted = || {
        let (columns, field) = text
            .split_once(",\"")
            .filter(|(it, _)| !it.contains(['"', '#', '{', '[']))?;
        let (line, _) = field
            .rsplit_once('"')
            .filter(|(it, _)| !it.replace("\"\"", "").contains('"'))?;
        let is_builders = line::locate(line).is_some() && line::locate(columns).is_none();
        is_builders.then(|| format!("{columns},{}", line.replace("\"\"", "\"")))
    };
    unquoted().map_or(text.into(), Cow::Owned)
}

/// The strings that follow the first in a JSON array, each after a line break.
fn rest_of_array(mut literal: &str) -> Vec<u8> {
    let mut lines = Vec::new();
    while let (_, Some(after)) = quote::split_at_closing_quote(literal)
        && let Some(next) = after
            .strip_prefix(',')
            .and_then(|it| it.trim_start().strip_prefix('"'))
    {
        lines.push(b'\n');
        lines.extend(quote::unescape(quote::split_at_closing_quote(next).0));
        literal = next;
    }
    lines
}

/// Where the string literal that holds offset `at` begins.
fn opening_quote(text: &str, at: usize) -> Option<usize> {
    let mut rest = text;
    loop {
        let (_, inside) = quote::split_at_closing_quote(rest);
        let opening = Some(text.len() - inside?.len()).filter(|&opening| opening <= at)?;
        let (_, after) = quote::split_at_closing_quote(inside?);
        rest = after.unwrap_or_default();
        if text.len() - rest.len() > at {
            return Some(opening);
        }
    }
}
