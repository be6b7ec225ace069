//! Builds the [`Graph`] by running the script with every command free to succeed or fail.

mod builtin;
mod command;
mod expand;
mod loops;
mod saved;
mod sites;
mod state;
mod subshell;

use std::rc::Rc;

use expand::Environment;
use rustc_hash::FxHashMap;
use state::{Flow, Jumps, State, Status};

use super::graph::{Code, Edge, Ending, Excuse, Graph, Outcome, Place, Purpose, SiteId, Target};
use crate::script::Script;
use crate::shell::Options;
use crate::shell::syntax::{Arm, CommandId, Kind, Node, Operator};

/// Function calls and handlers multiply sites. Past this, the script is treated as a flat list.
const MAX_SITES: usize = 30_000;
const MAX_STEPS: usize = 400_000;
const MAX_DEPTH: usize = 150;

type SiteKey = (
    CommandId,
    Purpose,
    Vec<CommandId>,
    Rc<State>,
    Option<Status>,
);

struct Builder<'a> {
    script: &'a Script,
    graph: Graph,
    sites: FxHashMap<SiteKey, SiteId>,
    first_sites: FxHashMap<(CommandId, Purpose, Vec<CommandId>), SiteId>,
    functions: FxHashMap<&'a str, &'a Node>,
    environment: Environment,
    status_variable: Option<&'a str>,
    jumps: Jumps,
    /// The last command of each background job so far.
    jobs: Vec<SiteId>,
    steps: usize,
    depth: usize,
    /// Structure is being ignored.
    flat: bool,
}

pub fn build(script: &Script) -> Graph {
    let options = script
        .shell()
        .map(|shell| shell.options)
        .unwrap_or_default();
    let mut builder = Builder::new(script, false);
    builder.run(&script.syntax.root, options);
    let effort = builder.graph.sites.len() + builder.steps / 10;
    let graph = if builder.exhausted() {
        flat(script)
    } else {
        builder.graph
    };
    Graph { effort, ..graph }
}

/// The commands in written order, any of which can end the script.
pub fn flat(script: &Script) -> Graph {
    let mut commands: Vec<_> = script
        .syntax
        .iter()
        .filter(|(_, command)| {
            !matches!(
                command.kind,
                Kind::ForHeader | Kind::CaseHeader | Kind::Redirects
            )
        })
        .collect();
    commands.sort_by_key(|(_, command)| command.span.start);
    let list = Node::Sequence(
        commands
            .into_iter()
            .take(MAX_SITES)
            .map(|(id, _)| Node::Command(id))
            .collect(),
    );
    let mut builder = Builder::new(script, true);
    builder.run(
        &list,
        Options {
            errexit: true,
            ..Options::default()
        },
    );
    Graph {
        approximate: true,
        ..builder.graph
    }
}

impl<'a> Builder<'a> {
    fn new(script: &'a Script, flat: bool) -> Self {
        let (sites, first_sites, functions) = Default::default();
        let environment = Environment::new(&script.variables);
        Self {
            script,
            graph: Graph::default(),
            sites,
            first_sites,
            functions,
            environment,
            status_variable: saved::status_variable(&script.syntax),
            jumps: Jumps::default(),
            jobs: Vec::new(),
            steps: 0,
            depth: 0,
            flat,
        }
    }

    fn exhausted(&self) -> bool {
        self.graph.sites.len() > MAX_SITES || self.steps > MAX_STEPS
    }

    fn run(&mut self, root: &'a Node, options: Options) {
        let start = Flow {
            from: None,
            weight: 1.0,
            state: Rc::new(State {
                options,
                ..State::default()
            }),
            status: Status::ZERO,
        };
        let mut endings = FxHashMap::default();
        for flow in self.shell(root, vec![start], &Rc::default()) {
            let ending = match flow.status {
                Status {
                    failed: true,
                    by: Some(culprit),
                    code,
                    ..
                } => Ending::Failed { culprit, code },
                _ => Ending::Passed,
            };
            let index = *endings.entry(ending).or_insert_with(|| {
                self.graph.endings.push(ending);
                self.graph.endings.len() as u32 - 1
            });
            self.connect(&flow, Target::Ending(index));
        }
    }

    fn connect(&mut self, flow: &Flow, to: Target) {
        let (edges, on) = match flow.from {
            Some((site, on)) => (&mut self.graph.sites[site as usize].edges, on),
            None => (&mut self.graph.starts, Outcome::Success),
        };
        let edge = Edge {
            on,
            to,
            weight: flow.weight,
        };
        if !edges.contains(&edge) {
            edges.push(edge);
        }
    }

    /// Takes the flows that enter a node, and returns those that come out at its end.
    fn node(&mut self, node: &'a Node, flows: Vec<Flow>, place: &Rc<Place>) -> Vec<Flow> {
        self.steps += flows.len() + if self.depth > MAX_DEPTH { MAX_STEPS } else { 0 };
        if flows.is_empty() || self.exhausted() {
            return Vec::new();
        }
        self.depth += 1;
        let flows = match node {
            Node::Command(id) => self.command(*id, flows, place),
            Node::Sequence(nodes) => self.sequence(nodes, flows, place),
            Node::List(first, rest) => self.list(first, rest, flows, place),
            Node::Not(body) => {
                let negate = |status: Status| Status {
                    failed: !status.failed,
                    code: Code::Fixed(1),
                    ..status
                };
                let flows = self.node(body, flows, &excused(place, Excuse::Tested));
                flows
                    .into_iter()
                    .map(|flow| Flow {
                        status: negate(flow.status),
                        ..flow
                    })
                    .collect()
            }
            Node::Pipeline(members) => self.pipeline(members, flows, place),
            Node::Background(job) => self.background(job, flows, place),
            Node::Subshell(body) => {
                let flows = self.subshell(body, flows, place, |_| {});
                self.check_errexit(flows, place)
            }
            Node::If {
                branches,
                otherwise,
            } => self.branch(branches, otherwise, flows, place),
            Node::For { header, body } => self.each(*header, body, flows, place),
            Node::While {
                until,
                condition,
                body,
            } => self.repeat(*until, condition, body, flows, place),
            Node::Case { header, arms } => self.case(*header, arms, flows, place),
            Node::Function { name, body } => {
                let earlier = self.functions.insert(name, body);
                self.graph.approximate |= place.branches > 0
                    && earlier.is_some_and(|earlier| !std::ptr::eq(earlier, &**body));
                zeroed(flows)
            }
            Node::Redirected { redirects, body } => self.redirected(*redirects, body, flows, place),
        };
        self.depth -= 1;
        flows
    }

    fn sequence(&mut self, nodes: &'a [Node], flows: Vec<Flow>, place: &Rc<Place>) -> Vec<Flow> {
        let Some((last, others)) = nodes.split_last() else {
            return flows;
        };
        // Only the last command's status is looked at by whatever surrounds the sequence.
        let unheeded = match place.errexit_suspended {
            true => derived(place, |place| {
                (place.excuse, place.decides_branch) = (Some(Excuse::Inherited), false)
            }),
            false => Rc::clone(place),
        };
        let flows = others
            .iter()
            .fold(flows, |flows, node| self.node(node, flows, &unheeded));
        self.node(last, flows, place)
    }

    fn list(
        &mut self,
        first: &'a Node,
        rest: &'a [(Operator, Node)],
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let last_or = rest
            .iter()
            .rposition(|(operator, _)| *operator == Operator::Or);
        let (asked, listed) = (excused(place, Excuse::Tested), excused(place, Excuse::List));
        let tested = derived(&asked, |tested| {
            tested.decides_branch = place.decides_branch
        });
        let place_of = |member: usize| match last_or {
            _ if member == rest.len() => place,
            _ if rest[member].0 == Operator::Or => &asked,
            Some(or) if member <= or => &tested,
            _ => &listed,
        };
        let (mut failed, mut passed) = by_status(self.node(first, flows, place_of(0)));
        for (index, (operator, node)) in rest.iter().enumerate() {
            let (more_failed, more_passed) = by_status(match operator {
                Operator::And => {
                    self.handler(node, std::mem::take(&mut passed), place_of(index + 1))
                }
                Operator::Or => self.handler(
                    node,
                    std::mem::take(&mut failed),
                    &in_branch(place_of(index + 1)),
                ),
            });
            failed.extend(more_failed);
            passed.extend(more_passed);
        }
        [failed, passed].concat()
    }

    fn branch(
        &mut self,
        branches: &'a [(Node, Node)],
        otherwise: &'a Node,
        mut flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let (tested, inside) = (excused(place, Excuse::Tested), in_branch(place));
        let mut done = Vec::new();
        for (condition, body) in branches {
            let (failed, passed) = by_status(self.node(condition, flows, &tested));
            done.extend(self.handler(body, passed, &inside));
            flows = failed;
        }
        let has_else = self.first_command(otherwise).is_some();
        done.extend(if has_else {
            self.handler(otherwise, flows, &inside)
        } else {
            zeroed(flows)
        });
        done
    }

    /// Runs a node that is reached because of the last status, so that giving up in it blames the
    /// failure that led there.
    fn handler(&mut self, node: &'a Node, flows: Vec<Flow>, place: &Rc<Place>) -> Vec<Flow> {
        if !flows.iter().any(|flow| flow.status.trouble) || !self.can_give_up(node) {
            return self.node(node, flows, place);
        }
        let enter = |flow: Flow| {
            // Running out of tries is down to what was being tried.
            let is_retrying = flow.state.retried.is_some()
                || flow.state.handling.last().is_some_and(Option::is_some);
            let cause = Some(flow.status)
                .filter(|status| status.trouble && !(is_retrying && self.is_count(*status)));
            flow.changed(|state| {
                state
                    .handling
                    .push(cause.or(state.handling.last().copied().flatten()))
            })
        };
        let leave = |flows: Vec<Flow>| {
            flows
                .into_iter()
                .map(|flow| flow.changed(|state| _ = state.handling.pop()))
        };
        let entering = flows.into_iter().map(enter).collect();
        let outer = std::mem::take(&mut self.jumps);
        let flows = self.node(node, entering, place);
        let inner = std::mem::replace(&mut self.jumps, outer);
        self.jumps.exits.extend(leave(inner.exits));
        self.jumps.returns.extend(leave(inner.returns));
        self.jumps.breaks.extend(leave(inner.breaks));
        self.jumps.continues.extend(leave(inner.continues));
        leave(flows).collect()
    }

    /// The status is that of a comparison of numbers.
    fn is_count(&self, status: Status) -> bool {
        let Some(id) = status.by.map(|site| self.graph.site(site).command) else {
            return false;
        };
        let compares =
            |word: &str| matches!(word, "-lt" | "-le" | "-gt" | "-ge" | "-eq" | "-ne" | "((");
        self.script.syntax[id].is_test()
            && self
                .script
                .command_text(id)
                .split_whitespace()
                .any(compares)
    }

    fn can_give_up(&self, node: &Node) -> bool {
        match node {
            Node::Command(id)
                if self.status_variable.is_some_and(|name| {
                    saved::assigned_to(&self.script.syntax[*id], name).is_some()
                }) =>
            {
                true
            }
            Node::Command(id) => {
                let command = &self.script.syntax[*id];
                command.gives_up()
                    || command
                        .program()
                        .is_some_and(|name| self.functions.contains_key(name))
            }
            _ => node.children().any(|child| self.can_give_up(child)),
        }
    }

    fn case(
        &mut self,
        header: CommandId,
        arms: &'a [Arm],
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let flows = self.substitutions(header, flows, place);
        let flows = self.pass(header, Purpose::Internal, flows, place);
        let inside = in_branch(place);
        let (mut done, mut falling) = (Vec::new(), Vec::new());
        for arm in arms {
            let out = self.node(&arm.body, [flows.clone(), falling].concat(), &inside);
            falling = if arm.continues {
                out.clone()
            } else {
                Vec::new()
            };
            done.extend(out);
        }
        if !arms.iter().any(|arm| arm.catches_all) {
            done.extend(flows);
        }
        done
    }

    fn first_command(&self, node: &Node) -> Option<CommandId> {
        match node {
            Node::Command(id) => Some(*id),
            _ => node.children().find_map(|child| self.first_command(child)),
        }
    }
}

/// Those that failed, and those that passed.
fn by_status(flows: Vec<Flow>) -> (Vec<Flow>, Vec<Flow>) {
    flows.into_iter().partition(|flow| flow.status.failed)
}

fn zeroed(flows: Vec<Flow>) -> Vec<Flow> {
    flows
        .into_iter()
        .map(|flow| flow.with_status(Status::ZERO))
        .collect()
}

fn carrying(flow: Flow) -> Flow {
    let status = Some(flow.status).filter(|status| status.failed);
    flow.changed(|state| state.carried = status)
}

fn derived(place: &Rc<Place>, change: impl FnOnce(&mut Place)) -> Rc<Place> {
    let mut place = Place::clone(place);
    change(&mut place);
    Rc::new(place)
}

fn excused(place: &Rc<Place>, excuse: Excuse) -> Rc<Place> {
    derived(place, |place| {
        place.errexit_suspended |= matches!(excuse, Excuse::Tested | Excuse::List);
        place.decides_branch |= excuse == Excuse::Tested;
        if place.excuse != Some(Excuse::Tested)
            && !(excuse == Excuse::List
                && matches!(place.excuse, Some(Excuse::Pipe | Excuse::Substitution)))
        {
            place.excuse = Some(excuse);
        }
    })
}

fn in_branch(place: &Rc<Place>) -> Rc<Place> {
    derived(place, |place| {
        place.branches = place.branches.saturating_add(1)
    })
}
