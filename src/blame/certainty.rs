//! Decides whether a command is proven. No weight and no tool's entry has a say here.

use super::evidence::Evidence;
use super::graph::{Purpose, SiteId};
use super::inference::{Inference, Standing};
use super::ranking::{Ranked, Ranking};
use super::verdict::Basis;
use super::viterbi::{Phase, Visit};
use crate::script::Extent;
use crate::shell::message::{self, Complaint};
use crate::shell::syntax::Kind;
use crate::shell::xtrace::Fit;
use crate::shell::{Builtin, Feed};

/// The one command that can have ended the script, and what shows that.
pub fn proven(inference: &Inference, ranking: &Ranking) -> Option<(Ranked, Basis)> {
    let (evidence, script) = (inference.evidence, inference.evidence.script);
    let mut open = open_rivals(inference, ranking).filter(|_| !ranking.files.is_unsure);
    let only = *open.next()?;
    // Which job a `wait` is for is not followed.
    if evidence.site(only.site).around.in_background {
        return None;
    }
    if script.syntax.commands.len() == 1 {
        return Some((only, Basis::OnlyCommand));
    }
    if open.next().is_some() || only.standing != Standing::Possible || script_was_eaten(evidence) {
        return None;
    }
    let run = inference.traced_run(only.command)?;
    let (run, after) = run.split_at(inference.last_visit(&run, only.command)? + 1);
    // A trap would have to be taken for a child that traces the step's later commands.
    if after
        .iter()
        .any(|visit| visit.phase == Phase::AmbiguousTrace)
    {
        return None;
    }
    let basis =
        seen_to_run(inference, run).filter(|_| !may_stand_for_earlier_failure(evidence, run))?;
    Some((only, basis))
}

/// How many of the calls that lead to the first suspect every rival shares, up to the last file that
/// the log shows running.
pub fn proven_calls(inference: &Inference, ranking: &Ranking) -> usize {
    let evidence = inference.evidence;
    let best = ranking.commands[0];
    let way = best.way(inference);
    let shared = |rival: &Ranked| {
        let pairs = rival.way(inference).into_iter().zip(&way);
        pairs.take_while(|(one, other)| one == *other).count()
    };
    let shared = open_rivals(inference, ranking).map(shared).min();
    let run = inference.traced_run(best.command).unwrap_or_default();
    let seen = run
        .iter()
        .filter(|it| it.record().is_some() || it.error().is_some());
    let seen = seen.map(|visit| evidence.site(visit.site).way(evidence.script));
    let entered = seen.map(|own| {
        own[..own.len() - 1]
            .iter()
            .zip(&way)
            .take_while(|(one, other)| one == other)
            .count()
    });
    match best.standing == Standing::Possible && !ranking.files.is_unsure {
        true => shared.min(entered.max()).unwrap_or(0).min(way.len() - 1),
        false => 0,
    }
}

/// The commands that the proof does not rule out. There are none where it is no guide.
fn open_rivals<'a>(
    inference: &Inference,
    ranking: &'a Ranking,
) -> impl Iterator<Item = &'a Ranked> + use<'a> {
    let (evidence, script) = (inference.evidence, inference.evidence.script);
    let mut commands = script.syntax.commands.iter();
    let is_understood = !evidence.graph.is_approximate
        && script.extent == Extent::Whole
        && ranking.files.changed.is_none()
        && commands.all(|command| command.kind != Kind::Unparsed);
    (ranking.commands.iter()).filter(move |it| is_understood && it.standing > Standing::RuledOut)
}

/// What shows that the last of these visits took place.
fn seen_to_run(inference: &Inference, run: &[Visit]) -> Option<Basis> {
    let (evidence, last) = (inference.evidence, run.last()?);
    let pipeline = |visit: &Visit| evidence.site(visit.site).around.pipeline;
    let record = |visit| evidence.record_at(inference.record_line(visit)?);
    let is_traced = if pipeline(last).is_some() {
        let mut members = run
            .iter()
            .rev()
            .take_while(|visit| pipeline(visit) == pipeline(last));
        members.any(|visit| visit.record().is_some())
    } else {
        record(last).and_then(|record| evidence.own_fit(record, last.site)) == Some(Fit::Exact)
    };
    match last.phase {
        _ if is_traced => Some(Basis::Trace),
        Phase::Reported | Phase::Aborted => Some(Basis::ShellMessage),
        _ => None,
    }
}

/// The last of these visits may only pass on a failure that the graph cannot follow to it:
///
/// ```sh
/// make || failed=yes
/// if [ "$failed" ]; then exit 1; fi
/// ```
pub fn may_stand_for_earlier_failure(evidence: &Evidence, run: &[Visit]) -> bool {
    let Some((visit, earlier)) = run.split_last() else {
        return false;
    };
    let last = evidence.command(visit.site);
    let is_flag = |name: &str| {
        let commands = evidence.script.syntax.commands.iter();
        let mut by_hand = commands.filter(|command| command.substitutions.is_empty());
        by_hand.any(|command| command.assigned().any(|set| set.name == name))
    };
    let reads_flag = last.kind == Kind::Arithmetic || last.variables().any(is_flag);
    // `$ok || exit 1` is a test too.
    let is_test = last.is_test() || last.words.len() == 1 && last.program().is_none();
    let is_program = |id: SiteId| {
        let command = evidence.command(id);
        evidence.site(id).purpose == Purpose::Run && !command.is_test() && !command.gives_up()
    };
    let is_tested = |id: SiteId| evidence.site(id).around.errexit_suspended;
    let is_noticed = |&at: &usize| {
        let is_handled =
            run[at].failed() && is_tested(run[at].site) && !is_shrugged_off(evidence, &run[at..]);
        is_program(run[at].site)
            && (is_handled || evidence.command(run[at + 1].site).reads_status())
    };
    let noticed = (0..earlier.len()).rfind(is_noticed);
    // `make || [ "$ALLOW_FAILURE" ] || exit 1`.
    let branches = |visit: &Visit| evidence.site(visit.site).around.branches;
    let is_in_handler = |at: usize| {
        run[at + 1..]
            .iter()
            .all(|it| branches(it) > branches(&run[at]))
    };
    let may_be_in_gap = earlier.iter().any(|visit| visit.phase == Phase::Unseen)
        && (0..visit.site).any(|id| is_program(id) && is_tested(id));
    match last.gives_up() || is_test && (reads_flag || last.reads_status()) {
        true => noticed.is_some() || may_be_in_gap,
        false => is_test && noticed.is_some_and(is_in_handler),
    }
}

/// The first of these visits is the `a` of `a || true` or `a || echo skipped`.
fn is_shrugged_off(evidence: &Evidence, visits: &[Visit]) -> bool {
    let [failed, handler, after, ..] = visits else {
        return false;
    };
    let branches = |visit: &Visit| evidence.site(visit.site).around.branches;
    let builtin = evidence.command(handler.site).builtin();
    matches!(
        builtin,
        Some(Builtin::True | Builtin::Colon | Builtin::Echo | Builtin::Printf)
    ) && branches(handler) > branches(failed)
        && branches(after) <= branches(failed)
}

/// The shell read its script from standard input, a command took some of it, and the shell then
/// tried to run the end of a word: `bash: line 2: ake: command not found`.
pub fn script_was_eaten(evidence: &Evidence) -> bool {
    let script = evidence.script;
    let missing_program = || {
        let shell = script.shell().filter(|shell| shell.feed == Feed::Stdin)?;
        let last = evidence
            .lines
            .iter()
            .rfind(|line| !line.text.trim().is_empty())?;
        let said = message::parse(last.text).filter(|said| message::speaks(shell, said.speaker))?;
        match said.complaint {
            Complaint::About(name) if last.text.ends_with("not found") => Some(name),
            _ => None,
        }
    };
    missing_program().is_some_and(|name| {
        let mut programs = script
            .syntax
            .commands
            .iter()
            .filter_map(|command| command.words.first());
        // The shell can resume anywhere, even in a comment, so the tree is no help here.
        programs.all(|word| word.literal().is_some_and(|program| program != name))
            && script
                .text()
                .split_whitespace()
                .any(|word| word.ends_with(name))
    })
}
