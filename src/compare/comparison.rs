//! One failure against its good runs: what differs before blame, and after it.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::align::same;
use super::baselines::Baselines;
use super::blamed::Blamed;
use super::build_view::{BuildView, InstructionRef, are_namesakes, ran};
use super::change::{
    Baseline, BaselineSource, Change, ChangeKind, FileEvent, NotCompared, OwnSide,
};
use super::counterpart::{Counterpart, Wanted};
use super::dependencies::Dependencies;
use super::difference::{Difference, MAX_CHANGES};
use super::edits::ScriptDiff;
use super::failed::Failed;
use super::files::{Coverage as FileCoverage, FileDifferences, Today};
use super::maskable_span::{Censor, flat};
use super::rank::FailureContext;
use super::{choice, inputs, layers, output, packages, steps, suspicion, trace, variables};
use crate::blame::{Suspicion, Verdict};
use crate::dockerfile::{Configured, Keyword};
use crate::grammar::weights::changes::version::EXPLAINED_WEIGHT;
use crate::log::{Coverage, Output, Step};
use crate::secrets::Masker;

const MAX_INPUTS: usize = 5 * MAX_CHANGES;

pub struct Comparison {
    /// Changes are measured against the first.
    goods: Vec<Counterpart>,
    place: Option<InstructionRef>,
    dependencies: Option<Dependencies>,
    diff: Option<ScriptDiff>,
    inputs: Vec<Difference>,
    files: FileDifferences,
    pub suspicions: Vec<Suspicion>,
}

impl Comparison {
    /// `None` when no good run has anything to compare with.
    pub fn new(failed: &Failed, baselines: &Baselines) -> Option<Self> {
        let place = failed.place.clone();
        let wanted = Wanted::new(failed, place.as_ref())?;
        let own = failed.side(place.as_ref());
        let today = Today::new(failed, own);
        let goods = choice::good_runs(&wanted, baselines, &today);
        let good = goods.first()?;
        let dependencies = failed.linked.map(Dependencies::new);

        let edits =
            (dependencies.as_ref()).and_then(|it| inputs::in_script(failed, &own, good, it));
        let (diff, edits) = edits.unzip();
        let mut inputs = edits.unwrap_or_default();
        inputs.extend(inputs::around_script(&goods, &own, dependencies.as_ref()));
        inputs.truncate(MAX_INPUTS);
        if let Some(linked) = failed.linked {
            inputs::find_in_written_files(&mut inputs, linked);
        }
        let is_alone = !inputs.iter().any(|it| it.is_own && !it.is_stamp);
        let files = FileDifferences::new(&today, &good.files_from, dependencies.as_ref(), is_alone);
        let mut files = files.unwrap_or_default();
        if files.coverage != FileCoverage::None {
            inputs.retain(|it| !steps::is_copy_miss(it));
        }
        inputs.append(&mut files.edits);
        let suspicions =
            (failed.linked.zip(dependencies.as_ref())).map(|(script, dependencies)| {
                let all = inputs.iter().chain(&files.events);
                suspicion::suspicions(all, script, dependencies)
            });
        Some(Self {
            goods,
            place,
            dependencies,
            diff,
            inputs,
            files,
            suspicions: suspicions.unwrap_or_default(),
        })
    }

    /// A test of whether a good run of the step printed a line.
    pub fn good_lines(&self) -> impl Fn(&str) -> bool {
        let outputs = Vec::from_iter(self.steps_that_ran().map(|(_, step)| &step.output));
        let lines = LazyCell::new(move || {
            FxHashSet::from_iter(outputs.iter().flat_map(|it| it.lines()).map(|it| it.text))
        });
        move |line| lines.contains(line)
    }

    /// `quoted` are the lines that explain the failure. Teaches `masker` the secrets of the good
    /// run, whose values the changes can quote.
    pub fn changes(
        &self,
        failed: &Failed,
        verdict: Option<&Verdict>,
        quoted: &[String],
        masker: &mut Masker,
    ) -> (Baseline, Vec<Change>) {
        let blamed = match (failed.linked, &self.dependencies, verdict) {
            (Some(script), Some(graph), Some(verdict)) => Some(Blamed::new(script, graph, verdict)),
            _ => None,
        };
        let own = failed.side(self.place.as_ref());
        let results = self.results(&own, blamed.as_ref(), quoted);
        self.teach(masker, failed, &results);
        let (run, mut censor) = (&self.goods[0].run, Censor::new(masker));
        let of_step = (self.diff.as_ref()).and_then(|diff| diff.unified(&mut censor));
        let of_files = self.files.versions.iter().map(|it| it.unified(&mut censor));
        let diffs = String::from_iter(of_step.into_iter().chain(of_files));
        let baseline = Baseline {
            source: run.source,
            label: self.label(),
            known_good: run.known_good,
            own_side: self.own_side(&own, blamed.as_ref()),
            script_diff: Some(diffs).filter(|it| !it.is_empty()),
        };
        let context = FailureContext::new(failed, blamed, quoted);
        let all = self.inputs.iter().chain(&self.files.events).chain(&results);
        let mut changes = context.rank(all, &mut censor);
        if let Some(first) = changes.first_mut().filter(|it| it.related) {
            first.commit = self.commit_of(first, failed);
        }
        (baseline, changes)
    }

    fn commit_of(&self, change: &Change, failed: &Failed) -> Option<String> {
        use ChangeKind::{Argument, Environment, File, Image, Instruction, Script, Shell};
        let file = match change.kind {
            File => change.subject.as_ref()?,
            Script | Instruction | Argument | Environment | Shell | Image => {
                &self.place.as_ref()?.dockerfile.source.name
            }
            _ => return None,
        };
        // A word of its own is what git can find, however the line is spaced.
        let [before, after] =
            [&change.before, &change.after].map(|it| it.as_deref().unwrap_or_default());
        let own_word = |one: &'_ str, other: &str| {
            let words = one
                .split(' ')
                .filter(|it| !other.split(' ').any(|word| word == *it));
            words.max_by_key(|it| it.len()).map(str::to_owned)
        };
        let word = match change.event {
            None => Some(own_word(after, before).or_else(|| own_word(before, after))?),
            Some(FileEvent::Excluded | FileEvent::Several) => return None,
            Some(_) => None,
        };
        let revision = self.goods[0].files_from.revision.as_ref()?;
        failed.tree.commit_since(revision, file, word.as_deref())
    }

    /// What differs in what came out of the build, less what the inputs account for.
    fn results(
        &self,
        own: &BuildView,
        blamed: Option<&Blamed>,
        quoted: &[String],
    ) -> Vec<Difference> {
        let pairs = Vec::from_iter(self.goods.iter().map(|it| steps::pairs(&it.side(), own)));
        let mut results = packages::differences(&pairs, own.step, self.dependencies.as_ref());
        if let Some((step, blamed)) = own.step.zip(blamed) {
            let goods: Vec<&Output> = self.steps_that_ran().map(|(_, it)| &it.output).collect();
            let is_read = |it: &Difference| it.file.as_ref().is_some_and(|file| file.is_read);
            let direct = self
                .inputs
                .iter()
                .filter(|it| !it.is_indirect && !is_read(it));
            let traces = trace::Traces {
                blamed,
                explained: direct.flat_map(|it| it.commands.iter().copied()).collect(),
                knows_edits: self.diff.is_some()
                    && (self.files.knows_scripts || !blamed.script.has_files()),
            };
            results.extend(traces.differences(&step.output, &goods));
            results.extend(output::difference(
                blamed.verdict,
                quoted,
                &step.output,
                &goods,
            ));
        }
        results.retain(|it| it.kind != ChangeKind::Value || !it.follows_from(&self.inputs));
        for result in &mut results {
            if result.kind == ChangeKind::Version && result.follows_from(&self.inputs) {
                result.weight *= EXPLAINED_WEIGHT;
            }
        }
        results
    }

    /// Says so when the history had only another Dockerfile's run to offer.
    fn label(&self) -> String {
        let Counterpart { run, place, .. } = &self.goods[0];
        match place.as_ref().zip(self.place.as_ref()) {
            Some((old, new))
                if run.source == BaselineSource::History
                    && !are_namesakes(&old.dockerfile, &new.dockerfile) =>
            {
                format!("{}, of {}", run.label, old.dockerfile.source.name)
            }
            _ => run.label.clone(),
        }
    }

    fn own_side(&self, own: &BuildView, blamed: Option<&Blamed>) -> OwnSide {
        let (good, old) = (&self.goods[0], self.goods[0].side());
        let output = self.steps_that_ran().next().map(|(_, step)| &step.output);
        let traced = (blamed.zip(output)).map(|(own, good)| trace::shown_alike(own, good));
        let saw_dockerfiles =
            old.is_free_of(Configured::hides_parent) && own.is_free_of(Configured::hides_parent);
        let saw_arguments = match old.arguments.zip(own.arguments) {
            Some((then, now)) => self.lists_every_difference(then, now),
            None => {
                variables::are_arguments_shown(&old, own, traced.unwrap_or_default()) == Some(true)
            }
        };
        let has_trigger = |step: &Step| step.name.keyword() == Keyword::Onbuild;
        let saw_files = (own.is_free_of(Configured::takes_outside_files)
            || self.files.coverage == FileCoverage::Whole)
            && !own.steps.iter().any(has_trigger);
        let files = match self.files.coverage {
            FileCoverage::None => NotCompared::Files,
            _ => NotCompared::SomeFiles,
        };
        let was_built = !good.is_new && (old.step.is_some() || old.steps.is_empty());
        let is_same_text = layers::are_written_alike(&old, own, |old, new| old == new);
        let hides_edit = !is_same_text
            && layers::are_written_alike(&old, own, |old, new| same(&flat(old), &flat(new)));
        let seen = [
            (NotCompared::Dockerfile, saw_dockerfiles),
            (NotCompared::SpacingAndSecrets, !hides_edit),
            (NotCompared::Arguments, saw_arguments),
            (files, saw_files),
            (NotCompared::Output, output.is_some() || good.is_new),
        ];
        let unseen = seen.into_iter().filter(|(_, is_seen)| !is_seen);
        let is_edited = !is_same_text
            || self
                .inputs
                .iter()
                .chain(&self.files.events)
                .any(|input| input.is_own);
        let saw_all = saw_dockerfiles && saw_arguments && saw_files;
        OwnSide {
            is_unchanged: good.run.known_good && was_built && saw_all && !is_edited,
            not_compared: unseen.map(|(part, _)| part).collect(),
        }
    }

    /// A proxy needs no `ARG`, and values that differ in spacing or under a mask count as the same.
    fn lists_every_difference(&self, then: &[(String, String)], now: &[(String, String)]) -> bool {
        let is_listed = |name| {
            self.inputs
                .iter()
                .any(|it| it.subject.as_ref() == Some(name))
        };
        let mut arguments = then.iter().chain(now);
        arguments.all(|it @ (name, _)| then.contains(it) && now.contains(it) || is_listed(name))
    }

    fn steps_that_ran(&self) -> impl Iterator<Item = (&Counterpart, &Step)> {
        let steps = (self.goods.iter()).filter_map(|good| Some((good, good.step()?)));
        steps.filter(|(good, step)| {
            !good.is_new && ran(step) && step.output.coverage() != Coverage::Absent
        })
    }

    fn teach(&self, masker: &mut Masker, failed: &Failed, results: &[Difference]) {
        let good = &self.goods[0];
        let dockerfiles = good.place.iter().chain(&self.place);
        let dockerfiles: Vec<_> = dockerfiles.map(|it| it.dockerfile.clone()).collect();
        let arguments = good.arguments.as_deref().unwrap_or_default();
        masker.learn_build_parts(&good.run.steps, arguments, &dockerfiles);
        for versions in &self.files.versions {
            masker.learn_unshown_file(versions.old.whole());
            masker.learn_unshown_file(versions.new.whole());
        }
        let quotes_trace =
            |it: &Difference| matches!(it.kind, ChangeKind::Value | ChangeKind::Branch);
        if let Some((good, step)) = self.steps_that_ran().next()
            && results.iter().any(quotes_trace)
        {
            let script = good.script();
            masker.learn_step(step, script.as_ref().or(failed.script), failed.knowledge);
            if let Some(linked) = failed.linked.filter(|it| it.has_files()) {
                masker.learn_step(step, Some(linked), failed.knowledge);
            }
        }
    }
}
