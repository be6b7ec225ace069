//! What `set -x` shows to have gone differently: values, and branches.
//!
//! The traces are compared as text, because a good log does not hold the heredoc that it ran.

use rustc_hash::{FxHashMap, FxHashSet};

use super::align::{Bag, Pair, align, program};
use super::blamed::Blamed;
use super::change::ChangeKind;
use super::counterpart::best;
use super::difference::Difference;
use super::effects::Effects;
use super::maskable_span::{self, Quote, flat};
use super::noise::fingerprint;
use super::output::{cut_lines, is_whole};
use super::script::{line_of, place_of};
use crate::grammar::weights::changes::{branch, value};
use crate::log::Output;
use crate::shell::syntax::CommandId;
use crate::shell::xtrace::{Shape, TraceLine, squeeze};

const MAX_RECORDS: usize = 2000;
const MAX_VALUES: usize = 100;
const MAX_QUOTED: usize = 4;

pub struct Traces<'a> {
    pub blamed: &'a Blamed<'a>,
    /// The commands that an edit or a variable has already accounted for.
    pub explained: FxHashSet<CommandId>,
    /// Both versions of every script were seen, so a command that is gone is accounted for too.
    pub knows_edits: bool,
}

/// A record that only one of the runs wrote.
struct Unpaired<'a> {
    record: &'a str,
    /// `None` when the script no longer has it.
    command: Option<CommandId>,
    is_gone: bool,
}

/// The records of one run's output.
struct TracedRun<'a> {
    /// Each once, in the order in which it first came.
    all: Vec<&'a str>,
    /// Those whose end is not known.
    cut: FxHashSet<&'a str>,
    /// Those that may have other output at their end.
    glued: Vec<&'a str>,
}

impl<'a> TracedRun<'a> {
    fn of(output: &'a Output) -> Self {
        let record =
            |line| Some(TraceLine::parse(line)?.command.trim()).filter(|it| !it.is_empty());
        let mut seen = FxHashSet::default();
        let all = output.lines().filter_map(|line| record(line.text));
        let cut = cut_lines(output).filter_map(|(start, _)| record(start));
        // dash writes a record's line break by itself, so output can come first: `+ a=1done`, then an empty line.
        let pairs = output.lines().zip(output.lines().skip(1));
        let glued =
            pairs.filter_map(|(line, next)| record(line.text).filter(|_| next.text.is_empty()));
        Self {
            glued: glued.take(MAX_RECORDS).collect(),
            all: Vec::from_iter(all.filter(|it| seen.insert(*it)).take(MAX_RECORDS)),
            cut: cut.take(MAX_RECORDS).collect(),
        }
    }

    /// Of its records, and of those of `other` that could be the same but for a cut.
    fn fingerprints(&self, other: &Self) -> FxHashSet<u64> {
        let longer = (other.all.iter()).filter(|it| self.cut.iter().any(|cut| it.starts_with(cut)));
        let shorter =
            (other.cut.iter()).filter(|cut| self.all.iter().any(|it| it.starts_with(*cut)));
        let bare =
            (other.all.iter()).filter(|it| self.glued.iter().any(|own| own.starts_with(*it)));
        let glued =
            (other.glued.iter()).filter(|it| self.all.iter().any(|own| it.starts_with(own)));
        let records = self
            .all
            .iter()
            .chain(longer)
            .chain(shorter)
            .chain(bare)
            .chain(glued);
        records.map(|record| fingerprint(record)).collect()
    }
}

/// The variables that the failed run traced, each time as the good run did.
pub fn shown_alike(blamed: &Blamed, good: &Output) -> FxHashSet<String> {
    let TracedRun { all, cut, .. } = TracedRun::of(good);
    let (whole, mut is_alike) = (&FxHashSet::from_iter(all) - &cut, FxHashMap::default());
    for (id, record) in &blamed.verdict.execution.records {
        for name in blamed.script.syntax[*id].variables() {
            *is_alike.entry(name.to_owned()).or_insert(true) &= whole.contains(record.trim());
        }
    }
    is_alike.retain(|_, is_alike| *is_alike);
    is_alike.into_keys().collect()
}

/// It reaches the end of either record.
fn is_last(value: &Difference, before: &str, after: &str) -> bool {
    let ends = |it: &Quote, record: &str| it.start() + it.text().len() == record.len();
    value.before.iter().any(|it| ends(it, before)) || value.after.iter().any(|it| ends(it, after))
}

/// A value is reported where it first shows, and its later uses tie it to the failure.
fn add_sighting(values: &mut Vec<Difference>, value: Difference) {
    if let Some(first) = values.iter_mut().find(|first| first.explains(&value)) {
        first.commands.extend(value.commands);
    } else if values.len() < MAX_VALUES {
        values.push(value);
    }
}

impl Traces<'_> {
    /// `goods` is the step's output in each good run that has any, the nearest first.
    pub fn differences(&self, own: &Output, goods: &[&Output]) -> Vec<Difference> {
        let execution = &self.blamed.verdict.execution;
        let ([good, others @ ..], [_, ..]) = (goods, &*execution.records) else {
            return Vec::new();
        };
        let (then, now) = (TracedRun::of(good), TracedRun::of(own));
        let (olds, news) = (&then.all, &now.all);
        let (old_prints, new_prints) = (then.fingerprints(&now), now.fingerprints(&then));
        let others = others.iter().map(|it| TracedRun::of(it));
        let others = Vec::from_iter(others.map(|it| it.fingerprints(&then)));
        let varies =
            |record| (others.iter()).any(|it| !it.is_empty() && !it.contains(&fingerprint(record)));
        let mut unexplained: FxHashMap<u64, CommandId> = (execution.records.iter().rev())
            .map(|(id, record)| (fingerprint(record), *id))
            .collect();
        unexplained.retain(|print, id| !old_prints.contains(print) && !self.explained.contains(id));

        let pairs = align(olds, news);
        let reached =
            (pairs.iter()).rposition(|it| matches!(it, Pair::Kept(..) | Pair::Edited(..)));
        let shows_all_new = is_whole(good) && olds.len() < MAX_RECORDS && !olds.is_empty();
        let shows_all_gone = execution.is_fully_traced && news.len() < MAX_RECORDS;
        let (mut found, mut unpaired) = (Vec::new(), Vec::new());
        for (index, pair) in pairs.iter().enumerate() {
            let (old, new) = pair.sides();
            let (old, after) = (old.map(|at| olds[at]), new.map(|at| news[at]));
            let old = old.filter(|record| !new_prints.contains(&fingerprint(record)));
            let new = after.and_then(|it| Some((it, *unexplained.get(&fingerprint(it))?)));
            if let Some((before, (after, id))) = old.zip(new)
                && self.could_trace(id, before)
            {
                let is_cut = then.cut.contains(before) || now.cut.contains(after);
                let values = self.values(id, before, after).into_iter();
                for mut value in values.filter(|it| !(is_cut && is_last(it, before, after))) {
                    value.varies = varies(before);
                    add_sighting(&mut found, value);
                }
            } else if after.is_none() || new.is_some() {
                let old = old.filter(|_| shows_all_gone && Some(index) <= reached);
                unpaired.extend(old.and_then(|record| self.skipped(record)));
                let is_branch = |id| !self.knows_edits || self.guard(Some(id)).is_some();
                let new = new.filter(|&(_, id)| shows_all_new && is_branch(id));
                unpaired.extend(new.map(|(record, id)| Unpaired {
                    record,
                    command: Some(id),
                    is_gone: false,
                }));
            }
        }
        found.extend(self.branches(unpaired, varies));
        found
    }

    fn branches<'r>(
        &self,
        mut records: Vec<Unpaired<'r>>,
        varies: impl Fn(&'r str) -> bool,
    ) -> Vec<Difference> {
        records.sort_by_key(|it| !it.is_gone);
        let key = |it: &Unpaired| (it.is_gone, self.guard(it.command));
        let groups = records.chunk_by(|one, other| key(one) == key(other));
        let branches = groups.map(|group| Difference {
            varies: group[0].is_gone && varies(group[0].record),
            ..self.branch(group)
        });
        branches.collect()
    }

    fn guard(&self, id: Option<CommandId>) -> Option<CommandId> {
        self.blamed.dependencies.guard(id?)
    }

    /// Only what a command expands can differ in its record, unless it was edited unseen.
    fn could_trace(&self, id: CommandId, record: &str) -> bool {
        let command = &self.blamed.script.syntax[id];
        if !self.knows_edits && self.guard(Some(id)).is_none() {
            return command.program().is_none_or(|own| own == program(record));
        }
        let (shape, record) = (Shape::of(command), squeeze(record));
        command.all_words().any(|word| word.literal().is_none())
            && (shape.main.iter().chain(&shape.extra)).any(|pattern| pattern.matches(&record))
    }

    /// `None` when an edit, or the failure itself, accounts for a record that is gone.
    fn skipped<'r>(&self, record: &'r str) -> Option<Unpaired<'r>> {
        let (blamed, words) = (self.blamed, Bag::of(record));
        let has_run = |id| (blamed.verdict.execution.records.iter()).any(|(ran, _)| *ran == id);
        let text = |id| blamed.script.command_text(id);
        let ids = blamed.dependencies.ids();
        let fitting = ids.filter(|&id| program(text(id)) == program(record) && !has_run(id));
        let command = best(fitting.map(|id| (id, words.likeness(&Bag::of(text(id))))));
        let is_before = |id| blamed.dependencies.can_precede(id, blamed.culprit());
        let is_branch = |id| is_before(id) && self.guard(command).is_some();
        (command.map_or(!self.knows_edits, is_branch)).then_some(Unpaired {
            record,
            command,
            is_gone: true,
        })
    }

    fn values(&self, id: CommandId, before: &str, after: &str) -> Vec<Difference> {
        let (old, new, blamed) = (Quote::of(before), Quote::of(after), self.blamed);
        let is_message = blamed.dependencies[id].only_talks && !blamed.dependencies.hands_over(id);
        let base_score = if is_message {
            value::MESSAGE
        } else {
            value::USED
        };
        let assigned = after.split_once('=').filter(|(it, _)| !it.contains(' '));
        let bare = |side: Quote| {
            let value =
                assigned.and_then(|(name, _)| side.text().strip_prefix(name)?.strip_prefix('='));
            side.part(value.unwrap_or(side.text()))
        };
        let difference = |(before, after): (Option<Quote>, Option<Quote>)| {
            let text = after.as_ref().map_or("", Quote::text).trim_matches('\'');
            let mut values = blamed.verdict.execution.values.iter();
            let named = values.find(|value| value.command == id && value.text == text);
            let subject = named.and_then(|value| Some(format!("${}", value.variable.as_ref()?)));
            let (before, after) = (before.map(bare), after.map(bare));
            Difference {
                subject: subject.or_else(|| Some(program(new.text()).to_owned())),
                context: Some(new.clone()),
                commands: vec![id],
                from: Some(id),
                line: line_of(blamed.script, id),
                weight: value::WEIGHT,
                ..Difference::new(ChangeKind::Value, before, after, base_score)
            }
        };
        let by_word = |(before, after): (Option<Quote>, Option<Quote>)| {
            let [olds, news] =
                [&before, &after].map(|it| Vec::from_iter(it.iter().flat_map(Quote::words)));
            if olds.len() != news.len() {
                return vec![(before, after)];
            }
            let pairs = olds.into_iter().zip(news);
            let pairs =
                pairs.filter(|(old, new)| fingerprint(old.text()) != fingerprint(new.text()));
            pairs.map(|(old, new)| (Some(old), Some(new))).collect()
        };
        let hunks = maskable_span::differences(&old.words(), &new.words()).into_iter();
        hunks.flat_map(by_word).map(difference).collect()
    }

    /// The records of a group share their guard, and are all gone or all new.
    fn branch(&self, group: &[Unpaired]) -> Difference {
        let (script, is_gone) = (self.blamed.script, group[0].is_gone);
        let quoted = Vec::from_iter(group.iter().take(MAX_QUOTED).map(|it| it.record));
        let mut text = quoted.join("; ");
        if group.len() > MAX_QUOTED {
            text += &format!("; and {} more", group.len() - MAX_QUOTED);
        }
        let [before, after] = [is_gone, !is_gone].map(|has_it| has_it.then(|| Quote::of(&text)));
        let commands: Vec<CommandId> = group.iter().filter_map(|it| it.command).collect();
        let only_talks = |id: &CommandId| self.blamed.dependencies[*id].only_talks;
        let guard = self.guard(group[0].command);
        let base_score = match guard {
            _ if !commands.is_empty() && commands.iter().all(only_talks) => branch::MESSAGE,
            Some(_) => branch::GUARDED,
            None if is_gone => branch::GONE,
            None => branch::COME,
        };
        let remark = |guard| {
            let line = place_of(script, guard, None).map(|place| format!(" on {place}"));
            let (text, line) = (flat(script.command_text(guard)), line.unwrap_or_default());
            format!("`{text}`{line} went the other way")
        };
        Difference {
            line: commands.first().and_then(|&id| line_of(script, id)),
            from: guard,
            commands,
            products: quoted.into_iter().map(Effects::of_text).collect(),
            remark: guard.map(remark),
            weight: match guard {
                Some(guard) if self.explained.contains(&guard) => branch::EXPLAINED_WEIGHT,
                _ => branch::WEIGHT,
            },
            ..Difference::new(ChangeKind::Branch, before, after, base_score)
        }
    }
}
