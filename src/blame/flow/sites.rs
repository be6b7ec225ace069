//! Makes a command's sites as flows arrive at it.

use std::rc::Rc;

use super::state::{Flow, State, Status};
use super::{Builder, derived};
use crate::blame::graph::{Code, Outcome, Place, Purpose, Sink, Site, SiteId, Target, Traced};
use crate::shell::syntax::{self, Command, CommandId, Kind, Part, Stream};

/// A site, with the state and the status that it was entered with.
pub(super) struct Arrival {
    pub site: SiteId,
    /// The command's first site. States that name a later one would make new sites without end.
    pub blamed: SiteId,
    pub state: Rc<State>,
    pub status: Status,
}

impl Arrival {
    pub(super) fn leave_all(arrivals: &[Self], outcome: Outcome) -> Vec<Flow> {
        arrivals
            .iter()
            .map(|arrival| arrival.leave(outcome))
            .collect()
    }

    pub(super) fn leave(&self, outcome: Outcome) -> Flow {
        let status = Status::of(self.blamed, outcome != Outcome::Success);
        Flow {
            from: Some((self.site, outcome)),
            weight: 1.0,
            state: Rc::clone(&self.state),
            status,
        }
    }

    /// The status of giving up here on purpose, which is down to the failure being handled.
    pub(super) fn giving_up(&self, code: Code) -> Status {
        let handled = self
            .state
            .handling
            .last()
            .copied()
            .flatten()
            .or(self.state.retried);
        Status {
            failed: true,
            code,
            ..handled.unwrap_or(Status::of(self.blamed, true))
        }
    }
}

impl Builder<'_> {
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
    pub(super) fn arrive(
        &mut self,
        id: CommandId,
        purpose: Purpose,
        flows: Vec<Flow>,
        place: &Rc<Place>,
    ) -> Vec<Arrival> {
        let command = &self.script.syntax[id];
        let reads_status = command.reads_status()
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
            || place.in_background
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

/// Where output goes once the command's redirections apply.
pub(super) fn with_redirects(place: &Rc<Place>, command: &Command) -> Rc<Place> {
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
