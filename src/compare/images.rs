//! Base images that differ in name or digest.

use super::align::same;
use super::build_view::{BuildView, InstructionRef};
use super::change::ChangeKind;
use super::difference::Difference;
use crate::dockerfile::{Keyword, substitute};
use crate::grammar::weights::changes::image::{FAILED, MOVED, RENAMED};
use crate::log::Step;
use crate::text::short_image;

fn renamed(before: &str, after: &str, base_score: f64) -> Option<Difference> {
    let mut difference = Difference::between(ChangeKind::Image, before, after, base_score);
    difference.is_own = true;
    (!same(before, after)).then_some(difference)
}

/// The images as the Dockerfiles name them.
pub fn written(old: &BuildView, new: &BuildView) -> Vec<Difference> {
    let is_failed = new.place.is_some_and(|own| own.keyword == Keyword::From);
    let [olds, news] = [old, new].map(|view| written_in(view).into_iter().flatten());
    let changed = olds.zip(news).filter_map(|((before, _), (after, line))| {
        let mut difference = renamed(&before, &after, if is_failed { FAILED } else { RENAMED })?;
        difference.line = Some(line);
        Some(difference)
    });
    changed.collect()
}

/// Each with its line, the last first.
fn written_in(view: &BuildView) -> Option<Vec<(String, u32)>> {
    let (dockerfile, lineage) = (view.dockerfile()?, view.lineage()?);
    let image = |from: &InstructionRef| {
        let words = from.flags.iter().map(String::as_str);
        let text = Vec::from_iter(words.chain([from.base_image()?])).join(" ");
        let image = (substitute(&text, dockerfile.globals()), *from.lines.start());
        dockerfile.parent(from.stage?).is_none().then_some(image)
    };
    let instructions = lineage.iter().chain(view.place);
    Some(instructions.rev().filter_map(image).collect())
}

/// An image that an argument names changed with it, so the two are one change.
pub fn fold_into_arguments(differences: &mut Vec<Difference>) {
    for at in (0..differences.len()).rev() {
        let image = &differences[at];
        let names_it = |it: &Difference| it.kind == ChangeKind::Argument && it.explains(image);
        if image.kind == ChangeKind::Image
            && image.is_own
            && let Some(argument) = differences.iter().position(names_it)
        {
            let (base_score, argument) = (image.base_score, &mut differences[argument]);
            argument.base_score = argument.base_score.max(base_score);
            argument.remark = Some("chooses the base image".to_owned());
            differences.remove(at);
        }
    }
}

/// The images as the logs name them, and the digests that they resolved to. BuildKit shows an
/// image that several stages share under any one of them.
pub fn pulled(old: &BuildView, new: &BuildView) -> Vec<Difference> {
    let [olds, news] = [old, new].map(|view| {
        let image = |step| Some((view.stage_of(step), image_name(step)?, step));
        Vec::from_iter(view.earlier_steps().into_iter().rev().filter_map(image))
    });
    let changed = news.iter().filter_map(|&(stage, name, step)| {
        let in_stage = (olds.iter()).find(|&&(other, ..)| stage.is_some() && other == stage);
        let namesake = || olds.iter().find(|&&(_, other, _)| other == name);
        let &(_, old_name, old_step) = in_stage.or_else(namesake)?;
        renamed(old_name, name, RENAMED).or_else(|| moved(name, old_step, step))
    });
    changed.collect()
}

fn image_name(step: &Step) -> Option<&str> {
    Some(short_image(step.name.image()?).trim_end_matches(":latest"))
}

fn moved(name: &str, old: &Step, new: &Step) -> Option<Difference> {
    let (before, after) = (old.image_digest.as_ref()?, new.image_digest.as_ref()?);
    // One builder prints a digest where another prints an image id.
    (before != after && before.len() == after.len()).then(|| Difference {
        subject: Some(name.to_owned()),
        remark: Some("the tag now points at another image".to_owned()),
        ..Difference::between(ChangeKind::Image, before, after, MOVED)
    })
}
