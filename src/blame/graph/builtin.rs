//! The builtins that steer the shell, and the ways in which a script looks at `$?`.

use std::rc::Rc;

use super::build::GraphBuilder;
use super::model::{Completion, Purpose, StatusCode, Surroundings};
use super::saved::Assigned;
use super::sites::{Arrival, redirected};
use super::state::{Flow, LastStatus, State};
use crate::grammar::lists::blame::BETWEEN_TRIES;
use crate::shell::Builtin;
use crate::shell::syntax::{Command, CommandId, Part, Word};

const MAX_JOBS: usize = 20;
/// Stands for an argument that the shell fills in.
const EXPANDED: &str = "$";

impl GraphBuilder<'_> {
    /// The flows that go on from a command which is neither a function nor a shell.
    pub(super) fn simple(
        &mut self,
        id: CommandId,
        arrival: &Arrival,
        around: &Surroundings,
    ) -> Vec<Flow> {
        let command = &self.script.syntax[id];
        let (passed, failed) = (
            self.after_assignments(command, arrival),
            arrival.leave(Completion::Failure),
        );
        let words = command.words.iter().skip(1);
        let arguments: Vec<&str> = words
            .map(|word| word.literal().unwrap_or(EXPANDED))
            .collect();
        let onward = match self.builtin(command) {
            Some(Builtin::Exit | Builtin::Return) => return self.exit(command, arrival, &passed),
            Some(builtin @ (Builtin::Break | Builtin::Continue)) if !around.loops.is_empty() => {
                self.graph.is_approximate |= arguments.first().is_some_and(|&levels| levels != "1");
                match builtin {
                    Builtin::Break => self.jumps.breaks.push(passed),
                    _ => self.jumps.continues.push(passed),
                }
                return Vec::new();
            }
            Some(Builtin::True | Builtin::Colon | Builtin::Break | Builtin::Continue) => passed,
            Some(Builtin::False) => failed.with_status(arrival.giving_up(StatusCode::Fixed(1))),
            Some(Builtin::Set) => passed.changed(|state| {
                state.options.apply(&arguments);
                state.unsure |= arguments.first() == Some(&EXPANDED);
            }),
            Some(Builtin::Shopt) => {
                return vec![
                    passed.changed(|state| state.options.apply_shopt(&arguments)),
                    failed,
                ];
            }
            Some(Builtin::Trap) => {
                let handler = command.handler.is_some().then_some(id);
                passed.changed(|state| set_trap(state, handler, &arguments))
            }
            Some(Builtin::Exec) if arguments.is_empty() => {
                let moves_stderr = redirected(&Rc::default(), command).stderr_rerouted;
                passed.changed(|state| state.trace_diverted |= moves_stderr)
            }
            Some(Builtin::Exec) => {
                self.replace_shell(vec![passed, failed]);
                return Vec::new();
            }
            // Without arguments, `wait` does not look at how the jobs ended.
            Some(Builtin::Wait) if arguments.is_empty() => passed,
            Some(Builtin::Wait) if !self.jobs.is_empty() => {
                let count = if command.variables().any(|name| name == "!") {
                    1
                } else {
                    MAX_JOBS
                };
                let jobs = self.jobs.iter().rev().take(count);
                let failures =
                    jobs.map(|&job| failed.clone().with_status(LastStatus::failure(job)));
                return failures.chain([passed]).collect();
            }
            Some(Builtin::Source | Builtin::Eval) => {
                let passed = passed.changed(|state| state.unsure = true);
                let untraced = passed.clone().changed(|state| state.options.xtrace = false);
                let untraced = passed.state.options.xtrace.then(|| untraced.surprising());
                return [passed, failed].into_iter().chain(untraced).collect();
            }
            _ if self.graph.site(arrival.site).purpose == Purpose::Run => {
                return self.program(command, arrival, passed, around);
            }
            // `x=$(a)` has the status of `a`.
            _ if command.substitutions.iter().all(|inner| inner.unordered) => passed,
            _ => passed.with_status(arrival.status.or_zero()),
        };
        vec![onward]
    }

    /// After `exec`, the shell ends as the program does, and runs no trap.
    pub(super) fn replace_shell(&mut self, ended: Vec<Flow>) {
        let untrapped = |flow: Flow| flow.changed(|state| state.exit_trap = None);
        self.jumps.exits.extend(ended.into_iter().map(untrapped));
    }

    pub(super) fn builtin(&self, command: &Command) -> Option<Builtin> {
        command.builtin().filter(|_| !self.graph.is_flat)
    }

    /// Anything that can simply succeed or fail.
    fn program(
        &self,
        command: &Command,
        arrival: &Arrival,
        passed: Flow,
        around: &Surroundings,
    ) -> Vec<Flow> {
        let failed = arrival.leave(Completion::Failure);
        if let Some(status) = self.status_test(command, arrival) {
            return vec![if status.failed { failed } else { passed }.with_status(status)];
        }
        let is_aside = command
            .program()
            .is_some_and(|name| BETWEEN_TRIES.contains(&name));
        if command.is_test() || is_aside {
            vec![passed, failed]
        } else if around.loops.is_empty() {
            vec![passed.retrying(None), failed.retrying(None)]
        } else {
            let tried = around.errexit_suspended.then_some(failed.status);
            vec![passed, failed.retrying(tried)]
        }
    }

    /// The flow of a command that succeeds, with what its assignments do to the shell's state.
    fn after_assignments(&mut self, command: &Command, arrival: &Arrival) -> Flow {
        let mut passed = arrival.leave(Completion::Success);
        if command.changes_trace_format() {
            passed = passed.changed(|state| state.trace_diverted = true);
        }
        for assignment in command.assigned() {
            let Some(variable) = self.status_variable(&assignment.name) else {
                continue;
            };
            // `a || rc=1`, or `trap 'rc=1' ERR`.
            let trapped = arrival.state.before_trap.filter(|status| status.failed);
            let cause = arrival.state.handled().or(trapped);
            let chosen = |code| cause.unwrap_or(LastStatus::ZERO).failing_with(code);
            let saved = match Assigned::of(&assignment.value) {
                Assigned::Status => Some(arrival.status).filter(|status| status.failed),
                Assigned::Number(code) => (code != 0).then(|| chosen(StatusCode::Fixed(code))),
                Assigned::Other => {
                    self.graph.is_approximate = true;
                    Some(chosen(StatusCode::Any))
                }
            };
            passed = passed.changed(|state| state.saved[variable] = saved);
        }
        passed
    }

    pub(super) fn status_variable(&self, name: &str) -> Option<usize> {
        self.status_variables
            .iter()
            .position(|&known| known == name)
    }

    /// `exit` or `return`, from which nothing goes straight on.
    fn exit(&mut self, command: &Command, arrival: &Arrival, passed: &Flow) -> Vec<Flow> {
        let (state, is_exit) = (&arrival.state, command.is(Builtin::Exit));
        let statuses = match command.words.get(1) {
            None => vec![
                state
                    .before_trap
                    .filter(|_| is_exit)
                    .unwrap_or(arrival.status),
            ],
            Some(operand) => match (self.status_in(operand, arrival), operand.number()) {
                (Some(status), _) => vec![status],
                (_, Some(code)) if code % 256 == 0 => vec![LastStatus::ZERO],
                (_, Some(code)) => vec![arrival.giving_up(StatusCode::Fixed(code.rem_euclid(256)))],
                _ => vec![LastStatus::ZERO, arrival.giving_up(StatusCode::Any)],
            },
        };
        // In `for i in 1 2; do a && exit 0; done; exit 1`, that `a` is being retried is an inference.
        let retried = state.retried.filter(|_| state.handled().is_none());
        self.graph.is_approximate |=
            retried.is_some_and(|retried| statuses.iter().any(|status| status.by == retried.by));
        let jumps = if is_exit {
            &mut self.jumps.exits
        } else {
            &mut self.jumps.returns
        };
        jumps.extend(
            statuses
                .into_iter()
                .map(|status| passed.clone().with_status(status)),
        );
        Vec::new()
    }

    /// The status that a word holds, if it is `$?` or a variable that was set from it.
    fn status_in(&self, word: &Word, arrival: &Arrival) -> Option<LastStatus> {
        let name = match word.parts.as_slice() {
            [Part::Variable(name)] => name,
            // `${rc:-0}`.
            [part] if self.script.slice(word.span).contains("-0}") => part.variable()?,
            _ => return None,
        };
        if name == "?" {
            return Some(arrival.status);
        }
        Some(match arrival.state.saved[self.status_variable(name)?] {
            // In `rc=3; a || exit $rc`, no failure chose the 3, so it is as good as `exit 3`.
            Some(saved) if saved.by.is_none() => arrival.giving_up(saved.code),
            saved => saved.unwrap_or(LastStatus::ZERO),
        })
    }

    /// The result of `[ $? -ne 0 ]` and its kin.
    fn status_test(&self, command: &Command, arrival: &Arrival) -> Option<LastStatus> {
        let [status, operator, zero] = command.test_expression()? else {
            return None;
        };
        let tested = self
            .status_in(status, arrival)
            .filter(|_| zero.number() == Some(0))?;
        let true_when_failed = match operator.literal()? {
            "-ne" | "!=" | "-gt" => true,
            "-eq" | "=" | "==" => false,
            _ => return None,
        };
        let failed = tested.failed != true_when_failed;
        Some(match tested.failed {
            true => LastStatus {
                failed,
                code: StatusCode::Fixed(1),
                ..tested
            },
            false if failed => LastStatus::failure(arrival.blamed),
            false => LastStatus::success(arrival.blamed),
        })
    }
}

fn set_trap(state: &mut State, handler: Option<CommandId>, arguments: &[&str]) {
    for signal in arguments.iter().skip(usize::from(arguments.len() > 1)) {
        match signal.to_ascii_uppercase().as_str() {
            "EXIT" | "0" => state.exit_trap = handler,
            "ERR" => state.error_trap = handler,
            _ => {}
        }
    }
}
