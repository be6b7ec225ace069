//! Build arguments and `ENV` values that differ.

use rustc_hash::{FxHashMap, FxHashSet};

use super::align::same;
use super::build_view::{BuildView, InstructionRef};
use super::change::ChangeKind;
use super::dependencies::Dependencies;
use super::difference::{Difference, MAX_CHANGES};
use super::effects::{Effects, steers};
use super::maskable_span::Quote;
use super::noise::fingerprint;
use super::steps;
use crate::dockerfile::{Declaration, Evaluated, Keyword, Variables, from_step_name, substitute};
use crate::grammar::weights::changes::variable as weights;
use crate::log::Step;
use crate::shell::references;

/// One build's variables, by name.
#[derive(Default)]
struct Declared<'a> {
    declarations: FxHashMap<&'a str, Vec<&'a Declaration>>,
    /// For `URL=.../$VERSION`, `VERSION` has `URL`.
    users: FxHashMap<&'a str, Vec<&'a str>>,
    /// What the step sees, or else the last value in another stage.
    values: Variables,
}

impl<'a> Declared<'a> {
    fn new(evaluated: &'a Evaluated) -> Self {
        let mut all = Self::default();
        for declaration in &evaluated.declarations {
            let Declaration { name, value, .. } = declaration;
            all.declarations.entry(name).or_default().push(declaration);
            for used in declaration.uses() {
                all.users.entry(used).or_default().push(name);
            }
            if let Some(value) = value {
                all.values.insert(name.clone(), value.clone());
            }
        }
        all.values.extend(evaluated.visible.clone());
        all
    }

    fn all(&self, name: &str) -> &[&'a Declaration] {
        self.declarations.get(name).map_or(&[], Vec::as_slice)
    }

    /// The one that gives the value. A bare `ARG name`, or `ENV name=$name`, only carries it on.
    fn source(&self, name: &str) -> Option<&'a Declaration> {
        let is_new_value = |text: &str| text.trim_matches(['$', '{', '}']) != name;
        let last =
            (self.all(name).iter()).rfind(|it| it.written.as_deref().is_some_and(is_new_value));
        last.or(self.all(name).first()).copied()
    }

    /// A variable, and those that are made from it.
    fn carriers(&self, name: &'a str) -> FxHashSet<&'a str> {
        let (mut names, mut waiting) = (FxHashSet::default(), vec![name]);
        while let Some(name) = waiting.pop() {
            if names.insert(name) {
                waiting.extend(self.users.get(name).into_iter().flatten());
            }
        }
        names
    }
}

/// The variables of both builds.
struct Both<'a> {
    then: Declared<'a>,
    now: Declared<'a>,
    /// Those whose values the logs show, whatever their defaults are.
    shown: FxHashSet<String>,
}

impl Both<'_> {
    /// Before and after, if they differ. A value that a later declaration hides counts too.
    fn change(&self, name: &str) -> Option<[Option<&String>; 2]> {
        let last = [self.then.values.get(name), self.now.values.get(name)];
        let (olds, news) = (self.then.all(name), self.now.all(name));
        let are_paired = olds.len() == news.len() && !self.shown.contains(name);
        let each = olds.iter().zip(news).filter(|_| are_paired);
        let each = each.map(|(old, new)| [old.value.as_ref(), new.value.as_ref()]);
        std::iter::once(last).chain(each).find(|pair| match pair {
            [Some(before), Some(after)] => !same(before, after),
            [before, after] => before != after,
        })
    }

    /// `URL=.../$VERSION` only passes a change on.
    fn only_follows(&self, name: &str) -> bool {
        let (Some(old), Some(new)) = (self.then.source(name), self.now.source(name)) else {
            return false;
        };
        let is_changed = |used| used != name && self.change(used).is_some();
        old.written == new.written && new.uses().any(is_changed)
    }

    fn difference(&self, name: &str) -> Option<Difference> {
        let Self { then, now, .. } = self;
        let values = self.change(name)?;
        let [old, new] = values.map(|it| Some(Quote::value_of(name, it?)));
        let mut declarations = now.all(name).iter().chain(then.all(name));
        let is_global = declarations.all(|it| it.stage.is_none());
        let (kind, base_score) = match now.source(name).or(then.source(name)).map(|it| it.keyword) {
            Some(Keyword::Arg) if is_global => (ChangeKind::Argument, weights::GLOBAL),
            Some(Keyword::Arg) => (ChangeKind::Argument, weights::IN_ENVIRONMENT),
            _ => (ChangeKind::Environment, weights::IN_ENVIRONMENT),
        };
        let mut difference = Difference::new(kind, old, new, base_score);
        let written = |it: &Declared| it.source(name).map(|it| it.written.clone());
        difference.is_stamp = is_stamp(&difference) && written(then) == written(now);
        difference.subject = Some(name.to_owned());
        difference.line = now.source(name).map(|source| source.line);
        Some(difference)
    }
}

/// `None` without a Dockerfile.
pub fn differences(
    old: &BuildView,
    new: &BuildView,
    pairs: &[(&Step, &Step)],
    dependencies: Option<&Dependencies>,
) -> Option<Vec<Difference>> {
    let (old_place, own) = (old.place?, new.place?);
    let before = old.dockerfile()?.evaluate(old_place.index);
    let after = new.dockerfile()?.evaluate(own.index);
    let (mut then, mut now) = (Declared::new(&before), Declared::new(&after));
    let mut shown = FxHashSet::default();
    for (name, [before, after]) in shown_in_both(old_place, own, pairs) {
        then.values.insert(name.clone(), before);
        now.values.insert(name.clone(), after);
        shown.insert(name);
    }
    let both = Both { then, now, shown };
    let (old_values, values) = (&both.then.values, &both.now.values);
    let mut steps = new.lineage()?;
    steps.retain(|it| {
        it.keyword.is_numbered() || matches!(it.keyword, Keyword::From | Keyword::User)
    });
    steps.extend(dependencies.is_none().then(|| own.clone()));

    let difference = |name: &String| {
        let mut difference = both.difference(name)?;
        let names = both.now.carriers(name);
        if let Some(script) = dependencies {
            find_commands(&mut difference, &names, script);
        }
        for step in &steps {
            weigh_use(&mut difference, &names, step, own, values);
        }
        // A new variable that the script names came with that command, and is for it.
        let is_spoken_for = difference.before.is_none()
            && !difference.is_indirect
            && !difference.commands.is_empty();
        let is_visible = before.visible.contains_key(name)
            || names.iter().any(|&it| after.visible.contains_key(it));
        difference.is_inherited = is_visible && !is_spoken_for && !is_stamp(&difference);
        if difference.before.is_none() {
            difference.weight *= weights::NEW_WEIGHT;
        }
        Some(difference)
    };
    let gone = old_values.keys().filter(|it| !values.contains_key(*it));
    let names = (values.keys().chain(gone)).filter(|it| !both.only_follows(it));
    Some(names.filter_map(difference).take(MAX_CHANGES).collect())
}

/// One hash or time took the place of another.
fn is_stamp(variable: &Difference) -> bool {
    variable.before() != variable.after()
        && fingerprint(variable.before()) == fingerprint(variable.after())
}

fn find_commands(variable: &mut Difference, names: &FxHashSet<&str>, script: &Dependencies) {
    variable.commands = script.find(|it| it.reads.iter().any(|read| names.contains(&**read)));
    if variable.commands.is_empty() && !is_stamp(variable) {
        variable.commands = script.find(|it| names.iter().any(|name| steers(name, &it.program)));
        if !variable.commands.is_empty() {
            (variable.weight, variable.is_indirect) = (weights::STEERING_WEIGHT, true);
            variable.remark = Some("programs read it from the environment".to_owned());
        }
    } else if variable.commands.iter().all(|&id| script[id].only_talks) {
        variable.base_score = weights::ONLY_PRINTED;
    } else if variable.before.is_some() {
        variable.base_score = weights::USED;
    }
}

fn weigh_use(
    variable: &mut Difference,
    names: &FxHashSet<&str>,
    step: &InstructionRef,
    failed: &InstructionRef,
    values: &Variables,
) {
    let uses = |text: &&str| references::names(text).any(|used| names.contains(used));
    let text = step.whole_text();
    let base_score = match step.keyword {
        _ if !uses(&text.as_str()) => return,
        _ if step.index == failed.index => weights::IN_FAILED,
        Keyword::From => weights::IN_IMAGE,
        _ if variable.before.is_none() || is_stamp(variable) => weights::NEW_IN_STEP,
        _ => weights::IN_STEP,
    };
    if base_score > variable.base_score {
        variable.base_score = base_score;
        variable.remark = Some(format!("used on line {}", step.lines.start()));
    }
    let users = text.split(['\n', ';', '&']).filter(uses);
    let products = users.map(|part| Effects::of_text(&substitute(part, values)));
    variable.products.extend(products);
}

/// Whether both logs show the value of every argument. One that no command names stays unseen,
/// though programs read it from the environment. `seen` are those that the traces show.
pub fn are_arguments_shown(
    old: &BuildView,
    new: &BuildView,
    mut seen: FxHashSet<String>,
) -> Option<bool> {
    let (own, pairs) = (new.place?, steps::pairs(old, new));
    seen.extend(shown_in_both(old.place?, own, &pairs).map(|(name, _)| name));
    if (pairs.iter()).any(|(step, _)| step.name.keyword() == Keyword::From) {
        let lineage = new.lineage()?;
        let images = lineage.iter().filter_map(|it| it.base_image());
        seen.extend(images.flat_map(references::names).map(str::to_owned));
    }
    let declarations = new.dockerfile()?.evaluate(own.index).declarations;
    for declaration in declarations.iter().rev() {
        if seen.contains(&declaration.name) {
            seen.extend(declaration.uses().map(str::to_owned));
        }
    }
    Some((declarations.iter()).all(|it| it.keyword != Keyword::Arg || seen.contains(&it.name)))
}

/// The values that BuildKit wrote into the steps' names, before and after.
fn shown_in_both(
    old: &InstructionRef,
    new: &InstructionRef,
    pairs: &[(&Step, &Step)],
) -> impl Iterator<Item = (String, [String; 2])> {
    let shown = |InstructionRef { dockerfile, .. }: &InstructionRef, step: &Step| {
        let written = &dockerfile.instructions[dockerfile.instruction_of(&step.name)?];
        let mut values = from_step_name(&written.heading(), &step.name.instruction);
        values.retain(|_, value| !value.contains(" && ") && !value.contains("; "));
        Some(values)
    };
    let pairs = (pairs.iter()).filter(|(_, step)| step.name.keyword() != Keyword::From);
    let both = pairs.filter_map(move |(then, now)| shown(old, then).zip(shown(new, now)));
    both.flat_map(|(mut before, after)| {
        (after.into_iter())
            .filter_map(move |(name, now)| before.remove(&name).map(|then| (name, [then, now])))
    })
}
