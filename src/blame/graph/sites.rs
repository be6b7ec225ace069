//! Makes a command's sites as flows arrive at it.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::build::{GraphBuilder, derived};
use super::model::{
    Completion, Destination, Purpose, Sink, Site, SiteId, StatusCode, Surroundings, Traced,
};
use super::state::{Flow, LastStatus, State};
use crate::shell::syntax::{Command, CommandId, Kind, Part, RedirectTarget, Stream};

/// A site, with the state and the status that it was entered with.
pub(super) struct Arrival {
    pub site: SiteId,
    /// The command's first site. States that name a later one would make new sites without end.
    pub blamed: SiteId,
    pub state: Rc<State>,
    pub status: LastStatus,
}

impl Arrival {
    pub(super) fn leave_all(arrivals: &[Self], completion: Completion) -> Vec<Flow> {
        arrivals
            .iter()
            .map(|arrival| arrival.leave(completion))
            .collect()
    }

    /// Leaves with `$?` as it was.
    pub(super) fn pass_all(arrivals: &[Self]) -> Vec<Flow> {
        let pass = |arrival: &Self| {
            arrival
                .leave(Completion::Success)
                .with_status(arrival.status)
        };
        arrivals.iter().map(pass).collect()
    }

    pub(super) fn leave(&self, completion: Completion) -> Flow {
        Flow {
            from: Some((self.site, completion)),
            surprises: 0,
            state: Rc::clone(&self.state),
            status: match completion {
                Completion::Success => LastStatus::success(self.blamed),
                _ => LastStatus::failure(self.blamed),
            },
        }
    }

    /// The status of giving up here on purpose, which is down to the failure being handled.
    pub(super) fn giving_up(&self, code: StatusCode) -> LastStatus {
        let handled = self.state.handled().or(self.state.retried);
        handled
            .unwrap_or(LastStatus::failure(self.blamed))
            .failing_with(code)
    }
}

impl GraphBuilder<'_> {
    /// Leads the flows through a site that cannot fail.
    pub(super) fn pass(
        &mut self,
        id: CommandId,
        purpose: Purpose,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        Arrival::pass_all(&self.arrive(id, purpose, flows, around))
    }

    /// Connects the flows to the command's sites: one for each state, and for each status if the
    /// command looks at it.
    pub(super) fn arrive(
        &mut self,
        id: CommandId,
        purpose: Purpose,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Arrival> {
        let command = &self.script.syntax[id];
        let takes_last_status = command.words.is_empty()
            && !command.substitutions.is_empty()
            && command.kind == Kind::Simple;
        let reads_status =
            command.reads_status() || takes_last_status || self.pass_status_on.contains(&id);
        // To dash, `a &>log` is `a &` and then `>log`.
        let has_both = command.redirects.iter().any(|it| it.stream == Stream::Both);
        self.graph.is_approximate |= has_both && !around.is_bash(self.script);
        let is_marker = matches!(purpose, Purpose::PipelineStart | Purpose::Turn);
        let (words, own) = match is_marker {
            true => (Rc::default(), Rc::clone(around)),
            false => (
                Rc::new(self.environment.expand(command)),
                redirected(around, command),
            ),
        };
        let (mut arrivals, mut seen, mut is_rerouted) = (Vec::new(), FxHashSet::default(), false);
        let occasion = || (id, purpose, around.calls.clone(), around.turns.clone());
        for flow in flows {
            let status = reads_status.then(|| flow.status.or_zero());
            let traced = self.traced(command, purpose, &flow.state, around);
            is_rerouted |=
                traced != Traced::No && (around.stderr_rerouted || flow.state.trace_diverted);
            let key = (occasion(), Rc::clone(&flow.state), status);
            let site = *self.sites.entry(key).or_insert_with(|| {
                self.graph.sites.push(Site {
                    command: id,
                    source: command.span.source,
                    purpose,
                    traced,
                    options: flow.state.options,
                    follows_unread_text: flow.state.unsure,
                    around: Rc::clone(&own),
                    words: Rc::clone(&words),
                    edges: Vec::new(),
                });
                self.graph.sites.len() as SiteId - 1
            });
            self.connect(&flow, Destination::Site(site));
            if seen.insert(site) {
                let first = self.first_sites.entry(occasion());
                arrivals.push(Arrival {
                    site,
                    blamed: *first.or_insert(site),
                    state: flow.state,
                    status: status.unwrap_or(LastStatus::ZERO),
                });
            }
        }
        let pipeline = around
            .pipeline
            .map(|index| &mut self.graph.pipelines[index]);
        let rerouted = is_rerouted.then_some(&mut self.graph.rerouted_commands);
        for commands in pipeline
            .into_iter()
            .chain(rerouted)
            .filter(|commands| !commands.contains(&id))
        {
            commands.push(id);
        }
        if !is_marker || command.kind == Kind::ForHeader {
            self.jumps
                .exits
                .extend(Arrival::leave_all(&arrivals, Completion::Abort));
        }
        arrivals
    }

    fn traced(
        &self,
        command: &Command,
        purpose: Purpose,
        state: &State,
        around: &Surroundings,
    ) -> Traced {
        let (inner, file) = (
            around.inner(self.script),
            self.script.file(command.span.source),
        );
        let is_expanded_outside = (inner.map(|it| it.expanded).or(file.map(|it| it.expanded)))
            .unwrap_or(self.script.expanded);
        let mut parts = command.words.iter().flat_map(|word| &word.parts);
        let may_leave_no_record = match command.kind {
            Kind::Simple => {
                command.assignments.is_empty() && !parts.any(|part| matches!(part, Part::Text(_)))
            }
            Kind::Test => false,
            // To dash, `((1 > 2))` is the program `1` in two subshells.
            Kind::Arithmetic => !around.is_bash(self.script),
            _ => true,
        };
        // dash and ash write a record in pieces, which a running job's output can scatter. They
        // also trace `PS4=...` with the new prefix.
        let may_be_unreadable = (!self.jobs.is_empty() || command.changes_trace_format())
            && !around.is_bash(self.script);
        let may_be_hidden = state.trace_diverted
            || around.in_background
            || around.stderr_rerouted
            || is_expanded_outside && !around.substituted_into.is_empty();
        match purpose {
            _ if self.graph.is_flat => Traced::Maybe,
            Purpose::Turn if command.kind != Kind::ForHeader => Traced::No,
            _ if !state.options.xtrace && !state.unsure => Traced::No,
            _ if !state.options.xtrace
                || may_be_hidden
                || may_be_unreadable
                || may_leave_no_record =>
            {
                Traced::Maybe
            }
            Purpose::PipelineStart => Traced::Yes,
            _ if around.pipeline.is_some() => Traced::Maybe,
            _ => Traced::Yes,
        }
    }
}

/// Where output goes once the command's redirections apply.
pub(super) fn redirected(around: &Rc<Surroundings>, command: &Command) -> Rc<Surroundings> {
    if command.redirects.is_empty() {
        return Rc::clone(around);
    }
    derived(around, |around| {
        for redirect in &command.redirects {
            let to = redirect.target.stream();
            let sink = match to {
                Some(Stream::Stdout) => around.stdout,
                Some(Stream::Stderr) if !around.stderr_hidden => Sink::Log,
                _ => Sink::Hidden,
            };
            let is_discarded = match (to, &redirect.target) {
                (Some(Stream::Stdout), _) => around.stdout_discarded,
                (Some(Stream::Stderr), _) => around.stderr_discarded,
                (_, target) => {
                    matches!(target, RedirectTarget::File(file) if file.literal() == Some("/dev/null"))
                }
            };
            if matches!(redirect.stream, Stream::Stdout | Stream::Both) {
                (around.stdout, around.stdout_discarded) = (sink, is_discarded);
            }
            if matches!(redirect.stream, Stream::Stderr | Stream::Both) {
                (around.stderr_hidden, around.stderr_discarded) = (sink != Sink::Log, is_discarded);
                around.stderr_rerouted |= to != Some(Stream::Stderr);
            }
        }
    })
}
