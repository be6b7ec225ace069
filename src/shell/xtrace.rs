//! The records that `set -x` writes, and what each command's record looks like.

use super::builtins::Builtin;
use super::syntax::{Command, Kind, Part, Word};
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
        (depth > 0 && (rest.is_empty() || rest.starts_with(' '))).then(|| Self {
            depth,
            command: rest.trim_start_matches(['+', ' ']),
        })
    }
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
#[derive(PartialEq, Eq, Hash, Clone)]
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
    word.outline()
        .chars()
        .map(|c| {
            if c.is_ascii_graphic() || matches!(c, ' ' | '\n') {
                c
            } else {
                UNKNOWN
            }
        })
        .collect()
}

/// A record ends at the first line break in an argument.
fn pattern(text: &str) -> Pattern {
    Pattern::new(&squeeze(
        &text
            .split_once('\n')
            .map_or(text.to_owned(), |(first, _)| format!("{first}{UNKNOWN}")),
    ))
}

impl Shape {
    pub fn of(command: &Command) -> Self {
        let starting = |start: &str| vec![pattern(&format!("{start}{UNKNOWN}"))];
        let keyword = |start: &str, repeats: bool| Self {
            program: None,
            main: starting(start),
            extra: if repeats { starting(start) } else { Vec::new() },
            scattered: None,
        };
        match command.kind {
            Kind::Simple => {}
            Kind::Test => return keyword("[[", command.words.len() > 1),
            Kind::Arithmetic => return keyword("((", false),
            Kind::ForHeader => {
                return command.assignments.first().map_or_else(
                    || keyword("((", true),
                    |variable| keyword(&format!("for {} in", variable.name), false),
                );
            }
            Kind::CaseHeader => return keyword("case", false),
            Kind::Redirects => {
                return Self {
                    program: None,
                    main: Vec::new(),
                    extra: Vec::new(),
                    scattered: None,
                };
            }
            Kind::Unparsed | Kind::Lost => return keyword("", true),
        }
        let words: String = command.words.iter().map(traced).collect();
        let assignments = command.assignments.iter().map(|assignment| {
            let appends = assignment
                .value
                .parts
                .first()
                .is_some_and(|part| matches!(part, Part::Unknown { variable: None, .. }));
            format!(
                "{}{}{}",
                assignment.name,
                if appends {
                    format!("{UNKNOWN}=")
                } else {
                    "=".to_owned()
                },
                traced(&assignment.value)
            )
        });
        let assignments: Vec<String> = assignments.collect();
        let mut main = vec![pattern(&(assignments.concat() + &words))];
        // bash writes each assignment by itself, and then the command without them.
        let mut extra: Vec<Pattern> = assignments
            .iter()
            .map(|assignment| pattern(assignment))
            .collect();
        match command.builtin() {
            _ if command.words.is_empty() => main.extend(extra.pop()),
            Some(Builtin::Command) => {
                main.extend([pattern(&words), pattern(&words["command".len()..])])
            }
            Some(builtin) if builtin.declares() => {
                let names = command.declared.iter().map(|declared| &declared.name);
                extra.extend(names.flat_map(|name| starting(&format!("{name}="))));
            }
            _ => main.push(pattern(&words)),
        }
        main.dedup();
        let pieces = assignments
            .iter()
            .cloned()
            .chain(command.words.iter().map(traced));
        let scattered = pieces.fold(UNKNOWN.to_string(), |text, piece| {
            format!("{text}{piece}{UNKNOWN}")
        });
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
    let assigned = command
        .assignments
        .iter()
        .map(|assignment| (format!("{}=", assignment.name), &assignment.value));
    let words: Vec<(String, &Word)> = assigned
        .chain(command.words.iter().map(|word| (String::new(), word)))
        .collect();
    let record = tidy(record).replace('\'', "");
    let single_assignments = words[..command.assignments.len()].chunks(1);
    let mut readings = [&words[..], &words[command.assignments.len()..]]
        .into_iter()
        .chain(single_assignments);
    let read = |words: &[(String, &'a Word)]| {
        let written: Vec<String> = words
            .iter()
            .map(|(name, word)| name.clone() + &word.outline().replace('\'', ""))
            .collect();
        let mut names = words
            .iter()
            .flat_map(|(_, word)| &word.parts)
            .filter(|part| !matches!(part, Part::Text(_)))
            .map(Part::variable);
        let mut found = Vec::new();
        Pattern::new(&written.join(" "))
            .captures(&record, |value| {
                found.push((names.next().flatten(), value.to_owned()))
            })
            .then_some(found)
    };
    readings.find_map(read).unwrap_or_default()
}
