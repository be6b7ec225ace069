//! How a command takes what the shell itself wrote: a trace record or a message. Both models use this.

use super::graph::{Purpose, SiteId, Traced};
use super::message::{Message, Stage};
use super::search::{Bearing, Phase};
use super::subject::{FromShell, Subject};
use super::trace::Record;
use crate::shell::is_shell;
use crate::shell::syntax::Kind;
use crate::shell::xtrace::Fit;

/// Something that the shell's rules do not allow, but a damaged log could show.
pub const DAMAGE: f64 = 1e-4;

/// A child that has shown no trace so far starts one.
const CHILD_TRACES: f64 = 2e-3;

/// A child that traces writes a record that one of the script's commands could have written.
const SAME_RECORD: f64 = 0.08;

/// The weights of waiting for a record and of going without one, when there is a trace and when there is none.
pub fn enter(subject: &Subject, site: SiteId, missing: f64, absent: f64) -> (f64, f64) {
    match (subject.site(site).traced, subject.trace.is_present) {
        (Traced::No, _) | (Traced::Maybe, false) => (0.0, 1.0),
        (Traced::Maybe, true) => (1.0, 1.0),
        (Traced::Yes, true) => (1.0, missing),
        (Traced::Yes, false) => (1.0, absent),
    }
}

pub fn observe(
    subject: &Subject,
    written: &FromShell,
    site: SiteId,
    phase: Phase,
    step: impl FnMut(Phase, f64, Bearing),
) {
    match written {
        FromShell::Record(record) => observe_record(subject, record, site, phase, step),
        FromShell::Message(message) => observe_message(subject, message, site, phase, step),
    }
}

fn observe_record(
    subject: &Subject,
    record: &Record,
    id: SiteId,
    phase: Phase,
    mut step: impl FnMut(Phase, f64, Bearing),
) {
    let (site, command, actor) = (subject.site(id), subject.command(id), subject.actor(id));
    let fit = |command| subject.trace.fit(record, command);
    let race = site
        .place
        .race
        .map_or(&[][..], |race| &subject.graph.races[race]);
    let best_in_race = race.iter().filter_map(|&member| fit(member)).max();

    if phase == Phase::Untraced {
        let may_be_deep = !site.place.substituted_into.is_empty()
            || site.place.in_trap
            || site.purpose == Purpose::Race;
        let weight = match if site.purpose == Purpose::Race {
            best_in_race.map(|fit| if fit == Fit::Extra { Fit::Exact } else { fit })
        } else {
            fit(site.command)
        } {
            _ if record.depth > 1 && !may_be_deep => 0.0,
            Some(Fit::Exact) => 1.0,
            Some(Fit::Partial) => 0.2,
            // The records of a pipeline's members can be shuffled into each other.
            _ if site.purpose == Purpose::Race && !record.is_scripts_own => 0.3,
            _ => 0.0,
        };
        step(Phase::Silent, weight, Bearing::Record);
    }

    let is_extra = |command| {
        fit(command) == Some(Fit::Extra)
            || fit(command) == Some(Fit::Exact)
                && command != site.command
                && subject.trace.has_extra_records(command)
    };
    let repeats = fit(site.command) == Some(Fit::Exact)
        && command.kind != Kind::Simple
        && subject.trace.has_extra_records(site.command);
    let is_floating = subject
        .graph
        .floating
        .iter()
        .any(|&job| fit(job).is_some_and(|fit| fit != Fit::Partial));
    if is_extra(site.command)
        || site.place.substituted_into.iter().copied().any(is_extra)
        || is_floating
        || repeats && phase != Phase::Untraced
    {
        return step(phase, 1.0, Bearing::None);
    }
    if best_in_race.is_some_and(|fit| fit != Fit::Partial) && phase != Phase::Untraced {
        return step(phase, 0.7, Bearing::None);
    }
    if record.is_doubtful {
        return step(phase, 0.3, Bearing::None);
    }

    // What is left came from the command itself: a child's trace, or output that looks like one.
    let is_expected = command.hides_commands || shows_its_commands(subject, id);
    if phase == Phase::Untraced && !command.hides_commands {
        return step(
            phase,
            if record.is_scripts_own {
                DAMAGE * SAME_RECORD
            } else {
                0.3
            },
            Bearing::None,
        );
    }
    let has_open_words = command
        .all_words()
        .any(|word| word.literal().is_none_or(|text| text.contains('\n')));
    let may_print =
        is_expected || actor.profile.runs_anything || !actor.is_quiet() && actor.prints.is_empty();
    let is_new = matches!(phase, Phase::Silent | Phase::Talking);
    let (next, weight) = match (record.is_scripts_own, may_print) {
        (true, false) => (phase, DAMAGE * SAME_RECORD),
        (true, true) if is_expected || matches!(phase, Phase::Tracing | Phase::Mimicking) => {
            (phase, SAME_RECORD)
        }
        (true, true) => (
            if is_new { Phase::Mimicking } else { phase },
            SAME_RECORD * CHILD_TRACES,
        ),
        // Paid once: however many lines it prints, the surprise is that it prints at all.
        (false, false) if has_open_words || !race.is_empty() || phase == Phase::Tracing => {
            (phase, 1.0)
        }
        (false, false) => (
            if is_new { Phase::Tracing } else { phase },
            if is_new { 0.05 } else { 1.0 },
        ),
        // That it traces is no longer a coincidence.
        (false, true)
            if phase == Phase::Mimicking && actor.profile.runs_anything && !record.is_garbled =>
        {
            (Phase::Tracing, 1.0 / CHILD_TRACES)
        }
        (false, true) => (if is_new { Phase::Tracing } else { phase }, 1.0),
    };
    step(next, weight, Bearing::None);
}

fn observe_message(
    subject: &Subject,
    message: &Message,
    site: SiteId,
    phase: Phase,
    mut step: impl FnMut(Phase, f64, Bearing),
) {
    let (command, actor) = (subject.site(site).command, subject.actor(site));
    let fit = message
        .fits
        .binary_search_by_key(&command, |fit| fit.0)
        .ok()
        .map(|index| message.fits[index]);
    if let Some((_, stage, weight)) = fit.filter(|_| actor.purpose != Purpose::Race) {
        match (stage, phase) {
            (Stage::Expansion, Phase::Untraced | Phase::Silent) => {
                step(Phase::Aborted, weight, Bearing::Cue)
            }
            (Stage::Expansion, _) | (Stage::Execution, Phase::Untraced) => {}
            _ => step(Phase::Reported, weight, Bearing::Cue),
        }
    }
    // A child's shell has the same name as the script's, and can stumble over the same thing.
    let best = message.fits.iter().map(|fit| fit.2).fold(0.0, f64::max);
    let from_child = match (
        actor.is_quiet() && !actor.profile.runs_anything || phase == Phase::Untraced,
        message.names_line,
    ) {
        _ if subject.site(site).place.race.is_some() || !subject.graph.floating.is_empty() => 0.01,
        (true, _) => DAMAGE,
        (false, true) => 5e-4,
        (false, false) => 0.01,
    };
    step(
        phase,
        if best < 0.1 {
            (from_child * 100.0_f64).min(1.0)
        } else {
            from_child
        },
        Bearing::None,
    );
}

/// It is sourced or evaluated, or is a shell that is told to trace.
fn shows_its_commands(subject: &Subject, site: SiteId) -> bool {
    let words = &subject.site(site).words.words;
    let traces = || {
        words
            .windows(2)
            .any(|pair| is_shell(&pair[0]) && pair[1].starts_with('-') && pair[1].contains('x'))
    };
    subject.site(site).purpose == Purpose::Run
        && (matches!(
            subject.command(site).program(),
            Some("." | "source" | "eval")
        ) || traces())
}
