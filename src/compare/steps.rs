//! What the two logs say of the steps themselves.

use super::align::{align, same};
use super::change::ChangeKind;
use super::fact::Fact;
use super::quote::Quote;
use super::side::{Side, ran};
use crate::dockerfile::Keyword;
use crate::log::{Status, Step};

pub fn platform(old: &Side, new: &Side) -> Option<Fact> {
    let (before, after) = (
        old.step?.name.platform.as_ref()?,
        new.step?.name.platform.as_ref()?,
    );
    (before != after).then(|| Fact::between(ChangeKind::Platform, before, after, 0.66))
}

/// The steps that both runs have, with the one in question last.
pub fn pairs<'a>(old: &Side<'a>, new: &Side<'a>) -> Vec<(&'a Step, &'a Step)> {
    let (olds, news) = (old.earlier_steps(), new.earlier_steps());
    let names = |steps: &[&'a Step]| -> Vec<&'a str> {
        steps
            .iter()
            .map(|step| step.name.instruction.as_str())
            .collect()
    };
    let pairs = align(&names(&olds), &names(&news))
        .into_iter()
        .filter_map(|pair| {
            let (old, new) = pair.sides();
            Some((olds[old?], news[new?]))
        });
    pairs.chain(old.step.zip(new.step)).collect()
}

/// The first step that was cached then and ran now. Those after it only follow.
pub fn cache_miss(pairs: &[(&Step, &Step)]) -> Option<Fact> {
    let missed = |(old, new): &&(&Step, &Step)| {
        old.status == Status::Cached
            && ran(new)
            && matches!(
                new.name.keyword(),
                Keyword::Run | Keyword::Copy | Keyword::Add
            )
    };
    let (old, new) = pairs.iter().find(missed)?;
    let is_same = same(&old.name.instruction, &new.name.instruction);
    let is_copy = new.name.keyword() != Keyword::Run;
    let remark = if is_copy {
        "its files changed, or the cache was lost"
    } else {
        "the good run reused an older result"
    };
    let (index, count) = new.name.position?;
    is_same.then(|| Fact {
        subject: Some(format!("{} {index}/{count}", new.name.keyword().as_str())),
        context: Some(Quote::of(&new.name.instruction)),
        remark: Some(remark.to_owned()),
        ..Fact::between(
            ChangeKind::Cache,
            "cached",
            "ran",
            if is_copy { 0.38 } else { 0.2 },
        )
    })
}
