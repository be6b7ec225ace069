//! Finds the `set -x` records in a step's output, and the commands that each could be.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::actor::Actor;
use super::graph::{Graph, Traced};
use crate::log::Line;
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::shell::xtrace::{Fit, Shape, TraceLine, squeeze};
use crate::text::{Pattern, tidy};

/// A pattern with less fixed text than this fits too much to tell whose record a line is.
const TELLING_LENGTH: usize = 2;

const MAX_SHAPES_SEARCHED: ShapeId = 200;

/// Commands that are traced alike share a shape.
type ShapeId = u32;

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
            let record = if let Some(parsed) = TraceLine::parse(text) {
                let record = self.record(text, text.len() - parsed.command.len(), parsed.depth);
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
