//! Packages that resolved to another version.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::align::same;
use super::change::ChangeKind;
use super::dependencies::Dependencies;
use super::difference::Difference;
use super::effects::Effects;
use super::versions::{Packages, packages, starts_clone};
use crate::grammar::weights::changes::rank;
use crate::grammar::weights::changes::version::{
    FEW, FEW_AND_MAJOR, FEW_OR_MAJOR, MAJOR_WEIGHT, MANY_AND_MINOR, MINOR_WEIGHT,
};
use crate::log::{Output, Step};

/// `runs` has the pairs of steps for each good run. The failed step is `own`.
pub fn differences(
    runs: &[Vec<(&Step, &Step)>],
    own: Option<&Step>,
    script: Option<&Dependencies>,
) -> Vec<Difference> {
    let mut goods = FxHashMap::<*const Step, Vec<&Output>>::default();
    for &(old, new) in runs.iter().flatten() {
        let output = old.output.lines().next().map(|_| &old.output);
        goods.entry(new).or_default().extend(output);
    }
    let mut found = Vec::new();
    for &(_, step) in runs.iter().flatten() {
        let goods = goods.remove(&std::ptr::from_ref(step)).unwrap_or_default();
        let script = script.filter(|_| own.is_some_and(|own| std::ptr::eq(own, step)));
        found.extend(in_step(&step.output, &goods, script).into_iter().flatten());
    }
    let is_few = found.len() as f64 <= FEW;
    for it in &mut found {
        (it.base_score, it.weight) = match (is_few, major(it.before()) != major(it.after())) {
            (true, true) => (FEW_AND_MAJOR, MAJOR_WEIGHT),
            (false, true) => (FEW_OR_MAJOR, MAJOR_WEIGHT),
            (true, false) => (FEW_OR_MAJOR, MINOR_WEIGHT),
            (false, false) => (MANY_AND_MINOR, MINOR_WEIGHT),
        };
    }
    found
}

fn in_step(
    own: &Output,
    goods: &[&Output],
    script: Option<&Dependencies>,
) -> Option<Vec<Difference>> {
    let (good, others) = goods.split_first()?;
    let now = Some(only_in(own, good)).filter(|now| !now.is_empty())?;
    let then = only_in(good, own);
    let others = LazyCell::new(|| Vec::from_iter(others.iter().map(|other| only_in(other, good))));
    let list = |versions: &BTreeSet<String>| Vec::from_iter(versions.clone()).join(", ");
    let changed = now.iter().filter_map(|(key @ (programs, name), after)| {
        let before = then.get(key)?;
        let installers = |script: &Dependencies| script.find(|it| programs.contains(&it.program));
        // The failed run can have stopped before it got to a second version.
        let is_new = |version: &String| !before.iter().any(|old| same(old, version));
        after.iter().any(is_new).then(|| Difference {
            subject: Some(name.clone()),
            commands: script.map(installers).unwrap_or_default(),
            share: rank::INSTALLER,
            products: vec![Effects::of_text(name)],
            varies: (others.iter()).any(|other| other.get(key).is_some_and(|it| it != before)),
            ..Difference::between(ChangeKind::Version, &list(before), &list(after), 0.0)
        })
    });
    Some(changed.collect())
}

/// Most lines are the same in both, and hashing one is cheaper than matching it.
fn only_in(own: &Output, other: &Output) -> Packages {
    let others: FxHashSet<&str> = other.lines().map(|line| line.text).collect();
    let lines = own.lines().map(|line| line.text).enumerate();
    let lines = lines.filter(|(_, line)| !others.contains(line) || starts_clone(line));
    packages(lines.map(|(index, line)| match line.rsplit_once(' ') {
        Some((whole_words, _)) if own.may_be_cut(index) => whole_words,
        _ => line,
    }))
}

/// The part of a version whose change is allowed to break things: `2`, or `0.4`.
pub fn major(version: &str) -> &str {
    let version = version.trim_start_matches('v');
    let skipped = if version.starts_with("0.") { 2 } else { 0 };
    let end = version[skipped..].find(['.', '-']);
    &version[..end.map_or(version.len(), |end| skipped + end)]
}
