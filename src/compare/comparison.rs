//! One failure against its good runs: what differs before blame, and after it.

use super::align::same;
use super::baselines::Baselines;
use super::build_view::{BuildView, InstructionRef, are_namesakes, ran};
use super::change::{Baseline, BaselineSource, Change, ChangeKind, NotCompared, OwnSide};
use super::counterpart::{Counterpart, Wanted};
use super::dependencies::Dependencies;
use super::difference::{Difference, MAX_CHANGES};
use super::edits::ScriptDiff;
use super::failed::Failed;
use super::maskable_span::{Censor, flat};
use super::rank::{Blamed, FailureContext};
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
    pub suspicions: Vec<Suspicion>,
}

impl Comparison {
    /// `None` when no good run has anything to compare with.
    pub fn new(failed: &Failed, baselines: &Baselines) -> Option<Self> {
        let place = failed.place();
        let wanted = Wanted::new(failed, place.as_ref())?;
        let goods = choice::good_runs(&wanted, baselines);
        let dependencies = failed.script.map(Dependencies::new);
        let (good, own) = (goods.first()?, failed.side(place.as_ref()));

        let edits =
            (dependencies.as_ref()).and_then(|it| inputs::in_script(failed, &own, good, it));
        let (diff, edits) = edits.unzip();
        let mut inputs = edits.unwrap_or_default();
        inputs.extend(inputs::around_script(&goods, &own, dependencies.as_ref()));
        inputs.truncate(MAX_INPUTS);
        let suspicions = (failed.script.zip(dependencies.as_ref()))
            .map(|(script, dependencies)| suspicion::suspicions(&inputs, script, dependencies));
        Some(Self {
            goods,
            place,
            dependencies,
            diff,
            inputs,
            suspicions: suspicions.unwrap_or_default(),
        })
    }

    /// Teaches `masker` the secrets of the good run, whose values the changes can quote.
    pub fn changes(
        &self,
        failed: &Failed,
        verdict: Option<&Verdict>,
        masker: &mut Masker,
    ) -> (Baseline, Vec<Change>) {
        let blamed = match (failed.script, &self.dependencies, verdict) {
            (Some(script), Some(graph), Some(verdict)) => Some(Blamed::new(script, graph, verdict)),
            _ => None,
        };
        let own = failed.side(self.place.as_ref());
        let results = self.results(&own, blamed.as_ref());
        self.teach(masker, failed, &results);
        let (run, mut censor) = (&self.goods[0].run, Censor::new(masker));
        let baseline = Baseline {
            source: run.source,
            label: self.label(),
            known_good: run.known_good,
            own_side: self.own_side(&own, blamed.as_ref()),
            script_diff: (self.diff.as_ref()).and_then(|diff| diff.unified(&mut censor)),
        };
        let context = FailureContext::new(failed, blamed);
        let changes = context.rank(self.inputs.iter().chain(&results), &mut censor);
        (baseline, changes)
    }

    /// What differs in what came out of the build, less what the inputs account for.
    fn results(&self, own: &BuildView, blamed: Option<&Blamed>) -> Vec<Difference> {
        let pairs = Vec::from_iter(self.goods.iter().map(|it| steps::pairs(&it.side(), own)));
        let mut results = packages::differences(&pairs, own.step, self.dependencies.as_ref());
        if let Some((step, blamed)) = own.step.zip(blamed) {
            let goods: Vec<&Output> = self.steps_that_ran().map(|(_, it)| &it.output).collect();
            let direct = self.inputs.iter().filter(|input| !input.is_indirect);
            let traces = trace::Traces {
                blamed,
                explained: direct.flat_map(|it| it.commands.iter().copied()).collect(),
                knows_edits: self.diff.is_some(),
            };
            results.extend(traces.differences(&step.output, &goods));
            results.extend(output::difference(blamed.verdict, &step.output, &goods));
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
        let uses_no_files =
            own.is_free_of(Configured::takes_outside_files) && !own.steps.iter().any(has_trigger);
        let was_built = !good.is_new && (old.step.is_some() || old.steps.is_empty());
        let is_same_text = layers::are_written_alike(&old, own, |old, new| old == new);
        let hides_edit = !is_same_text
            && layers::are_written_alike(&old, own, |old, new| same(&flat(old), &flat(new)));
        let seen = [
            (NotCompared::Dockerfile, saw_dockerfiles),
            (NotCompared::SpacingAndSecrets, !hides_edit),
            (NotCompared::Arguments, saw_arguments),
            (NotCompared::Files, uses_no_files),
            (NotCompared::Output, output.is_some() || good.is_new),
        ];
        let unseen = seen.into_iter().filter(|(_, is_seen)| !is_seen);
        let is_edited = !is_same_text || self.inputs.iter().any(|input| input.is_own);
        let saw_all = saw_dockerfiles && saw_arguments && uses_no_files;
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
        let quotes_trace =
            |it: &Difference| matches!(it.kind, ChangeKind::Value | ChangeKind::Branch);
        if let Some((good, step)) = self.steps_that_ran().next()
            && results.iter().any(quotes_trace)
        {
            let script = good.script();
            masker.learn_step(step, script.as_ref().or(failed.script), failed.knowledge);
        }
    }
}
