//! What differs in what went into the build: its script, instructions, variables and images.

use super::change::ChangeKind;
use super::counterpart::Counterpart;
use super::edits::ScriptDiff;
use super::fact::Fact;
use super::layers::{self, Layers};
use super::side::{Place, Side};
use super::ties::Ties;
use super::variables::Values;
use super::{Failed, images, script, steps};
use crate::dockerfile::Keyword;
use crate::log::Step;
use crate::script::{Extent, Script};

/// Adds the facts of the failed script. `None` when the good run's script is not known.
pub fn script_facts(
    failed: &Failed,
    place: Option<&Place>,
    good: &Counterpart,
    ties: &Ties,
    facts: &mut Vec<Fact>,
) -> Option<ScriptDiff> {
    let own = failed
        .script
        .filter(|script| script.extent != Extent::Missing)?;
    let (old, named) = match good.script() {
        Some(old) => (old, None),
        None if good.is_new => return None,
        None => named_scripts(failed, place, good.step()?)?,
    };
    // The name's commands stand for the script's own, one for one.
    let new = named.as_ref().unwrap_or(own);
    let mut diff = ScriptDiff::new(&old, new);
    if own.extent == Extent::Cut {
        let last = own
            .syntax
            .iter()
            .max_by_key(|(_, command)| command.span.start);
        diff.edits
            .retain(|edit| edit.next.is_some() && edit.next != last.map(|(id, _)| id));
    }
    facts.extend(script::facts(&diff, &old, new, ties));
    if named.is_some() {
        for fact in facts.iter_mut() {
            fact.line = fact.from.and_then(|id| script::line_of(own, id));
        }
    } else {
        facts.extend(script::interpreter(&old, own));
    }
    Some(diff)
}

/// A good log has a script only in its step's name, with the variables filled in. Its match is
/// the failed step's name, unless the two differ in no more than variables.
fn named_scripts(
    failed: &Failed,
    place: Option<&Place>,
    good: &Step,
) -> Option<(Script, Option<Script>)> {
    let (own, old) = (failed.script?, Script::from_step_name(&good.name)?);
    let count = |script: &Script| script.syntax.commands.len();
    let is_same_text =
        |place: &Place| place.dockerfile.instruction_of(&good.name) == Some(place.index);
    if place.is_some_and(is_same_text) && count(&old) == count(own) && own.text().contains('$') {
        return Some((own.clone(), None));
    }
    let new = match failed.step {
        Some(step) => Script::from_step_name(&step.name)?,
        None if own.text().contains(['$', '\\']) => return None,
        None => own.clone(),
    };
    (count(&new) == count(own)).then_some((old, Some(new)))
}

pub fn surroundings(good: &Counterpart, new: &Side, ties: Option<&Ties>) -> Vec<Fact> {
    let old = good.side();
    let pairs = steps::pairs(&old, new);
    let mut facts = images::pulled(&old, new);
    facts.extend(steps::platform(&old, new));
    facts.extend(steps::cache_miss(&pairs));

    let values = Values::new(&old, new, &pairs);
    let own_layers = new.place.map(|place| Layers::written(place, true));
    if let Some((values, own_layers)) = values.as_ref().zip(own_layers.as_ref()) {
        facts.extend(values.facts(own_layers, old.place, ties));
        if let Some(place) = old.place {
            let old_layers = Layers::written(place, !good.is_new);
            facts.extend(layers::instructions(
                &old_layers,
                own_layers,
                &[Keyword::From, Keyword::Arg, Keyword::Env],
            ));
            let written =
                images::written((&old_layers, &values.before), (own_layers, &values.after));
            if !written.is_empty() {
                facts.retain(|fact| !(fact.kind == ChangeKind::Image && fact.is_own));
                facts.extend(written);
            }
            images::fold_into_arguments(&mut facts);
            return facts;
        }
    }
    if let Some((old_layers, own_layers)) = Layers::named(&old).zip(Layers::named(new)) {
        // Only some builders give these a step.
        let has = |side: &Side, wanted: Keyword| {
            side.steps.iter().any(|step| step.name.keyword() == wanted)
        };
        let mut skipped = vec![
            Keyword::Arg,
            Keyword::Env,
            Keyword::Label,
            Keyword::User,
            Keyword::Shell,
            Keyword::Expose,
        ];
        let is_buildkit = |side: &Side| !skipped.iter().any(|&keyword| has(side, keyword));
        if !is_buildkit(&old) && !is_buildkit(new) {
            skipped.clear();
        }
        skipped.push(Keyword::From);
        let named = layers::instructions(&old_layers, &own_layers, &skipped);
        let unexplained: Vec<Fact> = named
            .into_iter()
            .filter(|fact| {
                !facts
                    .iter()
                    .any(|cause| cause.is_own && cause.explains(fact))
            })
            .collect();
        facts.extend(unexplained);
    }
    images::fold_into_arguments(&mut facts);
    facts
}
