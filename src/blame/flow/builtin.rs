//! The builtins that steer the shell, and the ways in which a script looks at `$?`.

use std::rc::Rc;

use super::Builder;
use super::sites::{Arrival, with_redirects};
use super::state::{Flow, Status};
use crate::blame::graph::{Code, Outcome, Place, Purpose};
use crate::script::syntax::{Command, CommandId, Kind, Part, Word};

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
        let passed = arrival.leave(Outcome::Success);
        let arguments: Vec<&str> = command
            .words
            .iter()
            .skip(1)
            .map(|word| word.literal().unwrap_or("$"))
            .collect();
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
        if saved_status_name(command).is_some() {
            passed = passed
                .changed(|state| state.saved = Some(arrival.status).filter(|status| status.failed));
        }
        match name {
            "exit" => self.jumps.exits.extend(
                self.exit_statuses(command, arrival)
                    .into_iter()
                    .map(|status| passed.clone().with_status(status)),
            ),
            "return" => self.jumps.returns.extend(
                self.exit_statuses(command, arrival)
                    .into_iter()
                    .map(|status| passed.clone().with_status(status)),
            ),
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
            "false" => out.push(
                arrival
                    .leave(Outcome::Failure)
                    .with_status(arrival.giving_up(Code::Fixed(1))),
            ),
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
                let replaced = [passed, arrival.leave(Outcome::Failure)];
                self.jumps
                    .exits
                    .extend(replaced.map(|flow| flow.changed(|state| state.exit_trap = None)));
            }
            // Without arguments, `wait` does not look at how the jobs ended.
            "wait" if arguments.is_empty() => out.push(passed),
            "wait" if !self.jobs.is_empty() => {
                let latest =
                    self.jobs
                        .iter()
                        .rev()
                        .take(if self.script.command_text(id).contains("$!") {
                            1
                        } else {
                            MAX_JOBS
                        });
                out.extend(
                    latest
                        .map(|&job| {
                            arrival
                                .leave(Outcome::Failure)
                                .with_status(Status::of(job, true))
                        })
                        .chain([passed]),
                );
            }
            "." | "source" | "eval" => {
                let passed = passed.changed(|state| state.unsure = true);
                out.extend(passed.state.options.xtrace.then(|| {
                    passed
                        .clone()
                        .unusual()
                        .changed(|state| state.options.xtrace = false)
                }));
                out.extend([passed, arrival.leave(Outcome::Failure)]);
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
                Some(status) => out.push(
                    arrival
                        .leave(if status.failed {
                            Outcome::Failure
                        } else {
                            Outcome::Success
                        })
                        .with_status(status),
                ),
                None => out.extend([passed, arrival.leave(Outcome::Failure)]),
            },
        }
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
        let mut saved_names = self
            .script
            .syntax
            .commands
            .iter()
            .filter_map(saved_status_name)
            .peekable();
        let is_only_one = saved_names.peek().is_some() && saved_names.all(|saved| saved == name);
        is_only_one.then(|| arrival.state.saved.unwrap_or(Status::ZERO))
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
            .slice(command.span.clone())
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

/// The variable of `rc=$?` or `local rc=$?`.
fn saved_status_name(command: &Command) -> Option<&str> {
    let is_status = |parts: &[Part]| matches!(parts, [Part::Variable(name)] if name == "?");
    let assigned = command
        .assignments
        .iter()
        .find(|assignment| is_status(&assignment.value.parts))
        .map(|assignment| assignment.name.as_str());
    assigned.or_else(|| {
        command
            .words
            .iter()
            .find_map(|word| match word.parts.split_first()? {
                (Part::Text(name), rest)
                    if is_status(rest)
                        && matches!(command.program()?, "local" | "export" | "declare") =>
                {
                    name.strip_suffix('=')
                }
                _ => None,
            })
    })
}
