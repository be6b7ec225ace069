//! Finds the failed step in a good run. Numbers and names move, so its content counts most.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::align::{Bag, Pair, align, same};
use super::baselines::GoodRun;
use super::build_view::{BuildView, InstructionRef};
use super::change::BaselineSource;
use super::failed::Failed;
use super::maskable_span::flat;
use crate::dockerfile::{Dockerfile, Instruction, Keyword};
use crate::grammar::weights::baselines as weights;
use crate::log::Step;
use crate::script::Script;

pub struct Counterpart {
    pub run: Rc<GoodRun>,
    /// The same, unless the user named a commit to go with a log.
    pub files_from: Rc<GoodRun>,
    step: Option<usize>,
    pub place: Option<InstructionRef>,
    /// The failed instruction is new, and `place` is the one that it follows.
    pub is_new: bool,
    /// With each digest resolved against the failed build's arguments.
    pub arguments: Option<Vec<(String, String)>>,
}

/// What a failure is looked up by.
pub struct Wanted<'a> {
    pub side: BuildView<'a>,
    keyword: Keyword,
    /// The words of its instruction, of its step's name, and of its Dockerfile.
    written: Bag,
    named: Bag,
    dockerfile: Option<Bag>,
}

impl<'a> Wanted<'a> {
    pub fn new(failed: &'a Failed, place: Option<&'a InstructionRef>) -> Option<Self> {
        let step = failed.step.filter(|step| step.name.position.is_some());
        let name = step.map(|step| step.name.instruction.clone());
        let script = failed.script.map(|script| format!("RUN {}", script.text()));
        let written = place.map(|place| place.whole_text());
        let written = written.or(script).or(name.clone())?;
        let logged = step.map_or(Keyword::Run, |step| step.name.keyword());
        Some(Self {
            side: failed.side(place),
            keyword: place.map_or(logged, |place| place.keyword),
            named: Bag::of(name.as_ref().unwrap_or(&written)),
            written: Bag::of(&written),
            dockerfile: place.map(|place| Bag::of(&place.dockerfile.source.text)),
        })
    }

    pub fn find_in(&self, run: &Rc<GoodRun>) -> Option<Counterpart> {
        let files = run.dockerfiles.iter();
        let found = best(files.filter_map(|file| self.find_instruction(run, file)));
        let (place, is_new) = found.map_or((None, false), |(place, is_new)| (Some(place), is_new));
        let of_place = |step: &Step| {
            place.as_ref().is_some_and(|place| {
                step.name.keyword() == place.keyword
                    && place.dockerfile.instruction_of(&step.name) == Some(place.index)
            })
        };
        let steps = || run.steps.iter().enumerate();
        let by_place = steps().filter(|(_, step)| of_place(step));
        let by_name = steps().filter(|_| !is_new).filter_map(|(index, step)| {
            Some((index, self.fit(step, &Bag::of(&step.name.instruction))?))
        });
        let step = best(by_place.map(|(index, step)| (index, self.nearness(step))));
        let step = step.or_else(|| best(by_name));
        // The good run can have built another target, and run the same text there.
        let place = place.map(|place| {
            let built = step.and_then(|at| place.dockerfile.instruction_of(&run.steps[at].name));
            InstructionRef {
                index: built.unwrap_or(place.index),
                ..place
            }
        });
        (step.is_some() || place.is_some()).then(|| Counterpart {
            run: Rc::clone(run),
            files_from: Rc::clone(run),
            step,
            place,
            is_new,
            arguments: run.arguments_beside(self.side.arguments),
        })
    }

    /// How well a good step's name fits. `None` when it is some other step.
    pub fn fit(&self, step: &Step, words: &Bag) -> Option<f64> {
        let text = &step.name.instruction;
        let is_like = |other: &Step| same(&other.name.instruction, text);
        let is_still_there = || {
            let others = self.side.steps.iter();
            let mut others = others.filter(|other| other.name.scope == step.name.scope);
            self.side.step.is_some_and(|own| !is_like(own)) && others.any(is_like)
        };
        let likeness = self.named.likeness(words);
        (step.name.keyword() == self.keyword
            && likeness >= weights::least::NAME
            && !is_still_there())
        .then(|| likeness + self.nearness(step))
    }

    fn nearness(&self, step: &Step) -> f64 {
        let Some((own, other)) = self.side.step.map(|own| (&own.name, &step.name)) else {
            return 0.0;
        };
        let [(index, count), (other_index, other_count)] =
            [own, other].map(|name| name.position.unwrap_or_default());
        let is_as_late = count.saturating_sub(index) == other_count.saturating_sub(other_index);
        weights::step::SAME_PLATFORM * f64::from(own.platform == other.platform)
            + weights::step::SAME_SCOPE * f64::from(own.scope == other.scope)
            + weights::step::SAME_POSITION * f64::from(index == other_index)
            + weights::step::SAME_POSITION_FROM_END * f64::from(is_as_late)
    }

    /// The failed instruction's place and whether it is new, with how well the Dockerfile fits.
    fn find_instruction(
        &self,
        run: &GoodRun,
        dockerfile: &Rc<Dockerfile>,
    ) -> Option<((InstructionRef, bool), f64)> {
        let place = |index| InstructionRef {
            dockerfile: Rc::clone(dockerfile),
            index,
        };
        let texts_of = |file: &Dockerfile| {
            Vec::from_iter(file.instructions.iter().map(Instruction::whole_text))
        };
        let texts = texts_of(dockerfile);
        let of_kind =
            (0..texts.len()).filter(|&at| dockerfile.instructions[at].keyword == self.keyword);
        let likeness = |at: usize| self.written.likeness(&Bag::of(&texts[at]));
        let (Some(own), Some(words)) = (self.side.place, &self.dockerfile) else {
            let alike = of_kind.map(|at| (at, likeness(at)));
            let index = best(alike.filter(|(_, likeness)| *likeness >= weights::least::NAME))?;
            return Some(((place(index), false), likeness(index)));
        };

        let is_namesake = own.dockerfile.source.name == dockerfile.source.name;
        let fit = words.likeness(&Bag::of(&dockerfile.source.text))
            + weights::dockerfile::SAME_NAME * f64::from(is_namesake);
        let own_texts = texts_of(&own.dockerfile);
        let pairs = align(&texts, &own_texts);
        let at = (pairs.iter()).position(|pair| pair.sides().1 == Some(own.index))?;
        let own_stage = own.stage.map(|stage| own.dockerfile.stage_label(stage));
        let flat_texts: FxHashSet<String> = own_texts.iter().map(|text| flat(text)).collect();
        let scored = of_kind.filter_map(|index| {
            let is_aligned = pairs[at].sides().0 == Some(index);
            let is_still_there = !same(&own_texts[own.index], &texts[index])
                && flat_texts.contains(&flat(&texts[index]));
            let stage = dockerfile.instructions[index].stage;
            let is_in_stage = stage.map(|stage| dockerfile.stage_label(stage)) == own_stage;
            let score = likeness(index)
                + weights::instruction::ALIGNED * f64::from(is_aligned)
                + weights::instruction::SAME_STAGE * f64::from(is_in_stage);
            let fits = score >= weights::least::INSTRUCTION && (is_aligned || !is_still_there);
            fits.then_some((index, score))
        });
        let is_from = |at: usize| dockerfile.instructions[at].keyword == Keyword::From;
        let is_kept = |pair: &&Pair| matches!(pair, Pair::Kept(at, _) if !is_from(*at));
        // The user or git named it as this Dockerfile's earlier version, or it is mostly the same.
        let is_earlier_version = matches!(run.source, BaselineSource::File | BaselineSource::Git)
            || 2 * pairs.iter().filter(is_kept).count() >= texts.len();
        let is_alike = |&index: &usize| likeness(index) >= weights::least::INSTRUCTION_ALONE;
        if let Some(index) = best(scored).filter(|index| is_earlier_version || is_alike(index)) {
            return Some(((place(index), false), fit));
        }
        let before = pairs[..=at].iter().rev().find_map(|pair| pair.sides().0)?;
        let fit = fit + weights::dockerfile::LACKS_INSTRUCTION;
        is_earlier_version.then(|| ((place(before), true), fit))
    }
}

/// The first of those with the highest score.
pub fn best<T>(scored: impl Iterator<Item = (T, f64)>) -> Option<T> {
    let winner = scored.min_by(|(_, one), (_, other)| other.total_cmp(one));
    winner.map(|(item, _)| item)
}

impl Counterpart {
    pub fn step(&self) -> Option<&Step> {
        self.run.steps.get(self.step?)
    }

    pub fn side(&self) -> BuildView<'_> {
        BuildView {
            steps: &self.run.steps,
            step: self.step(),
            place: self.place.as_ref(),
            arguments: self.arguments.as_deref(),
        }
    }

    /// The step's script as the good run's Dockerfile has it.
    pub fn script(&self) -> Option<Script> {
        let place = self.place.as_ref().filter(|_| !self.is_new)?;
        let arguments = self.arguments.as_deref().unwrap_or_default();
        Script::from_instruction(&place.dockerfile, place.index, arguments)
    }
}
