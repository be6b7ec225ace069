//! The shell's own error messages: `/bin/sh: 1: make: not found`.

use nom::bytes::complete::{is_not, tag};
use nom::character::complete::u32 as number;
use nom::combinator::{not, opt};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::options::{Shell, is_shell};
use crate::grammar::lists::shell::{EXPANSION_ERRORS, START_FAILURES};
use crate::text::base_name;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Complaint<'a> {
    /// A program, a builtin or, in bash, a file.
    About(&'a str),
    File(&'a str),
    Variable(&'a str),
    /// A `${...}` or a `$((...))` could not be worked out.
    Substitution,
    Killed,
    Syntax(&'a str),
}

#[derive(Debug, Clone, Copy)]
pub struct ShellLine<'a> {
    /// The shell's `$0`.
    pub speaker: &'a str,
    /// The name of the script file that it comes from, if it says.
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub complaint: Complaint<'a>,
}

fn line_number(input: &str) -> IResult<&str, u32> {
    terminated(preceded(opt(tag("line ")), number), tag(": ")).parse(input)
}

fn field(input: &str) -> IResult<&str, &str> {
    terminated(is_not(": "), tag(": ")).parse(input)
}

pub fn parse(line: &str) -> Option<ShellLine<'_>> {
    parse_among(line, |_| false)
}

/// The same, where script files with these names can speak too. The shells place a sourced file so:
///
/// ```text
/// bash  ./lib.sh: line 7: make: command not found
/// dash  ./main.sh: 7: ./lib.sh: make: not found
/// ash   ./main.sh: ./lib.sh: line 7: make: not found
/// ```
pub fn parse_among(line: &str, is_file: impl Fn(&str) -> bool) -> Option<ShellLine<'_>> {
    // `$0: [-c: ][builtin: ][[line ]N: ]`
    let place = opt((opt(preceded(not(line_number), field)), line_number));
    let (mut text, (speaker, _, place)) = (field, opt(tag("-c: ")), place).parse(line).ok()?;
    let (mut builtin, number) = place.map_or((None, None), |(builtin, line)| (builtin, Some(line)));
    let names_file = |path: &&str| number.is_some() && is_file(base_name(path));
    let mut file = Some(speaker).filter(names_file);
    let is_in_bash_function = matches!(speaker, "environment" | "main") && number.is_some();
    let is_step = is_shell(speaker) || speaker.starts_with("/dev/pipes/") || is_in_bash_function;
    if !is_step && file.is_none() {
        return None;
    }
    if let Some(sourced) = builtin.take_if(|name| names_file(name)) {
        file = Some(sourced);
    } else if let Ok((rest, sourced)) = field(text)
        && names_file(&sourced)
        && !line.contains(": line ")
        && !START_FAILURES.contains(&rest)
    {
        (file, text) = (Some(sourced), rest);
    }
    let (subject, reason) = text.split_once(": ").unwrap_or((text, ""));
    let action = subject
        .strip_prefix("cannot ")
        .or(subject.strip_prefix("can't "));
    let opened = action.and_then(|it| it.strip_prefix("create ").or(it.strip_prefix("open ")));
    let (first_word, _) = text.trim_start().split_once(' ').unwrap_or_default();
    let lower = text.to_ascii_lowercase();
    let complaint = match (builtin, opened) {
        _ if EXPANSION_ERRORS.iter().any(|sign| lower.contains(sign)) => Complaint::Substitution,
        _ if lower.starts_with("syntax error") || lower.starts_with("unexpected eof") => {
            Complaint::Syntax(text)
        }
        (Some(builtin), _) => Complaint::About(builtin),
        (_, Some(file)) => Complaint::File(file.trim_matches('\'')),
        _ if reason.starts_with("unbound variable") || reason.starts_with("parameter n") => {
            Complaint::Variable(subject.trim_start_matches('$'))
        }
        // `12 Killed  make` starts with the process id.
        _ if first_word.parse::<u32>().is_ok() => Complaint::Killed,
        _ => Complaint::About(subject),
    };
    Some(ShellLine {
        speaker,
        file: file.map(base_name),
        line: number,
        complaint,
    })
}

/// Whether a message that starts with this name can be from this shell.
pub fn speaks(shell: &Shell, speaker: &str) -> bool {
    speaker == shell.program || !is_shell(speaker)
}
