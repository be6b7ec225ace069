//! `&&`, `||`, `if` and `case`.

use std::rc::Rc;

use super::build::{GraphBuilder, by_status, derived, exempt, zeroed};
use super::model::{Exemption, Surroundings};
use super::sites::Arrival;
use super::state::Flow;
use crate::shell::syntax::{Arm, CommandId, Node, Operator};

impl<'a> GraphBuilder<'a> {
    pub(super) fn list(
        &mut self,
        first: &'a Node,
        rest: &'a [(Operator, Node)],
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let last_or = rest
            .iter()
            .rposition(|(operator, _)| *operator == Operator::Or);
        let (asked, listed) = (
            exempt(around, Exemption::Tested),
            exempt(around, Exemption::List),
        );
        let tested = derived(&asked, |tested| {
            tested.decides_branch = around.decides_branch
        });
        let around_member = |member: usize| match last_or {
            _ if member == rest.len() => around,
            _ if rest[member].0 == Operator::Or => &asked,
            Some(or) if member <= or => &tested,
            _ => &listed,
        };
        let (mut failed, mut passed) = by_status(self.node(first, flows, around_member(0)));
        for (index, (operator, node)) in rest.iter().enumerate() {
            let (more_failed, more_passed) = by_status(match operator {
                Operator::And => {
                    self.handler(node, std::mem::take(&mut passed), around_member(index + 1))
                }
                Operator::Or => self.handler(
                    node,
                    std::mem::take(&mut failed),
                    &in_branch(around_member(index + 1)),
                ),
            });
            failed.extend(more_failed);
            passed.extend(more_passed);
        }
        [failed, passed].concat()
    }

    pub(super) fn branch(
        &mut self,
        branches: &'a [(Node, Node)],
        otherwise: &'a Node,
        mut flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let (tested, inside) = (exempt(around, Exemption::Tested), in_branch(around));
        let mut done = Vec::new();
        for (condition, body) in branches {
            let (failed, passed) = by_status(self.node(condition, flows, &tested));
            done.extend(self.handler(body, passed, &inside));
            flows = failed;
        }
        let has_else = otherwise.first_command().is_some();
        done.extend(if has_else {
            self.handler(otherwise, flows, &inside)
        } else {
            zeroed(flows)
        });
        done
    }

    pub(super) fn case(
        &mut self,
        header: CommandId,
        arms: &'a [Arm],
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let flows = self.substitutions(header, flows, around);
        let bodies = arms.iter().map(|arm| &arm.body);
        let flows = Arrival::pass_all(&self.arrive_before(bodies, header, flows, around));
        let inside = in_branch(around);
        let (mut done, mut falling) = (Vec::new(), Vec::new());
        for arm in arms {
            let entering = [flows.clone(), falling].concat();
            let out = match arm.body.first_command() {
                Some(_) => self.node(&arm.body, entering, &inside),
                None => zeroed(entering),
            };
            falling = if arm.continues {
                out.clone()
            } else {
                Vec::new()
            };
            done.extend(out);
        }
        if !arms.iter().any(|arm| arm.catches_all) {
            done.extend(zeroed(flows));
        }
        done
    }
}

fn in_branch(around: &Rc<Surroundings>) -> Rc<Surroundings> {
    derived(around, |around| {
        around.branches = around.branches.saturating_add(1)
    })
}
