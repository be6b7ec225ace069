//! Puts together an error that spans lines, because a console wrapped it or its script has them.

use super::draft::Mention;
use super::syntax::error::{self, BuildError};
use crate::grammar::lists::log::{CUT_ERROR_STARTS, ERROR_END_MARKS};

const MAX_LINES: usize = 4000;
const MAX_BYTES: usize = 4 << 20;

/// The lines from the start of an error on.
#[derive(Debug)]
pub struct WrappedError {
    lines: Vec<String>,
    /// The characters before the error on its first line, which count toward the console's width.
    lead_width: usize,
    bytes: usize,
    /// Old BuildKit prints the script unescaped, so blank lines may be part of it.
    verbatim: bool,
    complete: Option<BuildError>,
    /// How often the lines were joined in vain, which is bounded to keep reading linear.
    attempts: usize,
}

impl WrappedError {
    pub fn new(first: &str, lead_width: usize) -> Self {
        Self {
            lines: vec![first.to_owned()],
            lead_width,
            bytes: first.len(),
            verbatim: error::inner(first).starts_with("executor failed"),
            complete: Some(error::parse(first)).filter(BuildError::is_complete),
            attempts: 0,
        }
    }

    /// Takes the line if it may be part of the error.
    pub fn extend(&mut self, line: &str) -> bool {
        let last = self.lines.last().map_or("", String::as_str);
        let wanted = match &self.complete {
            None => self.verbatim || !line.trim().is_empty(),
            // The wrap may fall inside the exit code.
            Some(BuildError::Process { .. }) => {
                last.ends_with(|c: char| c.is_ascii_digit())
                    && self.lines.len() + self.bytes / 60 > 1
                    && matches!(
                        line.trim_end().as_bytes(),
                        [b'0'..=b'9'] | [b'0'..=b'9', b'0'..=b'9']
                    )
                    && self.fills_width()
            }
            Some(_) => {
                !line.trim().is_empty()
                    && (last.ends_with(' ') && !last.ends_with("  ") || self.is_cut_in_prefix())
            }
        };
        if !wanted || self.lines.len() >= MAX_LINES || self.bytes >= MAX_BYTES {
            return false;
        }
        self.bytes += line.len();
        self.lines.push(line.to_owned());
        if self.complete.is_some() || (self.attempts < 16 && self.may_have_ended()) {
            self.attempts += 1;
            self.complete = Some(error::parse(&self.joined())).filter(BuildError::is_complete);
        }
        true
    }

    pub fn is_complete(&self) -> bool {
        self.complete.is_some()
    }

    pub fn is_cut_in_prefix(&self) -> bool {
        let Some(BuildError::Message(message)) = &self.complete else {
            return false;
        };
        self.lines.len() < 3
            && CUT_ERROR_STARTS
                .iter()
                .any(|start| start.starts_with(message))
    }

    fn fills_width(&self) -> bool {
        let widths = self.widths();
        widths.last() == widths.iter().max() && (widths.len() > 1 || widths[0].is_multiple_of(10))
    }

    fn may_have_ended(&self) -> bool {
        let last_lines = &self.lines[self.lines.len().saturating_sub(4)..];
        let end = last_lines.concat().replace(char::is_whitespace, "");
        let closes_script = |line: &String| line.starts_with("]: ") || line.contains("\": ");
        ERROR_END_MARKS.iter().any(|words| end.contains(words))
            || self.lines.last().is_some_and(closes_script)
    }

    fn widths(&self) -> Vec<usize> {
        let mut widths: Vec<_> = self.lines.iter().map(|line| line.chars().count()).collect();
        widths[0] += self.lead_width;
        widths
    }

    fn joined(&self) -> String {
        let has = |mark: &str| self.lines.iter().any(|line| line.contains(mark));
        let is_closing = |line: &String| line.trim_start().starts_with("]:");
        if self.verbatim && (has("<<") || self.lines.last().is_some_and(is_closing)) {
            return self.lines.join("\n");
        }
        let widths = self.widths();
        let width = widths.iter().copied().max().unwrap_or(0);
        let broken = &widths[..widths.len() - 1];
        // A console fills every row. Word wrap leaves most short, and eats the space at the break.
        let by_column = 2 * broken.iter().filter(|&&row| row == width).count() > broken.len();
        let escaped_breaks = has("\\n");
        let mut text = self.lines[0].clone();
        for (line, &above) in self.lines[1..].iter().zip(broken) {
            let next_word = line.split(' ').next().unwrap_or_default().chars().count();
            let inside_word = above == width
                && (by_column || text.bytes().rev().take(width).all(|byte| byte != b' '));
            if !text.ends_with(' ') && !inside_word {
                if above + next_word + 8 < width && !escaped_breaks {
                    text.push('\n');
                } else if !line.starts_with(' ') {
                    text.push(' ');
                }
            }
            text.push_str(line);
        }
        text
    }

    /// The error, and the lines that turned out not to be part of it.
    pub fn finish(mut self) -> (Mention, Vec<String>) {
        if let Some(error) = self.complete {
            let exact = self.lines.len() == 1 || self.verbatim;
            return (Mention { error, exact }, Vec::new());
        }
        let widths = self.widths();
        let full_rows = widths.iter().take_while(|&&row| row == widths[0]).count();
        let kept = if full_rows > 1 { full_rows + 1 } else { 1 };
        let others = self.lines.split_off(kept.min(widths.len()));
        let (error, exact) = (error::parse(&self.lines.concat()), self.lines.len() == 1);
        (Mention { error, exact }, others)
    }
}
