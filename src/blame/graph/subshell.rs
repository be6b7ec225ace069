//! What runs in a shell of its own (subshells, pipelines, `$(...)`), and how a shell ends.

use std::rc::Rc;

use super::build::{GraphBuilder, by_status, carrying, derived, exempt, zeroed};
use super::model::{Completion, Exemption, Purpose, Sink, Surroundings};
use super::sites::Arrival;
use super::state::{Flow, LastStatus, State};
use crate::shell::syntax::{CommandId, Kind, Node};

impl<'a> GraphBuilder<'a> {
    /// Runs a whole shell, with its EXIT trap, and returns every way in which it ends.
    pub(super) fn shell(
        &mut self,
        body: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let outer = std::mem::take(&mut self.jumps);
        let mut finished = self.node(body, flows, around);
        if let Some(lost) = self
            .lost_end()
            .filter(|_| std::ptr::eq(body, &self.script.syntax.root))
        {
            finished.extend(self.command(lost, finished.clone(), around));
        }
        let jumps = std::mem::take(&mut self.jumps);
        let ending = [
            finished,
            jumps.exits,
            jumps.returns,
            jumps.breaks,
            jumps.continues,
        ]
        .concat();
        let mut ended = self.trap(ending, around, |state| state.exit_trap);
        ended.append(&mut self.jumps.exits);
        self.jumps = outer;
        ended
    }

    fn lost_end(&self) -> Option<CommandId> {
        let commands = &self.script.syntax.commands;
        (commands.last()?.kind == Kind::Lost).then(|| CommandId(commands.len() as u32 - 1))
    }

    pub(super) fn subshell(
        &mut self,
        body: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
        prepare: impl Fn(&mut State),
    ) -> Vec<Flow> {
        let enter = |flow: Flow| {
            let outer = Some(Rc::clone(&flow.state));
            flow.changed(|state| {
                (
                    state.outer,
                    state.exit_trap,
                    state.error_trap,
                    state.carried,
                    state.before_trap,
                ) = (outer, None, None, None, None);
                prepare(state);
            })
        };
        let environment = self.environment.clone();
        let ended = self.shell(body, flows.into_iter().map(enter).collect(), around);
        self.environment = environment;
        ended
            .into_iter()
            .map(|flow| Flow {
                state: flow.state.outer.clone().unwrap_or_default(),
                ..flow
            })
            .collect()
    }

    /// Runs the trap that `which` picks, and puts the status back afterwards.
    fn trap(
        &mut self,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
        which: fn(&State) -> Option<CommandId>,
    ) -> Vec<Flow> {
        let (mut trapped, mut done): (Vec<Flow>, Vec<Flow>) = flows
            .into_iter()
            .partition(|flow| which(&flow.state).is_some());
        let inside = derived(around, |around| {
            (around.in_trap, around.errexit_suspended) = (true, false)
        });
        while let Some(trap) = trapped.first().and_then(|flow| which(&flow.state)) {
            let entering = trapped
                .extract_if(.., |flow| which(&flow.state) == Some(trap))
                .map(|flow| {
                    let status = flow.status.or_zero();
                    flow.with_status(status)
                        .changed(|state| state.before_trap = Some(status))
                });
            let entering = entering.collect();
            let Some(handler) = self.script.syntax[trap].handler.as_deref() else {
                continue;
            };
            let earlier_exits = std::mem::take(&mut self.jumps.exits);
            let finished = self.node(handler, entering, &inside);
            done.extend(finished.into_iter().map(|flow| after_trap(flow, false)));
            let exits = std::mem::replace(&mut self.jumps.exits, earlier_exits);
            self.jumps
                .exits
                .extend(exits.into_iter().map(|flow| after_trap(flow, true)));
        }
        done
    }

    /// Applies `set -e` and the ERR trap after a command, a pipeline or a subshell.
    pub(super) fn check_errexit(
        &mut self,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        if around.errexit_suspended {
            return flows;
        }
        let (failed, mut going) = by_status(flows);
        // Functions do not inherit the ERR trap unless `set -E` says so, so it may be skipped.
        let may_skip_trap =
            |flow: &&Flow| !around.calls.is_empty() && flow.state.error_trap.is_some();
        let mut trapped: Vec<Flow> = failed.iter().filter(may_skip_trap).cloned().collect();
        trapped.extend(match around.in_trap {
            true => failed,
            false => self.trap(failed, around, |state| state.error_trap),
        });
        for flow in trapped {
            let (usual, other) = if flow.state.options.errexit {
                (&mut self.jumps.exits, &mut going)
            } else {
                (&mut going, &mut self.jumps.exits)
            };
            other.extend(flow.state.unsure.then(|| flow.clone().surprising()));
            usual.push(flow);
        }
        going
    }

    /// The members run one after the other here. That they run at once is left to the trace's alignment.
    pub(super) fn pipeline(
        &mut self,
        members: &'a [Node],
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let Some(first) = members.iter().find_map(|member| member.first_command()) else {
            return flows;
        };
        let in_pipeline = derived(around, |around| {
            around.pipeline.get_or_insert_with(|| {
                let known = self
                    .graph
                    .pipelines
                    .iter()
                    .position(|pipeline| pipeline[0] == first);
                known.unwrap_or_else(|| {
                    self.graph.pipelines.push(vec![first]);
                    self.graph.pipelines.len() - 1
                })
            });
        });
        let flows = if around.pipeline.is_none() {
            self.pass(first, Purpose::PipelineStart, flows, &in_pipeline)
        } else {
            flows
        };
        // The outer state keeps whatever an enclosing construct is carrying.
        let nest = |flow: Flow| {
            let outer = Some(Rc::clone(&flow.state));
            flow.changed(|state| (state.outer, state.carried) = (outer, None))
        };
        let mut flows: Vec<Flow> = flows.into_iter().map(nest).collect();
        let mut upstream = around.upstream;
        for (index, member) in members.iter().enumerate() {
            let is_last = index + 1 == members.len();
            let around_member = derived(
                &if is_last {
                    Rc::clone(&in_pipeline)
                } else {
                    exempt(&in_pipeline, Exemption::Pipe)
                },
                |around| {
                    around.upstream = upstream;
                    if !is_last && around.stdout == Sink::Log {
                        around.stdout = Sink::Pipe;
                    }
                },
            );
            flows = self.subshell(member, flows, &around_member, |_| {});
            flows = flows
                .into_iter()
                .map(|flow| {
                    if flow.status.failed && (is_last || flow.state.options.pipefail) {
                        carrying(flow)
                    } else {
                        flow
                    }
                })
                .collect();
            upstream = member.first_command();
        }
        let unnest = |flow: Flow| Flow {
            status: flow.state.carried.unwrap_or(flow.status),
            state: flow.state.outer.clone().unwrap_or_default(),
            ..flow
        };
        self.check_errexit(flows.into_iter().map(unnest).collect(), around)
    }

    /// Runs a command's `$(...)`. The flows come out with the status of the last one.
    pub(super) fn substitutions(
        &mut self,
        id: CommandId,
        mut flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let script = self.script;
        let command = &script.syntax[id];
        if self.graph.is_flat || command.substitutions.is_empty() {
            return flows;
        }
        let decides_status = command.words.is_empty();
        let inside = derived(
            &if decides_status {
                Rc::clone(around)
            } else {
                exempt(around, Exemption::Substitution)
            },
            |around| {
                around.stdout = Sink::Hidden;
                around.substituted_into.push(id);
            },
        );
        // dash keeps `set -e` inside. ash does not, nor does bash unless it is told to.
        let is_bash = around.is_bash(script);
        let may_inherit = |state: &State| !is_bash || state.options.inherit_errexit || state.unsure;
        for substitution in &command.substitutions {
            if substitution.unordered {
                self.run_beside(&substitution.body);
                continue;
            }
            let is_single = matches!(
                substitution.body.children().collect::<Vec<_>>().as_slice(),
                [Node::Command(_) | Node::Pipeline(_)]
            ) && self.functions.is_empty();
            let inheriting = flows
                .iter()
                .filter(|flow| may_inherit(&flow.state) && !is_single && flow.state.options.errexit)
                .cloned()
                .collect();
            flows = self.subshell(&substitution.body, flows, &inside, |state| {
                state.options.errexit = false
            });
            flows.extend(self.subshell(&substitution.body, inheriting, &inside, |_| {}));
        }
        flows
    }

    /// A job gets one site, which takes its output and the blame for a `wait` that fails.
    pub(super) fn background(
        &mut self,
        job: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        self.run_beside(job);
        let mut last = job;
        while let Some(child) = last.children().last() {
            last = child;
        }
        let Node::Command(id) = last else {
            return zeroed(flows);
        };
        let arrivals = self.arrive(
            *id,
            Purpose::Run,
            flows,
            &derived(around, |around| around.in_background = true),
        );
        self.jobs.extend(
            arrivals
                .first()
                .map(|arrival| arrival.blamed)
                .filter(|job| !self.jobs.contains(job)),
        );
        Arrival::leave_all(&arrivals, Completion::Success)
    }

    /// Notes the commands of a job that runs beside the script.
    pub(super) fn run_beside(&mut self, node: &'a Node) {
        let Node::Command(id) = node else {
            return node.children().for_each(|child| self.run_beside(child));
        };
        if !self.graph.background_commands.contains(id) {
            self.graph.background_commands.push(*id);
            let command = &self.script.syntax[*id];
            let called = command
                .program()
                .and_then(|name| self.functions.get(name).copied());
            command
                .substitutions
                .iter()
                .map(|substitution| &substitution.body)
                .chain(called)
                .for_each(|body| self.run_beside(body));
        }
    }
}

/// A trap that fails replaces the exit code, but a script that was already failing keeps its culprit.
fn after_trap(flow: Flow, exited: bool) -> Flow {
    let before = flow.state.before_trap.unwrap_or(LastStatus::ZERO);
    let status = match flow.status {
        _ if !exited => before,
        now if before.failed => now.down_to(before),
        now => now,
    };
    flow.with_status(status)
        .changed(|state| state.before_trap = None)
}
