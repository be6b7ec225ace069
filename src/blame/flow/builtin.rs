//! The builtins that steer the shell, and the ways in which a script looks at `$?`.

use std::rc::Rc;

use super::Builder;
use super::saved::{Assigned, assigned_to};
use super::sites::{Arrival, with_redirects};
use super::state::{Flow, Status};
use crate::blame::graph::{Code, Outcome, Place, Purpose};
use crate::shell::syntax::{Command, CommandId, Kind, Part, Word};

const MAX_JOBS: usize = 20;

impl Builder<'_> {
    pub(super) fn builtin(
        &mut self,
        id: CommandId,
        name: &str,
        arrival: &Arrival,
        place: &Place,
        out: &mut Vec<Flow>,
    ) {
        let command = &self.script.syntax[id];
        let passed = self.after_assignments(id, arrival);
        let failed = arrival.leave(Outcome::Failure);
        let arguments: Vec<&str> = command
            .words
            .iter()
            .skip(1)
            .map(|word| word.literal().unwrap_or("$"))
            .collect();
        match name {
            "exit" | "return" => {
                let statuses = self.exit_statuses(command, arrival).into_iter();
                // That the loop was a retry is only an inference.
                let retried = arrival.state.retried.and_then(|retried| retried.by);
                self.graph.approximate |= retried.is_some()
                    && statuses
                        .as_slice()
                        .iter()
                        .any(|status| status.by == retried)
                    && arrival.state.handling.last().copied().flatten().is_none();
                let jumps = if name == "exit" {
                    &mut self.jumps.exits
                } else {
                    &mut self.jumps.returns
                };
                jumps.extend(statuses.map(|status| passed.clone().with_status(status)));
            }
            "break" | "continue" if !place.loops.is_empty() => {
                self.graph.approximate |= arguments.first().is_some_and(|&levels| levels != "1");
                if name == "break" {
                    &mut self.jumps.breaks
                } else {
                    &mut self.jumps.continues
                }
                .push(passed);
            }
            "true" | ":" | "break" | "continue" => out.push(passed),
            "false" => out.push(failed.with_status(arrival.giving_up(Code::Fixed(1)))),
            "set" => out.push(passed.changed(|state| {
                state.options.apply(&arguments);
                state.unsure |= arguments.first() == Some(&"$");
            })),
            "trap" => out.push(passed.changed(|state| {
                let handler = command.handler.is_some().then_some(id);
                for signal in arguments.iter().skip(usize::from(arguments.len() > 1)) {
                    match signal.to_ascii_uppercase().as_str() {
                        "EXIT" | "0" => state.exit_trap = handler,
                        "ERR" => state.error_trap = handler,
                        _ => {}
                    }
                }
            })),
            "exec" if arguments.is_empty() => {
                let hides_stderr = with_redirects(&Rc::default(), command).stderr_hidden;
                out.push(passed.changed(|state| state.trace_diverted |= hides_stderr));
            }
            "exec" => {
                let replaced = [passed, failed];
                self.jumps
                    .exits
                    .extend(replaced.map(|flow| flow.changed(|state| state.exit_trap = None)));
            }
            // Without arguments, `wait` does not look at how the jobs ended.
            "wait" if arguments.is_empty() => out.push(passed),
            "wait" if !self.jobs.is_empty() => {
                let is_for_latest = self.script.command_text(id).contains("$!");
                let jobs = self
                    .jobs
                    .iter()
                    .rev()
                    .take(if is_for_latest { 1 } else { MAX_JOBS });
                out.extend(jobs.map(|&job| failed.clone().with_status(Status::of(job, true))));
                out.push(passed);
            }
            "." | "source" | "eval" => {
                let passed = passed.changed(|state| state.unsure = true);
                let untraced = passed.clone().changed(|state| state.options.xtrace = false);
                let was_traced = passed.state.options.xtrace;
                out.extend([passed, failed]);
                out.extend(was_traced.then(|| untraced.unusual()));
            }
            _ if self.graph.site(arrival.site).purpose == Purpose::Internal => {
                let substituted = command
                    .substitutions
                    .iter()
                    .any(|substitution| !substitution.unordered);
                out.push(if substituted {
                    passed.with_status(arrival.status.or_zero())
                } else {
                    passed
                });
            }
            _ => match self.status_test(command, arrival) {
                Some(status) => {
                    out.push(if status.failed { failed } else { passed }.with_status(status))
                }
                None if command.is_test() || matches!(name, "echo" | "printf" | "sleep") => {
                    out.extend([passed, failed])
                }
                None if place.loops.is_empty() => {
                    out.extend([passed, failed].map(|flow| flow.retrying(None)))
                }
                None => {
                    let status = Some(failed.status).filter(|_| place.errexit_suspended);
                    out.extend([passed, failed.retrying(status)]);
                }
            },
        }
    }

    /// The flow of a command that succeeds, with what its assignments do to the shell's state.
    fn after_assignments(&mut self, id: CommandId, arrival: &Arrival) -> Flow {
        let (command, passed) = (&self.script.syntax[id], arrival.leave(Outcome::Success));
        let diverts_trace = self
            .script
            .command_text(id)
            .split(['=', ' '])
            .any(|word| matches!(word, "PS4" | "BASH_XTRACEFD"));
        let mut passed = if diverts_trace {
            passed.changed(|state| state.trace_diverted = true)
        } else {
            passed
        };
        if let Some(value) = self
            .status_variable
            .and_then(|name| assigned_to(command, name))
        {
            let handled = arrival.state.handling.last().copied().flatten();
            let fixed = |code| Status {
                failed: true,
                code,
                ..handled.unwrap_or(Status::ZERO)
            };
            let saved = match value {
                Assigned::Status => Some(arrival.status).filter(|status| status.failed),
                Assigned::Number(code) => (code != 0).then(|| fixed(Code::Fixed(code))),
                Assigned::Other => {
                    self.graph.approximate = true;
                    Some(fixed(Code::Any))
                }
            };
            passed = passed.changed(|state| state.saved = saved);
        }
        passed
    }

    /// The statuses that `exit` or `return` can end with.
    fn exit_statuses(&self, command: &Command, arrival: &Arrival) -> Vec<Status> {
        let Some(operand) = command.words.get(1) else {
            let before_trap = arrival
                .state
                .before_trap
                .filter(|_| command.program() == Some("exit"));
            return vec![before_trap.unwrap_or(arrival.status)];
        };
        match (
            self.status_in(operand, arrival),
            operand
                .literal()
                .and_then(|code| code.trim().parse::<i32>().ok()),
        ) {
            (Some(status), _) => vec![status],
            (_, Some(code)) if code % 256 == 0 => vec![Status::ZERO],
            (_, Some(code)) => vec![arrival.giving_up(Code::Fixed(code.rem_euclid(256)))],
            _ => vec![Status::ZERO, arrival.giving_up(Code::Any)],
        }
    }

    /// The status that a word holds, if it is `$?` or a variable that was set from it.
    fn status_in(&self, word: &Word, arrival: &Arrival) -> Option<Status> {
        let [Part::Variable(name)] = word.parts.as_slice() else {
            return None;
        };
        if name == "?" {
            return Some(arrival.status);
        }
        (self.status_variable == Some(name)).then(|| match arrival.state.saved {
            // A code that was set for no failure's sake is down to whatever uses it.
            Some(saved) if saved.by.is_none() => arrival.giving_up(saved.code),
            saved => saved.unwrap_or(Status::ZERO),
        })
    }

    /// The result of `[ $? -ne 0 ]` and its kin.
    fn status_test(&self, command: &Command, arrival: &Arrival) -> Option<Status> {
        let operands = match command.kind {
            Kind::Test => command.words.as_slice(),
            _ => command
                .words
                .get(1..)
                .filter(|_| matches!(command.program(), Some("[" | "test")))?,
        };
        let tested = self.status_in(operands.first()?, arrival)?;
        let words: Vec<&str> = self
            .script
            .slice(command.span)
            .split_whitespace()
            .skip(2)
            .map(|word| word.trim_matches(['"', '\'']))
            .collect();
        let true_when_failed = match words.as_slice() {
            ["-ne" | "!=" | "-gt", "0"] | ["-ne" | "!=" | "-gt", "0", "]" | "]]"] => true,
            ["-eq" | "=" | "==", "0"] | ["-eq" | "=" | "==", "0", "]" | "]]"] => false,
            _ => return None,
        };
        let failed = tested.failed != true_when_failed;
        Some(if tested.failed {
            Status {
                failed,
                code: Code::Fixed(1),
                ..tested
            }
        } else {
            Status::of(arrival.blamed, failed)
        })
    }
}
