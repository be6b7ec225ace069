//! Which commands of a script depend on which: by its structure, and by what they touch.

use std::ops::Range;

use super::footprint::Footprint;
use crate::script::Script;
use crate::shell::syntax::{CommandId, Kind, Node, Operator};

/// A pipe, a substitution, or a function's call.
const HANDS_OVER: f64 = 0.9;
const DECIDES: f64 = 0.8;
const SETS_THE_SCENE: f64 = 0.55;
/// `./configure` before `make`.
const COMES_JUST_BEFORE: f64 = 0.36;
/// Ties are followed from this many commands, and down to this strength.
const MOST_FOLLOWED: usize = 40;
const WEAKEST_FOLLOWED: f64 = 0.3;

pub struct Ties {
    footprints: Vec<Footprint>,
    starts: Vec<usize>,
    /// The commands that start in the range depend on the one named.
    structure: Vec<(CommandId, Range<usize>, f64)>,
    guards: Vec<(CommandId, Range<usize>)>,
    /// A function's body, and where its last call is.
    bodies: Vec<(Range<usize>, usize)>,
    calls: Vec<CommandId>,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Upstream,
    Downstream,
}

impl Ties {
    pub fn new(script: &Script) -> Self {
        let commands = || script.syntax.iter();
        let mut ties = Self {
            footprints: commands()
                .map(|(id, _)| Footprint::of_command(script, id))
                .collect(),
            starts: commands().map(|(_, command)| command.span.start).collect(),
            structure: Vec::new(),
            guards: Vec::new(),
            bodies: Vec::new(),
            calls: Vec::new(),
        };
        ties.walk(script, &script.syntax.root);
        ties.tie_neighbours(script);
        ties
    }

    pub fn footprint(&self, id: CommandId) -> &Footprint {
        &self.footprints[id.0 as usize]
    }

    pub fn ids(&self) -> impl Iterator<Item = CommandId> + use<> {
        (0..self.starts.len() as u32).map(CommandId)
    }

    fn start(&self, id: CommandId) -> usize {
        self.starts[id.0 as usize]
    }

    /// A function's commands run where it is called.
    pub fn runs_by(&self, id: CommandId) -> usize {
        let start = self.start(id);
        let around = self.bodies.iter().filter(|(body, _)| body.contains(&start));
        around.map(|(_, call)| *call).fold(start, usize::max)
    }

    pub fn can_precede(&self, first: CommandId, second: CommandId) -> bool {
        self.start(first) <= self.runs_by(second)
    }

    /// The innermost condition or `case` that decides whether a command runs.
    pub fn guard(&self, id: CommandId) -> Option<CommandId> {
        let guards = self.guards.iter();
        let around = guards.filter(|(_, range)| range.contains(&self.start(id)));
        around
            .min_by_key(|(_, range)| range.len())
            .map(|(guard, _)| *guard)
    }

    /// Its output is used, so even an `echo` matters.
    pub fn hands_over(&self, id: CommandId) -> bool {
        let mut ties = self.structure.iter();
        ties.any(|(from, _, strength)| *from == id && *strength >= HANDS_OVER)
    }

    pub fn is_call(&self, id: CommandId) -> bool {
        self.calls.contains(&id)
    }

    /// How strongly each command is tied to one of `sources`, directly or through others.
    pub fn spread(&self, sources: &[(CommandId, f64)], direction: Direction) -> Vec<f64> {
        let mut strengths = vec![0.0_f64; self.starts.len()];
        for &(id, strength) in sources {
            strengths[id.0 as usize] = strength.max(strengths[id.0 as usize]);
        }
        let mut waiting: Vec<CommandId> = self.ids().collect();
        for _ in 0..MOST_FOLLOWED {
            let strength = |at: &usize| strengths[waiting[*at].0 as usize];
            let strongest = (0..waiting.len()).max_by(|a, b| strength(a).total_cmp(&strength(b)));
            let Some(at) = strongest.filter(|at| strength(at) >= WEAKEST_FOLLOWED) else {
                break;
            };
            let (reached, here) = (strength(&at), waiting.swap_remove(at));
            let mut raise = |id: CommandId, tie: f64| {
                strengths[id.0 as usize] = (reached * tie).max(strengths[id.0 as usize]);
            };
            for &other in &waiting {
                let (from, to) = match direction {
                    Direction::Upstream => (other, here),
                    Direction::Downstream => (here, other),
                };
                if self.can_precede(from, to) {
                    raise(other, self.footprint(from).feeds(self.footprint(to)));
                }
            }
            for (from, range, tie) in &self.structure {
                match direction {
                    Direction::Upstream if range.contains(&self.start(here)) => raise(*from, *tie),
                    Direction::Downstream if *from == here => {
                        let inside = self.ids().filter(|&id| range.contains(&self.start(id)));
                        inside.for_each(|id| raise(id, *tie));
                    }
                    _ => {}
                }
            }
        }
        strengths
    }

    fn walk(&mut self, script: &Script, node: &Node) {
        let extent = |node: &Node| extent(script, node);
        match node {
            Node::Command(id) | Node::For { header: id, .. } | Node::Case { header: id, .. } => {
                let (command, start) = (&script.syntax[*id], self.start(*id));
                for substitution in &command.substitutions {
                    let last = commands_of(&substitution.body).pop();
                    self.structure
                        .extend(last.map(|last| (last, start..start + 1, HANDS_OVER)));
                    self.walk(script, &substitution.body);
                }
                if let Some(inner) = &command.inner {
                    self.structure.push((*id, extent(&inner.root), DECIDES));
                    self.walk(script, &inner.root);
                }
                if let Node::Case { .. } = node {
                    self.decide(&[*id], start + 1..extent(node).end);
                }
            }
            Node::Pipeline(members) => {
                for pair in members.windows(2) {
                    let writer = commands_of(&pair[0]).pop();
                    self.structure
                        .extend(writer.map(|id| (id, extent(&pair[1]), HANDS_OVER)));
                }
            }
            Node::If { branches, .. } => {
                let end = extent(node).end;
                for (condition, _) in branches {
                    self.decide(&commands_of(condition), extent(condition).end..end);
                }
            }
            Node::While {
                condition, body, ..
            } => self.decide(&commands_of(condition), extent(body)),
            Node::List(first, rest) => {
                let befores = std::iter::once(&**first).chain(rest.iter().map(|(_, node)| node));
                for (before, (operator, after)) in befores.zip(rest) {
                    let Node::Command(id) = before else { continue };
                    let command = &script.syntax[*id];
                    let is_test = command.kind == Kind::Test
                        || matches!(command.program(), Some("[" | "test"));
                    if is_test || *operator == Operator::Or {
                        self.decide(&[*id], extent(after));
                    }
                }
            }
            Node::Function { name, body } => {
                let calls = self.ids().filter(|&id| self.footprint(id).program == *name);
                let calls: Vec<CommandId> = calls.collect();
                let last_call = calls.iter().map(|&call| self.start(call)).max();
                self.bodies
                    .extend(last_call.map(|call| (extent(body), call)));
                let range = extent(body);
                self.structure
                    .extend(calls.iter().map(|&id| (id, range.clone(), HANDS_OVER)));
                self.calls.extend(calls);
            }
            _ => {}
        }
        node.children().for_each(|child| self.walk(script, child));
    }

    fn decide(&mut self, conditions: &[CommandId], range: Range<usize>) {
        self.guards
            .extend(conditions.last().map(|&id| (id, range.clone())));
        self.structure
            .extend(conditions.iter().map(|&id| (id, range.clone(), DECIDES)));
    }

    fn tie_neighbours(&mut self, script: &Script) {
        let mut acting: Vec<CommandId> = self.ids().collect();
        acting.retain(|&id| !self.footprint(id).only_talks);
        acting.sort_by_key(|&id| self.start(id));
        let (mut next, mut next_move) = (None, script.text().len());
        for &id in acting.iter().rev() {
            let (footprint, start) = (&self.footprints[id.0 as usize], self.start(id));
            let moves = matches!(footprint.program.as_str(), "cd" | "pushd" | "popd");
            if footprint.sets_the_scene && footprint.program != "popd" {
                let end = if moves {
                    next_move + 1
                } else {
                    script.text().len()
                };
                self.structure.push((id, start + 1..end, SETS_THE_SCENE));
            } else if let Some(next) = next.filter(|_| footprint.leaves_traces) {
                self.structure.push((id, next..next + 1, COMES_JUST_BEFORE));
            }
            (next, next_move) = (Some(start), if moves { start } else { next_move });
        }
    }
}

/// In the order in which they are written, without what their words hold.
fn commands_of(node: &Node) -> Vec<CommandId> {
    let own = match node {
        Node::Command(id) | Node::For { header: id, .. } | Node::Case { header: id, .. } => {
            Some(*id)
        }
        _ => None,
    };
    own.into_iter()
        .chain(node.children().flat_map(commands_of))
        .collect()
}

fn extent(script: &Script, node: &Node) -> Range<usize> {
    let spans = commands_of(node)
        .into_iter()
        .map(|id| script.syntax[id].span.range());
    spans
        .reduce(|all, span| all.start.min(span.start)..all.end.max(span.end))
        .unwrap_or_default()
}
