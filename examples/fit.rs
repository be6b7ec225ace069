//! Fits `grammar/fitted.toml` to failed builds, one `{"project", "log"}` on each line of the input:
//!
//! ```sh
//! xz -dc failures.jsonl.xz | cargo run --example fit
//! ```
//!
//! A whole log that settles its culprit is the label for its own error line. The model is a softmax
//! over each script's commands, whose factors are drawn towards 1.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io;

use anyhow::Result;
use runblame::internals::{Rival, read, rivals};

/// The share of the odds that the whole log must give one command.
const SETTLED: f64 = 0.9;
/// How hard each factor is drawn towards 1: the inverse of its logarithm's variance.
const SMOOTHING: f64 = 3.0;
/// The same for one tool, of which old projects say less that still holds.
const TOOL_SMOOTHING: f64 = 20.0;
/// A factor needs this many projects, and this much effect, to be kept.
const MIN_PROJECTS: usize = 10;
const MIN_EFFECT: f64 = 0.05;
const ROUNDS: usize = 80;
const STEP: f64 = 0.3;
/// One project in this many is never fitted on.
const HELD_OUT: u32 = 4;
const POWER: &str = "power.without_output";

#[derive(serde::Deserialize)]
struct Failure {
    project: String,
    log: String,
}

struct Case {
    project: String,
    rivals: Vec<Rival>,
    culprit: usize,
}

/// The logarithm of each factor, and what the power has above 1.
type Weights<'a> = BTreeMap<&'a str, f64>;

impl Case {
    fn of(Failure { project, log }: Failure) -> Option<Self> {
        let mut rivals = rivals(&read(log.as_bytes()).ok()?)?;
        rivals.retain(|it| it.weight > 0.0);
        let total: f64 = rivals.iter().map(|it| it.weight_with_output).sum();
        let culprit = rivals
            .iter()
            .position(|it| it.weight_with_output > SETTLED * total)?;
        for rival in &mut rivals {
            rival.features.push((POWER.to_owned(), rival.weight.ln()));
        }
        (rivals.len() > 1).then_some(Self {
            project,
            rivals,
            culprit,
        })
    }

    fn odds(&self, weights: &Weights) -> Vec<f64> {
        let weigh = |rival: &Rival| {
            let features = rival.features.iter();
            let terms = features.filter_map(|(key, amount)| Some(weights.get(&**key)? * amount));
            rival.weight * terms.sum::<f64>().exp()
        };
        let total: f64 = self.rivals.iter().map(weigh).sum();
        self.rivals.iter().map(|it| weigh(it) / total).collect()
    }

    fn is_held_out(&self) -> bool {
        let mut checksum = flate2::Crc::new();
        checksum.update(self.project.as_bytes());
        checksum.sum().is_multiple_of(HELD_OUT)
    }
}

fn smoothing(key: &str) -> f64 {
    if key.starts_with("trait.") {
        SMOOTHING
    } else {
        TOOL_SMOOTHING
    }
}

/// Gradient ascent, in steps that shrink for each weight as its gradients add up (AdaGrad).
fn fit<'a>(cases: &[Case], keys: impl Iterator<Item = &'a str>) -> Weights<'a> {
    let mut weights = Weights::from_iter(keys.map(|key| (key, 0.0)));
    let mut squares = weights.clone();
    for _ in 0..ROUNDS {
        let mut slopes =
            Weights::from_iter(weights.iter().map(|(&key, it)| (key, -smoothing(key) * it)));
        for case in cases {
            for (at, odds) in case.odds(&weights).into_iter().enumerate() {
                for (key, amount) in &case.rivals[at].features {
                    if let Some(slope) = slopes.get_mut(&**key) {
                        *slope += (f64::from(at == case.culprit) - odds) * amount;
                    }
                }
            }
        }
        for ((weight, square), slope) in weights
            .values_mut()
            .zip(squares.values_mut())
            .zip(slopes.values())
        {
            *square += slope * slope;
            *weight += STEP * slope / square.sqrt().max(f64::MIN_POSITIVE);
        }
    }
    weights
}

/// Top-1, and the calibration error over five bins.
fn score(cases: &[Case], weights: &Weights) -> String {
    let (mut right, mut gaps) = (0.0, [0.0; 5]);
    for case in cases {
        let odds = case.odds(weights).into_iter().enumerate();
        let (at, best) = odds
            .rev()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or_default();
        right += f64::from(at == case.culprit);
        gaps[((best * 5.0) as usize).min(4)] += f64::from(at == case.culprit) - best;
    }
    let count = cases.len() as f64;
    let error = gaps.iter().map(|it: &f64| it.abs()).sum::<f64>() / count;
    format!(
        "top-1 {:.1}%, calibration error {error:.2}",
        100.0 * right / count
    )
}

fn toml(weights: &Weights) -> Result<String> {
    let mut text = "# Written by examples/fit.rs. Each factor multiplies a call's odds, on top of its tool's entry.\n".to_owned();
    let tables = [
        (
            "power",
            "The odds are raised to this power when there is only the error line.",
        ),
        (
            "trait",
            "See src/blame/features.rs. A count of packages applies by its logarithm.",
        ),
        ("call", "By a tool's id and verb."),
        ("exit", "The same, when the step exits with this code."),
    ];
    let power = 1.0 + weights.get(POWER).unwrap_or(&0.0);
    for (table, meaning) in tables {
        writeln!(text, "\n# {meaning}\n[{table}]")?;
        for (&key, weight) in weights {
            if let Some((_, name)) = key.split_once('.').filter(|(own, _)| *own == table) {
                let value = if key == POWER {
                    power
                } else {
                    (weight / power).exp()
                };
                writeln!(text, "{name:?} = {value:.2}")?;
            }
        }
    }
    Ok(text)
}

fn main() -> Result<()> {
    let mut cases = Vec::new();
    for line in io::stdin().lines() {
        cases.extend(Case::of(serde_json::from_str(&line?)?));
    }
    let (held_out, cases): (Vec<_>, Vec<_>) = cases.into_iter().partition(Case::is_held_out);
    let mut projects = BTreeMap::<&str, BTreeSet<&str>>::new();
    for case in &cases {
        for (key, _) in case.rivals.iter().flat_map(|it| &it.features) {
            projects.entry(key).or_default().insert(&case.project);
        }
    }
    projects.retain(|_, it| it.len() >= MIN_PROJECTS);
    let mut first = fit(&cases, projects.into_keys());
    first.retain(|&key, weight| key == POWER || weight.abs() >= MIN_EFFECT);
    let weights = fit(&cases, first.into_keys());
    std::fs::write(
        concat!(env!("CARGO_MANIFEST_DIR"), "/grammar/fitted.toml"),
        toml(&weights)?,
    )?;
    println!(
        "fitted on {} failures; on {} of other projects:",
        cases.len(),
        held_out.len()
    );
    println!("  before: {}", score(&held_out, &Weights::new()));
    println!("  after:  {}", score(&held_out, &weights));
    Ok(())
}
