//! `&&`, `||`, `if` and `case`.

use std::rc::Rc;

use super::build::{GraphBuilder, by_status, derived, exempt, zeroed};
use super::model::{Exemption, Surroundings};
use super::sites::Arrival;
use super::state::Flow;
use crate::shell::syntax::{Arm, CommandId, Node, Operator};
use crate::text::{UNKNOWN, fits_glob};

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
        let expected = self.expected_arm(header, arms, around);
        for (index, arm) in arms.iter().enumerate() {
            let mut entering = flows.clone();
            if expected.is_some_and(|expected| expected != index) {
                entering = entering.into_iter().map(Flow::surprising).collect();
            }
            entering.append(&mut falling);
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
        if !arms.iter().any(Arm::catches_all) {
            done.extend(zeroed(flows));
        }
        done
    }

    /// The arm that a file's `case "$1"` takes, going by its arguments.
    fn expected_arm(
        &self,
        header: CommandId,
        arms: &[Arm],
        around: &Surroundings,
    ) -> Option<usize> {
        let header = &self.script.syntax[header];
        self.script
            .file(header.span.source)
            .filter(|_| around.loops.is_empty())?;
        let value = self.environment.expand(header).words.join(" ");
        let mut patterns = arms.iter().flat_map(|arm| &arm.patterns);
        if value.contains(UNKNOWN) || patterns.any(|pattern| pattern.contains(['$', '('])) {
            return None;
        }
        let fits = |pattern: &String| fits_glob(&pattern.replace(['"', '\''], ""), &value);
        arms.iter().position(|arm| arm.patterns.iter().any(fits))
    }
}

fn in_branch(around: &Rc<Surroundings>) -> Rc<Surroundings> {
    derived(around, |around| {
        around.branches = around.branches.saturating_add(1)
    })
}
