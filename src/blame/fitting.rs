//! What `examples/fit.rs` sees of a failure. It never depends on an earlier fit.

use std::collections::BTreeMap;

use super::conclusion::prepare;
use super::graph;
use super::inference::Inference;
use super::input::BlameInput;
use super::ranking::weighed_endings;
use crate::log::Log;
use crate::script::FailedProcess;
use crate::tools::Knowledge;

/// One command of a failed script.
#[derive(Default)]
pub struct Rival {
    /// Its weight by the error line alone.
    pub weight: f64,
    /// Its weight by the whole log.
    pub weight_with_output: f64,
    pub features: Vec<(String, f64)>,
}

/// For the log's first failure.
pub fn rivals(log: &Log) -> Option<Vec<Rival>> {
    let (build, failure) = log.failures().next()?;
    let (script, knowledge) = (
        FailedProcess::new(build, failure)?.script(None),
        Knowledge::default(),
    );
    let mut rivals = BTreeMap::<_, Rival>::new();
    for output in [None, Some(&build.step_of(failure)?.output)] {
        let input = BlameInput {
            script: &script,
            output,
            exit: Some(failure.process()?.exit),
            base_images: &[],
            knowledge: &knowledge,
            suspicions: &[],
            within: None,
        };
        let (evidence, mut models) = prepare(&input, graph::build(&script));
        let features = Vec::from_iter(
            models
                .all
                .iter_mut()
                .map(|it| std::mem::take(&mut it.features)),
        );
        for ending in weighed_endings(&Inference::new(&evidence, &models), None) {
            let rival = rivals.entry(ending.command).or_default();
            match output {
                Some(_) => rival.weight_with_output += ending.probability,
                None => rival.weight += ending.probability,
            }
            if rival.features.is_empty() {
                rival
                    .features
                    .clone_from(&features[models.index(ending.site)].0);
            }
        }
    }
    Some(rivals.into_values().collect())
}
