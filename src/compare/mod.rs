//! Compares a failed step with the same step in earlier good runs.
//!
//! [`choice`] and [`counterpart`] find the step in those runs. [`inputs`] then lists what differs
//! in what went in, which is known before blame and is [evidence](suspicion) for it. After blame,
//! [`packages`], [`trace`] and [`output`] add what differs in what came out, and [`rank`] orders
//! every [fact](fact) by its [ties](ties) to the command that failed.

mod align;
mod baselines;
mod change;
mod choice;
mod counterpart;
mod edits;
mod fact;
mod footprint;
mod images;
mod inputs;
mod layers;
mod names;
mod noise;
mod output;
mod packages;
mod quote;
mod rank;
mod script;
mod secrets;
mod side;
mod steps;
mod suspicion;
mod ties;
mod trace;
mod variables;
mod versions;

use std::rc::Rc;

use rustc_hash::FxHashSet;

pub use baselines::{Baselines, GoodBuild, GoodRun, Recorded};
use counterpart::{Counterpart, Wanted};
use edits::ScriptDiff;
use fact::Fact;
pub(crate) use noise::fingerprint;
use quote::Censor;
use rank::{RELATED, Ranked, Scene};
pub(crate) use secrets::{learn_dockerfile, learn_run_step, learn_step_name};
use side::Place;
use ties::Ties;
pub(crate) use versions::names_a_version;

use crate::blame::{Suspicion, Verdict};
use crate::dockerfile::Dockerfile;
use crate::log::{Build, Coverage, Output, Step};
use crate::script::Script;
use crate::secrets::Masker;
use crate::tools::Knowledge;
pub use change::{Baseline, BaselineSource, Change, ChangeKind};

const MOST_CHANGES: usize = 200;

#[derive(Clone)]
pub struct Failed<'a> {
    pub build: &'a Build,
    pub step: Option<&'a Step>,
    /// Absent when no command can be blamed.
    pub script: Option<&'a Script>,
    /// The whole Dockerfile where it is known, else the snippet's lines.
    pub dockerfile: Option<Rc<Dockerfile>>,
    pub knowledge: &'a Knowledge,
}

pub struct Comparison {
    /// Changes are measured against the first.
    goods: Vec<Counterpart>,
    place: Option<Place>,
    ties: Option<Ties>,
    diff: Option<ScriptDiff>,
    inputs: Vec<Fact>,
    suspicions: Vec<Suspicion>,
}

impl Comparison {
    /// `None` when no good run has anything to compare with.
    pub fn new(failed: &Failed, baselines: &Baselines) -> Option<Self> {
        baselines.admits_another_failure().then_some(())?;
        let place = failed.place();
        let wanted = Wanted::new(failed, place.as_ref())?;
        let goods = choice::good_runs(&wanted, baselines);
        let (good, others) = goods.split_first()?;

        let (ties, mut inputs) = (failed.script.map(Ties::new), Vec::new());
        let diff = ties
            .as_ref()
            .and_then(|ties| inputs::script_facts(failed, place.as_ref(), good, ties, &mut inputs));
        let mut around = inputs::surroundings(good, &wanted.side, ties.as_ref());
        if !around.is_empty() {
            for other in others {
                mark_what_varies(
                    &mut around,
                    &inputs::surroundings(other, &wanted.side, None),
                );
            }
        }
        inputs.extend(around);
        inputs.truncate(5 * MOST_CHANGES);
        let blamable = failed.script.zip(ties.as_ref());
        let suspicions =
            blamable.map(|(script, ties)| suspicion::suspicions(&inputs, script, ties));
        Some(Self {
            goods,
            place,
            ties,
            diff,
            inputs,
            suspicions: suspicions.unwrap_or_default(),
        })
    }

    pub fn suspicions(&self) -> Vec<Suspicion> {
        self.suspicions.clone()
    }

    /// Teaches `masker` the secrets of the good run, whose values the changes can quote.
    pub fn changes(
        &self,
        failed: &Failed,
        verdict: Option<&Verdict>,
        masker: &mut Masker,
    ) -> (Baseline, Vec<Change>) {
        let results = self.results(failed, verdict);
        self.teach(masker, failed, &results);
        let scene = Scene::new(failed, self.ties.as_ref(), verdict);
        let ranked = scene.rank(self.inputs.iter().chain(&results));

        let (good, mut censor) = (&self.goods[0], Censor::new(masker));
        let touches_failure = |ranked: &Ranked| ranked.fact.is_own && ranked.score >= 0.7 * RELATED;
        let baseline = Baseline {
            source: good.run.source,
            label: good.run.label.clone(),
            known_good: good.run.known_good,
            own_side_unchanged: good.run.known_good
                && good.place.is_some()
                && self.saw_arguments(failed, verdict)
                && !ranked.iter().any(touches_failure),
            script_diff: self
                .diff
                .as_ref()
                .and_then(|diff| diff.unified(&mut censor)),
        };
        let changes = ranked.into_iter().take(MOST_CHANGES);
        (
            baseline,
            changes.map(|ranked| worded(ranked, &mut censor)).collect(),
        )
    }

    /// What differs in what came out of the build, less what the inputs account for.
    fn results(&self, failed: &Failed, verdict: Option<&Verdict>) -> Vec<Fact> {
        let side = failed.side(self.place.as_ref());
        let pairs: Vec<_> = self
            .goods
            .iter()
            .map(|good| steps::pairs(&good.side(), &side))
            .collect();
        let mut facts = packages::facts(&pairs, failed.step, self.ties.as_ref());
        let goods: Vec<&Output> = self
            .steps_that_ran()
            .map(|(_, step)| &step.output)
            .collect();
        if let (Some(step), Some(script), Some(ties), Some(verdict)) =
            (failed.step, failed.script, &self.ties, verdict)
        {
            let direct = self.inputs.iter().filter(|fact| !fact.is_indirect);
            let traces = trace::Traces {
                script,
                ties,
                verdict,
                goods: &goods,
                own: &step.output,
                explained: direct.flat_map(|fact| fact.sites.iter().copied()).collect(),
                knows_edits: self.diff.is_some(),
            };
            facts.extend(traces.facts());
            facts.extend(output::facts(verdict, &step.output, &goods));
        }
        let is_explained = |fact: &Fact| {
            self.inputs
                .iter()
                .any(|cause| cause.is_own && cause.explains(fact))
        };
        facts.retain(|fact| fact.kind != ChangeKind::Value || !is_explained(fact));
        for fact in facts
            .iter_mut()
            .filter(|fact| fact.kind == ChangeKind::Version && is_explained(fact))
        {
            fact.weight *= 0.5;
        }
        facts
    }

    /// Whether each `--build-arg` is known on both sides, from a record, step names or the trace.
    fn saw_arguments(&self, failed: &Failed, verdict: Option<&Verdict>) -> bool {
        let (old, new) = (self.goods[0].side(), failed.side(self.place.as_ref()));
        let good_lines = self
            .steps_that_ran()
            .take(1)
            .flat_map(|(_, step)| step.output.lines());
        let good_records: FxHashSet<&str> = good_lines
            .filter(|line| is_trace(line.text))
            .map(|line| line.text.trim_start_matches('+').trim())
            .collect();
        let is_traced_alike = |name: &str| {
            let Some((script, verdict)) = failed.script.zip(verdict) else {
                return false;
            };
            let records = verdict.story.records.iter();
            let mut uses = records
                .filter(|(id, _)| script.syntax[*id].variables().any(|used| used == name))
                .peekable();
            uses.peek().is_some() && uses.all(|(_, record)| good_records.contains(record.trim()))
        };
        old.arguments.is_some() && new.arguments.is_some()
            || variables::are_arguments_shown(&old, &new, is_traced_alike)
    }

    fn steps_that_ran(&self) -> impl Iterator<Item = (&Counterpart, &Step)> {
        let steps = self
            .goods
            .iter()
            .filter(|good| !good.is_new)
            .filter_map(|good| Some((good, good.step()?)));
        steps.filter(|(_, step)| side::ran(step) && step.output.coverage() != Coverage::Absent)
    }

    fn teach(&self, masker: &mut Masker, failed: &Failed, results: &[Fact]) {
        let good = &self.goods[0];
        if !self.inputs.is_empty() {
            for place in good.place.iter().chain(&self.place) {
                learn_dockerfile(masker, &place.dockerfile);
            }
            good.run
                .steps
                .iter()
                .for_each(|step| masker.learn(&step.name.instruction));
        }
        for (name, value) in good.run.arguments.iter().flatten() {
            masker.learn_variable(name, value);
        }
        let quotes_trace =
            |fact: &Fact| matches!(fact.kind, ChangeKind::Value | ChangeKind::Branch);
        if let Some((good, step)) = self
            .steps_that_ran()
            .next()
            .filter(|_| results.iter().any(quotes_trace))
        {
            let script = good.script();
            learn_run_step(
                masker,
                step,
                script.as_ref().or(failed.script),
                failed.knowledge,
            );
        }
    }
}

/// `others` are the facts against another good run.
fn mark_what_varies(facts: &mut [Fact], others: &[Fact]) {
    use ChangeKind::{Argument, Environment, Image};
    for fact in facts
        .iter_mut()
        .filter(|fact| matches!(fact.kind, Argument | Environment | Image))
    {
        let mut same_thing = others
            .iter()
            .filter(|other| other.kind == fact.kind && other.subject == fact.subject);
        fact.varies |=
            fact.subject.is_some() && same_thing.any(|other| other.texts().0 != fact.texts().0);
    }
}

fn worded(ranked: Ranked, censor: &mut Censor) -> Change {
    let fact = ranked.fact;
    let [before, after, context] = [&fact.before, &fact.after, &fact.context]
        .map(|quote| quote.as_ref().map(|quote| censor.show(quote)));
    Change {
        kind: fact.kind,
        subject: fact.subject.clone(),
        before,
        after,
        connection: ranked.connection,
        related: ranked.score >= RELATED,
        dockerfile_line: fact.line,
        context,
    }
}

/// Whether a line looks like one that `set -x` wrote.
pub(crate) fn is_trace(line: &str) -> bool {
    crate::shell::xtrace::TraceLine::parse(line).is_some()
}
