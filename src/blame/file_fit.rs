//! Whether the script files that were read can be the ones that were built.

use super::callee::Callee;
use super::evidence::{Evidence, FromShell};
use super::graph::{SiteId, Traced};
use super::inference::Inference;
use super::records::TraceRecord;
use super::viterbi::{Phase, Visit};
use crate::log::Coverage;
use crate::script::Provenance;
use crate::shell::message::Complaint;
use crate::shell::xtrace::TraceLine;
use crate::shell::{Builtin, SourceId};

#[derive(Debug, Clone, Copy, Default)]
pub struct FileFit {
    /// A file that the log contradicts.
    pub changed: Option<SourceId>,
    /// The culprit may have been followed by a command that its file no longer has, or the run
    /// passes through a file that only its name speaks for.
    pub is_unsure: bool,
    /// The log shows the culprit itself, and nothing foreign after it.
    pub shows_culprit: bool,
}

pub fn of(inference: &Inference, culprit: SiteId, is_misfit: bool) -> FileFit {
    let (evidence, script) = (inference.evidence, inference.evidence.script);
    if !script.has_files() {
        return FileFit::default();
    }
    let run = inference.traced_run(evidence.site(culprit).blamed());
    let run = run.unwrap_or_default();
    let source = |visit: &Visit| evidence.site(visit.site).source;
    let in_files = || run.iter().filter(|it| source(it) != SourceId::STEP);
    let is_seen = |visit: &Visit| visit.record().is_some() || visit.error().is_some();

    let lacks_record = |visit: &&Visit| {
        evidence.site(visit.site).traced == Traced::Yes
            && !is_seen(visit)
            && visit.phase != Phase::Unseen
    };
    let broken = in_files().find(lacks_record).or(in_files().next_back());
    let broken = broken.filter(|_| is_misfit).map(source);
    let edited = in_files().find(|it| contradicts(inference, it)).map(source);

    let is_unconfirmed = |visit: &Visit| {
        let file = script.file(source(visit));
        let is_unseen =
            || !in_files().any(|other| source(other) == source(visit) && is_seen(other));
        file.is_some_and(|it| {
            it.doubt.is_some() || matches!(it.provenance, Provenance::Assumed(_)) && is_unseen()
        })
    };
    let at = inference.last_visit(&run, evidence.site(culprit).command);
    let mut rest = run[at.unwrap_or(0)..].iter();
    let goes_on =
        rest.any(|it| source(it) != SourceId::STEP && foreign(inference, it).next().is_some());
    let mut firsts = run.chunk_by(|one, next| source(one) == source(next));
    FileFit {
        changed: (named_in_vain(evidence).or(edited).or(broken))
            .or_else(|| traced_otherwise(evidence, culprit)),
        is_unsure: goes_on
            || at.is_some_and(|at| rests_on_line_number(inference, &run[at]))
            || firsts.any(|visits| is_unconfirmed(&visits[0])),
        shows_culprit: !goes_on && at.is_some_and(|at| is_seen(&run[at])),
    }
}

/// The last records of a visit, if no command of the script can have written them. Where one of the
/// script's own comes after them, a child may have traced all of the visit so far.
fn foreign<'a>(
    inference: &'a Inference,
    visit: &Visit,
) -> impl Iterator<Item = &'a TraceRecord<'a>> {
    let lines = inference.proof.lines.items[visit.since()..visit.until].iter();
    let own = inference.record_line(visit);
    let later = lines.rev().take_while(move |line| Some(line.item) != own);
    let records = later.filter_map(|line| inference.evidence.record_at(line.item));
    records
        .take_while(|it| !it.is_scripts_own)
        .filter(|it| !it.is_doubtful && !it.is_garbled)
}

/// Its record has other words than the file gives it, or another record follows that it cannot have
/// caused: `+ cd /src` starts no `+ patch -p1`.
fn contradicts(inference: &Inference, visit: &Visit) -> bool {
    let (evidence, site) = (inference.evidence, inference.evidence.site(visit.site));
    let Some(own) = inference
        .record_line(visit)
        .and_then(|line| evidence.record_at(line))
    else {
        return false;
    };
    let runs_alone = site.traced == Traced::Yes
        && site.is_command()
        && evidence.graph.background_commands.is_empty()
        && !evidence.may_be_late(own, visit.site);
    let starts_nothing =
        evidence.callee(visit.site) == Callee::Leaf && inference.models.at(visit.site).is_quiet();
    let mut foreign = foreign(inference, visit);
    runs_alone
        && (evidence.records.starts_otherwise(own, site.command)
            || starts_nothing && foreign.any(|it| it.depth == own.depth))
}

/// `line 3: cd: /a: No such file` fits any `cd "$B"` that an edit has moved to line 3.
fn rests_on_line_number(inference: &Inference, visit: &Visit) -> bool {
    let (evidence, site) = (inference.evidence, inference.evidence.site(visit.site));
    let is_on_disk = (evidence.script.file(site.source))
        .is_some_and(|it| it.provenance.project_file().is_some());
    let said = visit
        .error()
        .and_then(|at| evidence.shell_wrote(inference.proof.lines[at]));
    let command = evidence.command(visit.site);
    let has_open_operand = command.builtin().is_some()
        && command
            .words
            .last()
            .is_some_and(|it| it.literal().is_none());
    let is_vague = matches!(said, Some(FromShell::Message(it)) if has_open_operand || !it.spells_out(site.command));
    is_on_disk && is_vague && visit.record().is_none()
}

/// The culprit's file, if it must have traced, and the whole trace is of commands that it lacks.
fn traced_otherwise(evidence: &Evidence, culprit: SiteId) -> Option<SourceId> {
    let site = evidence.site(culprit);
    let is_missed = site.source != SourceId::STEP
        && site.traced == Traced::Yes
        && evidence.coverage == Coverage::Whole
        && !evidence.records.are_present;
    let mut lines = evidence.lines.iter();
    (is_missed && lines.any(|it| TraceLine::parse(it.text).is_some())).then_some(site.source)
}

/// The file that the shell's last message names, if it has no such command on that line.
fn named_in_vain(evidence: &Evidence) -> Option<SourceId> {
    let script = evidence.script;
    let mut back = evidence.lines.iter().enumerate().rev();
    let (index, last) =
        back.find(|(_, it)| !it.text.trim().is_empty() && TraceLine::parse(it.text).is_none())?;
    let said = script.message(last.text)?;
    let (source, _) = (script.files())
        .find(|&(id, _)| said.file.is_some_and(|name| script.is_named(id, name)))?;
    let is_placed = match evidence.shell_wrote(index) {
        Some(FromShell::Message(message)) => message.names_line,
        _ => false,
    };
    let names_program =
        matches!(said.complaint, Complaint::About(_)) && last.text.ends_with("not found");
    // The program may be in text that `eval` or a `${...}` runs, or a trap's lines be counted apart.
    let mut on_line = (script.syntax.commands.iter()).filter(|it| {
        it.span.source == source
            && said
                .line
                .is_some_and(|line| script.lines(it.span).contains(&line))
    });
    let is_hidden =
        said.line <= Some(1) || on_line.any(|it| it.hides_commands || it.is(Builtin::Eval));
    (names_program && !is_placed && !is_hidden).then_some(source)
}
