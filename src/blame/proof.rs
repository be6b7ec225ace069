//! The model behind `proven`. It knows only the shell's rules, the trace and the shell's messages,
//! and holds every command equally likely to fail.
//!
//! No log rules out that a child printed lines just like the script's own, so a weight here says how
//! great a coincidence a run needs. A command is proven when every rival needs a far greater one.

use super::alignment::{DAMAGE, enter, observe};
use super::graph::{Code, Edge, Ending, Outcome, Purpose, SiteId, Traced};
use super::search::{Bearing, Model, Phase};
use super::subject::{Observed, Subject};
use crate::log::Coverage;
use crate::shell::syntax::{Kind, Part};

/// A rival at least this much less likely than the best run is ruled out.
pub const RULED_OUT: f64 = 1e-3;
const MAX_OBSERVATIONS: usize = 6000;

pub struct Proof<'a> {
    subject: &'a Subject<'a>,
    pub observed: Vec<Observed<usize>>,
    last_gap: Option<f64>,
}

impl<'a> Proof<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        // A trace with nothing missing keeps the search to a few sites at a time.
        let is_narrow = subject.coverage == Coverage::Whole
            && subject.from_shell.len() <= MAX_OBSERVATIONS
            && !subject.lines.iter().any(|line| line.after_gap)
            && subject
                .graph
                .sites
                .iter()
                .filter(|site| site.traced != Traced::Yes)
                .count()
                < 100;
        let limit = if is_narrow {
            MAX_OBSERVATIONS
        } else {
            MAX_OBSERVATIONS.min(subject.affordable())
        };
        let (observed, last_gap) = subject.observed(
            subject.from_shell.iter().map(|(line, _)| *line).collect(),
            limit,
            1.0,
            |_| false,
        );
        Self {
            subject,
            observed,
            last_gap,
        }
    }

    pub fn allows(&self, ending: Ending) -> bool {
        match (ending, self.subject.exit, self.subject.exit_code()) {
            (Ending::Passed, exit, _) => exit.is_none(),
            (
                Ending::Failed {
                    code: Code::Fixed(fixed),
                    ..
                },
                _,
                Some(actual),
            ) => fixed == actual,
            (_, exit, _) => exit.is_some(),
        }
    }
}

impl Model for Proof<'_> {
    fn observations(&self) -> usize {
        self.observed.len()
    }

    fn gap(&self, observation: usize) -> Option<f64> {
        self.observed
            .get(observation)
            .map_or(self.last_gap, |observed| observed.gap)
    }

    fn enter(&self, site: SiteId) -> (f64, f64) {
        enter(self.subject, site, DAMAGE, 1.0)
    }

    fn observe(
        &self,
        observation: usize,
        site: SiteId,
        phase: Phase,
        step: impl FnMut(Phase, f64, Bearing),
    ) {
        if let Some(written) = self.subject.shell_wrote(self.observed[observation].item) {
            observe(self.subject, written, site, phase, step);
        }
    }

    fn leave(&self, site: SiteId, phase: Phase, edge: &Edge) -> f64 {
        let (place, actor) = (&self.subject.site(site).place, self.subject.actor(site));
        let unheard_redirect = place.stderr_hidden && actor.redirect_risk > 0.0;
        let possible = match (phase, edge.on) {
            (Phase::Untraced, outcome) => outcome == Outcome::Failure && unheard_redirect,
            (Phase::Aborted, outcome) => outcome == Outcome::Abort,
            (Phase::Reported, Outcome::Success) => place.in_background,
            (Phase::Reported, Outcome::Abort) => is_special_builtin(self.subject, site),
            (Phase::Reported | Phase::Unseen, _) | (_, Outcome::Success) => true,
            (_, Outcome::Failure) => actor.purpose != Purpose::Internal || unheard_redirect,
            (_, Outcome::Abort) => {
                ends_shell_unheard(self.subject, site)
                    || place.stderr_hidden && can_fail_to_expand(self.subject, site)
            }
        };
        f64::from(u8::from(possible))
    }
}

/// A POSIX shell does not survive their errors.
pub fn is_special_builtin(subject: &Subject, site: SiteId) -> bool {
    let special = [
        ".", ":", "eval", "exec", "exit", "export", "local", "readonly", "return", "set", "shift",
        "source", "trap", "unset",
    ];
    subject
        .command(site)
        .program()
        .is_some_and(|program| special.contains(&program))
}

/// A signal can end the shell anywhere, and text that it evaluates can call `exit`.
pub fn ends_shell_unheard(subject: &Subject, site: SiteId) -> bool {
    let signalled = subject
        .exit_code()
        .is_some_and(|code| matches!(code, 129..=140 | 142..=159));
    subject.site(site).purpose == Purpose::Run
        && (signalled
            || subject.command(site).program().map_or(
                matches!(subject.command(site).kind, Kind::Simple | Kind::Unparsed),
                |program| matches!(program, "." | "source" | "eval"),
            ))
}

pub fn can_fail_to_expand(subject: &Subject, site: SiteId) -> bool {
    let command = subject.command(site);
    let is_required = |part: &Part| matches!(part, Part::Unknown { required: true, .. });
    let is_plain = |part: &Part| matches!(part, Part::Variable(_));
    command
        .all_words()
        .flat_map(|word| &word.parts)
        .any(|part| is_required(part) || subject.site(site).options.nounset && is_plain(part))
}
