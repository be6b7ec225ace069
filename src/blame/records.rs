//! Finds the `set -x` records in a step's output, and the commands that each could be.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::echo::printed_lines;
use super::graph::{Graph, Traced};
use crate::log::Line;
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::shell::xtrace::{Fit, Shape, TraceLine, squeeze};
use crate::text::{CI_MASK, Pattern, tidy, words_within};

/// A pattern with less fixed text than this fits too much to tell whose record a line is.
const MIN_TELLING_BYTES: usize = 2;
const MAX_RECORD_BYTES: usize = 8192;
/// How many `+ ` at each end of a line are tried as the start of a record.
const MAX_STARTS: usize = 4;
/// How many lines the pieces of one record are looked for in.
const MAX_SCATTERED_LINES: usize = 4;
const MAX_SHAPES_SEARCHED: ShapeId = 200;

/// Commands that are traced alike share a shape.
type ShapeId = u32;

#[derive(Debug, Clone)]
pub struct TraceRecord<'a> {
    /// What follows the `+ `.
    pub command: &'a str,
    fits: Vec<(ShapeId, Fit)>,
    /// It is exactly what one of the script's commands would write.
    pub is_scripts_own: bool,
    /// It may well be ordinary output: it does not start its line, or an `echo` prints this very line.
    pub is_doubtful: bool,
    /// It is mixed up with other text, or holds nothing at all.
    pub is_garbled: bool,
    /// How many `+` it has.
    pub depth: usize,
}

impl TraceRecord<'_> {
    /// It is one of the script's commands, and not one that bash adds: `+ A=1` for `A=1 make`, or `++ pwd`.
    pub fn is_whole_command(&self) -> bool {
        self.is_scripts_own
            && self.depth == 1
            && self.fits.iter().any(|&(_, fit)| fit == Fit::Exact)
    }
}

/// Where a record comes from that is the script's, but not the running command's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Neighbour {
    /// bash traces `A=1 make` as `+ A=1` and `+ make`.
    Assignment,
    BackgroundJob,
    PipelineMember,
    /// `{ a; } >log 2>&1 || cat log` shows the record of `a` after that of `cat`.
    Rerouted,
}

#[derive(Default)]
pub struct Records {
    shapes: Vec<Shape>,
    shape_of: Vec<ShapeId>,
    by_program: FxHashMap<String, Vec<ShapeId>>,
    /// Shapes whose records need not start with their program.
    others: Vec<ShapeId>,
    /// Lines such as that of `echo "+ done"`.
    echoed: Vec<Pattern>,
    /// bash writes each record at once, and the other shells a word at a time.
    are_written_in_pieces: bool,
    /// Some line is the record of one of the script's commands.
    pub are_present: bool,
}

impl Records {
    pub fn new(script: &Script, graph: &Graph) -> Self {
        let mut records = Self::default();
        if graph.sites.iter().all(|site| site.traced == Traced::No) {
            return records;
        }
        let mut known = FxHashMap::default();
        for command in &script.syntax.commands {
            let id = *known
                .entry(Shape::of(command))
                .or_insert_with_key(|shape| records.add(shape));
            records.shape_of.push(id);
        }
        let sites = graph.sites.iter();
        records.are_written_in_pieces = !sites.clone().all(|site| site.around.is_bash(script));
        let printed = sites.flat_map(|site| printed_lines(site, &script.syntax[site.command]));
        records.echoed = printed
            .filter(|line| line.head().starts_with('+'))
            .collect();
        records
    }

    fn add(&mut self, shape: &Shape) -> ShapeId {
        let id = self.shapes.len() as ShapeId;
        // ash traces `command a` as `+ a`.
        match shape
            .program
            .clone()
            .filter(|name| shape.extra.is_empty() && name != "command")
        {
            Some(program) => self.by_program.entry(program).or_default().push(id),
            None => self.others.push(id),
        }
        self.shapes.push(shape.clone());
        id
    }

    pub fn fit(&self, record: &TraceRecord, command: CommandId) -> Option<Fit> {
        let shape = self.shape_of[command.0 as usize];
        let found = record.fits.binary_search_by_key(&shape, |&(id, _)| id);
        found.ok().map(|index| record.fits[index].1)
    }

    /// A record that fits a command only in part, and was neither cut, masked nor run into.
    pub fn starts_otherwise(&self, record: &TraceRecord, command: CommandId) -> bool {
        let is_intact = !record.is_garbled
            && !record.is_doubtful
            && !record.command.contains(CI_MASK)
            && !record.command.contains("$'");
        if !is_intact || self.fit(record, command) != Some(Fit::Partial) {
            return false;
        }
        let (text, shape) = (squeeze(record.command), self.shape_of[command.0 as usize]);
        let mut heads = self.shapes[shape as usize].main.iter().map(Pattern::head);
        heads.all(|head| !text.starts_with(head) && !head.starts_with(&text))
    }

    pub fn has_extra(&self, command: CommandId) -> bool {
        !self.shapes[self.shape_of[command.0 as usize] as usize]
            .extra
            .is_empty()
    }

    /// The records, by line.
    pub fn find<'a>(&mut self, lines: &[Line<'a>]) -> Vec<(usize, TraceRecord<'a>)> {
        let mut records = Vec::new();
        // dash and ash write `+ ` apart from the command, so other output can come between them.
        let mut awaits_rest = false;
        for (index, Line { text, .. }) in
            lines.iter().enumerate().filter(|_| !self.shapes.is_empty())
        {
            let mut record = match TraceLine::parse(text) {
                Some(line) => {
                    let mut record = self.record(line.command, line.depth);
                    record.is_doubtful = self.echoed.iter().any(|echo| echo.matches(&tidy(text)));
                    record.is_garbled |= text[line.depth..].contains("+ ");
                    awaits_rest = !record.is_scripts_own || awaits_rest && record.is_doubtful;
                    Some(record)
                }
                None => {
                    let starts = awaits_rest
                        .then_some(0)
                        .into_iter()
                        .chain(inner_starts(text));
                    let mut found = starts.map(|start| self.record(&text[start..], 1));
                    let found = found.find(|record| record.is_scripts_own);
                    awaits_rest = awaits_rest && found.is_none() || text.ends_with("+ ");
                    found.map(|record| TraceRecord {
                        is_doubtful: true,
                        ..record
                    })
                }
            };
            if record
                .as_ref()
                .is_none_or(|record| !record.is_scripts_own || record.is_garbled)
            {
                self.add_scattered(&lines[index..], &mut record);
            }
            records.extend(record.map(|record| (index, record)));
        }
        self.are_present = records.iter().any(|(_, record)| record.is_scripts_own);
        records.retain(|_| self.are_present);
        records
    }

    fn record<'a>(&self, text: &'a str, depth: usize) -> TraceRecord<'a> {
        let command = &text[..text.floor_char_boundary(MAX_RECORD_BYTES)];
        let program = squeeze(command.split(' ').next().unwrap_or_default());
        // Most lines that are tried are no command's, and need no more work.
        let squeezed = LazyCell::new(|| squeeze(command));
        let (mut fits, mut is_scripts_own, mut is_spelt_out) = (Vec::new(), false, false);
        for &id in self
            .by_program
            .get(&program)
            .into_iter()
            .flatten()
            .chain(&self.others)
        {
            let shape = &self.shapes[id as usize];
            let fixed_bytes = |patterns: &[Pattern]| {
                let matching = patterns.iter().filter(|pattern| pattern.matches(&squeezed));
                matching
                    .map(|pattern| pattern.longest_literal().len())
                    .max()
            };
            let has_program = |known: &String| {
                *known == program || !shape.extra.is_empty() && squeezed.contains(known)
            };
            let (fit, fixed) = match (fixed_bytes(&shape.main), fixed_bytes(&shape.extra)) {
                (Some(fixed), _) => (Fit::Exact, fixed),
                (None, Some(fixed)) => (Fit::Extra, fixed),
                _ if shape.program.as_ref().is_some_and(has_program) => (Fit::Partial, 0),
                _ => continue,
            };
            is_scripts_own |= fixed >= MIN_TELLING_BYTES || fixed > 0 && fixed == squeezed.len();
            is_spelt_out |= fixed == squeezed.len();
            fits.push((id, fit));
        }
        // Where the script has `apt-get update`, that record is not a damaged one of `apt-get install`.
        if is_spelt_out {
            fits.retain(|&(_, fit)| fit != Fit::Partial);
        }
        fits.sort_unstable();
        TraceRecord {
            command: words_within(text, MAX_RECORD_BYTES),
            fits,
            is_scripts_own,
            is_doubtful: false,
            is_garbled: program.is_empty() && squeezed.is_empty(),
            depth,
        }
    }

    /// Adds the commands whose record may be spread over the first lines, with other text in
    /// between, as that of `wait 6` is over `cat: a+ wait: No such file` and ` 6`.
    fn add_scattered<'a>(&self, lines: &[Line<'a>], record: &mut Option<TraceRecord<'a>>) {
        let first = lines[0].text;
        let start = match record {
            Some(record) => first.find(record.command),
            None => inner_starts(first).find(|&start| !first[..start].ends_with("++ ")),
        };
        let Some(start) = start else {
            return;
        };
        let doubtful = || TraceRecord {
            is_doubtful: true,
            ..self.record(&first[start..], 1)
        };
        // The record of `"$@"` has no fixed text to know it by.
        if record.is_none() {
            *record = Some(doubtful()).filter(|record| !record.fits.is_empty());
        }
        let later = lines[1..]
            .iter()
            .map(|line| line.text)
            .take(MAX_SCATTERED_LINES - 1);
        let pieces = [&first[start..]]
            .into_iter()
            .chain(later.take_while(|text| !text.starts_with('+')));
        let text: String = pieces.flat_map(both_ends).map(squeeze).collect();
        for (id, shape) in (0..MAX_SHAPES_SEARCHED).zip(&self.shapes) {
            let is_scattered = self.are_written_in_pieces
                && shape
                    .scattered
                    .as_ref()
                    .is_some_and(|words| words.matches(&text));
            if !is_scattered {
                continue;
            }
            let record = record.get_or_insert_with(doubtful);
            record.is_garbled = true;
            if let Err(at) = record.fits.binary_search_by_key(&id, |&(known, _)| known) {
                record.fits.insert(at, (id, Fit::Partial));
            }
        }
    }
}

/// Where a record can start that follows unfinished output: after the `+ ` in `50%+ make`.
fn inner_starts(text: &str) -> impl Iterator<Item = usize> {
    let pluses = memchr::memchr_iter(b'+', text.as_bytes());
    let starts = pluses
        .filter(|at| text.as_bytes().get(at + 1) == Some(&b' '))
        .map(|at| at + 2);
    starts
        .clone()
        .take(MAX_STARTS)
        .chain(starts.rev().take(MAX_STARTS))
}

fn both_ends(line: &str) -> [&str; 2] {
    let (start, rest) = line.split_at(line.floor_char_boundary(MAX_RECORD_BYTES));
    [
        start,
        &rest[rest.floor_char_boundary(rest.len().saturating_sub(MAX_RECORD_BYTES))..],
    ]
}
