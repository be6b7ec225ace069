//! Build arguments and `ENV` values that differ.

use super::align::same;
use super::change::ChangeKind;
use super::fact::Fact;
use super::footprint::{Footprint, steers};
use super::layers::Layers;
use super::noise::fingerprint;
use super::quote::Quote;
use super::side::{Place, Side, with_heredocs};
use super::steps;
use super::ties::Ties;
use crate::dockerfile::Keyword;
use crate::dockerfile::{Variables, from_step_name, substitute};
use crate::log::Step;
use crate::shell::references;

pub struct Values {
    pub before: Variables,
    pub after: Variables,
}

impl Values {
    /// A log rarely shows `--build-arg`. What only one side shows is taken to hold for both, and
    /// so is the Dockerfile when only one side has it.
    pub fn new(old: &Side, new: &Side, pairs: &[(&Step, &Step)]) -> Option<Self> {
        let (new_place, old_place) = (new.place?, old.place.or(new.place)?);
        let written = |place: &Place, own: &Side, other: &Side| {
            let arguments = own.arguments.or(other.arguments).unwrap_or_default();
            let instructions = &place.dockerfile.instructions;
            let mut ends = place.lineage();
            ends.retain(|&at| instructions[at].stage != instructions[at + 1].stage);
            let scopes = ends.into_iter().map(|at| at + 1).chain([place.index]);
            scopes
                .flat_map(|at| scope_before(place, at, arguments))
                .collect::<Variables>()
        };
        let mut values = Self {
            before: written(old_place, old, new),
            after: written(new_place, new, old),
        };
        for (old_step, new_step) in pairs {
            let mut before = shown(old_place, old_step);
            for (name, value) in shown(new_place, new_step) {
                if let Some(earlier) = before.remove(&name) {
                    values.before.insert(name.clone(), earlier);
                    values.after.insert(name, value);
                }
            }
        }
        Some(values)
    }

    pub fn facts(&self, layers: &Layers, old: Option<&Place>, ties: Option<&Ties>) -> Vec<Fact> {
        let differs = |name: &&String| match (self.before.get(*name), self.after.get(*name)) {
            (Some(before), Some(after)) => !same(before, after),
            _ => true,
        };
        let gone = self
            .before
            .keys()
            .filter(|name| !self.after.contains_key(*name));
        let changed: Vec<&String> = self.after.keys().chain(gone).filter(differs).collect();
        if changed.is_empty() {
            return Vec::new();
        }
        let old_layers = old.map(|place| Layers::written(place, false));
        let (now, then) = (
            Declarations::new(layers),
            Declarations::new(old_layers.as_ref().unwrap_or(layers)),
        );
        // `URL=.../$VERSION` only passes a change on.
        let only_follows = |name: &str| {
            let written = now
                .last(name)
                .and_then(|declaration| declaration.value.as_ref());
            let is_changed = |used: &str| used != name && changed.iter().any(|name| *name == used);
            written
                == then
                    .last(name)
                    .and_then(|declaration| declaration.value.as_ref())
                && written.is_some_and(|written| references::names(written).any(is_changed))
        };
        let fact = |name: &str| {
            let declaration = now.last(name).or(then.last(name));
            let is_argument = declaration.is_some_and(|declaration| declaration.is_argument);
            let value =
                |values: &Variables| values.get(name).map(|value| Quote::value_of(name, value));
            let kind = if is_argument {
                ChangeKind::Argument
            } else {
                ChangeKind::Environment
            };
            let floor = if is_argument { 0.2 } else { 0.36 };
            let mut fact = Fact::new(kind, value(&self.before), value(&self.after), floor);
            fact.subject = Some(name.to_owned());
            fact.line = now.last(name).map(|declaration| declaration.line);
            self.find_uses(&mut fact, &now.carrying(name), layers, ties);
            fact
        };
        let names = changed.iter().map(|name| name.as_str());
        names.filter(|name| !only_follows(name)).map(fact).collect()
    }

    fn find_uses(&self, fact: &mut Fact, names: &[&str], layers: &Layers, ties: Option<&Ties>) {
        let (before, after) = fact.texts();
        let is_stamp = fingerprint(before) == fingerprint(after);
        let is_new = fact.before.is_none();
        if let Some(ties) = ties {
            let reads = |footprint: &Footprint| {
                footprint
                    .reads
                    .iter()
                    .any(|read| names.contains(&read.as_str()))
            };
            let is_steered =
                |footprint: &Footprint| names.iter().any(|name| steers(name, &footprint.program));
            fact.sites
                .extend(ties.ids().filter(|&id| reads(ties.footprint(id))));
            if fact.sites.is_empty() && !is_stamp {
                fact.sites
                    .extend(ties.ids().filter(|&id| is_steered(ties.footprint(id))));
                if !fact.sites.is_empty() {
                    (fact.weight, fact.is_indirect) = (0.7, true);
                    fact.remark = Some("programs read it from the environment".to_owned());
                }
            } else if fact.sites.iter().all(|&id| ties.footprint(id).only_talks) {
                fact.floor = 0.05;
            } else if !is_new {
                fact.floor = 0.44;
            }
        }
        let own = layers.own.iter().filter(|_| ties.is_none());
        for (place, is_failed) in layers
            .earlier
            .iter()
            .map(|place| (place, false))
            .chain(own.map(|place| (place, true)))
        {
            let text = with_heredocs(place.instruction());
            let floor = match place.instruction().keyword {
                _ if !references::names(&text).any(|used| names.contains(&used)) => continue,
                _ if is_failed => 0.97,
                Keyword::From => 0.68,
                Keyword::Run | Keyword::Copy | Keyword::Add | Keyword::Workdir | Keyword::User
                    if is_stamp || is_new =>
                {
                    0.25
                }
                Keyword::Run | Keyword::Copy | Keyword::Add | Keyword::Workdir | Keyword::User => {
                    0.5
                }
                _ => continue,
            };
            if floor > fact.floor {
                fact.floor = floor;
                fact.remark = Some(format!(
                    "used on line {}",
                    place.instruction().lines.start()
                ));
            }
            let users = text
                .split(['\n', ';', '&'])
                .filter(|part| references::names(part).any(|used| names.contains(&used)));
            fact.products
                .extend(users.map(|part| Footprint::of_text(&substitute(part, &self.after))));
        }
        // What it does is in the command that was added with it.
        fact.weight *= if is_new { 0.85 } else { 1.0 };
    }
}

/// Whether both logs show the value of every argument. One that no command names stays unseen,
/// though programs read it from the environment.
pub fn are_arguments_shown(old: &Side, new: &Side, is_traced_alike: impl Fn(&str) -> bool) -> bool {
    let Some((old_place, new_place)) = old.place.zip(new.place) else {
        return false;
    };
    let mut seen: Vec<String> = Vec::new();
    for (old_step, new_step) in steps::pairs(old, new) {
        let before = shown(old_place, old_step);
        let names = shown(new_place, new_step).into_keys();
        seen.extend(names.filter(|name| before.contains_key(name)));
    }
    let layers = Layers::written(new_place, false);
    let shows_images = |side: &Side| {
        side.earlier_steps()
            .into_iter()
            .any(|step| step.name.keyword() == Keyword::From)
    };
    if shows_images(old) && shows_images(new) {
        let images = layers
            .earlier
            .iter()
            .filter_map(|place| place.instruction().base_image());
        seen.extend(images.flat_map(references::names).map(str::to_owned));
    }
    let declarations = Declarations::new(&layers);
    let is_seen = |name: &str| seen.iter().any(|seen| seen == name) || is_traced_alike(name);
    let mut arguments = declarations
        .0
        .iter()
        .filter(|declaration| declaration.is_argument);
    arguments.all(|argument| {
        declarations
            .carrying(&argument.name)
            .into_iter()
            .any(is_seen)
    })
}

/// The variables at the end of the stage that stops before `index`, or at `index` within its stage.
fn scope_before(place: &Place, index: usize, arguments: &[(String, String)]) -> Variables {
    let is_stage_end = index != place.index;
    place
        .dockerfile
        .variables_at(index - usize::from(is_stage_end), arguments)
}

/// The values that BuildKit wrote into a step's name.
fn shown(place: &Place, step: &Step) -> Variables {
    let index = Some(step)
        .filter(|step| step.name.keyword() != Keyword::From)
        .and_then(|step| place.dockerfile.instruction_of(&step.name));
    let written = index.map(|index| place.dockerfile.instructions[index].heading());
    let mut values = from_step_name(&written.unwrap_or_default(), &step.name.instruction);
    values.retain(|_, value| !value.contains(" && ") && !value.contains("; "));
    values
}

struct Declaration {
    name: String,
    value: Option<String>,
    is_argument: bool,
    line: u32,
}

struct Declarations(Vec<Declaration>);

impl Declarations {
    fn new(layers: &Layers) -> Self {
        let declarations = layers
            .earlier
            .iter()
            .map(Place::instruction)
            .flat_map(|instruction| {
                instruction
                    .declarations()
                    .into_iter()
                    .map(|(name, value)| Declaration {
                        name,
                        value,
                        is_argument: instruction.keyword == Keyword::Arg,
                        line: *instruction.lines.start(),
                    })
            });
        Self(declarations.collect())
    }

    /// A bare `ARG name`, or `ENV name=$name`, only carries the value on.
    fn last(&self, name: &str) -> Option<&Declaration> {
        let named = || self.0.iter().filter(|declaration| declaration.name == name);
        let gives_value = |declaration: &&Declaration| {
            let value = declaration.value.as_deref();
            value.is_some_and(|value| value.trim_matches(['$', '{', '}']) != name)
        };
        named().rfind(gives_value).or_else(|| named().next())
    }

    /// A variable, and those that are made from it.
    fn carrying<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        let mut names = vec![name];
        for declaration in &self.0 {
            let value = declaration.value.as_deref().unwrap_or_default();
            if references::names(value).any(|used| names.contains(&used)) {
                names.push(&declaration.name);
            }
        }
        names
    }
}
