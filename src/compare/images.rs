//! Base images that differ in name or digest.

use super::align::same;
use super::change::ChangeKind;
use super::fact::Fact;
use super::layers::{Layers, line};
use super::side::{Place, Side};
use crate::dockerfile::Keyword;
use crate::dockerfile::{Instruction, Variables, substitute};
use crate::log::Step;

/// The images as the Dockerfiles name them, with their variables filled in.
pub fn written(old: (&Layers, &Variables), new: (&Layers, &Variables)) -> Vec<Fact> {
    let images = |(layers, variables): (&Layers, &Variables)| -> Vec<(String, Option<u32>)> {
        let image = |place: &Place| {
            let from: &Instruction = place.instruction();
            let written = from.base_image()?;
            let is_stage = |other: &Instruction| other.stage_name().as_deref() == Some(written);
            let words = from.flags.iter().map(String::as_str).chain([written]);
            let text = substitute(&words.collect::<Vec<_>>().join(" "), variables);
            (!place.dockerfile.instructions[..place.index]
                .iter()
                .any(is_stage))
            .then(|| (text, line(place)))
        };
        layers
            .earlier
            .iter()
            .chain(&layers.own)
            .filter_map(image)
            .collect()
    };
    let is_failed = new
        .0
        .own
        .as_ref()
        .is_some_and(|own| own.instruction().keyword == Keyword::From);
    let (olds, news) = (images(old), images(new));
    let pairs = olds.iter().rev().zip(news.iter().rev());
    let changed = pairs.filter(|(old, new)| !same(&old.0, &new.0));
    let fact = |((before, _), (after, line)): (&(String, _), &(String, Option<u32>))| Fact {
        line: *line,
        is_own: true,
        ..Fact::between(
            ChangeKind::Image,
            before,
            after,
            if is_failed { 0.95 } else { 0.66 },
        )
    };
    changed.map(fact).collect()
}

/// An image that an argument names changed with it, so the two are one change.
pub fn fold_into_arguments(facts: &mut Vec<Fact>) {
    for at in (0..facts.len()).rev() {
        let image = &facts[at];
        if image.kind != ChangeKind::Image || !image.is_own {
            continue;
        }
        let names_it = |fact: &Fact| fact.kind == ChangeKind::Argument && fact.explains(image);
        let (Some(argument), floor) = (facts.iter().position(names_it), image.floor) else {
            continue;
        };
        facts[argument].floor = facts[argument].floor.max(floor);
        facts[argument].remark = Some("chooses the base image".to_owned());
        facts.remove(at);
    }
}

/// The images as the logs name them, and the digests that they resolved to.
pub fn pulled(old: &Side, new: &Side) -> Vec<Fact> {
    type NameAndDigest<'a> = (&'a str, Option<&'a str>);
    fn images<'a>(side: &Side<'a>) -> Vec<NameAndDigest<'a>> {
        let image = |step: &'a Step| {
            let words = step.name.instruction.strip_prefix("FROM ")?.split(' ');
            let name = words
                .into_iter()
                .find(|word| !word.starts_with("--"))?
                .split('@')
                .next()?;
            let name = name
                .trim_start_matches("docker.io/")
                .trim_start_matches("library/");
            Some((
                name.trim_end_matches(":latest"),
                step.image_digest.as_deref(),
            ))
        };
        side.earlier_steps().into_iter().filter_map(image).collect()
    }
    let (olds, news) = (images(old), images(new));
    let fact = |(&(before, old_digest), &(after, new_digest)): (&NameAndDigest, &NameAndDigest)| {
        if !same(before, after) {
            let fact = Fact::between(ChangeKind::Image, before, after, 0.66);
            return Some(Fact {
                is_own: true,
                ..fact
            });
        }
        // One builder prints a digest where another prints an image id.
        let (before, now) = old_digest
            .zip(new_digest)
            .filter(|(a, b)| a != b && a.len() == b.len())?;
        Some(Fact {
            subject: Some(after.to_owned()),
            remark: Some("the tag now points at another image".to_owned()),
            ..Fact::between(ChangeKind::Image, before, now, 0.5)
        })
    };
    olds.iter()
        .rev()
        .zip(news.iter().rev())
        .filter_map(fact)
        .collect()
}
