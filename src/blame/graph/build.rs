//! Walks a script's syntax tree to build its [`Graph`].

use std::rc::Rc;

use super::expand::Environment;
use super::saved::status_variables;
use super::state::{Flow, Jumps, LastStatus, State};
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{
    Completion, Destination, Edge, Ending, Exemption, Graph, Purpose, SiteId, StatusCode,
    Surroundings,
};
use crate::script::{Call, Script};
use crate::shell::syntax::{CommandId, Kind, Node};
use crate::shell::{ShellOptions, SourceId};

/// Function calls and handlers multiply sites. Past this, the script is treated as a flat list.
const MAX_SITES: usize = 30_000;
const MAX_STEPS: usize = 400_000;
const MAX_DEPTH: usize = 150;

/// A command, with the calls and the turns of loops by which it is reached.
pub(super) type Occasion = (CommandId, Purpose, Vec<CommandId>, Vec<usize>);

type SiteKey = (Occasion, Rc<State>, Option<LastStatus>);

pub(super) struct GraphBuilder<'a> {
    pub script: &'a Script,
    pub graph: Graph,
    pub sites: FxHashMap<SiteKey, SiteId>,
    pub first_sites: FxHashMap<Occasion, SiteId>,
    pub functions: FxHashMap<&'a str, &'a Node>,
    /// The bodies of the functions that are being walked.
    pub running: Vec<&'a Node>,
    pub open_files: Vec<SourceId>,
    pub reached: FxHashSet<(CommandId, Call)>,
    pub environment: Environment<'a>,
    pub status_variables: Vec<&'a str>,
    /// Calls and headers whose body starts by reading `$?`.
    pub pass_status_on: FxHashSet<CommandId>,
    pub jumps: Jumps,
    /// The last command of each background job so far.
    pub jobs: Vec<SiteId>,
    /// With `SHELLOPTS` exported, a child bash takes over the script's options.
    pub exports_options: bool,
    steps: usize,
    depth: usize,
}

pub fn build(script: &Script) -> Graph {
    let options = script.shell().map(|shell| shell.options);
    let (mut variables, mut effort) = (status_variables(&script.syntax), 0);
    loop {
        let mut builder = GraphBuilder::new(script);
        builder.status_variables.clone_from(&variables);
        builder.run(&script.syntax.root, options.unwrap_or_default());
        effort += builder.graph.sites.len() + builder.steps / 10;
        match builder.exhausted() {
            false => {
                return Graph {
                    effort,
                    ..builder.graph
                };
            }
            true if variables.is_empty() => {
                return Graph {
                    effort,
                    ..flat(script)
                };
            }
            true => variables.clear(),
        }
    }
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
    let mut builder = GraphBuilder::new(script);
    builder.graph.is_flat = true;
    builder.run(
        &list,
        ShellOptions {
            errexit: true,
            ..ShellOptions::default()
        },
    );
    Graph {
        is_approximate: true,
        ..builder.graph
    }
}

impl<'a> GraphBuilder<'a> {
    fn new(script: &'a Script) -> Self {
        let mut words = script
            .syntax
            .commands
            .iter()
            .flat_map(|command| &command.words);
        Self {
            script,
            graph: Graph::default(),
            sites: FxHashMap::default(),
            first_sites: FxHashMap::default(),
            functions: FxHashMap::default(),
            running: Vec::new(),
            environment: Environment::new(script),
            open_files: Vec::new(),
            reached: FxHashSet::default(),
            status_variables: Vec::new(),
            pass_status_on: FxHashSet::default(),
            jumps: Jumps::default(),
            jobs: Vec::new(),
            exports_options: script.variables.contains_key("SHELLOPTS")
                || words.any(|word| word.outline().starts_with("SHELLOPTS")),
            steps: 0,
            depth: 0,
        }
    }

    fn exhausted(&self) -> bool {
        self.graph.sites.len() > MAX_SITES || self.steps > MAX_STEPS
    }

    fn run(&mut self, root: &'a Node, options: ShellOptions) {
        let start = Flow {
            from: None,
            surprises: 0,
            state: Rc::new(State {
                options,
                ..State::default()
            }),
            status: LastStatus::ZERO,
        };
        let mut endings = FxHashMap::default();
        for flow in self.shell(root, vec![start], &Rc::default()) {
            let ending = match flow.status {
                LastStatus {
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
            self.connect(&flow, Destination::Ending(index));
        }
    }

    pub(super) fn connect(&mut self, flow: &Flow, to: Destination) {
        let (edges, on) = match flow.from {
            Some((site, on)) => (&mut self.graph.sites[site as usize].edges, on),
            None => (&mut self.graph.starts, Completion::Success),
        };
        let edge = Edge {
            on,
            to,
            surprises: flow.surprises,
        };
        if !edges.contains(&edge) {
            edges.push(edge);
        }
    }

    /// Takes the flows that enter a node, and returns those that come out at its end.
    pub(super) fn node(
        &mut self,
        node: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        self.steps += flows.len() + if self.depth > MAX_DEPTH { MAX_STEPS } else { 0 };
        if flows.is_empty() || self.exhausted() {
            return Vec::new();
        }
        self.depth += 1;
        let flows = match node {
            Node::Command(id) => self.command(*id, flows, around),
            Node::Sequence(nodes) => self.sequence(nodes, flows, around),
            Node::List(first, rest) => self.list(first, rest, flows, around),
            Node::Not(body) => {
                let negate = |status: LastStatus| LastStatus {
                    failed: !status.failed,
                    code: StatusCode::Fixed(1),
                    ..status
                };
                let flows = self.node(body, flows, &exempt(around, Exemption::Tested));
                flows
                    .into_iter()
                    .map(|flow| Flow {
                        status: negate(flow.status),
                        ..flow
                    })
                    .collect()
            }
            Node::Pipeline(members) => self.pipeline(members, flows, around),
            Node::Background(job) => self.background(job, flows, around),
            Node::Subshell(body) => {
                let flows = self.subshell(body, flows, around, |_| {});
                self.check_errexit(flows, around)
            }
            Node::If {
                branches,
                otherwise,
            } => self.branch(branches, otherwise, flows, around),
            Node::For { header, body } => self.each(*header, body, flows, around),
            Node::While {
                until,
                condition,
                body,
            } => self.repeat(*until, condition, body, flows, around),
            Node::Case { header, arms } => self.case(*header, arms, flows, around),
            Node::Function { name, body } => {
                let earlier = self.functions.insert(name, body);
                self.graph.is_approximate |= around.branches > 0
                    && earlier.is_some_and(|earlier| !std::ptr::eq(earlier, &**body));
                zeroed(flows)
            }
            Node::Redirected { redirects, body } => {
                self.redirected(*redirects, body, flows, around)
            }
        };
        self.depth -= 1;
        flows
    }

    fn sequence(
        &mut self,
        nodes: &'a [Node],
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let Some((last, others)) = nodes.split_last() else {
            return flows;
        };
        // Only the last command's status is looked at by whatever surrounds the sequence.
        let unheeded = match around.errexit_suspended {
            true => derived(around, |around| {
                (around.exemption, around.decides_branch) = (Some(Exemption::Inherited), false)
            }),
            false => Rc::clone(around),
        };
        let flows = others
            .iter()
            .fold(flows, |flows, node| self.node(node, flows, &unheeded));
        self.node(last, flows, around)
    }
}

/// Those that failed, and those that passed.
pub(super) fn by_status(flows: Vec<Flow>) -> (Vec<Flow>, Vec<Flow>) {
    flows.into_iter().partition(|flow| flow.status.failed)
}

pub(super) fn zeroed(flows: Vec<Flow>) -> Vec<Flow> {
    flows
        .into_iter()
        .map(|flow| flow.with_status(LastStatus::ZERO))
        .collect()
}

pub(super) fn carrying(flow: Flow) -> Flow {
    let status = Some(flow.status).filter(|status| status.failed);
    flow.changed(|state| state.carried = status)
}

pub(super) fn derived(
    around: &Rc<Surroundings>,
    change: impl FnOnce(&mut Surroundings),
) -> Rc<Surroundings> {
    let mut around = Surroundings::clone(around);
    change(&mut around);
    Rc::new(around)
}

pub(super) fn exempt(around: &Rc<Surroundings>, exemption: Exemption) -> Rc<Surroundings> {
    derived(around, |around| {
        around.errexit_suspended |= matches!(exemption, Exemption::Tested | Exemption::List);
        around.decides_branch |= exemption == Exemption::Tested;
        if around.exemption != Some(Exemption::Tested)
            && !(exemption == Exemption::List
                && matches!(
                    around.exemption,
                    Some(Exemption::Pipe | Exemption::Substitution)
                ))
        {
            around.exemption = Some(exemption);
        }
    })
}
