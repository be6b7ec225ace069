//! The ways by which a difference can reach the commands that blame suspects.

use super::change::ChangeKind;
use super::dependencies::{Dependencies, Direction};
use super::difference::Difference;
use super::script::place_of;
use crate::blame::{RowState, Verdict};
use crate::grammar::weights::changes::{rank, read};
use crate::script::Script;
use crate::shell::syntax::CommandId;

const MAX_SUSPECTS: usize = 3;
const MAX_CLOSE: usize = 30;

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

    pub fn reads_environment(&self) -> bool {
        self.dependencies[self.culprit()].is_opaque
    }

    pub fn first_use(&self, variable: &Difference) -> Option<String> {
        let mut places =
            (variable.commands.iter()).filter_map(|&id| place_of(self.script, id, None));
        Some(format!("used on {}", places.next()?))
    }

    /// For an edit to `VERSION=1` in a script: where the closest use of that variable is.
    pub fn use_of_setting(&self, edit: &Difference) -> Option<String> {
        let own = edit
            .commands
            .first()
            .filter(|_| edit.file.as_ref().is_some_and(|it| !it.is_read))?;
        let sets = &self.dependencies[*own].sets;
        let uses_it = |id: &&CommandId| {
            *id != own
                && self.dependencies[**id]
                    .reads
                    .iter()
                    .any(|it| sets.contains(it))
        };
        match *self.closest.iter().find(uses_it)? {
            id if id == self.culprit() => Some("used by the failing command".to_owned()),
            id => Some(format!(
                "used on {}",
                place_of(self.script, id, edit.subject.as_deref())?
            )),
        }
    }

    pub fn came_before(&self, difference: &Difference) -> bool {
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
    pub fn tie(&self, difference: &Difference) -> (f64, Option<String>) {
        use ChangeKind::{Argument, Environment, Value};
        let Difference {
            kind,
            commands,
            share,
            file,
            ..
        } = difference;
        let direct = (commands.iter()).map(|&id| (share * self.relevance(id), id, true));
        let feeds = |id| self.relevance(id) * difference.feeds(&self.dependencies[id]);
        let users =
            (self.closest.iter()).filter(|&&id| difference.can_reach(id, self.dependencies));
        let ways = users.map(|&id| (feeds(id), id, false)).chain(direct);
        let Some((tie, id, is_direct)) = ways.max_by(|(one, ..), (other, ..)| one.total_cmp(other))
        else {
            return (0.0, None);
        };
        let own_file = file.as_ref().and(difference.subject.as_deref());
        let place = place_of(self.script, id, own_file).unwrap_or("a command".into());
        let is_read = is_direct && file.as_ref().is_some_and(|it| it.is_read);
        // A file that a tool builds is one of many, and may not be read at all.
        let read = if *share > read::BUILT || difference.package().is_some() {
            "read by"
        } else {
            "among the inputs of"
        };
        let is_variable = matches!(kind, Argument | Environment | Value);
        let link = match (id == self.culprit(), is_direct, is_variable) {
            _ if is_variable && difference.remark.is_some() => return (tie, None),
            (true, ..) if is_read => format!("{read} the failing command"),
            _ if is_read && self.verdict.suspects[0].way.contains(&id) => {
                "on the way to the failing command".to_owned()
            }
            _ if is_read => format!("{read} {place}, which feeds the failing command"),
            (false, true, false) if file.is_some() => "feeds the failing command".to_owned(),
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
