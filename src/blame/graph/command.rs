//! Simple commands, function calls, and the scripts of `sh -c`.

use std::rc::Rc;

use super::build::{GraphBuilder, derived};
use super::model::{Completion, Purpose, Surroundings};
use super::sites::{Arrival, redirected};
use super::state::Flow;
use crate::shell::Builtin;
use crate::shell::syntax::{CommandId, InnerScript, Kind, Node};

/// How far calls are followed to see what a function does first or last.
pub const MAX_CALLS_FOLLOWED: u8 = 8;

impl<'a> GraphBuilder<'a> {
    pub(super) fn command(
        &mut self,
        id: CommandId,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let command = &self.script.syntax[id];
        let flows = self.substitutions(id, flows, around);
        let mut out = Vec::new();
        // `"$@"` can name a function, as in `retry() { "$@" || "$@"; }; retry build`.
        for name in self.environment.possible_programs(command) {
            if let Some(body) = self.function(&name) {
                out.extend(self.call(id, body, flows.clone(), around));
            }
        }
        let function = command.program().and_then(|name| self.function(name));
        out.extend(match (function, command.inner.as_deref()) {
            (Some(body), _) => self.call(id, body, flows, around),
            (_, Some(inner)) if !self.graph.is_flat => self.launch(id, inner, flows, around),
            _ if let Some(entry) = self.entry(id) => self.enter(id, entry, flows, around),
            _ => self.run_plain(id, flows, around),
        });
        self.check_errexit(out, around)
    }

    /// A recursive call is taken for a program.
    pub(super) fn function(&self, name: &str) -> Option<&'a Node> {
        let is_running = |body: &Node| self.running.iter().any(|&outer| std::ptr::eq(outer, body));
        self.functions
            .get(name)
            .copied()
            .filter(|body| !is_running(body))
    }

    fn run_plain(
        &mut self,
        id: CommandId,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        use Builtin::*;
        let command = &self.script.syntax[id];
        let only_assigns =
            command.words.is_empty() && command.kind == Kind::Simple && !command.hides_commands;
        let only_steers = matches!(
            self.builtin(command),
            Some(Exit | Return | Break | Continue | True | Colon | Set | Trap)
        );
        let purpose = if only_assigns || only_steers {
            Purpose::Internal
        } else {
            Purpose::Run
        };
        let arrivals = self.arrive(id, purpose, flows, around);
        self.environment
            .assign(command, around.branches > 0 || !around.loops.is_empty());
        let mut out = if purpose == Purpose::Internal {
            self.refused(id, &arrivals)
        } else {
            Vec::new()
        };
        for arrival in &arrivals {
            out.extend(self.simple(id, arrival, around));
        }
        out
    }

    /// The flows in which a redirection fails.
    fn refused(&self, id: CommandId, arrivals: &[Arrival]) -> Vec<Flow> {
        match self.script.syntax[id].files().next() {
            Some(_) => Arrival::leave_all(arrivals, Completion::Failure),
            None => Vec::new(),
        }
    }

    fn call(
        &mut self,
        id: CommandId,
        body: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let command = &self.script.syntax[id];
        let arrivals = self.arrive_before([body], id, flows, around);
        let inside = derived(&redirected(around, command), |inside| {
            inside.calls.push(id);
            inside.decides_branch = false;
        });
        let arguments = self.environment.arguments(command);
        let finished = self.body(body, Some(arguments), Arrival::pass_all(&arrivals), &inside);
        [self.refused(id, &arrivals), finished].concat()
    }

    /// Runs a function or a sourced file, up to its end or a `return`.
    pub(super) fn body(
        &mut self,
        body: &'a Node,
        arguments: Option<Rc<[String]>>,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let outer_parameters = arguments.map(|it| self.environment.replace_parameters(Some(it)));
        let outer_returns = std::mem::take(&mut self.jumps.returns);
        self.running.push(body);
        let finished = self.node(body, flows, around);
        self.running.pop();
        let returned = std::mem::replace(&mut self.jumps.returns, outer_returns);
        if let Some(parameters) = outer_parameters {
            self.environment.replace_parameters(parameters);
        }
        [finished, returned].concat()
    }

    fn launch(
        &mut self,
        id: CommandId,
        inner: &'a InnerScript,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let arrivals = self.arrive(id, Purpose::Launch, flows, around);
        let inside = derived(&redirected(around, &self.script.syntax[id]), |inside| {
            (inside.launcher, inside.errexit_suspended, inside.in_trap) = (Some(id), false, false);
            (inside.executed, inside.is_sourced) = (None, false);
            let answers = self.script.is_embedded_call(id);
            (inside.answering).extend(answers.then(|| (self.script.source_of(id), id)));
        });
        let (entering, unsure) = (
            Arrival::leave_all(&arrivals, Completion::Success),
            self.exports_options,
        );
        let ended = self.subshell(&inner.root, entering, &inside, |state| {
            (state.options, state.unsure) = (inner.shell.options, unsure);
        });
        [Arrival::leave_all(&arrivals, Completion::Failure), ended].concat()
    }

    pub(super) fn redirected(
        &mut self,
        id: CommandId,
        body: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let command = &self.script.syntax[id];
        for substitution in &command.substitutions {
            self.run_beside(&substitution.body);
        }
        let arrivals = self.arrive_before([body], id, flows, around);
        let finished = self.node(
            body,
            Arrival::pass_all(&arrivals),
            &redirected(around, command),
        );
        // ash goes on after this failure even under `set -e`.
        let refused = Arrival::leave_all(&arrivals, Completion::Failure);
        self.check_errexit(refused.clone(), around);
        [finished, refused].concat()
    }

    /// Arrives at a call or a header, which leaves `$?` as it is for the first command of a body.
    pub(super) fn arrive_before(
        &mut self,
        bodies: impl IntoIterator<Item = &'a Node>,
        id: CommandId,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Arrival> {
        if bodies
            .into_iter()
            .any(|body| self.starts_with_status(body, MAX_CALLS_FOLLOWED))
        {
            self.pass_status_on.insert(id);
        }
        self.arrive(id, Purpose::Internal, flows, around)
    }

    fn starts_with_status(&self, body: &Node, calls_left: u8) -> bool {
        body.first_command().is_some_and(|first| {
            let first = &self.script.syntax[first];
            let called = first.program().and_then(|name| self.function(name));
            first.reads_status()
                || called.is_some_and(|body| {
                    calls_left > 0 && self.starts_with_status(body, calls_left - 1)
                })
        })
    }
}
