//! What differs in what went into the build: its script, instructions, variables and images.

use super::build_view::BuildView;
use super::change::ChangeKind::{Argument, Environment, Image, Instruction};
use super::counterpart::Counterpart;
use super::dependencies::Dependencies;
use super::difference::Difference;
use super::edits::ScriptDiff;
use super::failed::Failed;
use super::{images, layers, script, steps, variables};
use crate::dockerfile::Keyword;
use crate::log::Step;
use crate::script::{Extent, Script};

/// `None` when either run's script is not known.
pub fn in_script(
    failed: &Failed,
    view: &BuildView,
    good: &Counterpart,
    dependencies: &Dependencies,
) -> Option<(ScriptDiff, Vec<Difference>)> {
    let own = failed.script.filter(|it| it.extent != Extent::Missing)?;
    let (old, named) = match good.script() {
        Some(old) => (old, None),
        None if good.is_new => return None,
        None => named_scripts(own, view, good.step()?)?,
    };
    // The name's commands stand for the script's own, one for one.
    let new = named.as_ref().unwrap_or(own);
    let mut diff = ScriptDiff::new(&old, new);
    if own.extent == Extent::Cut {
        let last = own.syntax.iter().max_by_key(|(_, it)| it.span.start);
        let last = last.map(|(id, _)| id);
        diff.edits.retain(|it| it.next.is_some() && it.next != last);
    }
    let mut differences = script::differences(&diff, &old, new, dependencies);
    if named.is_some() {
        for difference in &mut differences {
            difference.line = difference.from.and_then(|id| script::line_of(own, id));
        }
    } else {
        differences.extend(script::interpreter(&old, own));
    }
    Some((diff, differences))
}

/// A good log has a script only in its step's name, where `$V` has become `1.2`. So it is compared
/// with the failed step's name, unless it is the same instruction with other values filled in.
fn named_scripts(own: &Script, view: &BuildView, good: &Step) -> Option<(Script, Option<Script>)> {
    let old = Script::from_step_name(&good.name)?;
    let count = |script: &Script| script.syntax.commands.len();
    let is_same_text =
        (view.place).is_some_and(|it| it.dockerfile.instruction_of(&good.name) == Some(it.index));
    if is_same_text && count(&old) == count(own) && own.text().contains('$') {
        return Some((own.clone(), None));
    }
    let new = match view.step {
        Some(step) => Script::from_step_name(&step.name)?,
        None if own.text().contains(['$', '\\']) => return None,
        None => own.clone(),
    };
    (count(&new) == count(own)).then_some((old, Some(new)))
}

/// An edit to an earlier instruction can be in a script that it wrote, and that the failed step runs.
pub fn find_in_written_files(differences: &mut [Difference], linked: &Script) {
    let written = Vec::from_iter(
        linked
            .files()
            .flat_map(|(source, _)| linked.commands_in(source))
            .filter_map(|(id, _)| Some((script::line_of(linked, id)?, id))),
    );
    for edit in differences
        .iter_mut()
        .filter(|it| it.kind == Instruction && it.after.is_some())
    {
        edit.commands.extend(
            written
                .iter()
                .filter(|(line, _)| Some(*line) == edit.line)
                .map(|(_, id)| id),
        );
    }
}

/// Against the first good run. The others show what varies anyway.
pub fn around_script(
    goods: &[Counterpart],
    own: &BuildView,
    dependencies: Option<&Dependencies>,
) -> Vec<Difference> {
    let mut differences = against(&goods[0], own, dependencies);
    let can_vary =
        |it: &Difference| matches!(it.kind, Argument | Environment | Image) && it.subject.is_some();
    if differences.iter().any(can_vary) {
        for other in goods[1..].iter().flat_map(|good| against(good, own, None)) {
            let same_thing =
                |it: &&mut Difference| it.kind == other.kind && it.subject == other.subject;
            for difference in differences.iter_mut().filter(same_thing) {
                difference.varies |= can_vary(&other) && other.before() != difference.before();
            }
        }
    }
    differences
}

fn against(
    good: &Counterpart,
    new: &BuildView,
    dependencies: Option<&Dependencies>,
) -> Vec<Difference> {
    let old = good.side();
    let (whole_old, whole_new) = (old.completed_by(new), new.completed_by(&old));
    let pairs = steps::pairs(&old, new);
    let mut found = images::pulled(&whole_old, &whole_new);
    found.extend(steps::platform(&old, new));
    found.extend(steps::cache_miss(&pairs));
    if new.place.is_some() {
        let changed = variables::differences(&whole_old, &whole_new, &pairs, dependencies);
        found.extend(changed.into_iter().flatten());
    }
    let lineages = whole_old.lineage().zip(whole_new.lineage());
    if let Some((mut then, mut now)) = lineages.filter(|_| old.place.and(new.place).is_some()) {
        // A new instruction has no old form, and `place` is then one more that it builds on.
        let mut old_own = old.place;
        then.extend(old_own.take_if(|_| good.is_new).cloned());
        // These are compared by their values.
        for layers in [&mut then, &mut now] {
            layers.retain(|it| !matches!(it.keyword, Keyword::From | Keyword::Arg | Keyword::Env));
        }
        found.extend(layers::in_earlier(&then, &now));
        found.extend(layers::in_failed(old_own, new.place));
        let renamed = images::written(&whole_old, &whole_new);
        found.retain(|it| renamed.is_empty() || !(it.kind == Image && it.is_own));
        found.extend(renamed);
    } else if let Some(mut named) = layers::in_logs(&whole_old, &whole_new) {
        named.retain(|difference| !difference.follows_from(&found));
        found.extend(named);
    }
    images::fold_into_arguments(&mut found);
    found
}
