//! Orders differences by their tie to the failure. `grammar/weights/changes.toml` has the formula.

use super::change::{Change, ChangeKind};
use super::dependencies::{Dependencies, Direction};
use super::difference::{Difference, MAX_CHANGES};
use super::effects::Effects;
use super::failed::Failed;
use super::maskable_span::{Censor, Quote};
use super::mentions::{Mentions, holds_term, terms};
use super::output::is_trace;
use super::script::line_of;
use crate::blame::{RowState, Verdict};
use crate::grammar::lists::changes::errors::MISSING;
use crate::grammar::weights::changes::{mention, rank};
use crate::log::LoggedError;
use crate::script::Script;
use crate::shell::syntax::CommandId;
use crate::text::sounds_like_error;

const MAX_SUSPECTS: usize = 3;
const MAX_CLOSE: usize = 30;
const MAX_ERROR_LINES: usize = 12;
const MAX_ERROR_LINE_BYTES: usize = 400;
const MAX_TERMS: usize = 100;

/// The failure, as far as it bears on what could have caused it.
pub struct FailureContext<'a> {
    blamed: Option<Blamed<'a>>,
    /// The failed instruction, for when no command is blamed.
    instruction: Effects,
    /// In lower case, with `-` for `_`.
    error: String,
    named_in_error: Mentions,
}

impl<'a> FailureContext<'a> {
    pub fn new(failed: &Failed, blamed: Option<Blamed<'a>>) -> Self {
        let mut lines: Vec<&String> = Vec::new();
        if let Some(Blamed { verdict, .. }) = &blamed {
            let errors = (verdict.output.iter().rev()).filter(|line| sounds_like_error(line));
            lines.extend(verdict.excerpt.iter().chain(errors.take(MAX_ERROR_LINES)));
        } else if let LoggedError::Other(trouble) = &failed.failure.error {
            lines.push(&trouble.message);
        }
        let lines: Vec<&str> = (lines.into_iter().filter(|line| !is_trace(line)))
            .map(|line| &line[..line.floor_char_boundary(MAX_ERROR_LINE_BYTES)])
            .collect();
        Self {
            blamed,
            instruction: Effects::of_text(failed.step.map_or("", |step| &step.name.instruction)),
            error: lines.join("\n").to_lowercase().replace('_', "-"),
            named_in_error: Mentions::of(lines),
        }
    }

    /// The likeliest cause first.
    pub fn rank<'d>(
        &self,
        differences: impl Iterator<Item = &'d Difference>,
        censor: &mut Censor,
    ) -> Vec<Change> {
        let mut ranked = Vec::from_iter(differences.map(|it| (it, self.weigh(it))));
        ranked.sort_by(|(_, (one, _)), (_, (other, _))| other.total_cmp(one));
        let mut show = |quote: &Option<Quote>| Some(censor.show(quote.as_ref()?));
        let ranked = ranked.into_iter().take(MAX_CHANGES);
        let changes = ranked.map(|(difference, (score, connection))| Change {
            kind: difference.kind,
            subject: difference.subject.clone(),
            before: show(&difference.before),
            after: show(&difference.after),
            connection,
            related: score >= rank::RELATED,
            dockerfile_line: difference.line,
            context: show(&difference.context),
        });
        changes.collect()
    }

    /// Its score, and its tie to the failure in words.
    fn weigh(&self, difference: &Difference) -> (f64, Option<String>) {
        let (blamed, remark) = (self.blamed.as_ref(), difference.remark.clone());
        let (tie, link) = match blamed {
            Some(blamed) => blamed.tie(difference),
            None => (difference.feeds(&self.instruction), None),
        };
        let mention = self.mention(difference);
        let doubt = (1.0 - rank::TIE * tie.max(difference.base_score)) * (1.0 - mention);
        let mut score = difference.weight * (1.0 - doubt);
        match difference.varies {
            true if score > rank::STRONG => score *= rank::VARIES_STRONG,
            true => score *= rank::VARIES_WEAK,
            false => {}
        }
        let ran = blamed.is_none_or(|blamed| blamed.came_before(difference));
        if !ran {
            score *= rank::NEVER_RAN;
        }
        let is_inherited = difference.is_inherited && blamed.is_some_and(Blamed::reads_environment);
        let connection = match difference.kind {
            _ if is_inherited && !difference.varies && score < rank::INHERITED => {
                score = rank::INHERITED;
                Some("in the environment of the failing command".to_owned())
            }
            _ if !ran => Some("comes after the failure".to_owned()),
            _ if difference.varies && score < rank::RELATED => {
                Some("differs among good runs too".into())
            }
            ChangeKind::Branch if remark.is_some() => remark,
            _ if tie > rank::DIRECT_TIE && link.is_some() => link,
            _ if mention >= rank::WORDED_MENTION => Some("named in the error".to_owned()),
            _ if remark.is_some() => remark,
            _ if tie >= rank::WORDED_TIE => link,
            ChangeKind::Argument | ChangeKind::Environment => {
                blamed.and_then(|it| it.first_use(difference))
            }
            _ => None,
        };
        (score, connection)
    }

    /// How plainly the error speaks of what changed, from 0 to 1.
    fn mention(&self, difference: &Difference) -> f64 {
        use ChangeKind::*;
        let (before, after) = (difference.before(), difference.after());
        let is_named = |own: &str, other: &str| {
            let others: Vec<String> = terms(other).take(MAX_TERMS).collect();
            let mut terms = terms(own).take(MAX_TERMS);
            terms.any(|term| !others.contains(&term) && holds_term(&self.error, &term))
        };
        let subject = difference.subject.as_deref().unwrap_or_default();
        let is_whole =
            difference.context.is_none() && matches!(difference.kind, Script | Instruction);
        let affinity = |texts| Mentions::of(texts).affinity(&self.named_in_error);
        match difference.kind {
            Output | Cache => 0.0,
            Version if is_named(subject, "") => mention::PACKAGE,
            Version if is_named(after, before) => mention::VERSION,
            Version => mention::NEAR_PACKAGE * affinity([subject, ""]),
            Argument | Environment if is_named(subject, "") => mention::VARIABLE,
            Image if MISSING.iter().any(|it| self.error.contains(it)) => {
                mention::MISSING_FROM_IMAGE
            }
            _ if is_whole && after.is_empty() => mention::NEAR_REMOVED * affinity([before, after]),
            kind if is_whole || kind == Branch => mention::NEAR_COMMAND * affinity([before, after]),
            _ if is_named(after, before) || is_named(before, after) => mention::WORD,
            _ => mention::NEAR_WORD * affinity([before, after]),
        }
    }
}

/// A script in which blame has found suspects.
pub struct Blamed<'a> {
    pub script: &'a Script,
    pub dependencies: &'a Dependencies,
    pub verdict: &'a Verdict,
    /// How strongly each command is tied to the failure.
    relevance: Vec<f64>,
    /// The commands that are tied most strongly.
    closest: Vec<CommandId>,
}

impl<'a> Blamed<'a> {
    pub fn new(script: &'a Script, dependencies: &'a Dependencies, verdict: &'a Verdict) -> Self {
        let first = verdict.suspects[0].probability.max(f64::MIN_POSITIVE);
        let suspects = verdict.suspects.iter().take(MAX_SUSPECTS);
        let suspects = suspects.map(|it| (it.command, (it.probability / first).min(1.0)));
        let swallowed =
            (verdict.execution.swallowed.iter()).map(|it| (it.command, rank::SWALLOWED));
        let sources: Vec<_> = suspects.chain(swallowed).collect();
        let relevance = dependencies.spread(&sources, Direction::Upstream);
        let of = |id: &CommandId| relevance[id.0 as usize];
        let mut closest = Vec::from_iter(dependencies.ids().filter(|id| of(id) >= rank::CLOSE));
        closest.sort_by(|one, other| of(other).total_cmp(&of(one)));
        closest.truncate(MAX_CLOSE);
        Self {
            script,
            dependencies,
            verdict,
            relevance,
            closest,
        }
    }

    pub fn culprit(&self) -> CommandId {
        self.verdict.suspects[0].command
    }

    fn relevance(&self, id: CommandId) -> f64 {
        self.relevance[id.0 as usize]
    }

    fn reads_environment(&self) -> bool {
        self.dependencies[self.culprit()].is_opaque
    }

    fn first_use(&self, variable: &Difference) -> Option<String> {
        let lines = (variable.commands.iter()).filter_map(|&id| line_of(self.script, id));
        Some(format!("used on line {}", lines.min()?))
    }

    fn came_before(&self, difference: &Difference) -> bool {
        let could_matter = |id: &CommandId| match self.verdict.execution.states.get(id) {
            _ if self.dependencies.can_precede(*id, self.culprit()) => true,
            Some(RowState::Ran) => true,
            Some(RowState::NeverRan) => false,
            _ => self.relevance(*id) > rank::RIVAL,
        };
        match (difference.from, &difference.commands) {
            (Some(id), _) => could_matter(&id),
            (None, _) if !difference.products.is_empty() => true,
            (None, commands) => commands.is_empty() || commands.iter().any(could_matter),
        }
    }

    /// The strongest way from a difference to the failure, and how to say it.
    fn tie(&self, difference: &Difference) -> (f64, Option<String>) {
        use ChangeKind::{Argument, Environment, Value, Version};
        let Difference { kind, commands, .. } = difference;
        let is_version = *kind == Version;
        let share = if is_version { rank::INSTALLER } else { 1.0 };
        let direct = (commands.iter()).map(|&id| (share * self.relevance(id), id, true));
        let feeds = |id| self.relevance(id) * difference.feeds(&self.dependencies[id]);
        let users =
            (self.closest.iter()).filter(|&&id| difference.can_reach(id, self.dependencies));
        let ways = users.map(|&id| (feeds(id), id, false)).chain(direct);
        let Some((tie, id, is_direct)) = ways.max_by(|(one, ..), (other, ..)| one.total_cmp(other))
        else {
            return (0.0, None);
        };
        let place = line_of(self.script, id).map_or("a command".into(), |it| format!("line {it}"));
        let is_variable = matches!(kind, Argument | Environment | Value);
        let link = match (id == self.culprit(), is_direct, is_variable) {
            _ if is_variable && difference.remark.is_some() => return (tie, None),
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
