//! The lines that builders print around a step's output.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while_m_n};
use nom::character::complete::{char, digit1, space0, u32};
use nom::combinator::{eof, opt, recognize, rest, success, value, verify};
use nom::sequence::{delimited, preceded, terminated};

use super::cue::{self, Cue};
use super::legacy::{Legacy, legacy, stage_start};
use super::{Parsed, error, line_end, name, run_length};
use crate::log::StepStatus;

/// Far past any real file, and low enough that counting on from it cannot overflow.
const MAX_LINE_NUMBER: u32 = 1 << 30;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BuilderLine<'a> {
    /// `#5 ...`, from plain progress.
    Numbered(u32, StepEvent<'a>),
    Tty(Tty<'a>),
    /// One object of `--progress=rawjson`.
    Json(&'a str),
    /// The six dashes around a summary block.
    SummaryRule,
    SummaryHeader(&'a str),
    SnippetRule,
    SnippetRow(SnippetRow<'a>),
    /// What buildx says after a build that exported nothing.
    NoOutput,
    Legacy(Legacy<'a>),
    Error(&'a str),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StepEvent<'a> {
    /// The time, then the text.
    Output(&'a str),
    /// `DONE 1.2s`, `CACHED` or `CANCELED`.
    End(StepStatus, Option<f32>),
    Error(&'a str),
    Name(&'a str),
    /// `building with "default" instance ...`
    Greeting,
    Other(&'a str),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tty<'a> {
    Header {
        finished: bool,
        width: usize,
    },
    Step {
        status: StepStatus,
        name: &'a str,
        seconds: Option<f32>,
    },
    Detail(&'a str),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SnippetRow<'a> {
    pub number: u32,
    pub marked: bool,
    pub text: &'a str,
}

/// The step number and the record of `#5 0.214 text`. Nearly every line of a large log is one.
#[inline]
pub fn output(line: &[u8]) -> Option<(u32, &[u8])> {
    let mut rest = line.strip_prefix(b"#")?;
    let mut number = 0u32;
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        number = number
            .wrapping_mul(10)
            .wrapping_add(u32::from(digit - b'0'));
        rest = after;
    }
    let record = rest
        .strip_prefix(b" ")
        .filter(|_| rest.len() + 1 < line.len())?;
    (record.get(time_length(record)?) == Some(&b' ')).then_some((number, record))
}

#[inline]
fn time_length(text: &[u8]) -> Option<usize> {
    let digits = |text| run_length(text, u8::is_ascii_digit);
    let whole = digits(text);
    let fraction = digits(text[whole..].strip_prefix(b".")?);
    (whole > 0 && fraction > 0).then_some(whole + 1 + fraction)
}

/// Splits `0.214 text`. BuildKit prints four digits at least, which a version number seldom has.
pub fn timed(text: &str) -> Option<(&str, &str)> {
    split_time(text).filter(|(time, _)| time.len() >= 5)
}

pub fn split_time(text: &str) -> Option<(&str, &str)> {
    let (time, rest) = text.split_at(time_length(text.as_bytes())?);
    let empty = matches!(rest, "" | "\r").then_some(rest);
    Some((time, rest.strip_prefix(' ').or(empty)?))
}

/// Finds a builder's line in `text`, and the offset where it starts after any prefix.
pub fn locate(text: &str) -> Option<(usize, BuilderLine<'_>)> {
    cue::find(text.as_bytes()).take(32).find_map(|(at, cue)| {
        let (before, rest) = text.split_at(at);
        match cue {
            Cue::Finding => None,
            Cue::Error => error::starts_error(before, rest)
                .then(|| (error::lead_start(before), BuilderLine::Error(rest))),
            Cue::Bar => {
                let lead = before
                    .trim_end()
                    .trim_end_matches(|c: char| c.is_ascii_digit());
                let prefix = lead.trim_end();
                let start = prefix.len() + usize::from(!prefix.is_empty() && lead.ends_with(' '));
                Some((start, BuilderLine::SnippetRow(row(&text[lead.len()..])?)))
            }
            Cue::Line => {
                let at = match rest.as_bytes() {
                    [b'S', b'T', ..] => stage_start(before),
                    [b'+', ..] => before.strip_suffix('[')?.len(),
                    _ => at,
                };
                let before = &text[..at];
                let first = before.trim_start().is_empty();
                let line = starts_here(&text[at..])?;
                let padded = matches!(
                    line,
                    BuilderLine::SummaryHeader(_)
                        | BuilderLine::Tty(Tty::Step { .. } | Tty::Detail(_))
                        | BuilderLine::Legacy(Legacy::Started | Legacy::Layer(_) | Legacy::Cached)
                );
                let padding = usize::from(padded && (before == " " || before.ends_with("  ")));
                (first || is_unmistakable(line, before)).then_some((at - padding, line))
            }
        }
    })
}

/// Whether the line can be believed in the middle of other text.
fn is_unmistakable(line: BuilderLine<'_>, before: &str) -> bool {
    match line {
        BuilderLine::Numbered(_, StepEvent::Output(record)) => timed(record).is_some(),
        BuilderLine::Numbered(_, StepEvent::Other(_)) | BuilderLine::Legacy(Legacy::Commit) => {
            false
        }
        BuilderLine::SummaryRule | BuilderLine::SnippetRule => {
            before.ends_with([' ', '\t', ']', '>', ':', '"']) && !before.trim_end().ends_with('-')
        }
        _ => true,
    }
}

pub fn starts_here(text: &str) -> Option<BuilderLine<'_>> {
    line(text).ok().map(|(_, line)| line)
}

fn line(text: &str) -> Parsed<'_, BuilderLine<'_>> {
    let dashes = |count| (take_while_m_n(count, count, |c| c == '-'), line_end);
    alt((
        (delimited(char('#'), u32, char(' ')), entry)
            .map(|(number, entry)| BuilderLine::Numbered(number, entry)),
        tty.map(BuilderLine::Tty),
        value(BuilderLine::SummaryRule, dashes(6)),
        value(BuilderLine::SnippetRule, dashes(20)),
        summary_header.map(BuilderLine::SummaryHeader),
        recognize((tag("{\""), rest)).map(BuilderLine::Json),
        value(BuilderLine::NoOutput, tag("WARNING: No output specified")),
        legacy.map(BuilderLine::Legacy),
    ))
    .parse(text)
}

fn seconds(text: &str) -> Parsed<'_, Option<f32>> {
    terminated(recognize((digit1, char('.'), digit1)), char('s'))
        .map(|time: &str| time.parse().ok())
        .parse(text)
}

fn entry(text: &str) -> Parsed<'_, StepEvent<'_>> {
    let end = |word, status| value(StepEvent::End(status, None), (tag(word), line_end));
    alt((
        verify(rest, |text: &str| split_time(text).is_some()).map(StepEvent::Output),
        preceded(tag("DONE "), seconds).map(|time| StepEvent::End(StepStatus::Done, time)),
        end("CACHED", StepStatus::Cached),
        end("CANCELED", StepStatus::Cancelled),
        preceded(tag("ERROR:"), rest).map(|error: &str| StepEvent::Error(error.trim_start())),
        value(StepEvent::Greeting, tag("building with \"")),
        verify(rest, name::is_step_name).map(StepEvent::Name),
        rest.map(StepEvent::Other),
    ))
    .parse(text)
}

fn summary_header(text: &str) -> Parsed<'_, &str> {
    // A tty row that lost its `=` ends in a time instead.
    let is_header = |name: &str| {
        name::is_step_name(name)
            && (name.trim_end().ends_with(':') || matches!(without_time(name), (_, None)))
    };
    preceded(tag("> "), verify(rest, is_header)).parse(text)
}

fn without_time(row: &str) -> (&str, Option<f32>) {
    let (name, last) = row.trim_end().rsplit_once(' ').unwrap_or((row, ""));
    terminated(seconds, eof)
        .parse(last)
        .map_or((row, None), |(_, seconds)| (name, seconds))
}

fn tty(text: &str) -> Parsed<'_, Tty<'_>> {
    let status = alt((
        value(StepStatus::Cached, tag("CACHED ")),
        value(StepStatus::Failed, tag("ERROR ")),
        value(StepStatus::Cancelled, tag("CANCELED ")),
        success(StepStatus::Running),
    ));
    let step = (status, verify(rest, name::is_step_name)).map(|(status, row): (_, &str)| {
        let (name, seconds) = without_time(row);
        Tty::Step {
            status,
            name: name.trim_end(),
            seconds,
        }
    });
    alt((
        preceded(tag("[+] Building "), rest).map(|rest: &str| Tty::Header {
            finished: rest.contains("FINISHED"),
            // The header is padded to one column short of the terminal.
            width: text.trim_end().chars().count() + 1,
        }),
        preceded(tag("=> => "), rest).map(Tty::Detail),
        preceded(tag("=> "), step),
    ))
    .parse(text)
}

/// `  14 | >>> RUN make`, also with its padding collapsed.
pub fn row(text: &str) -> Option<SnippetRow<'_>> {
    let mark = alt((
        value(true, (space0, tag(">>>"), opt(char(' ')))),
        value(false, take_while_m_n(0, 5, |c| c == ' ')),
    ));
    let number = verify(u32, |number| *number <= MAX_LINE_NUMBER);
    let parsed: Parsed<'_, _> = (delimited(space0, number, tag(" |")), mark).parse(text);
    parsed.ok().map(|(text, (number, marked))| SnippetRow {
        number,
        marked,
        text,
    })
}

/// The file name in `Dockerfile:14`.
pub fn snippet_header(text: &str) -> Option<&str> {
    let (file, line) = text
        .split_ascii_whitespace()
        .next_back()?
        .rsplit_once(':')?;
    (line.parse::<u32>().is_ok() && file.contains(char::is_alphabetic) && !file.contains(':'))
        .then(|| file.trim_start_matches(['`', '"']))
}
