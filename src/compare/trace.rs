//! What `set -x` shows to have gone differently: values, and branches.
//!
//! The traces are compared as text, because a good log does not hold the heredoc that it ran.

use rustc_hash::{FxHashMap, FxHashSet};

use super::align::{Bag, Pair, align};
use super::change::ChangeKind;
use super::counterpart::best;
use super::fact::Fact;
use super::footprint::Footprint;
use super::is_trace;
use super::noise::fingerprint;
use super::output::is_whole;
use super::quote::{Quote, differences, flat};
use super::script::line_of;
use super::ties::Ties;
use crate::blame::{Story, Verdict};
use crate::log::Output;
use crate::script::Script;
use crate::shell::syntax::{CommandId, Part};

const MOST_RECORDS: usize = 2000;
const MOST_VALUES: usize = 100;
const MOST_QUOTED: usize = 4;

pub struct Traces<'a> {
    pub script: &'a Script,
    pub ties: &'a Ties,
    pub verdict: &'a Verdict,
    /// The step's output in each good run that has any, the nearest first.
    pub goods: &'a [&'a Output],
    pub own: &'a Output,
    /// The commands that an edit or a variable has already accounted for.
    pub explained: FxHashSet<CommandId>,
    /// Both scripts were seen, so a command that the script no longer has is accounted for too.
    pub knows_edits: bool,
}

/// Each record once, in the order in which it first came.
fn records(output: &Output) -> Vec<&str> {
    let mut seen = FxHashSet::default();
    let lines = output
        .lines()
        .map(|line| line.text)
        .filter(|line| is_trace(line));
    let records = lines.map(|line| line.trim_start_matches('+').trim());
    records
        .filter(|record| seen.insert(*record))
        .take(MOST_RECORDS)
        .collect()
}

fn program(record: &str) -> &str {
    record.split([' ', '=']).next().unwrap_or_default()
}

/// A value is reported where it first shows, and its later uses tie it to the failure.
fn first_sightings(facts: Vec<Fact>) -> Vec<Fact> {
    let mut firsts: Vec<Fact> = Vec::new();
    for fact in facts {
        let count = firsts.len();
        match firsts.iter_mut().find(|first| first.explains(&fact)) {
            Some(first) => first.sites.extend(fact.sites),
            None if count < MOST_VALUES => firsts.push(fact),
            None => {}
        }
    }
    firsts
}

impl Traces<'_> {
    fn story(&self) -> &Story {
        &self.verdict.story
    }

    pub fn facts(&self) -> Vec<Fact> {
        let Some(good) = self
            .goods
            .first()
            .filter(|_| !self.story().records.is_empty())
        else {
            return Vec::new();
        };
        let (olds, news) = (records(good), records(self.own));
        let prints = |records: &[&str]| -> FxHashSet<u64> {
            records.iter().map(|r| fingerprint(r)).collect()
        };
        let (old_prints, new_prints) = (prints(&olds), prints(&news));
        let others: Vec<_> = self.goods[1..]
            .iter()
            .map(|other| prints(&records(other)))
            .collect();
        let varies = |record: &str| {
            others
                .iter()
                .any(|other| !other.is_empty() && !other.contains(&fingerprint(record)))
        };
        let owners: FxHashMap<u64, CommandId> = self
            .story()
            .records
            .iter()
            .rev()
            .map(|(id, record)| (fingerprint(record), *id))
            .collect();
        let new_command = |at: usize| {
            let print = fingerprint(news[at]);
            let id = owners.get(&print).copied();
            id.filter(|id| !old_prints.contains(&print) && !self.explained.contains(id))
        };

        let pairs = align(&olds, &news);
        let reached = pairs
            .iter()
            .rposition(|pair| matches!(pair, Pair::Kept(..) | Pair::Edited(..)));
        let shows_all_new = is_whole(good) && olds.len() < MOST_RECORDS && !olds.is_empty();
        let shows_all_gone = self.story().is_fully_traced && news.len() < MOST_RECORDS;
        let (mut facts, mut gone, mut come) = (Vec::new(), Vec::new(), Vec::new());
        for (index, pair) in pairs.iter().enumerate() {
            let (old, new) = pair.sides();
            let old = old
                .map(|at| olds[at])
                .filter(|record| !new_prints.contains(&fingerprint(record)));
            let command = new.and_then(new_command);
            let value = old.zip(new).zip(command);
            if let Some(((before, at), id)) =
                value.filter(|((before, _), id)| self.could_trace(*id, before))
            {
                let found = self.values(id, before, news[at]);
                facts.extend(found.into_iter().map(|fact| Fact {
                    varies: varies(before),
                    ..fact
                }));
            } else if new.is_none() || command.is_some() {
                let old = old.filter(|_| shows_all_gone && Some(index) <= reached);
                gone.extend(old.and_then(|record| Some((record, self.skipped(record)?))));
                let new = new.zip(command).filter(|_| shows_all_new);
                come.extend(new.map(|(at, id)| (news[at], Some(id))));
            }
        }
        let mut facts = first_sightings(facts);
        let guard = |(_, id): &(&str, Option<CommandId>)| id.and_then(|id| self.ties.guard(id));
        come.retain(|record| !self.knows_edits || guard(record).is_some());
        for (records, is_gone) in [(gone, true), (come, false)] {
            for group in records.chunk_by(|one, other| guard(one) == guard(other)) {
                let mut fact = self.branch(group, guard(&group[0]), is_gone);
                fact.varies = is_gone && varies(group[0].0);
                facts.push(fact);
            }
        }
        facts
    }

    /// Only what a command expands can differ in its record, unless it was edited unseen.
    fn could_trace(&self, id: CommandId, record: &str) -> bool {
        let command = &self.script.syntax[id];
        if !self.knows_edits && self.ties.guard(id).is_none() {
            return command.program().is_none_or(|own| own == program(record));
        }
        let squeezed = |text: &str| text.replace([' ', '\t', '\n', '\'', '"', '\\'], "");
        let record = squeezed(record);
        let mut parts = command.words.iter().flat_map(|word| &word.parts);
        command.all_words().any(|word| word.literal().is_none())
            && parts
                .all(|part| !matches!(part, Part::Text(text) if !record.contains(&squeezed(text))))
    }

    /// The command behind a record that is gone: `Some(None)` when the script no longer has it.
    fn skipped(&self, record: &str) -> Option<Option<CommandId>> {
        let (words, culprit) = (Bag::of(record), self.verdict.suspects[0].command);
        let has_run = |id| self.story().records.iter().any(|(ran, _)| *ran == id);
        let text = |id| self.script.command_text(id);
        let fitting = self
            .ties
            .ids()
            .filter(|&id| program(text(id)) == program(record) && !has_run(id));
        match best(fitting.map(|id| (id, words.likeness(&Bag::of(text(id)))))) {
            Some(id) if self.ties.can_precede(id, culprit) && self.ties.guard(id).is_some() => {
                Some(Some(id))
            }
            None if !self.knows_edits => Some(None),
            _ => None,
        }
    }

    fn values(&self, id: CommandId, before: &str, after: &str) -> Vec<Fact> {
        let (old, new) = (Quote::of(before), Quote::of(after));
        let values = || {
            self.story()
                .values
                .iter()
                .filter(|value| value.command == id)
        };
        let fact = |(before, after): (Option<Quote>, Option<Quote>)| {
            let text = after.as_ref().map(Quote::text).unwrap_or_default();
            let named = values().find(|value| value.text == text.trim_matches('\''));
            let subject = named.and_then(|value| Some(format!("${}", value.variable.as_ref()?)));
            let assigned = new
                .text()
                .split_once('=')
                .filter(|(name, _)| !name.contains(' '));
            let bare = |side: Option<Quote>| {
                let side = side?;
                let value = assigned
                    .and_then(|(name, _)| side.text().strip_prefix(name)?.strip_prefix('='));
                Some(value.map_or_else(|| side.clone(), |value| side.part(value)))
            };
            let is_message = self.ties.footprint(id).only_talks && !self.ties.hands_over(id);
            Fact {
                subject: subject.or_else(|| Some(program(new.text()).to_owned())),
                context: Some(new.clone()),
                sites: vec![id],
                from: Some(id),
                line: line_of(self.script, id),
                weight: 0.85,
                ..Fact::new(
                    ChangeKind::Value,
                    bare(before),
                    bare(after),
                    if is_message { 0.03 } else { 0.45 },
                )
            }
        };
        let by_word = |(before, after): (Option<Quote>, Option<Quote>)| {
            let [olds, news] = [&before, &after]
                .map(|side| side.iter().flat_map(Quote::words).collect::<Vec<_>>());
            if olds.len() != news.len() {
                return vec![(before, after)];
            }
            let pairs = olds.into_iter().zip(news);
            let telling =
                pairs.filter(|(old, new)| fingerprint(old.text()) != fingerprint(new.text()));
            telling.map(|(old, new)| (Some(old), Some(new))).collect()
        };
        differences(&old.words(), &new.words())
            .into_iter()
            .flat_map(by_word)
            .map(fact)
            .collect()
    }

    fn branch(
        &self,
        group: &[(&str, Option<CommandId>)],
        guard: Option<CommandId>,
        is_gone: bool,
    ) -> Fact {
        let records = group.iter().map(|(record, _)| *record);
        let mut text = records
            .clone()
            .take(MOST_QUOTED)
            .collect::<Vec<_>>()
            .join("; ");
        if group.len() > MOST_QUOTED {
            text += &format!("; and {} more", group.len() - MOST_QUOTED);
        }
        let quote = Some(Quote::of(&text));
        let (before, after) = if is_gone {
            (quote, None)
        } else {
            (None, quote)
        };
        let sites: Vec<CommandId> = group.iter().filter_map(|(_, id)| *id).collect();
        let only_talks =
            !sites.is_empty() && sites.iter().all(|&id| self.ties.footprint(id).only_talks);
        let floor = match guard {
            _ if only_talks => 0.1,
            Some(_) => 0.75,
            None if is_gone => 0.5,
            None => 0.3,
        };
        let remark = |guard| {
            let place = line_of(self.script, guard).map(|line| format!(" on line {line}"));
            format!(
                "`{}`{} went the other way",
                flat(self.script.command_text(guard)),
                place.unwrap_or_default()
            )
        };
        Fact {
            line: sites.first().and_then(|&id| line_of(self.script, id)),
            from: guard,
            sites,
            products: records.take(MOST_QUOTED).map(Footprint::of_text).collect(),
            remark: guard.map(remark),
            // An edited condition, or a changed value in one, is the cause of its branch.
            weight: if guard.is_some_and(|guard| self.explained.contains(&guard)) {
                0.55
            } else {
                0.72
            },
            ..Fact::new(ChangeKind::Branch, before, after, floor)
        }
    }
}
