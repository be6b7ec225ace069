//! Code that runs because something failed, so that giving up in it is down to that failure.

use std::rc::Rc;

use super::build::GraphBuilder;
use super::command::MAX_CALLS_FOLLOWED;
use super::model::Surroundings;
use super::state::{Flow, LastStatus};
use crate::shell::Builtin;
use crate::shell::syntax::{Command, Kind, Node, Operator, Word};

const NUMERIC_COMPARISONS: [&str; 6] = ["-lt", "-le", "-gt", "-ge", "-eq", "-ne"];

impl<'a> GraphBuilder<'a> {
    /// Runs a node that is reached because of the last status.
    pub(super) fn handler(
        &mut self,
        node: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        if !flows.iter().any(|flow| flow.status.trouble) || !self.can_give_up(node) {
            return self.node(node, flows, around);
        }
        let enter = |flow: Flow| {
            // `[ $tries -lt 3 ] || exit 1` is down to what was being tried.
            let is_retrying = flow.state.retried.or(flow.state.handled()).is_some();
            let is_cause = flow.status.trouble && !(is_retrying && self.is_count(flow.status));
            let cause = if is_cause {
                Some(flow.status)
            } else {
                flow.state.handled()
            };
            flow.changed(|state| state.handling.push(cause))
        };
        let entering = flows.into_iter().map(enter).collect();
        // In `a || { cat log; exit 1; }`, the script is lost whether or not `cat` fails too.
        let is_final = self.always_fails(node, MAX_CALLS_FOLLOWED);
        let leave = |flows: Vec<Flow>| {
            flows.into_iter().map(move |flow| {
                let cause = flow.state.handled().filter(|_| is_final);
                let status = cause.map_or(flow.status, |cause| flow.status.down_to(cause));
                flow.with_status(status)
                    .changed(|state| _ = state.handling.pop())
            })
        };
        let outer = std::mem::take(&mut self.jumps);
        let flows = self.node(node, entering, around);
        let inner = std::mem::replace(&mut self.jumps, outer);
        self.jumps.exits.extend(leave(inner.exits));
        self.jumps.returns.extend(leave(inner.returns));
        self.jumps.breaks.extend(leave(inner.breaks));
        self.jumps.continues.extend(leave(inner.continues));
        leave(flows).collect()
    }

    /// The status is that of a comparison of numbers.
    fn is_count(&self, status: LastStatus) -> bool {
        status.by.is_some_and(|site| {
            let command = &self.script.syntax[self.graph.site(site).command];
            let mut words = command
                .test_expression()
                .into_iter()
                .flatten()
                .filter_map(Word::literal);
            command.kind == Kind::Arithmetic
                || words.any(|word| NUMERIC_COMPARISONS.contains(&word))
        })
    }

    fn can_give_up(&self, node: &Node) -> bool {
        node.any_command(&|id| {
            let command = &self.script.syntax[id];
            command.gives_up()
                || self.sets_status_variable(command)
                || command
                    .program()
                    .is_some_and(|name| self.functions.contains_key(name))
        })
    }

    fn sets_status_variable(&self, command: &Command) -> bool {
        command
            .assigned()
            .any(|set| self.status_variable(&set.name).is_some())
    }

    /// However its commands fare, it ends in `exit 1` or the like.
    fn always_fails(&self, node: &Node, calls_left: u8) -> bool {
        match node {
            Node::Command(id) => {
                let command = &self.script.syntax[*id];
                let called = command.program().and_then(|name| self.function(name));
                self.is_failing_exit(command)
                    || called.is_some_and(|body| {
                        calls_left > 0 && self.always_fails(body, calls_left - 1)
                    })
            }
            Node::Sequence(nodes) => nodes.split_last().is_some_and(|(last, earlier)| {
                let mut earlier = earlier.iter().enumerate();
                self.always_fails(last, calls_left)
                    && !earlier.any(|(at, node)| self.can_recover(node, at))
            }),
            Node::List(_, rest) => {
                rest.iter().all(|(operator, _)| *operator == Operator::And)
                    && rest
                        .last()
                        .is_some_and(|(_, last)| self.always_fails(last, calls_left))
            }
            Node::If {
                branches,
                otherwise,
            } => {
                let mut bodies = branches.iter().map(|(_, body)| body).chain([&**otherwise]);
                bodies.all(|body| self.always_fails(body, calls_left))
            }
            Node::Subshell(body) | Node::Redirected { body, .. } => {
                self.always_fails(body, calls_left)
            }
            _ => false,
        }
    }

    fn is_failing_exit(&self, command: &Command) -> bool {
        let is_failing = |code: &Word| match code.number() {
            Some(number) => number != 0,
            None => command
                .variables()
                .any(|name| self.status_variable(name).is_some()),
        };
        command.is(Builtin::False)
            || command.gives_up() && command.words.get(1).is_some_and(is_failing)
    }

    /// The statement at this place in a handler can leave it early, or save the status of a second try.
    fn can_recover(&self, statement: &Node, place: usize) -> bool {
        statement.any_command(&|id| {
            use Builtin::*;
            let command = &self.script.syntax[id];
            let leaves = matches!(
                command.builtin(),
                Some(Exit | Return | Break | Continue | Exec)
            );
            leaves && !self.is_failing_exit(command)
                || place > 0 && self.sets_status_variable(command)
        })
    }
}
