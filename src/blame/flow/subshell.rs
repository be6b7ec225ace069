//! What runs in a shell of its own (subshells, pipelines, `$(...)`), and how a shell ends.

use std::rc::Rc;

use super::sites::Arrival;
use super::state::{Flow, State, Status};
use super::{Builder, carrying, derived, excused, zeroed};
use crate::blame::graph::{Code, Excuse, Outcome, Place, Purpose, Sink};
use crate::shell::Dialect;
use crate::shell::syntax::{CommandId, Node};

impl<'a> Builder<'a> {
    /// Runs a whole shell, with its EXIT trap, and returns every way in which it ends.
    pub(super) fn shell(
        &mut self,
        body: &'a Node,
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let outer = std::mem::take(&mut self.jumps);
        let finished = self.node(body, flows, place);
        let jumps = std::mem::take(&mut self.jumps);
        let ending = [
            finished,
            jumps.exits,
            jumps.returns,
            jumps.breaks,
            jumps.continues,
        ]
        .concat();
        let mut ended = self.trap(ending, place, |state| state.exit_trap);
        ended.append(&mut self.jumps.exits);
        self.jumps = outer;
        ended
    }

    pub(super) fn subshell(
        &mut self,
        body: &'a Node,
        flows: Vec<Flow>,
        place: &Rc<Place>,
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
        let ended = self.shell(body, flows.into_iter().map(enter).collect(), place);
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
        place: &Rc<Place>,
        which: fn(&State) -> Option<CommandId>,
    ) -> Vec<Flow> {
        let (mut trapped, mut done): (Vec<Flow>, Vec<Flow>) = flows
            .into_iter()
            .partition(|flow| which(&flow.state).is_some());
        let inside = derived(place, |place| {
            (place.in_trap, place.errexit_suspended) = (true, false)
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
    pub(super) fn check_errexit(&mut self, flows: Vec<Flow>, place: &Rc<Place>) -> Vec<Flow> {
        if place.errexit_suspended {
            return flows;
        }
        let (failed, mut going) = super::by_status(flows);
        // Functions do not inherit the ERR trap unless `set -E` says so.
        if !place.calls.is_empty() {
            going.extend(
                failed
                    .iter()
                    .filter(|flow| flow.state.error_trap.is_some() && !flow.state.options.errexit)
                    .cloned(),
            );
            self.jumps.exits.extend(
                failed
                    .iter()
                    .filter(|flow| flow.state.error_trap.is_some() && flow.state.options.errexit)
                    .cloned(),
            );
        }
        for flow in if place.in_trap {
            failed
        } else {
            self.trap(failed, place, |state| state.error_trap)
        } {
            let (usual, other) = if flow.state.options.errexit {
                (&mut self.jumps.exits, &mut going)
            } else {
                (&mut going, &mut self.jumps.exits)
            };
            other.extend(flow.state.unsure.then(|| flow.clone().unusual()));
            usual.push(flow);
        }
        going
    }

    /// The members run one after the other here. That they race is left to the trace's alignment.
    pub(super) fn pipeline(
        &mut self,
        members: &'a [Node],
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let Some(first) = members.iter().find_map(|member| self.first_command(member)) else {
            return flows;
        };
        let racing = derived(place, |place| {
            place.race.get_or_insert_with(|| {
                let known = self.graph.races.iter().position(|race| race[0] == first);
                known.unwrap_or_else(|| {
                    self.graph.races.push(vec![first]);
                    self.graph.races.len() - 1
                })
            });
        });
        let flows = if place.race.is_none() {
            self.pass(first, Purpose::Race, flows, &racing)
        } else {
            flows
        };
        // The outer state keeps whatever an enclosing construct is carrying.
        let nest = |flow: Flow| {
            let outer = Some(Rc::clone(&flow.state));
            flow.changed(|state| (state.outer, state.carried) = (outer, None))
        };
        let mut flows: Vec<Flow> = flows.into_iter().map(nest).collect();
        let mut upstream = place.upstream;
        for (index, member) in members.iter().enumerate() {
            let is_last = index + 1 == members.len();
            let member_place = derived(
                &if is_last {
                    Rc::clone(&racing)
                } else {
                    excused(&racing, Excuse::Pipe)
                },
                |place| {
                    place.upstream = upstream;
                    if !is_last && place.stdout == Sink::Log {
                        place.stdout = Sink::Pipe;
                    }
                },
            );
            flows = self.subshell(member, flows, &member_place, |_| {});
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
            upstream = self.first_command(member);
        }
        let unnest = |flow: Flow| Flow {
            status: flow.state.carried.unwrap_or(flow.status),
            state: flow.state.outer.clone().unwrap_or_default(),
            ..flow
        };
        self.check_errexit(flows.into_iter().map(unnest).collect(), place)
    }

    /// Runs a command's `$(...)`. The flows come out with the status of the last one.
    pub(super) fn substitutions(
        &mut self,
        id: CommandId,
        mut flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let script = self.script;
        let command = &script.syntax[id];
        if self.flat || command.substitutions.is_empty() {
            return flows;
        }
        let decides_status = command.words.is_empty();
        let inside = derived(
            &if decides_status {
                Rc::clone(place)
            } else {
                excused(place, Excuse::Substitution)
            },
            |place| {
                place.stdout = Sink::Hidden;
                place.substituted_into.push(id);
            },
        );
        // dash keeps `set -e` inside. ash does not, nor does bash unless it is told to.
        let may_inherit = self.dialect(place) == Dialect::Posix
            || script.text().contains("inherit_errexit")
            || script.text().contains("posix");
        for substitution in &command.substitutions {
            if substitution.unordered {
                self.float(&substitution.body);
                continue;
            }
            let is_single = matches!(
                substitution.body.children().collect::<Vec<_>>().as_slice(),
                [Node::Command(_) | Node::Pipeline(_)]
            ) && self.functions.is_empty();
            let inheriting = flows
                .iter()
                .filter(|flow| may_inherit && !is_single && flow.state.options.errexit)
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
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        self.float(job);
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
            &derived(place, |place| place.in_background = true),
        );
        self.jobs.extend(
            arrivals
                .first()
                .map(|arrival| arrival.blamed)
                .filter(|job| !self.jobs.contains(job)),
        );
        Arrival::leave_all(&arrivals, Outcome::Success)
    }

    /// Notes the commands of a job that runs beside the script.
    pub(super) fn float(&mut self, node: &'a Node) {
        let Node::Command(id) = node else {
            return node.children().for_each(|child| self.float(child));
        };
        if !self.graph.floating.contains(id) {
            self.graph.floating.push(*id);
            let command = &self.script.syntax[*id];
            let called = command
                .program()
                .and_then(|name| self.functions.get(name).copied());
            command
                .substitutions
                .iter()
                .map(|substitution| &substitution.body)
                .chain(called)
                .for_each(|body| self.float(body));
        }
    }

    pub(super) fn dialect(&self, place: &Place) -> Dialect {
        let inner = place
            .launcher
            .and_then(|launcher| self.script.syntax[launcher].inner.as_ref())
            .map(|inner| &inner.shell);
        inner
            .or(self.script.shell())
            .map_or(Dialect::Posix, |shell| shell.dialect)
    }
}

/// A trap that fails replaces the exit code, but a script that was already failing keeps its culprit.
fn after_trap(flow: Flow, exited: bool) -> Flow {
    let before = flow.state.before_trap.unwrap_or(Status::ZERO);
    let status = match flow.status {
        _ if !exited => before,
        now if now.failed && before.failed && now.by != before.by => Status {
            code: if now.code == Code::Own {
                Code::Any
            } else {
                now.code
            },
            ..before
        },
        now => now,
    };
    flow.with_status(status)
        .changed(|state| state.before_trap = None)
}
