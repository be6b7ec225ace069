//! Lines of a set width, in colour or not.

use std::ops::Range;

use colored::Colorize;
use unicode_width::UnicodeWidthStr;

use crate::render::Style;

/// Below this, the gutter and the labels leave no room for text.
const NARROWEST: usize = 40;
/// Above this, text at the right edge is too far from what it belongs to.
const WIDEST_ALIGNED: usize = 80;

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
        if style.color {
            // `colored` would otherwise decide for itself, from the environment.
            colored::control::set_override(true);
        }
        Self {
            width: style.width.max(NARROWEST),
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
        let used = pieces
            .iter()
            .rposition(|(_, text)| !text.trim().is_empty())
            .map_or(0, |last| last + 1);
        for (index, &(tone, text)) in pieces[..used].iter().enumerate() {
            self.paint(
                tone,
                if index + 1 == used {
                    text.trim_end()
                } else {
                    text
                },
            );
        }
        self.text.push('\n');
    }

    /// A line with `note` at its right edge. Draws nothing and returns false if they do not fit.
    pub fn line_with_note(&mut self, pieces: &[Piece], note: Piece) -> bool {
        let used = width(pieces) + note.1.width();
        let fits = used + 2 <= self.width;
        if fits {
            let space = " ".repeat(self.width.min(WIDEST_ALIGNED).saturating_sub(used).max(2));
            self.line(&[pieces, &[(Tone::Plain, &space), note]].concat());
        }
        fits
    }

    /// `body` after `lead`, its further lines indented to match.
    pub fn wrapped(&mut self, lead: &[Piece], body: Piece) {
        let indent = " ".repeat(width(lead));
        self.hanging(lead, &[(Tone::Plain, &indent)], body);
    }

    /// `body` after `lead`, its further lines after `hang`, which is as wide.
    pub fn hanging(&mut self, lead: &[Piece], hang: &[Piece], (tone, body): Piece) {
        for (index, part) in wrap(body, self.width.saturating_sub(width(lead)))
            .into_iter()
            .enumerate()
        {
            self.line(&[if index == 0 { lead } else { hang }, &[(tone, &body[part])]].concat());
        }
    }

    fn paint(&mut self, tone: Tone, text: &str) {
        let painted = match tone {
            _ if !self.color || text.trim().is_empty() => return self.text.push_str(text),
            Tone::Plain => text.normal(),
            Tone::Strong => text.bold(),
            Tone::Faint => text.dimmed(),
            Tone::Frame => text.bright_blue(),
            Tone::Good => text.green(),
            Tone::Doubt => text.yellow().bold(),
            Tone::Bad => text.red().bold(),
        };
        self.text.push_str(&painted.to_string());
    }
}

pub fn width(pieces: &[Piece]) -> usize {
    pieces.iter().map(|(_, text)| text.width()).sum()
}

/// The part of `text` on each line. There is always at least one.
pub fn wrap(text: &str, columns: usize) -> Vec<Range<usize>> {
    let options = textwrap::Options::new(columns.max(10))
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    let mut end = 0;
    let locate = |line: std::borrow::Cow<str>| {
        let start = end
            + text[end..]
                .find(&*line)
                .expect("lines come from the text, in order");
        end = start + line.len();
        start..end
    };
    textwrap::wrap(text, options)
        .into_iter()
        .map(locate)
        .collect()
}

pub fn padded(text: &str, columns: usize) -> String {
    text.to_owned() + &" ".repeat(columns.saturating_sub(text.width()))
}
