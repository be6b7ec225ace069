//! Simple commands, function calls, and the scripts of `sh -c`.

use std::rc::Rc;

use super::sites::{Arrival, with_redirects};
use super::state::Flow;
use super::{Builder, derived};
use crate::blame::graph::{Outcome, Place, Purpose};
use crate::shell::syntax::{CommandId, Kind, Node};

impl<'a> Builder<'a> {
    pub(super) fn command(
        &mut self,
        id: CommandId,
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let command = &self.script.syntax[id];
        let flows = self.substitutions(id, flows, place);
        let name = command.program().filter(|_| !self.flat).unwrap_or_default();
        let recursive = place
            .calls
            .iter()
            .any(|&call| self.script.syntax[call].program() == Some(name));
        let function = self.functions.get(name).copied().filter(|_| !recursive);
        let only_assigns =
            command.words.is_empty() && command.kind == Kind::Simple && !command.hides_commands;
        let inner = command.inner.as_deref().filter(|_| !self.flat);
        let purpose = match name {
            _ if function.is_some() || only_assigns => Purpose::Internal,
            "exit" | "return" | "break" | "continue" | "true" | ":" | "set" | "trap" => {
                Purpose::Internal
            }
            _ if inner.is_some() => Purpose::Launch,
            _ => Purpose::Run,
        };
        let own_place = with_redirects(place, command);
        let arrivals = self.arrive(id, purpose, flows, place);
        self.environment
            .assign(command, place.branches > 0 || !place.loops.is_empty());

        let mut out = Vec::new();
        for arrival in &arrivals {
            if purpose != Purpose::Run
                && (purpose == Purpose::Launch || command.files().next().is_some())
            {
                out.push(arrival.leave(Outcome::Failure));
            }
        }
        let entering = || Arrival::leave_all(&arrivals, Outcome::Success);
        if let Some(body) = function {
            out.extend(self.call(id, body, entering(), &own_place));
        } else if let Some(inner) = inner {
            let inside = derived(&own_place, |place| {
                (place.launcher, place.errexit_suspended, place.in_trap) = (Some(id), false, false);
                place.answers_for = place
                    .answers_for
                    .or(self.script.is_embedded_call(id).then_some(id));
            });
            let exported = self.script.text().contains("SHELLOPTS");
            out.extend(self.subshell(&inner.root, entering(), &inside, |state| {
                (state.options, state.unsure) = (inner.shell.options, exported)
            }));
        } else {
            arrivals
                .iter()
                .for_each(|arrival| self.builtin(id, name, arrival, place, &mut out));
        }
        self.check_errexit(out, place)
    }

    fn call(
        &mut self,
        id: CommandId,
        body: &'a Node,
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let parameters = self.environment.enter_function(&self.script.syntax[id]);
        let outer_returns = std::mem::take(&mut self.jumps.returns);
        let mut out = self.node(
            body,
            flows,
            &derived(place, |place| {
                place.calls.push(id);
                place.decides_branch = false;
            }),
        );
        out.extend(std::mem::replace(&mut self.jumps.returns, outer_returns));
        self.environment.leave_function(parameters);
        out
    }

    pub(super) fn redirected(
        &mut self,
        id: CommandId,
        body: &'a Node,
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let command = &self.script.syntax[id];
        command
            .substitutions
            .iter()
            .for_each(|substitution| self.float(&substitution.body));
        let arrivals = self.arrive(id, Purpose::Internal, flows, place);
        let entering = Arrival::leave_all(&arrivals, Outcome::Success);
        let mut out = self.node(body, entering, &with_redirects(place, command));
        // ash goes on after this failure even under `set -e`.
        let refused = Arrival::leave_all(&arrivals, Outcome::Failure);
        out.extend(refused.iter().cloned());
        self.check_errexit(refused, place);
        out
    }
}
