//! Simple commands, and the builtins among them that steer the shell.

use std::rc::Rc;

use super::state::{Flow, State, Status};
use super::{Builder, derived};
use crate::blame::graph::{Code, Outcome, Place, Purpose, Sink, Site, SiteId, Target, Traced};
use crate::script::syntax::{self, Command, CommandId, Kind, Node, Part, Stream, Word};

/// A site, with the state and the status that it was entered with.
struct Arrival {
    site: SiteId,
    /// The command's first site. States that name a later one would make new sites without end.
    blamed: SiteId,
    state: Rc<State>,
    status: Status,
}

impl Arrival {
    fn leave(&self, outcome: Outcome) -> Flow {
        let status = Status::of(self.blamed, outcome != Outcome::Success);
        Flow {
            from: Some((self.site, outcome)),
            weight: 1.0,
            state: Rc::clone(&self.state),
            status,
        }
    }

    /// The status of giving up here on purpose, which is down to the failure being handled.
    fn giving_up(&self, code: Code) -> Status {
        let handled = self.state.handling.last().copied().flatten();
        Status {
            failed: true,
            code,
            ..handled.unwrap_or(Status::of(self.blamed, true))
        }
    }
}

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
        let entering = || {
            arrivals
                .iter()
                .map(|arrival| arrival.leave(Outcome::Success))
                .collect()
        };
        if let Some(body) = function {
            out.extend(self.call(id, body, entering(), &own_place));
        } else if let Some(inner) = inner {
            let inside = derived(&own_place, |place| {
                (place.launcher, place.errexit_suspended, place.in_trap) = (Some(id), false, false)
            });
            let exported = self.script.text.contains("SHELLOPTS");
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

    fn builtin(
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
        let entering = arrivals
            .iter()
            .map(|arrival| arrival.leave(Outcome::Success))
            .collect();
        let mut out = self.node(body, entering, &with_redirects(place, command));
        // ash goes on after this failure even under `set -e`.
        let refused: Vec<Flow> = arrivals
            .iter()
            .map(|arrival| arrival.leave(Outcome::Failure))
            .collect();
        out.extend(refused.iter().cloned());
        self.check_errexit(refused, place);
        out
    }

    /// Leads the flows through a site that cannot fail.
    pub(super) fn pass(
        &mut self,
        id: CommandId,
        purpose: Purpose,
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Flow> {
        let arrivals = self.arrive(id, purpose, flows, place);
        arrivals
            .iter()
            .map(|arrival| arrival.leave(Outcome::Success).with_status(arrival.status))
            .collect()
    }

    /// Connects the flows to the command's sites: one for each state, and for each status if the
    /// command looks at it.
    fn arrive(
        &mut self,
        id: CommandId,
        purpose: Purpose,
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Arrival> {
        let command = &self.script.syntax[id];
        let reads_status = command.variables().any(|name| name == "?")
            || matches!(command.program(), Some("exit" | "return")) && command.words.len() == 1
            || command.words.is_empty()
                && !command.substitutions.is_empty()
                && command.kind == Kind::Simple;
        let is_marker = matches!(purpose, Purpose::Race | Purpose::Turn);
        let words = Rc::new(if is_marker {
            Default::default()
        } else {
            self.environment.expand(command)
        });
        let own_place = if is_marker {
            Rc::clone(place)
        } else {
            with_redirects(place, command)
        };
        let mut arrivals: Vec<Arrival> = Vec::new();
        let mut seen = rustc_hash::FxHashSet::default();
        for flow in flows {
            let status = reads_status.then(|| flow.status.or_zero());
            let traced = self.traced(command, purpose, &flow.state, place);
            let sites = &mut self.graph.sites;
            let site = *self
                .sites
                .entry((
                    id,
                    purpose,
                    place.calls.clone(),
                    Rc::clone(&flow.state),
                    status,
                ))
                .or_insert_with(|| {
                    let (place, words) = (Rc::clone(&own_place), Rc::clone(&words));
                    sites.push(Site {
                        command: id,
                        purpose,
                        traced,
                        options: flow.state.options,
                        place,
                        words,
                        edges: Vec::new(),
                    });
                    sites.len() as SiteId - 1
                });
            self.connect(&flow, Target::Site(site));
            if seen.insert(site) {
                let blamed = *self
                    .first_sites
                    .entry((id, purpose, place.calls.clone()))
                    .or_insert(site);
                arrivals.push(Arrival {
                    site,
                    blamed,
                    state: flow.state,
                    status: status.unwrap_or(Status::ZERO),
                });
            }
        }
        if let Some(race) = place
            .race
            .map(|race| &mut self.graph.races[race])
            .filter(|race| !race.contains(&id))
        {
            race.push(id);
        }
        if !is_marker || command.kind == Kind::ForHeader {
            self.jumps
                .exits
                .extend(arrivals.iter().map(|arrival| arrival.leave(Outcome::Abort)));
        }
        arrivals
    }

    fn traced(&self, command: &Command, purpose: Purpose, state: &State, place: &Place) -> Traced {
        let expanded = place
            .launcher
            .and_then(|launcher| self.script.syntax[launcher].inner.as_ref())
            .map_or(self.script.expanded, |inner| inner.expanded);
        let has_fixed_text = command
            .words
            .iter()
            .flat_map(|word| &word.parts)
            .any(|part| matches!(part, Part::Text(_)));
        let may_leave_no_record = match command.kind {
            Kind::Simple => !has_fixed_text && command.assignments.is_empty(),
            Kind::Test | Kind::Arithmetic => false,
            _ => true,
        };
        let may_be_hidden = state.trace_diverted
            || place.stderr_hidden
            || expanded && !place.substituted_into.is_empty();
        match purpose {
            _ if self.flat => Traced::Maybe,
            Purpose::Turn if command.kind != Kind::ForHeader => Traced::No,
            _ if !state.options.xtrace => {
                if state.unsure {
                    Traced::Maybe
                } else {
                    Traced::No
                }
            }
            _ if may_be_hidden || may_leave_no_record => Traced::Maybe,
            Purpose::Race => Traced::Yes,
            _ if place.race.is_some() => Traced::Maybe,
            _ => Traced::Yes,
        }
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

/// Where output goes once the command's redirections apply.
fn with_redirects(place: &Rc<Place>, command: &Command) -> Rc<Place> {
    if command.redirects.is_empty() {
        return Rc::clone(place);
    }
    derived(place, |place| {
        for redirect in &command.redirects {
            let stderr = if place.stderr_hidden {
                Sink::Hidden
            } else {
                Sink::Log
            };
            let sink = match &redirect.target {
                syntax::Target::Descriptor(Some(Stream::Stdout)) => place.stdout,
                syntax::Target::Descriptor(Some(Stream::Stderr)) => stderr,
                syntax::Target::File(file) if file.literal() == Some("/dev/stderr") => stderr,
                syntax::Target::File(file) if file.literal() == Some("/dev/stdout") => place.stdout,
                _ => Sink::Hidden,
            };
            if matches!(redirect.stream, Stream::Stdout | Stream::Both) {
                place.stdout = sink;
            }
            if matches!(redirect.stream, Stream::Stderr | Stream::Both) {
                place.stderr_hidden = sink != Sink::Log;
            }
        }
    })
}
