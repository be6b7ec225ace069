//! Which commands of a script depend on which: by its structure, and by what they touch.

use std::ops::Range;

use super::effects::Effects;
use super::order::{Order, commands_of};
use crate::grammar::lists::changes::programs::{CHANGE_THE_FOLDER, CHANGE_THE_SHELL};
use crate::grammar::weights::changes::dependency::{
    DECIDES, HANDS_OVER, NEIGHBOUR, SHELL, WEAKEST_FOLLOWED,
};
use crate::script::Script;
use crate::shell::syntax::{CommandId, Node, Operator};

/// Chains of dependencies are followed from this many commands.
const MAX_FOLLOWED: usize = 40;

#[derive(Default)]
pub struct Dependencies {
    effects: Vec<Effects>,
    order: Order,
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

impl std::ops::Index<CommandId> for Dependencies {
    type Output = Effects;

    fn index(&self, id: CommandId) -> &Effects {
        &self.effects[id.0 as usize]
    }
}

impl Dependencies {
    pub fn new(script: &Script) -> Self {
        let mut dependencies = Self {
            order: Order::new(script),
            ..Self::default()
        };
        for (id, command) in script.syntax.iter() {
            dependencies.effects.push(Effects::of_command(script, id));
            dependencies
                .starts
                .push(dependencies.order.range(command.span).start);
        }
        dependencies.walk(script, &script.syntax.root);
        for (source, _) in script.files() {
            let (root, callers) = (script.root(source), Vec::from_iter(script.callers(source)));
            dependencies.call(callers, dependencies.order.extent(script, root));
            dependencies.walk(script, root);
        }
        dependencies.tie_neighbours();
        dependencies
    }

    pub fn find(&self, is_wanted: impl Fn(&Effects) -> bool) -> Vec<CommandId> {
        self.ids().filter(|&id| is_wanted(&self[id])).collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = CommandId> + use<> {
        (0..self.starts.len() as u32).map(CommandId)
    }

    fn start(&self, id: CommandId) -> usize {
        self.starts[id.0 as usize]
    }

    /// A function's commands run where it is called.
    pub fn can_precede(&self, first: CommandId, second: CommandId) -> bool {
        let start = self.start(second);
        let around = self.bodies.iter().filter(|(body, _)| body.contains(&start));
        self.start(first) <= around.map(|(_, call)| *call).fold(start, usize::max)
    }

    /// The innermost condition or `case` that decides whether a command runs.
    pub fn guard(&self, id: CommandId) -> Option<CommandId> {
        let around = (self.guards.iter()).filter(|(_, range)| range.contains(&self.start(id)));
        let (guard, _) = around.min_by_key(|(_, range)| range.len())?;
        Some(*guard)
    }

    /// Its output is used, so even an `echo` matters.
    pub fn hands_over(&self, id: CommandId) -> bool {
        (self.structure.iter()).any(|(from, _, strength)| *from == id && *strength >= HANDS_OVER)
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
        for _ in 0..MAX_FOLLOWED {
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
                    raise(other, self[from].feeds(&self[to]));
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
        let order = self.order.clone();
        let extent = |node: &Node| order.extent(script, node);
        match node {
            Node::Command(id) | Node::For { header: id, .. } | Node::Case { header: id, .. } => {
                let (command, start) = (&script.syntax[*id], self.start(*id));
                for substitution in &command.substitutions {
                    let writer = commands_of(&substitution.body).pop();
                    self.tie(writer.as_slice(), start..start + 1, HANDS_OVER);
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
                    self.tie(writer.as_slice(), extent(&pair[1]), HANDS_OVER);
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
                    if script.syntax[*id].is_test() || *operator == Operator::Or {
                        self.decide(&[*id], extent(after));
                    }
                }
            }
            Node::Function { name, body } => {
                self.call(self.find(|it| it.program == *name), extent(body));
            }
            _ => {}
        }
        node.children().for_each(|child| self.walk(script, child));
    }

    /// `body` is a function's, or a whole script file.
    fn call(&mut self, calls: Vec<CommandId>, body: Range<usize>) {
        let last_call = calls.iter().map(|&call| self.start(call)).max();
        self.bodies.extend(last_call.map(|it| (body.clone(), it)));
        self.tie(&calls, body, HANDS_OVER);
        self.calls.extend(calls);
    }

    fn decide(&mut self, conditions: &[CommandId], range: Range<usize>) {
        let guard = conditions.last().map(|&id| (id, range.clone()));
        self.guards.extend(guard);
        self.tie(conditions, range, DECIDES);
    }

    fn tie(&mut self, sources: &[CommandId], range: Range<usize>, strength: f64) {
        let ties = sources.iter().map(|&id| (id, range.clone(), strength));
        self.structure.extend(ties);
    }

    fn tie_neighbours(&mut self) {
        let (mut acting, end) = (self.find(|it| !it.only_talks), usize::MAX - 1);
        acting.sort_by_key(|&id| self.start(id));
        let (mut next, mut next_move) = (None, end);
        for &id in acting.iter().rev() {
            let (program, start) = (self[id].program.as_str(), self.start(id));
            let moves = CHANGE_THE_FOLDER.contains(&program);
            if CHANGE_THE_SHELL.contains(&program) {
                let end = if moves { next_move + 1 } else { end };
                self.structure.push((id, start + 1..end, SHELL));
            } else if let Some(next) = next.filter(|_| self[id].leaves_traces) {
                self.structure.push((id, next..next + 1, NEIGHBOUR));
            }
            (next, next_move) = (Some(start), if moves { start } else { next_move });
        }
    }
}
