//! Lines of a set width, in colour or not.

use std::ops::Range;

use colored::Color;
use unicode_width::UnicodeWidthStr;

use crate::render::style::Style;

/// Below this, the gutter and the labels leave no room for text.
const MIN_WIDTH: usize = 40;
/// Above this, text at the right edge is too far from what it belongs to.
const MAX_ALIGNED_WIDTH: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Frame,
    Good,
    Doubt,
    Bad,
}

pub type Piece<'a> = (Tone, &'a str);

/// Takes only text that is already defused.
pub struct Page {
    pub width: usize,
    color: bool,
    text: String,
}

impl Page {
    pub fn new(style: &Style) -> Self {
        Self {
            width: style.width.max(MIN_WIDTH),
            color: style.color,
            text: String::new(),
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// Starts a paragraph.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn line(&mut self, pieces: &[Piece]) {
        if let Some(last) = pieces.iter().rposition(|(_, text)| !text.trim().is_empty()) {
            for &(tone, text) in &pieces[..last] {
                self.paint(tone, text);
            }
            let (tone, text) = pieces[last];
            self.paint(tone, text.trim_end());
        }
        self.text.push('\n');
    }

    /// A line with `note` at its right edge. Draws nothing and returns false if they do not fit.
    pub fn line_with_note(&mut self, pieces: &[Piece], note: Piece) -> bool {
        let used = width(pieces) + note.1.width();
        let fits = used + 2 <= self.width;
        if fits {
            let edge = self.width.min(MAX_ALIGNED_WIDTH);
            let space = " ".repeat(edge.saturating_sub(used).max(2));
            self.line(&[pieces, &[(Tone::Plain, &space), note]].concat());
        }
        fits
    }

    pub fn indented(&mut self, columns: usize, body: Piece) {
        self.wrapped(&[(Tone::Plain, &" ".repeat(columns))], body);
    }

    /// `body` after `lead`, its further lines indented to match.
    pub fn wrapped(&mut self, lead: &[Piece], body: Piece) {
        let indent = " ".repeat(width(lead));
        self.hanging(lead, &[(Tone::Plain, &indent)], body);
    }

    /// `body` after `lead`, its further lines after `hang`, which is as wide.
    pub fn hanging(&mut self, lead: &[Piece], hang: &[Piece], (tone, body): Piece) {
        let mut margin = lead;
        for part in wrap(body, self.width.saturating_sub(width(lead))) {
            self.line(&[margin, &[(tone, &body[part])]].concat());
            margin = hang;
        }
    }

    /// Not through `Colorize`, which decides from the environment whether to colour at all.
    fn paint(&mut self, tone: Tone, text: &str) {
        let bold = |color: Color| format!("1;{}", color.to_fg_str()).into();
        let code = match tone {
            _ if !self.color || text.trim().is_empty() => return self.text.push_str(text),
            Tone::Plain => return self.text.push_str(text),
            Tone::Strong => "1".into(),
            Tone::Faint => "2".into(),
            Tone::Frame => Color::BrightBlue.to_fg_str(),
            Tone::Good => Color::Green.to_fg_str(),
            Tone::Doubt => bold(Color::Yellow),
            Tone::Bad => bold(Color::Red),
        };
        self.text.push_str(&format!("\x1b[{code}m{text}\x1b[0m"));
    }
}

pub fn width(pieces: &[Piece]) -> usize {
    pieces.iter().map(|(_, text)| text.width()).sum()
}

/// The part of `text` on each line. There is always at least one. A word that is too long sticks
/// out, for the reason that `clip` gives.
pub fn wrap(text: &str, columns: usize) -> Vec<Range<usize>> {
    let options = textwrap::Options::new(columns.max(10))
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    let mut end = 0;
    let locate = |line: std::borrow::Cow<str>| {
        let start = end + text[end..].find(&*line).unwrap_or(0);
        end = start + line.len();
        start..end
    };
    let lines = textwrap::wrap(text, options);
    lines.into_iter().map(locate).collect()
}

pub fn padded(text: &str, columns: usize) -> String {
    text.to_owned() + &" ".repeat(columns.saturating_sub(text.width()))
}
