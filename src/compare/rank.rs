//! Orders changes by their tie to the failure.

use super::change::ChangeKind;
use super::fact::Fact;
use super::footprint::Footprint;
use super::names::{Names, holds_term, terms};
use super::script::line_of;
use super::ties::{Direction, Ties};
use super::{Failed, is_trace};
use crate::blame::RowState;
use crate::blame::Verdict;
use crate::log::Cause;
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::text::sounds_like_error;

/// A short report folds the changes that score less.
pub const RELATED: f64 = 0.33;
const NEVER_RAN: f64 = 0.05;
const SUSPECTS_WEIGHED: usize = 3;
const MOST_CLOSE: usize = 30;
const ERROR_LINES: usize = 12;
const LONGEST_ERROR_LINE: usize = 400;

pub struct Ranked<'a> {
    pub fact: &'a Fact,
    pub score: f64,
    pub connection: Option<String>,
}

/// The failure, as far as it bears on what could have caused it.
pub struct Scene<'a> {
    blamed: Option<Blamed<'a>>,
    /// The failed instruction, when no command is blamed.
    instruction: Footprint,
    /// In lower case, with `-` for `_`.
    error: String,
    error_names: Names,
}

struct Blamed<'a> {
    script: &'a Script,
    ties: &'a Ties,
    verdict: &'a Verdict,
    /// How strongly each command is tied to the failure.
    relevance: Vec<f64>,
    /// The commands that are tied most strongly.
    closest: Vec<CommandId>,
}

impl<'a> Scene<'a> {
    pub fn new(failed: &Failed<'a>, ties: Option<&'a Ties>, verdict: Option<&'a Verdict>) -> Self {
        let mut lines: Vec<&str> = Vec::new();
        if let Some(verdict) = verdict {
            let errors = verdict
                .output
                .iter()
                .rev()
                .filter(|line| sounds_like_error(line));
            lines.extend(
                verdict
                    .excerpt
                    .iter()
                    .chain(errors.take(ERROR_LINES))
                    .map(String::as_str),
            );
        } else if let Some(Cause::Other(trouble)) = failed.failure().map(|failure| &failure.cause) {
            lines.push(&trouble.message);
        }
        lines.retain(|line| !is_trace(line));
        lines
            .iter_mut()
            .for_each(|line| *line = &line[..line.floor_char_boundary(LONGEST_ERROR_LINE)]);
        let name = failed
            .step
            .filter(|_| verdict.is_none())
            .map(|step| step.name.instruction.as_str());
        let blamed = failed
            .script
            .zip(ties)
            .zip(verdict)
            .map(|((script, ties), verdict)| {
                let first = verdict.suspects[0].probability.max(f64::MIN_POSITIVE);
                let suspects = verdict.suspects.iter().take(SUSPECTS_WEIGHED);
                let mut sources: Vec<_> = suspects
                    .map(|suspect| (suspect.command, (suspect.probability / first).min(1.0)))
                    .collect();
                sources.extend(
                    verdict
                        .story
                        .swallowed
                        .iter()
                        .map(|earlier| (earlier.command, 0.7)),
                );
                let relevance = ties.spread(&sources, Direction::Upstream);
                let of = |id: &CommandId| relevance[id.0 as usize];
                let mut closest: Vec<CommandId> = ties.ids().filter(|id| of(id) >= 0.3).collect();
                closest.sort_by(|one, other| of(other).total_cmp(&of(one)));
                closest.truncate(MOST_CLOSE);
                Blamed {
                    script,
                    ties,
                    verdict,
                    relevance,
                    closest,
                }
            });
        Self {
            blamed,
            instruction: Footprint::of_text(name.unwrap_or_default()),
            error: lines.join("\n").to_lowercase().replace('_', "-"),
            error_names: Names::of(lines),
        }
    }

    pub fn rank<'f>(&self, facts: impl Iterator<Item = &'f Fact>) -> Vec<Ranked<'f>> {
        let mut ranked: Vec<Ranked> = facts.map(|fact| self.weigh(fact)).collect();
        ranked.sort_by(|one, other| other.score.total_cmp(&one.score));
        ranked
    }

    fn weigh<'f>(&self, fact: &'f Fact) -> Ranked<'f> {
        let (tie, link) = match &self.blamed {
            Some(blamed) => blamed.tie(fact),
            None => (fact.feeds(&self.instruction), None),
        };
        let ran = self
            .blamed
            .as_ref()
            .is_none_or(|blamed| blamed.came_before(fact));
        let mention = self.mention(fact);
        let mut score = fact.weight * (1.0 - (1.0 - 0.95 * tie.max(fact.floor)) * (1.0 - mention));
        if fact.varies {
            score *= if score > 0.65 { 0.85 } else { 0.4 };
        }
        let connection = match fact.kind {
            _ if !ran => Some("comes after the failure".to_owned()),
            _ if fact.varies && score < RELATED => Some("differs among good runs too".to_owned()),
            ChangeKind::Branch if fact.remark.is_some() => fact.remark.clone(),
            _ if tie > 0.99 && link.is_some() => link,
            _ if mention >= 0.6 => Some("named in the error".to_owned()),
            _ if fact.remark.is_some() => fact.remark.clone(),
            _ if tie >= 0.4 => link,
            ChangeKind::Argument | ChangeKind::Environment => self
                .blamed
                .as_ref()
                .and_then(|blamed| blamed.first_use(fact)),
            _ => None,
        };
        Ranked {
            score: if ran { score } else { score * NEVER_RAN },
            fact,
            connection,
        }
    }

    /// How plainly the error speaks of what changed, from 0 to 1.
    fn mention(&self, fact: &Fact) -> f64 {
        let (before, after) = fact.texts();
        let is_named = |own: &str, other: &str| {
            let others: Vec<String> = terms(other).take(100).collect();
            terms(own)
                .take(100)
                .any(|term| !others.contains(&term) && holds_term(&self.error, &term))
        };
        let subject = fact.subject.as_deref().unwrap_or_default();
        let is_whole_command = fact.context.is_none()
            && matches!(fact.kind, ChangeKind::Script | ChangeKind::Instruction);
        let by_names = || Names::of([before, after]).affinity(&self.error_names);
        match fact.kind {
            ChangeKind::Output | ChangeKind::Cache => 0.0,
            ChangeKind::Version if is_named(subject, "") => 0.8,
            ChangeKind::Version if is_named(after, before) => 0.6,
            ChangeKind::Version => 0.8 * Names::of([subject]).affinity(&self.error_names),
            ChangeKind::Argument | ChangeKind::Environment if is_named(subject, "") => 0.7,
            ChangeKind::Image if self.sounds_missing() => 0.3,
            _ if is_whole_command && fact.after.is_none() => 0.8 * by_names(),
            _ if is_whole_command || fact.kind == ChangeKind::Branch => 0.4 * by_names(),
            _ if is_named(after, before) || is_named(before, after) => 0.7,
            _ => 0.6 * by_names(),
        }
    }

    fn sounds_missing(&self) -> bool {
        ["not found", "no such file", "no module", "unable to locate"]
            .iter()
            .any(|phrase| self.error.contains(phrase))
    }
}

impl Blamed<'_> {
    fn culprit(&self) -> CommandId {
        self.verdict.suspects[0].command
    }

    fn relevance(&self, id: CommandId) -> f64 {
        self.relevance[id.0 as usize]
    }

    fn first_use(&self, fact: &Fact) -> Option<String> {
        let line = fact
            .sites
            .iter()
            .filter_map(|&id| line_of(self.script, id))
            .min()?;
        Some(format!("used on line {line}"))
    }

    fn came_before(&self, fact: &Fact) -> bool {
        let could_matter = |id: CommandId| {
            let is_later = !self.ties.can_precede(id, self.culprit());
            let is_known = self.verdict.story.states.get(&id) == Some(&RowState::NeverRan);
            let is_rival = self.relevance(id) > 0.1;
            !is_later
                || !is_known && is_rival
                || self.verdict.story.states.get(&id) == Some(&RowState::Ran)
        };
        match fact.from {
            Some(id) => could_matter(id),
            // A variable is also in the environment of the commands that do not name it.
            None => {
                fact.sites.is_empty()
                    || !fact.products.is_empty()
                    || fact.sites.iter().any(|&id| could_matter(id))
            }
        }
    }

    /// The strongest way from a change to the failure, and how to say it.
    fn tie(&self, fact: &Fact) -> (f64, Option<String>) {
        let share = if fact.kind == ChangeKind::Version {
            0.3
        } else {
            1.0
        };
        let direct = fact
            .sites
            .iter()
            .map(|&id| (share * self.relevance(id), id, true));
        let users = self
            .closest
            .iter()
            .copied()
            .filter(|&id| fact.from.is_none_or(|from| self.ties.can_precede(from, id)));
        let through = users.map(|id| {
            (
                self.relevance(id) * fact.feeds(self.ties.footprint(id)),
                id,
                false,
            )
        });
        let Some((tie, id, is_direct)) = through
            .chain(direct)
            .max_by(|one, other| one.0.total_cmp(&other.0))
        else {
            return (0.0, None);
        };
        let line = line_of(self.script, id);
        let place = line.map_or("a command".to_owned(), |line| format!("line {line}"));
        let is_variable = matches!(
            fact.kind,
            ChangeKind::Argument | ChangeKind::Environment | ChangeKind::Value
        );
        let link = match (id == self.culprit(), is_direct, is_variable) {
            _ if is_variable && fact.remark.is_some() => return (tie, None),
            (true, true, true) => "used by the failing command".to_owned(),
            (true, true, false) => "in the failing command".to_owned(),
            (true, false, _) => "feeds the failing command".to_owned(),
            (false, true, true) => format!("used by {place}, which feeds the failing command"),
            (false, true, false) => format!("{place}, which feeds the failing command"),
            (false, false, _) => format!("feeds {place}, and so the failing command"),
        };
        (tie, Some(link))
    }
}
