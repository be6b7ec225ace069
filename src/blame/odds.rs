//! The model behind the probabilities: everything that [`super::proof`] knows, plus how likely each
//! command is to fail and how well each line of output fits it.

use super::actor::Actor;
use super::graph::{Edge, Outcome, Sink, SiteId, Traced};
use super::passage::{self, Passage, STRAY};
use super::reading::{Reader, Tone};
use super::search::{Bearing, Model, Phase};
use super::subject::{FromShell, Observed, Subject};
use super::{alignment, proof};
use crate::log::Coverage;
use crate::tools::Talks;

pub struct Odds<'a> {
    subject: &'a Subject<'a>,
    pub reader: Reader<'a>,
    pub passages: Vec<Observed<Passage>>,
    last_gap: Option<f64>,
    /// Only the last lines are shown and none is an error, so later output may have pushed it out.
    error_is_missing: bool,
}

impl<'a> Odds<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let reader = Reader::new(&subject.actors);
        let (passages, last_gap) = passage::passages(subject, &reader);
        let is_calm = |passage: &Observed<Passage>| {
            passage.item.reading.as_ref().is_some_and(|reading| {
                !reading.is_error && reading.claims.iter().all(|claim| claim.2 != Tone::Fatal)
            })
        };
        let error_is_missing = subject.coverage == Coverage::Tail && passages.iter().all(is_calm);
        Self {
            subject,
            reader,
            passages,
            last_gap,
            error_is_missing,
        }
    }
}

impl Model for Odds<'_> {
    fn observations(&self) -> usize {
        self.passages.len()
    }

    fn gap(&self, observation: usize) -> Option<f64> {
        self.passages
            .get(observation)
            .map_or(self.last_gap, |passage| passage.gap)
    }

    fn enter(&self, site: SiteId) -> (f64, f64) {
        alignment::enter(self.subject, site, 0.003, 0.1)
    }

    fn observe(
        &self,
        observation: usize,
        site: SiteId,
        phase: Phase,
        mut step: impl FnMut(Phase, f64, Bearing),
    ) {
        let passage = &self.passages[observation].item;
        if let Some(written) = self.subject.shell_wrote(passage.lines.start) {
            // Unlike the proof, this model expects a line that could be the script's record to be it.
            let surprise = match written {
                FromShell::Record(record) if record.is_scripts_own && !record.is_doubtful => 0.1,
                _ => 1.0,
            };
            return alignment::observe(
                self.subject,
                written,
                site,
                phase,
                |next, weight, bearing| {
                    let is_childs =
                        matches!(written, FromShell::Record(_)) && bearing == Bearing::None;
                    step(
                        next,
                        weight
                            * if is_childs && next != phase { 0.2 } else { 1.0 }
                            * if is_childs && weight < 1.0 {
                                surprise
                            } else {
                                1.0
                            },
                        bearing,
                    );
                },
            );
        }
        let (weight, tone) = passage.fits[self.subject.actor_index(site)];
        let is_too_soon = passage.is_sudden
            && phase == Phase::Silent
            && self.subject.actor(site).profile.risk >= 0.04
            && self.subject.site(site).place.race.is_none()
            && !self.subject.trace.is_present;
        let weight = f64::from(weight)
            * if is_too_soon || passage.starts_over && phase != Phase::Silent {
                0.3
            } else {
                1.0
            };
        let is_error = passage
            .reading
            .as_ref()
            .is_some_and(|reading| reading.is_error);
        let stray = match phase {
            // An error on stderr often overtakes what was written to stdout before it.
            Phase::Reported | Phase::Aborted if !is_error => 0.5,
            // So can what a trap prints overtake the error.
            _ if passage.is_from_trap => 0.2,
            Phase::Fatal if !is_error => 0.05,
            _ if self.subject.trace.is_present => 0.05,
            _ => STRAY,
        };
        // The members of a pipeline print at the same time.
        let beside = self
            .subject
            .site(site)
            .place
            .race
            .map_or(0.0, |race| f64::from(passage.race_fits[race]) * 0.8);
        step(phase, beside.max(stray), Bearing::None);
        let mut say = |next, factor: f64, bearing| step(next, weight * factor, bearing);
        match (phase, tone) {
            (Phase::Untraced | Phase::Reported | Phase::Aborted, _) => {
                say(phase, 0.3, Bearing::None)
            }
            (Phase::Finished, Tone::Fatal) => say(Phase::Fatal, 0.08, Bearing::Cue),
            (Phase::Finished, Tone::Complaint) => say(Phase::Complained, 0.05, Bearing::Cue),
            (Phase::Finished, Tone::Progress) => {
                say(Phase::Talking, 0.08, Bearing::Output);
                say(phase, 0.4, Bearing::Output);
            }
            (Phase::Finished, Tone::Plain) => say(phase, 1.0, Bearing::Output),
            (_, Tone::Fatal) => say(Phase::Fatal, 1.0, Bearing::Cue),
            (Phase::Fatal, Tone::Complaint) => say(phase, 1.0, Bearing::Output),
            (_, Tone::Complaint) => say(Phase::Complained, 1.0, Bearing::Cue),
            (Phase::Complained | Phase::Fatal, Tone::Plain) => say(phase, 1.0, Bearing::Output),
            (Phase::Complained | Phase::Fatal, Tone::Progress | Tone::Done) => {
                // It may have got over the error, or be tidying up after it.
                say(phase, 0.7, Bearing::Output);
                say(
                    if tone == Tone::Done {
                        Phase::Finished
                    } else {
                        Phase::Talking
                    },
                    if phase == Phase::Fatal { 0.03 } else { 0.7 },
                    Bearing::Output,
                );
            }
            (_, Tone::Done) => say(Phase::Finished, 1.0, Bearing::Output),
            (Phase::Tracing | Phase::Mimicking, _) => say(phase, 1.0, Bearing::Output),
            _ => say(Phase::Talking, 1.0, Bearing::Output),
        }
    }

    fn leave(&self, site: SiteId, phase: Phase, edge: &Edge) -> f64 {
        let (subject, actor) = (self.subject, self.subject.actor(site));
        let (succeeds, fails) = actor.outcomes();
        let weight = match (phase, edge.on) {
            (_, Outcome::Success) if actor.place.in_background && phase != Phase::Untraced => 1.0,
            (Phase::Untraced, _)
            | (Phase::Reported, Outcome::Success)
            | (Phase::Aborted, Outcome::Success | Outcome::Failure) => 0.0,
            (Phase::Reported, Outcome::Abort) if !proof::is_special_builtin(subject, site) => 0.0,
            (Phase::Reported | Phase::Aborted, _) => (fails * 10.0).clamp(0.002, 0.5),
            (_, Outcome::Success) => succeeds * self.seen_succeeding(site, phase),
            (_, Outcome::Failure) if subject.command(site).program() == Some("false") => 1.0,
            (_, Outcome::Failure) => fails * self.seen_failing(actor, phase),
            (_, Outcome::Abort) if proof::ends_shell_unheard(subject, site) => {
                0.05 * fails * self.seen_failing(actor, phase)
            }
            (Phase::Unseen, Outcome::Abort) => self.abort_risk(site),
            (_, Outcome::Abort) => 0.0,
        };
        weight * f64::from(edge.weight)
    }
}

impl Odds<'_> {
    /// How likely a command that succeeds is to leave the log in this phase.
    fn seen_succeeding(&self, site: SiteId, phase: Phase) -> f64 {
        let actor = self.subject.actor(site);
        let is_seen_to_run =
            self.subject.trace.is_present && self.subject.site(site).traced == Traced::Yes;
        let reaches_log = actor.place.stdout == Sink::Log && !is_seen_to_run;
        match (phase, actor.is_quiet()) {
            (Phase::Silent, false)
                if reaches_log && actor.place.race.is_some() && actor.prints.is_empty() =>
            {
                0.7
            }
            (Phase::Silent, false) if reaches_log && !actor.prints.is_empty() => {
                if actor.place.in_trap { 0.1 } else { 0.003 }
            }
            (Phase::Silent, false)
                if reaches_log
                    && actor.profile.talks == Talks::Always
                    && !matches!(actor.profile.name.as_str(), "echo" | "printf") =>
            {
                0.02
            }
            // Nothing shows where its output ends and the next command's starts.
            (Phase::Silent | Phase::Talking, false)
                if reaches_log && actor.profile.runs_anything =>
            {
                0.6
            }
            (Phase::Talking, false)
                if reaches_log
                    && actor.profile.talks == Talks::Always
                    && actor
                        .profile
                        .voices
                        .iter()
                        .any(|voice| !voice.entry().done.is_empty()) =>
            {
                0.4
            }
            (Phase::Talking, true) => 0.2,
            (Phase::Complained, true) => 0.01,
            (Phase::Complained, false) => 0.1,
            (Phase::Fatal, _) => 0.1 * actor.risk().min(0.1),
            _ => 1.0,
        }
    }

    /// How likely a command that fails is to leave the log in this phase.
    fn seen_failing(&self, actor: &Actor, phase: Phase) -> f64 {
        let unheard = match actor.place.stderr_hidden {
            true => 0.6,
            false if self.error_is_missing => 0.1,
            false => 0.002,
        };
        let (silent, in_other_words) = (
            actor.profile.fails_silently.max(unheard),
            (1.0 - actor.profile.errors_cover).max(0.02),
        );
        match phase {
            Phase::Silent => silent,
            Phase::Talking | Phase::Tracing | Phase::Mimicking => silent.max(0.2 * in_other_words),
            Phase::Finished => 0.01,
            Phase::Complained => in_other_words.max(unheard),
            _ => 1.0,
        }
    }

    /// The chance that the shell gives up at this command, where the log cannot show it.
    fn abort_risk(&self, site: SiteId) -> f64 {
        let (subject, command) = (self.subject, self.subject.command(site));
        let is_unset = |name: &str| {
            !subject.script.variables.contains_key(name)
                && !subject.script.text().contains(&format!("{name}="))
                && !subject.script.text().contains(&format!("for {name} "))
        };
        let has_carriage_return = command
            .words
            .last()
            .and_then(|word| word.literal())
            .is_some_and(|word| word.ends_with('\r'));
        match command.program() {
            Some("set") if has_carriage_return => 0.9,
            Some("set")
                if subject
                    .script
                    .command_text(subject.site(site).command)
                    .contains("pipefail")
                    && subject.exit_code() == Some(2) =>
            {
                0.01
            }
            _ if proof::can_fail_to_expand(subject, site)
                && command
                    .variables()
                    .any(|name| name.parse::<u8>().is_err() && is_unset(name)) =>
            {
                0.004
            }
            _ => 0.0,
        }
    }
}
