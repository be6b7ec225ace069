//! Packages that resolved to another version.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::align::same;
use super::change::ChangeKind;
use super::fact::Fact;
use super::footprint::Footprint;
use super::ties::Ties;
use super::versions::{Packages, packages};
use crate::log::{Output, Step};

/// Among more changes than this, such as a distribution's updates, each is unlikely to be the one.
const FEW: usize = 4;

/// `runs` has the pairs of steps for each good run. The failed step is `own`.
pub fn facts(runs: &[Vec<(&Step, &Step)>], own: Option<&Step>, ties: Option<&Ties>) -> Vec<Fact> {
    let (mut facts, mut seen) = (Vec::new(), Vec::<&Step>::new());
    for &(_, step) in runs.iter().flatten() {
        if seen.iter().any(|known| std::ptr::eq(*known, step)) {
            continue;
        }
        seen.push(step);
        let goods = runs
            .iter()
            .flatten()
            .filter(|(_, new)| std::ptr::eq(*new, step));
        let outputs = goods.map(|(old, _)| &old.output);
        let mut goods = outputs.filter(|output| output.lines().next().is_some());
        let Some(good) = goods.next() else { continue };
        let now = packages(lines_only_in(&step.output, good));
        if now.is_empty() {
            continue;
        }
        let then = packages(lines_only_in(good, &step.output));
        let others = LazyCell::new(|| -> Vec<Packages> {
            goods
                .map(|other| packages(lines_only_in(other, good)))
                .collect()
        });
        let ties = ties.filter(|_| own.is_some_and(|own| std::ptr::eq(own, step)));
        for (key, after) in &now {
            // The failed run can have stopped before it got to a second version.
            let is_changed = |before: &&BTreeSet<String>| {
                !after
                    .iter()
                    .all(|version| before.iter().any(|old| same(old, version)))
            };
            let Some(before) = then.get(key).filter(is_changed) else {
                continue;
            };
            let mut befores = others.iter().filter_map(|packages| packages.get(key));
            let list = |versions: &BTreeSet<String>| {
                versions.iter().cloned().collect::<Vec<_>>().join(", ")
            };
            let (programs, name) = key;
            let installs = |ties: &Ties, id| programs.contains(&ties.footprint(id).program);
            facts.push(Fact {
                subject: Some(name.clone()),
                sites: ties
                    .iter()
                    .flat_map(|ties| ties.ids().filter(|&id| installs(ties, id)))
                    .collect(),
                products: vec![Footprint::of_text(name)],
                varies: befores.any(|other| other != before),
                ..Fact::between(ChangeKind::Version, &list(before), &list(after), 0.0)
            });
        }
    }
    let is_few = facts.len() <= FEW;
    for fact in &mut facts {
        let (before, after) = fact.texts();
        let is_major = major(before) != major(after);
        fact.floor = match (is_few, is_major) {
            (true, true) => 0.55,
            (true, false) | (false, true) => 0.45,
            (false, false) => 0.15,
        };
        fact.weight = if is_major { 0.95 } else { 0.92 };
    }
    facts
}

/// Most lines are the same in both, and hashing one is cheaper than matching it.
fn lines_only_in<'a>(own: &'a Output, other: &'a Output) -> impl Iterator<Item = &'a str> {
    let others: FxHashSet<&str> = other.lines().map(|line| line.text).collect();
    let lines = own.lines().map(|line| line.text);
    lines.filter(move |line| !others.contains(line))
}

/// The part of a version whose change is allowed to break things: `2`, or `0.4`.
fn major(version: &str) -> &str {
    let version = version.trim_start_matches('v');
    let skipped = if version.starts_with("0.") { 2 } else { 0 };
    let end = version[skipped..].find(['.', '-']);
    &version[..end.map_or(version.len(), |end| skipped + end)]
}
