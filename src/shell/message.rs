//! The shell's own error messages: `/bin/sh: 1: make: not found`.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1};
use nom::character::complete::u32 as number;
use nom::combinator::opt;
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::options::{Shell, is_shell};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Complaint<'a> {
    /// A program, a builtin or, in bash, a file.
    About(&'a str),
    File(&'a str),
    Variable(&'a str),
    Substitution,
    Killed,
    Syntax(&'a str),
}

#[derive(Debug, Clone, Copy)]
pub struct ShellLine<'a> {
    /// The shell's `$0`.
    pub speaker: &'a str,
    pub line: Option<u32>,
    pub complaint: Complaint<'a>,
}

fn line_number(input: &str) -> IResult<&str, u32> {
    terminated(preceded(opt(tag("line ")), number), tag(": ")).parse(input)
}

fn field(input: &str) -> IResult<&str, &str> {
    terminated(
        take_till1(|character| matches!(character, ':' | ' ')),
        tag(": "),
    )
    .parse(input)
}

/// `$0: [-c: ][builtin: ][[line ]N: ]`
fn prefix(input: &str) -> IResult<&str, (&str, Option<&str>, Option<u32>)> {
    let (input, speaker) = terminated(field, opt(tag("-c: "))).parse(input)?;
    let numbered = alt((
        line_number.map(|line| (None, line)),
        (field.map(Some), line_number),
    ));
    let (input, place) = opt(numbered).parse(input)?;
    Ok((
        input,
        (
            speaker,
            place.and_then(|place| place.0),
            place.map(|place| place.1),
        ),
    ))
}

pub fn parse(line: &str) -> Option<ShellLine<'_>> {
    let (text, (speaker, builtin, number)) = prefix(line).ok()?;
    let is_in_bash_function = matches!(speaker, "environment" | "main") && number.is_some();
    if !(is_shell(speaker) || speaker.starts_with("/dev/pipes/") || is_in_bash_function) {
        return None;
    }
    let (subject, reason) = text.split_once(": ").unwrap_or((text, ""));
    let file = [
        "cannot create ",
        "can't create ",
        "cannot open ",
        "can't open ",
    ]
    .iter()
    .find_map(|start| subject.strip_prefix(start));
    let lower = text.to_ascii_lowercase();
    let complaint = match (builtin, file) {
        _ if lower.contains("bad substitution") => Complaint::Substitution,
        _ if lower.starts_with("syntax error") || lower.starts_with("unexpected eof") => {
            Complaint::Syntax(text)
        }
        (Some(builtin), _) => Complaint::About(builtin),
        (_, Some(file)) => Complaint::File(file.trim_matches('\'')),
        _ if reason.starts_with("unbound variable") || reason.starts_with("parameter n") => {
            Complaint::Variable(subject.trim_start_matches('$'))
        }
        _ if text
            .trim_start()
            .split_once(' ')
            .is_some_and(|(process, _)| process.parse::<u32>().is_ok()) =>
        {
            Complaint::Killed
        }
        _ => Complaint::About(subject),
    };
    Some(ShellLine {
        speaker,
        line: number,
        complaint,
    })
}

/// Whether a message that starts with this name can be from this shell.
pub fn speaks(shell: &Shell, speaker: &str) -> bool {
    speaker == shell.program || !is_shell(speaker)
}
