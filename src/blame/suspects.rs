//! Describes a suspect: what it ran as, and what speaks for and against it.

use super::child_trace;
use super::command_model::CommandModel;
use super::evidence::Evidence;
use super::graph::{Ending, Purpose, StatusCode, Traced};
use super::inference::Inference;
use super::input::Suspicion;
use super::output::classify::{Attribution, LineClass};
use super::output::names::Strength;
use super::ranking::{Ranked, Ranking};
use super::reason::{Reason, Words};
use super::verdict::{Basis, Suspect};
use super::viterbi::{Phase, Visit};
use crate::grammar::lists::blame::HEREDOC_NAMES;
use crate::grammar::weights::blame::{failure, risk};
use crate::log::Coverage;
use crate::shell::syntax::CommandId;
use crate::shell::{Builtin, Feed, Shell, Span};
use crate::text::{UNKNOWN, base_name};
use crate::tools::{Role, Talks};

pub const MAX_SUSPECTS: usize = 10;
const MAX_TOOL_REASONS: usize = 2;
const MAX_GROUPS_SEARCHED: usize = 10;
const MAX_WORDS_SEARCHED: usize = 100;
const MAX_QUOTED_BYTES: usize = 80;
const MAX_TRACEBACK_LINES: usize = 500;

pub struct Suspects<'a> {
    pub inference: &'a Inference<'a>,
    pub ranking: &'a Ranking,
    /// The first suspect's run, under the odds.
    pub best_run: &'a [Visit],
    pub proof: Option<Basis>,
    pub suspicions: &'a [Suspicion],
}

impl Suspects<'_> {
    pub fn describe(&self, place: usize) -> Suspect {
        let (ranked, evidence) = (&self.ranking.commands[place], self.inference.evidence);
        let (site, run) = (
            evidence.site(ranked.site),
            self.inference.odds_runs.run(ranked.ending),
        );
        let mut suspect = Suspect::bare(evidence.script, ranked.command, ranked.probability);
        (suspect.way, suspect.reasons) = (ranked.way(self.inference), self.reasons(place, &run));
        if ranked.is_one_call {
            suspect.calls = site.own_calls(evidence.script);
        }
        if site.command == ranked.command {
            suspect.name = self.name(ranked, &run);
            suspect.fails_silently = self.inference.models.at(ranked.site).profile.fails_silently
                >= failure::NOTABLY_SILENT;
            suspect.handled = evidence.is_handled(ranked.ending);
            let last = self.inference.last_visit(&run, ranked.command);
            if last.is_some_and(|at| !run[at].failed())
                && suspect.handled
                && !site.around.in_background
            {
                suspect.negate();
            }
            suspect.inner_line = traceback_line(evidence, ranked.command);
            suspect.last_traced =
                last.and_then(|at| child_trace::last_command(self.inference, &run[at..]));
        } else if ranked.is_one_call && evidence.coverage != Coverage::Absent {
            suspect.inner_line = Some(evidence.command(ranked.site).span);
        }
        self.add_trace_details(&mut suspect);
        suspect
    }

    fn reasons(&self, place: usize, run: &[Visit]) -> Vec<Reason> {
        let (inference, ranked) = (self.inference, &self.ranking.commands[place]);
        let model = inference.models.at(ranked.site);
        let mut reasons = match self.proof {
            Some(Basis::Trace) => return vec![Reason::OnlyOneFitsTrace],
            Some(Basis::ShellMessage) => return vec![Reason::OnlyOneNamedByShell],
            Some(_) => return vec![Reason::OnlyCommand],
            None => self.output_reasons(ranked, run),
        };
        let changes = self
            .suspicions
            .iter()
            .filter(|change| change.command == ranked.command);
        reasons.extend(changes.map(|change| Reason::Given(change.reason.clone())));
        reasons.extend(code_reason(inference.evidence, ranked, model));
        let of_tool = model.profile.reasons.iter().rev().take(MAX_TOOL_REASONS);
        reasons.extend(of_tool.cloned().map(Reason::Given));
        if place == 0 {
            let name = |site| inference.models.at(site).profile.name.clone();
            let script = self.ranking.script_in_doubt.map(name);
            reasons.extend(script.map(Reason::ScriptCouldTraceIt));
            reasons.extend(self.ranking.is_misfit.then_some(Reason::TraceDoesNotFit));
        }
        if reasons.iter().all(Reason::is_objection) && model.risk() >= risk::NOTABLE {
            reasons.push(usual_risk(model));
        }
        reasons.sort_by_key(Reason::is_objection);
        reasons
    }

    fn name(&self, ranked: &Ranked, run: &[Visit]) -> String {
        let (evidence, profile) = (
            self.inference.evidence,
            &self.inference.models.at(ranked.site).profile,
        );
        let last = self.inference.last_visit(run, ranked.command);
        let never_started = last.is_some_and(|at| run[at].phase == Phase::Reported);
        let varies = evidence.command(ranked.site).program().is_none()
            && (!ranked.is_one_call || profile.name.contains([UNKNOWN, '…']));
        match profile.programs.as_slice() {
            _ if varies => evidence.script.command_name(ranked.command).to_owned(),
            [wrapper, _, ..] if never_started => wrapper.clone(),
            _ if let Some(file) = script_operand(self.inference.models.at(ranked.site))
                && !never_started =>
            {
                file
            }
            _ => format!("{}{}", profile.wrappers, profile.name),
        }
    }

    fn add_trace_details(&self, suspect: &mut Suspect) -> Option<()> {
        let (inference, evidence) = (self.inference, self.inference.evidence);
        let run = inference.traced_run(suspect.command)?;
        let at = inference.last_visit(&run, suspect.command)?;
        let (line, site) = (
            inference.record_line(&run[at])?,
            evidence.site(run[at].site),
        );
        suspect.record = Some(evidence.record_at(line)?.command.to_owned());
        suspect.calls = site.own_calls(evidence.script);
        let next = run[at + 1..]
            .iter()
            .find_map(|visit| inference.record_line(visit));
        let end = evidence.lines[next.unwrap_or(evidence.lines.len() - 1)].seconds;
        suspect.seconds = end
            .zip(evidence.lines[line].seconds)
            .map(|(end, start)| (end - start).max(0.0));

        let (turn, since) = evidence.loop_turn(&run[..=at])?;
        let mut gaps = (since..=run[at].record()?).map(|before| inference.proof.lines.gap(before));
        let is_counted = site.traced == Traced::Yes && gaps.all(|gap| gap.is_none());
        suspect.loop_turn = is_counted.then_some(turn);
        Some(())
    }

    fn output_reasons(&self, ranked: &Ranked, run: &[Visit]) -> Vec<Reason> {
        let (inference, evidence) = (self.inference, self.inference.evidence);
        let at = inference.last_visit(run, evidence.site(ranked.site).command);
        let Some(at) = at.filter(|_| evidence.coverage != Coverage::Absent) else {
            return Vec::new();
        };
        if self.output_goes_past(ranked.command) {
            return vec![Reason::OutputGoesOn];
        }
        let progress = match run[at].record() {
            Some(_) => Some(Reason::TraceReachesIt),
            None => self.predecessor(&run[..at]).map(Reason::Follows),
        };
        let mentioned = self.mentioned_word(&run[at]).map(Reason::Mentioned);
        [self.wording_reason(&run[at]), mentioned, progress]
            .into_iter()
            .flatten()
            .collect()
    }

    /// In the best run it succeeds, and something is seen to come after it.
    fn output_goes_past(&self, command: CommandId) -> bool {
        let (run, is_progress) = (self.best_run, |later: &Visit| {
            later.spoke() && later.error().is_none() || later.record().is_some()
        });
        let at = self
            .inference
            .last_visit(run, command)
            .filter(|&at| !run[at].failed());
        at.is_some_and(|at| {
            run[at].phase == Phase::Finished || run[at + 1..].iter().any(is_progress)
        })
    }

    /// Those of the lines printed during a visit, last first.
    fn classes(&self, visit: &Visit) -> impl Iterator<Item = &LineClass> {
        let groups = &self.inference.odds.groups.items[visit.since()..visit.until];
        groups
            .iter()
            .rev()
            .filter_map(|group| group.item.class.as_ref())
    }

    fn wording_reason(&self, visit: &Visit) -> Option<Reason> {
        let (index, model) = (
            self.inference.models.index(visit.site),
            self.inference.models.at(visit.site),
        );
        let words = if visit.error().is_some() {
            Words::Error
        } else {
            Words::LastOutput
        };
        let counts = |class: &&LineClass| {
            class.is_error || words == Words::LastOutput || visit.phase == Phase::Fatal
        };
        let attributions = self
            .classes(visit)
            .filter(counts)
            .filter_map(|class| class.of(index));
        let program = model.profile.programs.last().unwrap_or(&model.profile.name);
        let fails_silently =
            model.profile.fails_silently >= failure::NOTABLY_SILENT || model.setting.stderr_hidden;
        match (visit.phase, attributions.map(|to| to.attribution).max()) {
            (Phase::Reported | Phase::Aborted, _) => Some(Reason::NamedByShell),
            (_, Some(Attribution::Own | Attribution::Variant)) => {
                Some(Reason::Wording(words, Some(program.clone())))
            }
            (_, Some(Attribution::Child)) => Some(Reason::Wording(words, None)),
            (Phase::Silent, _) if fails_silently => Some(Reason::FailsSilently),
            (Phase::Silent, _) if model.purpose == Purpose::Run => Some(Reason::NoOutputFromIt),
            _ => None,
        }
    }

    /// The rarest of its arguments that its last lines name.
    fn mentioned_word(&self, visit: &Visit) -> Option<String> {
        let (names, model) = (
            &self.inference.odds.classifier.names,
            self.inference.models.at(visit.site),
        );
        let printed = self
            .classes(visit)
            .take(MAX_GROUPS_SEARCHED)
            .flat_map(|class| &class.names);
        let printed: Vec<_> = printed
            .filter(|&&name| names.known[name as usize].strength == Strength::Whole)
            .collect();
        // Whole words only: a part could be part of a secret, and escape the masking.
        let words = model
            .words
            .words
            .iter()
            .skip(model.profile.program_at + 1)
            .chain(&model.words.files);
        let words = words
            .filter(|word| word.len() <= MAX_QUOTED_BYTES)
            .take(MAX_WORDS_SEARCHED);
        let holders = |word: &String| {
            let shared = names
                .in_line(word)
                .into_iter()
                .filter(|name| printed.contains(&name));
            shared
                .map(|name| names.known[name as usize].models.len())
                .min()
        };
        let rarest = words
            .filter_map(|word| Some((holders(word)?, word)))
            .min_by_key(|&(holders, _)| holders);
        rarest.map(|(_, word)| word.replace(UNKNOWN, "…"))
    }

    /// The last command that is seen to succeed, if none that always prints comes after it.
    fn predecessor(&self, before: &[Visit]) -> Option<String> {
        let model = |visit: &Visit| self.inference.models.at(visit.site);
        let at = before
            .iter()
            .rposition(|visit| visit.spoke() && !visit.failed())?;
        let mut between = before[at + 1..].iter().map(model);
        let is_next = between.all(|model| model.is_quiet() || model.profile.talks != Talks::Always);
        is_next.then(|| model(&before[at]).profile.name.clone())
    }
}

/// `ci/test.sh`, for `bash -e ci/test.sh` or `. ci/test.sh`.
fn script_operand(model: &CommandModel) -> Option<String> {
    let words = model.words.words.get(model.profile.program_at..)?;
    let at = match Shell::from_command_line(words) {
        Some((shell, at)) => (shell.feed == Feed::File).then_some(at)?,
        None => (Builtin::named(words.first()?) == Some(Builtin::Source)).then_some(1)?,
    };
    let path = words.get(at)?;
    let name = if path.starts_with('/') || path.contains(UNKNOWN) {
        base_name(path)
    } else {
        path
    };
    (!name.contains(UNKNOWN)).then(|| name.to_owned())
}

fn code_reason(evidence: &Evidence, ranked: &Ranked, model: &CommandModel) -> Option<Reason> {
    let Ending::Failed { code: source, .. } = evidence.graph.endings[ranked.ending] else {
        return None;
    };
    let (code, codes, name) = (evidence.exit_code()?, &model.profile.exit_codes, || {
        model.profile.name.clone()
    });
    if source != StatusCode::Own {
        return (source == StatusCode::Fixed(code)).then_some(Reason::ScriptExitsWith(code));
    }
    let share = model.code_share(code);
    let is_listed = codes
        .iter()
        .any(|&(listed, share)| listed == code && share >= risk::NOTABLE_CODE);
    match code {
        127 if share > risk::NOTABLE_START_FAILURE => Some(Reason::NotFoundCode),
        126 if share > risk::NOTABLE_START_FAILURE => Some(Reason::NotRunnableCode),
        2.. if is_listed && !model.profile.runs_anything => Some(Reason::ToolsCode(name(), code)),
        ..=128 if share < risk::RARE_CODE && !codes.is_empty() => {
            Some(Reason::RareCode(name(), code))
        }
        _ => None,
    }
}

/// Why a command is a suspect when nothing in the log says so.
fn usual_risk(model: &CommandModel) -> Reason {
    match model.profile.role {
        Some(Role::Download | Role::UncheckedDownload | Role::UpdateIndex) => Reason::NeedsServer,
        Some(Role::Install) => Reason::NeedsPackages,
        _ if model.profile.runs_anything => Reason::RunsOwnCode,
        _ => Reason::OftenFails,
    }
}

/// The line of a command's heredoc that the last traceback names.
fn traceback_line(evidence: &Evidence, command: CommandId) -> Option<Span> {
    let body = evidence.script.syntax[command].heredoc()?;
    let mut last_lines = evidence.lines.iter().rev().take(MAX_TRACEBACK_LINES);
    let index = last_lines
        .find_map(|line| heredoc_line_number(line.text))?
        .checked_sub(1)?;
    let mut lines = evidence.script.slice(body).split_inclusive('\n');
    let start = body.start + lines.by_ref().take(index).map(str::len).sum::<usize>();
    Some(body.with(start..start + lines.next()?.trim_end_matches(['\r', '\n']).len()))
}

/// 3, in `File "<stdin>", line 3` or in Ruby's `from -:3`.
fn heredoc_line_number(line: &str) -> Option<usize> {
    let (name, (before, mut rest)) = HEREDOC_NAMES
        .iter()
        .find_map(|&name| Some((name, line.split_once(name)?)))?;
    if name.ends_with('/') {
        rest = rest.trim_start_matches(|c| !matches!(c, '"' | ':' | ' '));
    }
    let rest = rest
        .trim_start_matches(['"', ',', ' ', ':'])
        .trim_start_matches("line ");
    let number = rest
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok();
    number.filter(|_| name != "-:" || matches!(before.trim(), "" | "from"))
}
