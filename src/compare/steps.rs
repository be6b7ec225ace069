//! What the two logs say of the steps themselves.

use super::align::{Pair, align, same};
use super::build_view::{BuildView, ran};
use super::change::ChangeKind;
use super::difference::Difference;
use super::maskable_span::Quote;
use crate::dockerfile::Keyword;
use crate::grammar::weights::changes::step::{COPY_RAN, PLATFORM, RUN_RAN};
use crate::log::{Step, StepStatus};

pub fn platform(old: &BuildView, new: &BuildView) -> Option<Difference> {
    let before = old.step?.name.platform.as_ref()?;
    let after = new.step?.name.platform.as_ref()?;
    (before != after).then(|| Difference::between(ChangeKind::Platform, before, after, PLATFORM))
}

/// The steps that both runs have, with the one in question last.
pub fn pairs<'a>(old: &BuildView<'a>, new: &BuildView<'a>) -> Vec<(&'a Step, &'a Step)> {
    let olds = old.completed_by(new).earlier_steps();
    let news = new.completed_by(old).earlier_steps();
    let names = |steps: &[&'a Step]| Vec::from_iter(steps.iter().map(|it| &it.name.instruction));
    let pairs = align(&names(&olds), &names(&news)).into_iter();
    let pairs = (pairs.map(Pair::sides)).filter_map(|(old, new)| Some((olds[old?], news[new?])));
    pairs.chain(old.step.zip(new.step)).collect()
}

/// A stand-in for the files, where they cannot be compared.
pub fn is_copy_miss(difference: &Difference) -> bool {
    difference.kind == ChangeKind::Cache && difference.base_score == COPY_RAN
}

/// The first step that was cached then and ran now. Those after it only follow.
pub fn cache_miss(pairs: &[(&Step, &Step)]) -> Option<Difference> {
    let (old, new) = pairs.iter().find(|(old, new)| {
        old.status == StepStatus::Cached && ran(new) && new.name.keyword().writes_files()
    })?;
    let (base_score, remark) = match new.name.keyword() {
        Keyword::Run => (RUN_RAN, "the good run reused an older result"),
        _ => (COPY_RAN, "its files changed, or the cache was lost"),
    };
    let (index, count) = new.name.position?;
    same(&old.name.instruction, &new.name.instruction).then(|| Difference {
        subject: Some(format!("{} {index}/{count}", new.name.keyword().as_str())),
        context: Some(Quote::of(&new.name.instruction)),
        remark: Some(remark.to_owned()),
        ..Difference::between(ChangeKind::Cache, "cached", "ran", base_score)
    })
}
