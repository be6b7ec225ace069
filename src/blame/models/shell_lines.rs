//! The odds that a command takes what the shell itself wrote: a trace record or a message.

use crate::blame::callee::Callee;
use crate::blame::command_model::CommandModel;
use crate::blame::evidence::{Evidence, FromShell};
use crate::blame::graph::{Purpose, SiteId};
use crate::blame::messages::Message;
use crate::blame::records::{Neighbour, TraceRecord};
use crate::blame::viterbi::{LineRole, Phase};
use crate::grammar::weights::blame::{message, record};
use crate::shell::xtrace::Fit;

/// A command, and what has been seen of it.
pub struct ShellLines<'a> {
    pub evidence: &'a Evidence<'a>,
    pub model: &'a CommandModel,
    pub site: SiteId,
    pub phase: Phase,
}

impl ShellLines<'_> {
    pub fn observe(&self, written: &FromShell, mut step: impl FnMut(Phase, f64, LineRole)) {
        let record = match written {
            FromShell::Record(record) => record,
            FromShell::Message(message) => {
                if let Some((next, fit)) = message.after(self.evidence.site(self.site), self.phase)
                {
                    step(next, fit.weight(), LineRole::Error);
                }
                return step(self.phase, self.message_from_child(message), LineRole::None);
            }
        };
        if self.phase == Phase::Untraced {
            step(Phase::Silent, self.as_own(record), LineRole::Record);
        }
        if self.evidence.may_be_late(record, self.site) {
            step(self.phase, record::LATE_CHILD, LineRole::None);
        }
        let (next, weight) = self.as_another(record);
        let start = if next == self.phase {
            1.0
        } else {
            record::CHILD_STARTS
        };
        step(next, weight * start, LineRole::None);
    }

    fn as_own(&self, record: &TraceRecord) -> f64 {
        let starts_pipeline = self.model.purpose == Purpose::PipelineStart;
        match self.evidence.own_fit(record, self.site) {
            Some(Fit::Exact) => 1.0,
            Some(Fit::Partial) => record::PARTIAL,
            _ if starts_pipeline && !record.is_scripts_own => record::SHUFFLED,
            _ => 0.0,
        }
    }

    fn as_another(&self, record: &TraceRecord) -> (Phase, f64) {
        let is_waiting = self.phase == Phase::Untraced;
        let weight = match self.evidence.neighbour(record, self.site, is_waiting) {
            Some(Neighbour::Assignment | Neighbour::BackgroundJob) => 1.0,
            Some(Neighbour::PipelineMember) => record::FROM_PIPELINE,
            _ if record.is_doubtful => record::DOUBTFUL,
            Some(Neighbour::Rerouted) => record::OUT_OF_TURN,
            None if !is_waiting || self.evidence.command(self.site).hides_commands => {
                return self.as_printed(record);
            }
            _ if record.is_scripts_own => record::OUT_OF_PLACE,
            _ => record::DOUBTFUL,
        };
        (self.phase, weight)
    }

    /// The command itself printed it: a child's trace, or output that looks like one.
    fn as_printed(&self, record: &TraceRecord) -> (Phase, f64) {
        let (model, phase, command) = (self.model, self.phase, self.evidence.command(self.site));
        let is_expected = self.evidence.shows_its_commands(self.site);
        let may_print = is_expected
            || model.profile.runs_anything
            || !model.is_quiet() && model.prints.is_empty();
        let is_first = matches!(phase, Phase::Silent | Phase::Talking);
        let entering = |next| if is_first { next } else { phase };
        let (starts_tracing, same_when_tracing) = match self.evidence.callee(self.site) {
            Callee::Script => (record::SCRIPT_TRACES, record::SAME_IN_TRACING_SCRIPT),
            Callee::Unknown => (record::PROGRAM_TRACES, record::SAME_IN_TRACING_PROGRAM),
            _ => (record::PROGRAM_TRACES, record::SAME_AS_SCRIPT),
        };
        // An argument with a line break in it makes the record go on over further lines.
        let mut words = command.all_words();
        let may_span_lines =
            words.any(|word| word.literal().is_none_or(|text| text.contains('\n')));
        let is_tracing = matches!(phase, Phase::Tracing | Phase::AmbiguousTrace);
        match (record.is_scripts_own, may_print) {
            (true, false) => (phase, record::OUT_OF_PLACE),
            // `++ make`, from bash's `eval`, is no coincidence.
            (true, true) if is_expected && record.depth > 1 => (phase, 1.0),
            (true, true) if is_tracing => (phase, same_when_tracing),
            (true, true) if is_expected => (phase, record::SAME_AS_SCRIPT),
            (true, true) => (
                entering(Phase::AmbiguousTrace),
                record::SAME_AS_SCRIPT * starts_tracing,
            ),
            (false, false) if may_span_lines || model.setting.pipeline.is_some() || !is_first => {
                (phase, 1.0)
            }
            (false, false) => (Phase::Tracing, record::FROM_QUIET_COMMAND),
            // A record that the script cannot write shows that the child does trace, so what was
            // paid for assuming it is given back.
            (false, true)
                if phase == Phase::AmbiguousTrace
                    && model.profile.runs_anything
                    && !record.is_garbled =>
            {
                (
                    Phase::Tracing,
                    same_when_tracing / (record::SAME_AS_SCRIPT * starts_tracing),
                )
            }
            (false, true) => (entering(Phase::Tracing), 1.0),
        }
    }

    /// Under `make`, `/bin/sh: 1: cc: not found` is from a shell of the same name as the script's.
    fn message_from_child(&self, message: &Message) -> f64 {
        let runs_nothing = self.model.is_quiet() && !self.model.profile.runs_anything;
        let has_company = self.model.setting.pipeline.is_some()
            || !self.evidence.graph.background_commands.is_empty();
        let weight = match message.names_line {
            _ if has_company => message::FROM_CHILD,
            _ if runs_nothing || self.phase == Phase::Untraced => message::FROM_NOWHERE,
            true => message::FROM_CHILD_ON_LINE,
            false => message::FROM_CHILD,
        };
        let mut fits = message.fits.iter();
        match fits.all(|fit| fit.weight() < message::POOR_FIT) {
            true => (weight * message::POOR_FIT_TIMES).min(1.0),
            false => weight,
        }
    }
}
