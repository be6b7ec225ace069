//! The records that `set -x` writes, and what each command's record looks like.

use std::iter::repeat;

use super::builtins::Builtin;
use super::syntax::{Assignment, Command, Kind, Part, Word};
use crate::text::{Pattern, UNKNOWN, tidy};

/// A line in the form of a record: `++ make all`.
#[derive(Debug, Clone, Copy)]
pub struct TraceLine<'a> {
    /// How many `+` it starts with. bash adds one for each `$(...)`, `eval` or sourced file.
    pub depth: usize,
    pub command: &'a str,
}

impl<'a> TraceLine<'a> {
    /// dash and ash write a record in pieces, so a bare `+` counts, and `+ + a` has depth 1.
    pub fn parse(line: &'a str) -> Option<Self> {
        let rest = line.trim_start_matches('+');
        let depth = line.len() - rest.len();
        if depth > 0
            && let Some(command) = after_place(rest)
        {
            return Some(Self { depth, command });
        }
        (depth > 0 && (rest.is_empty() || rest.starts_with(' '))).then(|| Self {
            depth,
            command: rest.trim_start_matches(['+', ' ']),
        })
    }
}

/// The rest of `(lib.sh:6): retry(): make`, as a `PS4` with `$LINENO` in it writes a record.
fn after_place(text: &str) -> Option<&str> {
    let (place, rest) = text.trim_start().split_once(' ')?;
    let (_, line) = place.strip_suffix([':', ')', ']'])?.rsplit_once(':')?;
    line.trim_end_matches([')', ']']).parse::<u32>().ok()?;
    let function = rest
        .split_once("(): ")
        .filter(|(name, _)| !name.contains(' '));
    Some(function.map_or(rest, |(_, command)| command))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// An extra record, as bash writes for each assignment before a command.
    Extra,
    /// The same program with other arguments, or a record that was cut or masked.
    Partial,
    Exact,
}

/// The records that a command can write, with quotes and spaces [squeezed](squeeze) out.
#[derive(Default, PartialEq, Eq, Hash, Clone)]
pub struct Shape {
    pub program: Option<String>,
    pub main: Vec<Pattern>,
    /// Those that come beside the main one.
    pub extra: Vec<Pattern>,
    /// Its words in order, with anything around and between them.
    pub scattered: Option<Pattern>,
}

/// The three shells quote differently and dash not at all, so quotes and spaces are left out of
/// every comparison.
pub fn squeeze(text: &str) -> String {
    text.chars()
        .filter(|character| !matches!(character, '\'' | '"' | '\\' | '$' | ' ' | '\t' | '\r'))
        .collect()
}

/// A word as it is traced. Shells differ in how they write anything but printable ASCII.
fn traced(word: &Word) -> String {
    let is_unprintable = |c| !matches!(c, ' '..='~' | '\n');
    word.outline().replace(is_unprintable, &UNKNOWN.to_string())
}

/// An unknown start can be what `a+=b` or `a[1]=b` adds to the name.
fn traced_assignment(Assignment { name, value }: &Assignment) -> String {
    match value.parts.first() {
        Some(Part::Unknown { variable: None, .. }) => format!("{name}{UNKNOWN}={}", traced(value)),
        _ => format!("{name}={}", traced(value)),
    }
}

/// A record ends at the first line break in an argument.
fn pattern(text: &str) -> Pattern {
    match text.split_once('\n') {
        Some((first, _)) => starting(first),
        None => Pattern::new(&squeeze(text)),
    }
}

fn starting(start: &str) -> Pattern {
    pattern(&format!("{start}{UNKNOWN}"))
}

impl Shape {
    pub fn of(command: &Command) -> Self {
        let keyword = |start: &str, repeats: bool| Self {
            main: vec![starting(start)],
            extra: Vec::from_iter(repeats.then(|| starting(start))),
            ..Self::default()
        };
        match command.kind {
            Kind::Simple => {}
            Kind::Test => return keyword("[[", command.words.len() > 1),
            Kind::Arithmetic => return keyword("((", false),
            Kind::ForHeader => match command.assignments.first() {
                Some(variable) => return keyword(&format!("for {} in", variable.name), false),
                None => return keyword("((", true),
            },
            Kind::CaseHeader => return keyword("case", false),
            Kind::Redirects => return Self::default(),
            Kind::Unparsed | Kind::Lost => return keyword("", true),
        }
        let pieces = Vec::from_iter(command.words.iter().map(traced));
        let words = pieces.concat();
        let assignments = Vec::from_iter(command.assignments.iter().map(traced_assignment));
        let mut main = vec![pattern(&(assignments.concat() + &words))];
        // bash writes each assignment by itself, and then the command without them.
        let mut extra = Vec::from_iter(assignments.iter().map(|it| pattern(it)));
        match command.builtin() {
            _ if command.words.is_empty() => main.extend(extra.pop()),
            Some(Builtin::Command) => {
                main.extend([pattern(&words), pattern(&words["command".len()..])])
            }
            Some(builtin) if builtin.declares() => {
                let names = command.declared.iter().map(|declared| &declared.name);
                extra.extend(names.map(|name| starting(&format!("{name}="))));
            }
            _ => main.push(pattern(&words)),
        }
        main.dedup();
        let between = [assignments, pieces].concat().join(&UNKNOWN.to_string());
        let scattered = format!("{UNKNOWN}{between}{UNKNOWN}");
        Self {
            program: command.program().map(squeeze),
            main,
            extra,
            scattered: Some(pattern(&scattered))
                .filter(|words| !words.longest_literal().is_empty()),
        }
    }
}

/// What a record shows the expansions in a command to be: a variable's name, or `None` for a
/// `$(...)`, with its value.
pub fn values<'a>(command: &'a Command, record: &str) -> Vec<(Option<&'a str>, String)> {
    let mut words = Vec::new();
    words.extend((command.assignments.iter()).map(|it| (format!("{}=", it.name), &it.value)));
    words.extend(command.words.iter().map(|word| (String::new(), word)));
    let record = tidy(record).replace('\'', "");
    let (assignments, call) = words.split_at(command.assignments.len());
    let mut readings = [&words[..], call].into_iter().chain(assignments.chunks(1));
    let read = |words: &[(String, &'a Word)]| {
        let (mut written, mut names) = (Vec::new(), Vec::new());
        for (name, word) in words {
            written.push(name.clone() + &word.outline().replace('\'', ""));
            let expansions = word.parts.iter().filter(|it| !matches!(it, Part::Text(_)));
            names.extend(expansions.map(Part::variable));
        }
        let (pattern, mut found) = (Pattern::new(&written.join(" ")), Vec::new());
        let fits = pattern.captures(&record, |value| found.push(value.to_owned()));
        fits.then(|| names.into_iter().chain(repeat(None)).zip(found).collect())
    };
    readings.find_map(read).unwrap_or_default()
}
