//! What changed in the instructions that the failed one builds on.

use crate::dockerfile::Keyword;
use std::rc::Rc;

use super::align::{Pair, align};
use super::change::ChangeKind;
use super::edits::ScriptDiff;
use super::fact::Fact;
use super::footprint::Footprint;
use super::quote::{Quote, differences, flat};
use super::script::{fact_of, line_of};
use super::side::{Place, Side, with_heredocs};
use crate::dockerfile::{Dockerfile, Source};
use crate::log::Step;
use crate::script::Script;

/// They describe the image, and do nothing while it is built.
const DESCRIPTIVE: &[Keyword] = &[
    Keyword::Label,
    Keyword::Maintainer,
    Keyword::Expose,
    Keyword::Cmd,
    Keyword::Entrypoint,
    Keyword::Healthcheck,
    Keyword::Stopsignal,
    Keyword::Volume,
];

pub struct Layers {
    pub earlier: Vec<Place>,
    pub own: Option<Place>,
}

impl Layers {
    pub fn written(place: &Place, is_own: bool) -> Self {
        let at = |index| Place {
            index,
            ..place.clone()
        };
        let own = Some(place.clone());
        let earlier = place.lineage().into_iter().map(at);
        Self {
            earlier: earlier.chain(own.clone().filter(|_| !is_own)).collect(),
            own: own.filter(|_| is_own),
        }
    }

    /// For want of a Dockerfile, each step's name is read as one. `None` when the log lacks steps.
    pub fn named(side: &Side) -> Option<Self> {
        let steps = side.earlier_steps();
        let (position, _) = side.step?.name.position?;
        let in_stage = steps
            .iter()
            .filter(|step| Some(&step.name.scope) == side.step.map(|own| &own.name.scope));
        let is_whole = in_stage.count() + 2 >= position as usize;
        is_whole.then(|| Self {
            earlier: steps.into_iter().filter_map(as_place).collect(),
            own: side.step.and_then(as_place),
        })
    }
}

fn as_place(step: &Step) -> Option<Place> {
    let dockerfile = Rc::new(Dockerfile::parse(Source {
        name: String::new(),
        first_line: 0,
        text: step.name.instruction.clone(),
    }));
    (!dockerfile.instructions.is_empty()).then_some(Place {
        dockerfile,
        index: 0,
    })
}

pub fn line(place: &Place) -> Option<u32> {
    Some(*place.instruction().lines.start()).filter(|&line| line > 0)
}

/// `skipped` are the keywords that are compared by their values.
pub fn instructions(old: &Layers, new: &Layers, skipped: &[Keyword]) -> Vec<Fact> {
    let compared = |layers: &Layers| -> Vec<Place> {
        let places = layers.earlier.iter().cloned();
        places
            .filter(|place| !skipped.contains(&place.instruction().keyword))
            .collect()
    };
    let (olds, news) = (compared(old), compared(new));
    let texts = |places: &[Place]| -> Vec<String> {
        places
            .iter()
            .map(|place| flat(&with_heredocs(place.instruction())))
            .collect()
    };
    let mut facts = Vec::new();
    for pair in align(&texts(&olds), &texts(&news)) {
        let (old, new) = pair.sides();
        let (old, new) = (old.map(|at| &olds[at]), new.map(|at| &news[at]));
        match (pair, old.zip(new)) {
            (Pair::Kept(..), _) => {}
            (_, Some((old, new))) if old.instruction().keyword == new.instruction().keyword => {
                facts.extend(edited(old, new));
            }
            _ => {
                facts.extend(old.map(|old| whole(old, false)));
                facts.extend(new.map(|new| whole(new, true)));
            }
        }
    }
    let own = match (&old.own, &new.own) {
        (Some(old), Some(new)) if new.instruction().keyword == Keyword::Run => {
            let flags = |place: &Place| format!("RUN {}", place.instruction().flags.join(" "));
            words(&flags(old), &flags(new), new)
        }
        (Some(old), Some(new)) => edited(old, new),
        (None, Some(new)) => vec![whole(new, true)],
        _ => Vec::new(),
    };
    let own = own.into_iter().map(|fact| Fact {
        floor: 0.85,
        remark: Some("in the failed instruction".to_owned()),
        ..fact
    });
    facts.extend(own);
    facts
}

fn edited(old: &Place, new: &Place) -> Vec<Fact> {
    let script = |place: &Place| Script::from_instruction(&place.dockerfile, place.index, &[]);
    let Some((before, after)) = script(old).zip(script(new)) else {
        let text = |place: &Place| with_heredocs(place.instruction());
        return words(&text(old), &text(new), new);
    };
    let edits = ScriptDiff::new(&before, &after).edits;
    let facts = edits.iter().map(|edit| {
        let mut fact = fact_of(edit, &before, &after);
        let exact = edit.new.or(edit.next).and_then(|id| line_of(&after, id));
        fact.line = line(new).map(|first| exact.unwrap_or(first));
        // In a long list of packages, it is the edited ones that count.
        if fact.context.is_some() {
            let (before, after) = fact.texts();
            let is_list = |quote: &Quote| quote.text().split_whitespace().count() > 8;
            let edited = Footprint::of_text(&format!("{before} {after}"));
            if fact.context.as_ref().is_some_and(is_list) {
                fact.products.clear();
            }
            fact.products.push(edited);
        }
        Fact {
            kind: ChangeKind::Instruction,
            floor: fact.floor * 0.95,
            ..fact
        }
    });
    facts.collect()
}

fn words(before: &str, after: &str, place: &Place) -> Vec<Fact> {
    let (old, new) = (Quote::of(before), Quote::of(after));
    let fact = |(old_words, new_words)| Fact {
        context: Some(new.clone()),
        products: vec![Footprint::of_text(before), Footprint::of_text(after)],
        ..about(place, old_words, new_words)
    };
    differences(&old.words(), &new.words())
        .into_iter()
        .map(fact)
        .collect()
}

fn whole(place: &Place, is_added: bool) -> Fact {
    let (instruction, heading) = (place.instruction(), place.instruction().heading());
    let quote = Quote::of(&heading);
    let arguments =
        Some(quote.part(quote.text()[instruction.keyword.as_str().len()..].trim_start()));
    let mut fact = if is_added {
        about(place, None, arguments)
    } else {
        Fact {
            line: None,
            ..about(place, arguments, None)
        }
    };
    fact.products
        .push(Footprint::of_text(&with_heredocs(instruction)));
    if is_added
        && matches!(
            instruction.keyword,
            Keyword::Run | Keyword::Copy | Keyword::Add
        )
    {
        fact.floor = 0.28;
    }
    fact
}

fn about(place: &Place, before: Option<Quote>, after: Option<Quote>) -> Fact {
    let keyword = place.instruction().keyword;
    let (kind, floor) = match keyword {
        Keyword::Shell => (ChangeKind::Shell, 0.58),
        Keyword::User | Keyword::Workdir => (ChangeKind::Instruction, 0.58),
        _ => (ChangeKind::Instruction, 0.42),
    };
    Fact {
        subject: Some(keyword.as_str().to_owned()),
        line: line(place),
        weight: if DESCRIPTIVE.contains(&keyword) {
            0.05
        } else {
            1.0
        },
        ..Fact::new(kind, before, after, floor)
    }
}
