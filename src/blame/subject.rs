//! Everything that the inference reads, gathered once.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Case;
use super::actor::Actor;
use super::graph::{Graph, Site, SiteId};
use super::message::{self, Message};
use super::trace::{Record, Trace};
use crate::log::{Coverage, Exit, Line};
use crate::script::Script;
use crate::shell::syntax::Command;

/// The search takes time and memory in proportion to sites times observations.
const SEARCH_BUDGET: usize = 3_000_000;
const NOTABLE_LINES: usize = 20;
/// Nothing that is matched looks further into a line than this.
const LINE_BYTES: usize = 8192;

pub struct Subject<'a> {
    pub script: &'a Script,
    pub exit: Option<Exit>,
    pub graph: Graph,
    pub coverage: Coverage,
    pub lines: Vec<Line<'a>>,
    pub actors: Vec<Actor>,
    actor_of: Vec<usize>,
    pub trace: Trace,
    /// What the shell itself wrote, by line, in order.
    pub from_shell: Vec<(usize, FromShell)>,
}

pub enum FromShell {
    Record(Record),
    Message(Message),
}

/// An item to observe, with how likely it is that lines are missing before it.
pub struct Observed<T> {
    pub item: T,
    pub gap: Option<f64>,
}

impl<'a> Subject<'a> {
    pub fn new(case: &Case<'a>, graph: Graph) -> Self {
        let shorten = |line: Line<'a>| Line {
            text: &line.text[..line.text.floor_char_boundary(LINE_BYTES)],
            ..line
        };
        let lines: Vec<Line> = case
            .output
            .into_iter()
            .flat_map(|output| output.lines())
            .map(shorten)
            .collect();

        let (mut actors, mut known) = (Vec::new(), FxHashMap::default());
        let context = case
            .base_images
            .iter()
            .map(String::as_str)
            .chain(case.script.text().lines())
            .collect::<Vec<_>>()
            .join("\n");
        let mut actor_of = Vec::new();
        for site in &graph.sites {
            actor_of.push(
                *known
                    .entry((site.command, site.purpose, Rc::clone(&site.words)))
                    .or_insert_with(|| {
                        actors.push(Actor::new(site, case, &context));
                        actors.len() - 1
                    }),
            );
        }
        super::prior::weigh_in_context(&mut actors, case);

        let mut trace = Trace::new(case.script, &graph);
        let mut from_shell: Vec<_> = trace
            .records(&lines, &actors)
            .into_iter()
            .map(|(line, record)| (line, FromShell::Record(record)))
            .collect();
        from_shell.extend(
            message::messages(case.script, &graph, &lines)
                .into_iter()
                .map(|(line, message)| (line, FromShell::Message(message))),
        );
        from_shell.sort_by_key(|(line, _)| *line);
        from_shell.dedup_by_key(|(line, _)| *line);
        let coverage = case
            .output
            .map_or(Coverage::Absent, |output| output.coverage());
        Self {
            script: case.script,
            exit: case.exit,
            graph,
            coverage,
            lines,
            actors,
            actor_of,
            trace,
            from_shell,
        }
    }

    pub fn site(&self, id: SiteId) -> &Site {
        self.graph.site(id)
    }

    pub fn command(&self, id: SiteId) -> &'a Command {
        &self.script.syntax[self.site(id).command]
    }

    pub fn actor_index(&self, id: SiteId) -> usize {
        self.actor_of[id as usize]
    }

    pub fn actor(&self, id: SiteId) -> &Actor {
        &self.actors[self.actor_index(id)]
    }

    pub fn shell_wrote(&self, line: usize) -> Option<&FromShell> {
        self.from_shell
            .binary_search_by_key(&line, |(line, _)| *line)
            .ok()
            .map(|index| &self.from_shell[index].1)
    }

    pub fn effort(&self) -> usize {
        let search = (self.graph.sites.len() * self.lines.len()).min(SEARCH_BUDGET);
        search + 20 * (self.graph.effort + self.lines.len())
    }

    pub fn exit_code(&self) -> Option<i32> {
        match self.exit? {
            Exit::Code(code) => Some(code),
            Exit::OutOfMemory => Some(137),
            Exit::Unknown => None,
        }
    }

    /// How many observations the search can take when any site can be at any of them.
    pub fn affordable(&self) -> usize {
        SEARCH_BUDGET / self.graph.sites.len().max(1)
    }

    /// Keeps the first, the last and a few notable ones of these lines, and marks where any is missing.
    /// `short_summary` is how likely it is that a short summary block has lost its start.
    pub fn observed(
        &self,
        lines: Vec<usize>,
        limit: usize,
        short_summary: f64,
        is_notable: impl Fn(usize) -> bool,
    ) -> (Vec<Observed<usize>>, Option<f64>) {
        let limit = limit.max(40);
        let left_out = limit / 5..lines.len().saturating_sub(limit - limit / 5);
        let notable: Vec<usize> = left_out
            .clone()
            .rev()
            .filter(|&index| is_notable(lines[index]))
            .take(NOTABLE_LINES)
            .collect();
        let is_left_out = |index| left_out.contains(&index) && !notable.contains(&index);
        let mut gap = match self.coverage {
            Coverage::Absent | Coverage::Tail => Some(1.0),
            Coverage::ProbablyWhole => Some(short_summary),
            Coverage::Whole | Coverage::Head => None,
        };
        let (mut observed, mut next) = (Vec::new(), 0);
        for (index, line) in lines.into_iter().enumerate() {
            if is_left_out(index) || self.lines[next..=line].iter().any(|line| line.after_gap) {
                gap = Some(1.0);
            }
            next = line + 1;
            if !is_left_out(index) {
                observed.push(Observed {
                    item: line,
                    gap: gap.take(),
                });
            }
        }
        let ends_early =
            self.coverage == Coverage::Head || self.lines[next..].iter().any(|line| line.after_gap);
        (observed, if ends_early { Some(1.0) } else { gap })
    }
}
