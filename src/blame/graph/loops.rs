//! `for`, `while` and `until`.

use std::rc::Rc;

use super::build::{GraphBuilder, by_status, carrying, derived, exempt, zeroed};
use super::model::{Exemption, Purpose, SiteId, Surroundings};
use super::state::{Flow, LastStatus};
use crate::shell::syntax::{CommandId, Node, Part};

impl<'a> GraphBuilder<'a> {
    pub(super) fn each(
        &mut self,
        header: CommandId,
        body: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let flows = self.substitutions(header, flows, around);
        let command = &self.script.syntax[header];
        if let Some(items) = self.script_items(command, body) {
            return self.each_in_turn(header, items, body, flows, around);
        }
        self.environment.iterate(command);
        // `for ((...))` is traced once more after its last turn.
        let is_counted =
            command.assignments.is_empty() && !self.graph.rerouted_commands.contains(&header);
        self.graph
            .rerouted_commands
            .extend(is_counted.then_some(header));
        let has_item = command
            .words
            .iter()
            .any(|word| word.parts.iter().any(|part| matches!(part, Part::Text(_))));
        let skipped = if has_item {
            Vec::new()
        } else {
            zeroed(flows.clone())
        };
        let out = self.turns(header, flows, around, |builder, flows, around| {
            let mut again = builder.node(body, flows, around);
            again.append(&mut builder.jumps.continues);
            (again.clone(), again)
        });
        [skipped, out].concat()
    }

    /// Walks the body once for each item, as each can lead to another file.
    fn each_in_turn(
        &mut self,
        header: CommandId,
        items: Vec<String>,
        body: &'a Node,
        mut flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let outer = self.jumps.enter_loop();
        for (turn, item) in items.into_iter().enumerate() {
            let inside = derived(around, |inside| {
                inside.loops.push(header);
                inside.turns.push(turn);
            });
            (self.environment).set(&self.script.syntax[header].assignments[0].name, item);
            let afresh = flows.into_iter().map(|flow| flow.retrying(None)).collect();
            let entering = self.pass(header, Purpose::Turn, afresh, &inside);
            flows = self.node(body, entering, &inside);
            flows.append(&mut self.jumps.continues);
        }
        [flows, self.jumps.leave_loop(outer)].concat()
    }

    pub(super) fn repeat(
        &mut self,
        until: bool,
        condition: &'a Node,
        body: &'a Node,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let Some(first) = condition.first_command() else {
            return flows;
        };
        self.turns(first, flows, around, |builder, flows, around| {
            let (failed, passed) =
                by_status(builder.node(condition, flows, &exempt(around, Exemption::Tested)));
            let (going, leaving) = if until {
                (failed, passed)
            } else {
                (passed, failed)
            };
            let mut again = builder.handler(body, going, around);
            again.append(&mut builder.jumps.continues);
            // The loop's status is that of its last turn, which the condition then has to carry.
            let failed_last: Vec<Flow> = again
                .iter()
                .filter(|flow| flow.status.failed)
                .map(|flow| carrying(flow.clone()))
                .collect();
            let leaving = leaving.into_iter().map(|flow| {
                let status = flow.state.carried.unwrap_or(LastStatus::ZERO);
                flow.changed(|state| state.carried = None)
                    .with_status(status)
            });
            let again = again
                .into_iter()
                .filter(|flow| !flow.status.failed)
                .map(|flow| flow.changed(|state| state.carried = None));
            (again.chain(failed_last).collect(), leaving.collect())
        })
    }

    /// Runs turns until one adds no site. A turn returns the flows that go round again, and those that leave.
    fn turns(
        &mut self,
        first: CommandId,
        mut flows: Vec<Flow>,
        around: &Rc<Surroundings>,
        turn: impl Fn(&mut Self, Vec<Flow>, &Rc<Surroundings>) -> (Vec<Flow>, Vec<Flow>),
    ) -> Vec<Flow> {
        let around = derived(around, |around| around.loops.push(first));
        let outer = self.jumps.enter_loop();
        let mut left = Vec::new();
        loop {
            let known = self.graph.sites.len() as SiteId;
            let afresh = flows.into_iter().map(|flow| flow.retrying(None)).collect();
            let mut entering = self.pass(first, Purpose::Turn, afresh, &around);
            entering.retain(|flow| flow.from.is_some_and(|(site, _)| site >= known));
            if entering.is_empty() {
                break;
            }
            let (again, leaving) = turn(self, entering, &around);
            left.extend(leaving);
            flows = again;
        }
        [left, self.jumps.leave_loop(outer)].concat()
    }
}
