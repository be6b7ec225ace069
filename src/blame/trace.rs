//! Finds the `set -x` records in a step's output, and the commands that each could be.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::actor::Actor;
use super::graph::{Graph, Traced};
use crate::log::Line;
use crate::pattern::{Pattern, UNKNOWN, tidy};
use crate::script::Script;
use crate::script::syntax::{Command, CommandId, Kind, Part, Word};

/// A pattern with less fixed text than this fits too much to tell whose record a line is.
const TELLING_LENGTH: usize = 2;

const MAX_SHAPES_SEARCHED: ShapeId = 200;

/// Commands that are traced alike share a shape.
type ShapeId = u32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// An extra record, as bash writes for each assignment before a command.
    Extra,
    /// The same program with other arguments, or a record that was cut or masked.
    Partial,
    Exact,
}

#[derive(Debug, Clone)]
pub struct Record {
    fits: Rc<[(ShapeId, Fit)]>,
    /// It is exactly what one of the script's commands would write.
    pub is_scripts_own: bool,
    /// It may well be ordinary output: it lacks its `+`, or an `echo` prints this very line.
    pub is_doubtful: bool,
    /// It holds the start of another record, or nothing at all.
    pub is_garbled: bool,
    /// How many `+` it has.
    pub depth: usize,
    /// Where the command starts in the line.
    pub start: usize,
}

#[derive(PartialEq, Eq, Hash, Clone)]
struct Shape {
    program: Option<String>,
    main: Vec<Pattern>,
    extra: Vec<Pattern>,
}

pub struct Trace {
    shapes: Vec<Shape>,
    shape_of: Vec<ShapeId>,
    by_program: FxHashMap<String, Vec<ShapeId>>,
    /// Shapes whose records need not start with their program.
    others: Vec<ShapeId>,
    /// Some line is the record of one of the script's commands.
    pub is_present: bool,
}

impl Trace {
    pub fn new(script: &Script, graph: &Graph) -> Self {
        let mut trace = Self {
            shapes: Vec::new(),
            shape_of: Vec::new(),
            by_program: FxHashMap::default(),
            others: Vec::new(),
            is_present: false,
        };
        if graph.sites.iter().all(|site| site.traced == Traced::No) {
            return trace;
        }
        let mut known = FxHashMap::default();
        for command in &script.syntax.commands {
            let shape = Shape::of(command);
            let id = *known.entry(shape.clone()).or_insert_with(|| {
                let id = trace.shapes.len() as ShapeId;
                match shape
                    .program
                    .clone()
                    .filter(|program| shape.extra.is_empty() && program != "command")
                {
                    Some(program) => trace.by_program.entry(program).or_default().push(id),
                    None => trace.others.push(id),
                }
                trace.shapes.push(shape);
                id
            });
            trace.shape_of.push(id);
        }
        trace
    }

    pub fn fit(&self, record: &Record, command: CommandId) -> Option<Fit> {
        let shape = self.shape_of[command.0 as usize];
        record
            .fits
            .binary_search_by_key(&shape, |fit| fit.0)
            .ok()
            .map(|index| record.fits[index].1)
    }

    pub fn has_extra_records(&self, command: CommandId) -> bool {
        !self.shapes[self.shape_of[command.0 as usize] as usize]
            .extra
            .is_empty()
    }

    /// The records, by line.
    pub fn records(&mut self, lines: &[Line], actors: &[Actor]) -> Vec<(usize, Record)> {
        if self.shapes.is_empty() {
            return Vec::new();
        }
        let echoed: Vec<&Pattern> = actors
            .iter()
            .flat_map(|actor| &actor.prints)
            .filter(|printed| printed.head().starts_with('+'))
            .collect();
        let mut records = Vec::new();
        // dash and ash write `+ ` apart from the command, so other output can come between them.
        let mut awaits_rest = false;
        for (index, line) in lines.iter().enumerate() {
            let text = line.text;
            let depth = text.bytes().take_while(|&byte| byte == b'+').count();
            let record = if depth > 0 && text[depth..].chars().next().is_none_or(|next| next == ' ')
            {
                let start = text.len() - text.trim_start_matches(['+', ' ']).len();
                let record = self.record(text, start, depth);
                awaits_rest = !record.is_scripts_own;
                Some(Record {
                    is_doubtful: echoed.iter().any(|printed| printed.matches(&tidy(text))),
                    ..record
                })
            } else {
                let after_output = memchr::memchr_iter(b'+', text.as_bytes())
                    .map(|at| at + 2)
                    .filter(|&at| text.as_bytes().get(at - 1) == Some(&b' '));
                let starts = awaits_rest
                    .then_some(0)
                    .into_iter()
                    .chain(after_output.take(4));
                let found = starts
                    .map(|start| self.record(text, start, 1))
                    .find(|record| record.is_scripts_own);
                awaits_rest = awaits_rest && found.is_none() || text.ends_with("+ ");
                found.map(|record| Record {
                    is_doubtful: true,
                    ..record
                })
            };
            records.extend(record.map(|record| (index, record)));
        }
        self.is_present = records.iter().any(|(_, record)| record.is_scripts_own);
        records.retain(|_| self.is_present);
        records
    }

    fn record(&self, line: &str, start: usize, depth: usize) -> Record {
        let text = &line[start..];
        let program = squeeze(text.split(' ').next().unwrap_or_default());
        let candidates = self
            .by_program
            .get(&program)
            .into_iter()
            .flatten()
            .chain(&self.others);
        let squeezed = squeeze(text);
        let (mut fits, mut is_scripts_own) = (Vec::new(), false);
        for &id in candidates {
            let shape = &self.shapes[id as usize];
            let matching = |patterns: &[Pattern]| {
                patterns
                    .iter()
                    .filter(|pattern| pattern.matches(&squeezed))
                    .map(|pattern| pattern.longest_literal().len())
                    .max()
            };
            let (fit, fixed) = match (matching(&shape.main), matching(&shape.extra)) {
                (Some(fixed), _) => (Fit::Exact, fixed),
                (None, Some(fixed)) => (Fit::Extra, fixed),
                _ if shape.program.as_ref().is_some_and(|known| {
                    *known == program || !shape.extra.is_empty() && squeezed.contains(known)
                }) =>
                {
                    (Fit::Partial, 0)
                }
                _ => continue,
            };
            is_scripts_own |= fixed >= TELLING_LENGTH || fixed > 0 && fixed == squeezed.len();
            fits.push((id, fit));
        }
        // Unfinished output can stand between the `+ ` and the command.
        if fits.is_empty() && start > 0 {
            let ends_with = |shape: &Shape| {
                shape.main.iter().any(|main| {
                    main.head().len() >= TELLING_LENGTH
                        && squeezed
                            .rfind(main.head())
                            .is_some_and(|at| main.matches(&squeezed[at..]))
                })
            };
            fits.extend(
                (0..MAX_SHAPES_SEARCHED)
                    .zip(&self.shapes)
                    .filter(|(_, shape)| ends_with(shape))
                    .map(|(id, _)| (id, Fit::Partial)),
            );
        }
        fits.sort_unstable();
        Record {
            fits: fits.into(),
            is_scripts_own,
            is_doubtful: false,
            is_garbled: squeezed.is_empty()
                || line
                    .strip_prefix('+')
                    .unwrap_or(line)
                    .trim_start_matches('+')
                    .contains("+ "),
            depth,
            start,
        }
    }
}

/// The three shells quote differently and dash not at all, so quotes and spaces are left out of
/// every comparison.
fn squeeze(text: &str) -> String {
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
    fn of(command: &Command) -> Self {
        let starting = |start: &str| vec![pattern(&format!("{start}{UNKNOWN}"))];
        let keyword = |start: &str, repeats: bool| Self {
            program: None,
            main: starting(start),
            extra: if repeats { starting(start) } else { Vec::new() },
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
                };
            }
            Kind::Unparsed => return keyword("", true),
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
        match command.program() {
            _ if command.words.is_empty() => main.extend(extra.pop()),
            Some("command") => main.extend([pattern(&words), pattern(&words["command".len()..])]),
            Some("export" | "readonly" | "declare" | "local") => {
                let names = command
                    .words
                    .iter()
                    .skip(1)
                    .filter_map(|word| Some(traced(word).split_once('=')?.0.to_owned()));
                extra.extend(names.flat_map(|name| starting(&format!("{name}="))));
            }
            _ => main.push(pattern(&words)),
        }
        main.dedup();
        Self {
            program: command.program().map(squeeze),
            main,
            extra,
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
