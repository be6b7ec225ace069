//! Describes a suspect: what it ran as, and what speaks for and against it.

use super::actor::Actor;
use super::graph::{Code, Ending, Outcome, Purpose, Traced};
use super::inference::{Inference, Ranked};
use super::names::Strength;
use super::reading::Claim;
use super::search::{Phase, Visit};
use super::subject::FromShell;
use super::verdict::Basis;
use super::{Case, Suspect};
use crate::log::Coverage;
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::text::UNKNOWN;
use crate::tools::{Role, Talks};

impl Suspect {
    /// A suspect of which nothing is known but its text.
    pub fn bare(script: &Script, command: CommandId, probability: f64) -> Self {
        let words: Vec<String> = script.syntax[command]
            .words
            .iter()
            .map(|word| word.outline())
            .collect();
        let name = script.command_name(command).to_owned();
        Self {
            command,
            probability,
            evidence: Vec::new(),
            name,
            words,
            record: None,
            seconds: None,
            loop_turn: None,
            handled: false,
            calls: Vec::new(),
            inner_line: None,
        }
    }
}

impl Inference<'_> {
    pub(super) fn suspect(
        &self,
        ranked: &Ranked,
        probability: f64,
        best_run: &[Visit],
        proof: Option<Basis>,
        case: &Case,
    ) -> Suspect {
        let (subject, actor) = (self.subject, self.subject.actor(ranked.site));
        let mut evidence = match proof {
            Some(Basis::Trace) => vec![
                "the trace leaves no other command that could have ended the script".to_owned(),
            ],
            Some(Basis::ShellMessage) => vec!["the shell's own message names it".to_owned()],
            Some(_) => vec!["it is the only command".to_owned()],
            None => self.output_reasons(ranked, best_run),
        };
        if proof.is_none() {
            evidence.extend(
                case.suspicions
                    .iter()
                    .filter(|suspicion| suspicion.command == ranked.command)
                    .map(|suspicion| suspicion.reason.clone()),
            );
            evidence.extend(self.code_reason(ranked));
            evidence.extend(actor.profile.reasons.iter().rev().take(2).cloned());
        }
        let is_objection = |reason: &String| reason.starts_with("but ");
        if evidence.iter().all(is_objection) {
            evidence.push(usual_risk(actor).to_owned());
        }
        evidence.sort_by_key(is_objection);
        let mut suspect = Suspect {
            evidence,
            name: self.name(ranked),
            words: actor.words.words.clone(),
            calls: if ranked.site_share >= 0.9 {
                actor.place.calls.clone()
            } else {
                Vec::new()
            },
            ..Suspect::bare(subject.script, ranked.command, probability)
        };
        suspect.handled = matches!(
            subject.graph.endings[ranked.ending],
            Ending::Failed {
                code: Code::Fixed(_),
                ..
            }
        ) && !subject.command(ranked.site).gives_up();
        suspect.inner_line = self.traceback_line(ranked.command);
        if actor.command != ranked.command {
            let is_placed = ranked.site_share >= 0.9 && subject.coverage != Coverage::Absent;
            suspect.inner_line = is_placed.then(|| subject.command(ranked.site).span);
            (suspect.name, suspect.handled) = (
                subject.script.command_name(ranked.command).to_owned(),
                false,
            );
        }
        self.add_trace_details(&mut suspect);
        suspect
    }

    fn name(&self, ranked: &Ranked) -> String {
        let (subject, profile) = (self.subject, &self.subject.actor(ranked.site).profile);
        let run = self.odds_runs.run(ranked.ending);
        let never_started = self
            .last_visit(&run, ranked.command)
            .is_some_and(|at| run[at].phase == Phase::Reported);
        let varies = subject.command(ranked.site).program().is_none() && ranked.site_share < 0.9;
        match profile.programs.as_slice() {
            _ if varies => subject.script.command_name(ranked.command).to_owned(),
            [wrapper, _, ..] if never_started => wrapper.clone(),
            _ => format!("{}{}", profile.wrappers, profile.name),
        }
    }

    fn add_trace_details(&self, suspect: &mut Suspect) {
        let subject = self.subject;
        let Some(run) = self
            .proving_ending(suspect.command)
            .map(|ending| self.proof_runs.run(ending))
        else {
            return;
        };
        let Some(at) = self.last_visit(&run, suspect.command) else {
            return;
        };
        let Some(observation) = run[at].record() else {
            return;
        };
        let line = self.proof.observed[observation].item;
        let place = &subject.site(run[at].site).place;
        suspect.record = self.record_text(line);
        suspect.calls.clone_from(&place.calls);
        let end = run[at + 1..]
            .iter()
            .find_map(Visit::record)
            .map_or(subject.lines.len() - 1, |next| {
                self.proof.observed[next].item
            });
        suspect.seconds = subject.lines[end]
            .seconds
            .zip(subject.lines[line].seconds)
            .map(|(end, start)| (end - start).max(0.0));

        let Some(innermost) = place.loops.last() else {
            return;
        };
        let inside = || {
            run[..=at]
                .iter()
                .rev()
                .take_while(|visit| subject.site(visit.site).place.loops.contains(innermost))
        };
        let is_turn = |visit: &&Visit| {
            subject.site(visit.site).purpose == Purpose::Turn
                && subject.site(visit.site).command == *innermost
        };
        let first = inside().last().map_or(0, Visit::since);
        let is_counted = self.proof.observed[first..=observation]
            .iter()
            .all(|observed| observed.gap.is_none())
            && subject.site(run[at].site).traced == Traced::Yes;
        suspect.loop_turn = is_counted.then(|| inside().filter(is_turn).count() as u32);
    }

    pub(super) fn record_text(&self, line: usize) -> Option<String> {
        let FromShell::Record(record) = self.subject.shell_wrote(line)? else {
            return None;
        };
        Some(self.subject.lines[line].text[record.start..].to_owned())
    }

    fn output_reasons(&self, ranked: &Ranked, best_run: &[Visit]) -> Vec<String> {
        let (subject, run) = (self.subject, self.odds_runs.run(ranked.ending));
        let Some(at) = self
            .last_visit(&run, subject.site(ranked.site).command)
            .filter(|_| subject.coverage != Coverage::Absent)
        else {
            return Vec::new();
        };
        let (visit, actor) = (run[at], subject.actor(run[at].site));
        let elsewhere = self
            .last_visit(best_run, ranked.command)
            .filter(|&there| best_run[there].outcome == Outcome::Success);
        if elsewhere.is_some_and(|there| {
            best_run[there].phase == Phase::Finished
                || best_run[there + 1..]
                    .iter()
                    .any(|later| later.spoke() && later.cue().is_none() || later.record().is_some())
        }) {
            return vec!["but the output seems to go on past it".to_owned()];
        }

        let mut reasons = Vec::new();
        let passages = &self.odds.passages[visit.since()..visit.until];
        let index = subject.actor_index(visit.site);
        let readings = || {
            passages
                .iter()
                .rev()
                .filter_map(|passage| passage.item.reading.as_ref())
        };
        let claim = readings()
            .filter(|reading| {
                reading.is_error || visit.cue().is_none() || visit.phase == Phase::Fatal
            })
            .filter_map(|reading| reading.claim(index))
            .map(|claim| claim.0)
            .max();
        let what = if visit.cue().is_some() {
            "error"
        } else {
            "last output"
        };
        reasons.extend(match (visit.phase, claim) {
            (Phase::Reported | Phase::Aborted, _) => {
                Some("the shell's message names it".to_owned())
            }
            (_, Some(Claim::Own | Claim::Variant)) => Some(format!(
                "the {what} is in `{}`'s words",
                actor.profile.programs.last().unwrap_or(&actor.profile.name)
            )),
            (_, Some(Claim::Child)) => Some(format!("the {what} is from a tool that it runs")),
            (Phase::Silent, _)
                if actor.profile.fails_silently >= 0.3 || actor.place.stderr_hidden =>
            {
                Some("it fails without a word, and there is no error".to_owned())
            }
            (Phase::Silent, _) if actor.purpose == Purpose::Run => {
                Some("but nothing in the output seems to be from it".to_owned())
            }
            _ => None,
        });
        let names = &self.odds.reader.names;
        let named: Vec<_> = readings()
            .take(10)
            .flat_map(|reading| &reading.names)
            .filter(|&&name| names.known[name as usize].strength == Strength::Whole)
            .collect();
        // Whole words only: a part could be part of a secret, and escape the masking.
        let words = actor
            .words
            .words
            .iter()
            .skip(actor.profile.program_at + 1)
            .chain(&actor.words.files)
            .filter(|word| word.len() <= 80)
            .take(100);
        let holders = |word: &String| {
            names
                .in_line(word)
                .iter()
                .filter(|name| named.contains(name))
                .map(|&name| names.known[name as usize].actors.len())
                .min()
        };
        let rarest = words
            .filter_map(|word| Some((holders(word)?, word)))
            .min_by_key(|(holders, _)| *holders);
        reasons.extend(
            rarest.map(|(_, word)| format!("the output mentions `{}`", word.replace(UNKNOWN, "…"))),
        );
        if visit.record().is_some() {
            reasons.push("the trace reaches it".to_owned());
        } else if let Some(before) = run[..at]
            .iter()
            .rposition(|visit| visit.spoke() && visit.outcome == Outcome::Success)
        {
            let is_next = run[before + 1..at].iter().all(|between| {
                subject.actor(between.site).is_quiet()
                    || subject.actor(between.site).profile.talks != Talks::Always
            });
            let before = subject.actor(run[before].site);
            reasons.extend(is_next.then(|| {
                format!(
                    "it follows `{}`, which the output shows running",
                    before.profile.name
                )
            }));
        }
        reasons
    }

    fn code_reason(&self, ranked: &Ranked) -> Option<String> {
        let (code, actor) = (self.subject.exit_code()?, self.subject.actor(ranked.site));
        let Ending::Failed { code: kind, .. } = self.subject.graph.endings[ranked.ending] else {
            return None;
        };
        let (share, name) = (actor.code_share(code), &actor.profile.name);
        match kind {
            Code::Fixed(fixed) if fixed == code => {
                Some(format!("the script exits with {code} here"))
            }
            Code::Own if code == 127 && share > 0.05 => {
                Some("127 means that a program was not found".to_owned())
            }
            Code::Own if code == 126 && share > 0.05 => {
                Some("126 means that a file could not be run".to_owned())
            }
            Code::Own
                if code != 1
                    && actor
                        .profile
                        .exit_codes
                        .iter()
                        .any(|&(listed, share)| listed == code && share >= 0.01) =>
            {
                Some(format!("{code} is one of `{name}`'s exit codes"))
            }
            Code::Own if share < 0.02 && !actor.profile.exit_codes.is_empty() && code < 129 => {
                Some(format!("but `{name}` hardly ever exits with {code}"))
            }
            _ => None,
        }
    }

    /// The line of a command's heredoc that the last traceback names.
    fn traceback_line(&self, command: CommandId) -> Option<crate::shell::Span> {
        let (script, body) = (
            self.subject.script,
            self.subject.script.syntax[command].heredoc()?,
        );
        let number = self.subject.lines.iter().rev().take(500).find_map(|line| {
            let (at, source) = ["<stdin>", "[stdin]", "/dev/pipes/", " at - line", "-:"]
                .iter()
                .find_map(|source| Some((line.text.find(source)?, *source)))?;
            let rest = line.text[at + source.len()..].trim_start_matches(|character: char| {
                source == "/dev/pipes/" && !matches!(character, '"' | ':' | ' ')
            });
            let digits = rest
                .trim_start_matches(['"', ',', ' ', ':'])
                .trim_start_matches("line ")
                .split(|character: char| !character.is_ascii_digit())
                .next()?;
            digits.parse::<usize>().ok().filter(|_| {
                source != "-:" || line.text[..at].trim().trim_start_matches("from").is_empty()
            })
        })?;
        let starts = script
            .slice(body)
            .split_inclusive('\n')
            .scan(body.start, |start, line| {
                Some(std::mem::replace(start, *start + line.len()))
            });
        let start = starts.into_iter().nth(number.checked_sub(1)?)?;
        Some(
            body.with(
                start
                    ..start
                        + script
                            .slice(body.with(start..body.end))
                            .lines()
                            .next()?
                            .len(),
            ),
        )
    }
}

/// Why a command is a suspect when nothing in the log says so.
fn usual_risk(actor: &Actor) -> &'static str {
    match actor.profile.role {
        _ if actor.risk() < 0.05 => "it can end the script",
        Some(Role::Download | Role::UncheckedDownload | Role::UpdateIndex) => {
            "it depends on a server, which can move or be down"
        }
        Some(Role::Install) => "it depends on packages, which can change or disappear",
        _ if actor.profile.runs_anything => "it runs code of its own, which can fail in many ways",
        _ => "commands of this kind often fail",
    }
}
