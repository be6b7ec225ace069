//! The model behind the probabilities: how likely each command is to fail, and how well each line
//! of output fits it.

use rustc_hash::FxHashSet;

use super::shell_lines::ShellLines;
use crate::blame::command_model::{CommandModel, CommandModels};
use crate::blame::evidence::{Evidence, Observations};
use crate::blame::graph::{Completion, Edge, Sink, SiteId, Traced};
use crate::blame::output::classify::{Attribution, LineClassifier, LineKind};
use crate::blame::output::groups::{self, LineGroup};
use crate::blame::viterbi::{EntryWeights, LineRole, Phase, Running, Scorer};
use crate::grammar::weights::blame::{failure, message, order, record, risk, success};
use crate::log::Coverage;
use crate::shell::Builtin;
use crate::shell::syntax::Word;
use crate::tools::Talks;

pub struct Odds<'a> {
    evidence: &'a Evidence<'a>,
    models: &'a CommandModels,
    pub classifier: LineClassifier<'a>,
    pub groups: Observations<LineGroup>,
    /// Only the last lines are shown and none is an error, so later output may have pushed it out.
    error_is_missing: bool,
    has_error: bool,
    /// The command models in whose words some error is.
    with_own_error: FxHashSet<usize>,
}

impl<'a> Odds<'a> {
    pub fn new(evidence: &'a Evidence<'a>, models: &'a CommandModels) -> Self {
        let classifier = LineClassifier::new(&models.all);
        let groups = groups::groups(evidence, &models.all, &classifier);
        let mut items = groups.items.iter();
        let has_error = groups.items.iter().any(|group| group.item.is_error());
        let is_calm = !has_error && items.all(|group| group.item.class.is_some());
        let errors = groups
            .items
            .iter()
            .filter_map(|group| group.item.class.as_ref())
            .filter(|class| class.is_error);
        let own = errors
            .flat_map(|class| &class.attributions)
            .filter(|to| matches!(to.attribution, Attribution::Own | Attribution::Variant));
        Self {
            with_own_error: own.map(|to| to.model).collect(),
            evidence,
            models,
            classifier,
            groups,
            has_error,
            error_is_missing: evidence.coverage == Coverage::Tail && is_calm,
        }
    }
}

impl Scorer for Odds<'_> {
    fn observations(&self) -> usize {
        self.groups.items.len()
    }

    fn gap(&self, observation: usize) -> Option<f64> {
        self.groups.gap(observation)
    }

    fn goes_on_unseen(&self, phase: Phase) -> f64 {
        if phase == Phase::Fatal {
            order::RECOVERS
        } else {
            1.0
        }
    }

    fn enter(&self, site: SiteId) -> EntryWeights {
        self.evidence.entry(site, record::MISSING, record::NO_TRACE)
    }

    fn observe(
        &self,
        observation: usize,
        running: Running,
        mut step: impl FnMut(Phase, f64, LineRole),
    ) {
        let Running { site, phase, .. } = running;
        let (group, model) = (&self.groups[observation], self.models.at(site));
        if let Some(written) = self.evidence.shell_wrote(group.lines.start) {
            let lines = ShellLines {
                evidence: self.evidence,
                model,
                site,
                phase,
            };
            return lines.observe(written, step);
        }
        step(phase, self.weight_as_stray(group, running), LineRole::None);
        let fit = group.fits[self.models.index(site)];
        let is_too_soon = group.is_sudden
            && model.profile.risk >= order::SLOW_RISK
            && model.setting.pipeline.is_none()
            && !self.evidence.records.are_present;
        let is_mistimed = match phase {
            Phase::Silent => is_too_soon,
            _ => group.starts_over,
        };
        let weight = f64::from(fit.weight) * if is_mistimed { order::MISTIMED } else { 1.0 };
        after_printing(phase, fit.kind, |next, factor, role| {
            step(next, weight * factor, role)
        });
    }

    fn leave(&self, site: SiteId, phase: Phase, edge: &Edge) -> f64 {
        let (evidence, model) = (self.evidence, self.models.at(site));
        let (in_background, fails) = (
            evidence.site(site).around.in_background,
            model.failure_weight(),
        );
        let weight = match (phase, edge.on) {
            (Phase::Untraced, _) => 0.0,
            (_, Completion::Success) if in_background => 1.0,
            (Phase::Reported, Completion::Success)
            | (Phase::Aborted, Completion::Success | Completion::Failure) => 0.0,
            (Phase::Reported, Completion::Abort) if !evidence.is_special_builtin(site) => 0.0,
            (Phase::Reported | Phase::Aborted, _) => {
                (fails * message::NAMED_TIMES).clamp(message::NAMED_LEAST, message::NAMED_MOST)
            }
            (_, Completion::Success) => model.success_weight() * self.seen_succeeding(site, phase),
            (_, Completion::Failure) if evidence.command(site).is(Builtin::False) => 1.0,
            (_, Completion::Failure) if self.waits_for_job(site) && self.has_error => {
                risk::WAITED_JOB
            }
            (_, Completion::Failure) if self.waits_for_job(site) => {
                risk::WAITED_JOB * failure::UNHEARD
            }
            (_, Completion::Failure) if self.is_error_replayed(site) => {
                (fails * failure::REPLAYED).min(1.0)
            }
            (_, Completion::Failure) => fails * self.seen_failing(model, phase),
            (_, Completion::Abort) if evidence.can_end_shell_unheard(site) => {
                failure::ENDS_SHELL * fails * self.seen_failing(model, phase)
            }
            (Phase::Unseen, Completion::Abort) => self.abort_risk(site),
            (_, Completion::Abort) => 0.0,
        };
        weight * risk::SURPRISE.powi(edge.surprises.into())
    }
}

/// The phases that a command's own line can lead to.
fn after_printing(phase: Phase, kind: LineKind, mut step: impl FnMut(Phase, f64, LineRole)) {
    use {LineRole::*, Phase::*};
    match (phase, kind) {
        (Untraced | Reported | Aborted, _) => step(phase, order::OUTSIDE_RUN, None),
        (Finished, LineKind::Fatal) => step(Fatal, order::REOPENED, Error),
        (Finished, LineKind::Complaint) => step(Complained, order::ERROR_AFTER_SUCCESS, Error),
        (Finished, LineKind::Progress) => {
            step(Talking, order::REOPENED, Output);
            step(phase, order::PROGRESS_AFTER_SUCCESS, Output);
        }
        (_, LineKind::Fatal) => step(Fatal, 1.0, Error),
        (Fatal, LineKind::Complaint) => step(phase, 1.0, Output),
        (_, LineKind::Complaint) => step(Complained, 1.0, Error),
        (Finished | Complained | Fatal, LineKind::Plain) => step(phase, 1.0, Output),
        // It may be tidying up after the error, or have got over it.
        (Complained | Fatal, LineKind::Progress | LineKind::Done) => {
            let next = if kind == LineKind::Done {
                Finished
            } else {
                Talking
            };
            let recovers = if phase == Fatal {
                order::RECOVERS
            } else {
                order::PROGRESS_AFTER_ERROR
            };
            step(phase, order::PROGRESS_AFTER_ERROR, Output);
            step(next, recovers, Output);
        }
        (_, LineKind::Done) => step(Finished, 1.0, Output),
        (Tracing | AmbiguousTrace, _) => step(phase, 1.0, Output),
        _ => step(Talking, 1.0, Output),
    }
}

impl Odds<'_> {
    pub fn has_own_error(&self, site: SiteId) -> bool {
        self.with_own_error.contains(&self.models.index(site))
    }

    fn is_error_replayed(&self, site: SiteId) -> bool {
        let around = &self.evidence.site(site).around;
        around.stderr_hidden && !around.stderr_discarded && self.has_own_error(site)
    }

    fn waits_for_job(&self, site: SiteId) -> bool {
        !self.evidence.graph.background_commands.is_empty()
            && self.evidence.command(site).is(Builtin::Wait)
    }

    /// How likely some other command is to print these lines while this one runs.
    fn weight_as_stray(&self, group: &LineGroup, running: Running) -> f64 {
        let model = self.models.at(running.site);
        let stray = match running.phase {
            _ if self.waits_for_job(running.site) => order::FROM_PIPELINE,
            Phase::Reported | Phase::Aborted if !group.is_error() => order::STRAY_AFTER_MESSAGE,
            _ if group.is_from_trap => order::STRAY_FROM_TRAP,
            Phase::Fatal if !group.is_error() => order::STRAY_AFTER_ERROR,
            _ if self.evidence.records.are_present => order::STRAY_WITH_TRACE,
            _ => order::STRAY,
        };
        let beside = model
            .setting
            .pipeline
            .map(|index| group.pipeline_fits[index]);
        stray.max(f64::from(beside.unwrap_or(0.0)) * order::FROM_PIPELINE)
    }

    /// How likely a command that succeeds is to leave the log in this phase.
    fn seen_succeeding(&self, site: SiteId, phase: Phase) -> f64 {
        let model = self.models.at(site);
        let is_seen_to_run =
            self.evidence.records.are_present && self.evidence.site(site).traced == Traced::Yes;
        match (phase, model.is_quiet()) {
            (Phase::Silent | Phase::Talking, false)
                if model.setting.stdout == Sink::Log && !is_seen_to_run =>
            {
                self.expected_to_print(site, phase)
            }
            (Phase::Talking, true) => success::QUIET_BUT_TALKED,
            (Phase::Complained, true) => success::QUIET_BUT_COMPLAINED,
            (Phase::Complained, false) => success::COMPLAINED,
            (Phase::Fatal, _) => success::AFTER_FATAL * model.risk().min(success::AFTER_FATAL_RISK),
            _ => 1.0,
        }
    }

    /// The same, where only its output can show that it ran.
    fn expected_to_print(&self, site: SiteId, phase: Phase) -> f64 {
        let CommandModel {
            profile,
            setting,
            prints,
            ..
        } = self.models.at(site);
        let always_talks = profile.talks == Talks::Always;
        let is_echo = self
            .evidence
            .command(site)
            .builtin()
            .is_some_and(Builtin::prints);
        let has_closing_line = || {
            profile
                .patterns
                .iter()
                .any(|block| !block.entry().done.is_empty())
        };
        match phase {
            Phase::Silent if !prints.is_empty() && setting.in_trap => success::SILENT_ECHO_IN_TRAP,
            Phase::Silent if !prints.is_empty() => success::SILENT_ECHO,
            Phase::Silent if setting.pipeline.is_some() => success::SILENT_IN_PIPELINE,
            Phase::Silent if always_talks && !is_echo => success::SILENT_TALKER,
            _ if profile.runs_anything => success::UNMARKED_END,
            Phase::Talking if always_talks && has_closing_line() => success::NO_CLOSING_LINE,
            _ => 1.0,
        }
    }

    /// How likely a command that fails is to leave the log in this phase.
    fn seen_failing(&self, model: &CommandModel, phase: Phase) -> f64 {
        let unheard = match model.setting.stderr_hidden {
            true => failure::UNHEARD_WHEN_HIDDEN,
            false if self.error_is_missing => failure::UNHEARD_IN_TAIL,
            false => failure::UNHEARD,
        };
        let silent = model.profile.fails_silently.max(unheard);
        let in_other_words = (1.0 - model.profile.errors_cover).max(failure::OTHER_WORDS);
        match phase {
            Phase::Silent => silent,
            Phase::Talking | Phase::Tracing | Phase::AmbiguousTrace => {
                silent.max(failure::SOUNDS_HARMLESS * in_other_words)
            }
            Phase::Finished => failure::AFTER_SUCCESS,
            Phase::Complained => in_other_words.max(unheard),
            _ => 1.0,
        }
    }

    /// The chance that the shell gives up at this command, where the log cannot show it.
    fn abort_risk(&self, site: SiteId) -> f64 {
        let (evidence, command) = (self.evidence, self.evidence.command(site));
        let mut words = command.words.iter().filter_map(Word::literal);
        let is_unset = |name: &str| name.parse::<u8>().is_err() && !evidence.is_ever_set(name);
        match command.is(Builtin::Set) {
            true if words.clone().any(|word| word.ends_with('\r')) => failure::SET_WITH_CRLF,
            true if evidence.exit_code() == Some(2) && words.any(|word| word == "pipefail") => {
                failure::NO_PIPEFAIL
            }
            _ if evidence.can_fail_to_expand(site) && command.variables().any(is_unset) => {
                failure::UNSET_VARIABLE
            }
            _ => 0.0,
        }
    }
}
