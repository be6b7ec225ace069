//! Groups a step's output into runs of like lines, and weighs how well each fits each command.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::classify::{Attribution, LineClass, LineClassifier, LineKind};
use super::names::{ArgumentNames, Strength};
use crate::blame::command_model::CommandModel;
use crate::blame::evidence::{Evidence, Observations, Observed};
use crate::blame::graph::{Purpose, Sink};
use crate::grammar::weights::blame::{naming, order, wording};
use crate::log::{Coverage, Line};
use crate::shell::is_shell;
use crate::shell::xtrace::TraceLine;
use crate::text::sounds_like_error;
use crate::tools::Talks;

const MAX_LINES: usize = 800;
/// A trace has already shown how far the script got.
const MAX_LINES_WITH_TRACE: usize = 200;
/// With a trace, errors are sought only among this many of the last lines.
const MAX_SEARCHED_WITH_TRACE: usize = 5000;
const MAX_RESTARTS: usize = 3;
/// The parts of one URL are not separate clues.
const MAX_PARTS_COUNTED: usize = 2;
/// A shorter first line can come again by chance.
const MIN_BANNER_BYTES: usize = 11;
/// From here on, BuildKit's times lose a decimal.
const MAX_PRECISE_SECONDS: f32 = 10.0;

/// Neighbouring lines that read the same.
pub struct LineGroup {
    pub lines: Range<usize>,
    /// `None` for a line that the shell wrote.
    pub class: Option<LineClass>,
    pub is_from_trap: bool,
    /// It is in the words of the program that a child's trace has just named, so the child can have
    /// printed it: `+ apt-get update`, from a script, and then `Reading package lists...`.
    follows_childs_call: bool,
    /// It follows the line before too closely for a program to have started in between.
    pub is_sudden: bool,
    /// It repeats the step's first line, as a tool does each time it is called.
    pub starts_over: bool,
    /// The command models in whose traceback it can be: `flask`'s, below `File "/venv/bin/flask"`.
    traceback_of: Vec<usize>,
    /// By command model.
    pub fits: Vec<GroupFit>,
    /// For each pipeline, the best fit among its members, if the line is no error.
    pub pipeline_fits: Vec<f32>,
}

#[derive(Clone, Copy)]
pub struct GroupFit {
    /// The command that fits best has 1.
    pub weight: f32,
    /// What the lines would say of this command.
    pub kind: LineKind,
}

impl LineGroup {
    pub fn is_error(&self) -> bool {
        self.class.as_ref().is_some_and(|class| class.is_error)
    }
}

pub fn groups(
    evidence: &Evidence,
    models: &[CommandModel],
    classifier: &LineClassifier,
) -> Observations<LineGroup> {
    let text = |line: usize| evidence.lines[line].text;
    let limit = match evidence.records.are_present {
        true => MAX_LINES_WITH_TRACE,
        false => MAX_LINES,
    };
    let searched_from = match evidence.records.are_present {
        true => evidence.lines.len().saturating_sub(MAX_SEARCHED_WITH_TRACE),
        false => 0,
    };
    let is_error = |line| line >= searched_from && sounds_like_error(text(line));
    let is_notable = |line| evidence.shell_wrote(line).is_some() || is_error(line);
    let written = (0..evidence.lines.len()).filter(|&line| !text(line).trim_ascii().is_empty());
    let lines = evidence.observed(
        written.collect(),
        evidence.affordable().min(limit),
        order::SUMMARY_TRIMMED,
        is_notable,
    );
    let (mut groups, mut restarts) = (Vec::<Observed<LineGroup>>::new(), 0);
    let (mut childs_call, mut traceback_of) = (None, Vec::new());
    for Observed { item: line, gap } in lines.items {
        if let Some(traced) = TraceLine::parse(text(line)) {
            let record = evidence.record_at(line);
            let is_childs = record.is_none_or(|record| !record.is_scripts_own || record.depth > 1);
            childs_call = traced.command.split(' ').next().filter(|_| is_childs);
        }
        let starts_traceback = text(line).starts_with("Traceback (");
        if starts_traceback {
            traceback_of = launched(&evidence.lines[line + 1..], models);
        }
        // The exception ends it, and is the first line at the margin.
        let in_traceback = match starts_traceback || text(line).starts_with(' ') {
            true => traceback_of.clone(),
            false => std::mem::take(&mut traceback_of),
        };
        let by_program = evidence.shell_wrote(line).is_none();
        let class = by_program.then(|| classifier.classify(text(line)));
        let starts_over = evidence.coverage != Coverage::Tail
            && line > 0
            && text(line) == text(0)
            && text(line - 1) != text(0)
            && text(0).len() >= MIN_BANNER_BYTES
            && restarts < MAX_RESTARTS;
        restarts += usize::from(starts_over);
        let goes_on = by_program && !starts_over && gap.is_none();
        if let Some(last) = groups
            .last_mut()
            .filter(|last| goes_on && last.item.class == class)
        {
            last.item.lines.end = line + 1;
            continue;
        }
        let mut speakers = class
            .iter()
            .flat_map(|class| &class.attributions)
            .map(|to| &models[to.model].profile.programs);
        let item = LineGroup {
            follows_childs_call: childs_call.is_some_and(|called| {
                speakers.any(|names| names.iter().any(|name| name == called))
            }),
            traceback_of: in_traceback,
            lines: line..line + 1,
            class,
            starts_over,
            is_sudden: gap.is_none() && is_sudden(&evidence.lines, line),
            is_from_trap: false,
            fits: Vec::new(),
            pipeline_fits: vec![0.0; evidence.graph.pipelines.len()],
        };
        groups.push(Observed { item, gap });
    }
    weigh(&mut groups, models, &classifier.names);
    Observations {
        items: groups,
        last_gap: lines.last_gap,
    }
}

fn weigh(groups: &mut [Observed<LineGroup>], models: &[CommandModel], names: &ArgumentNames) {
    let classes = || groups.iter().map(|group| group.item.class.as_ref());
    let by_wording = novelty(classes().map(|class| {
        class.map(|class| {
            (
                &class.attributions,
                class.is_known,
                class.is_error,
                class.is_trace,
            )
        })
    }));
    let by_names =
        novelty(classes().map(|class| class.map(|class| (&class.names, class.is_error))));
    for (index, Observed { item: group, .. }) in groups.iter_mut().enumerate() {
        let Some(class) = &group.class else {
            continue;
        };
        group.is_from_trap = class
            .attributions
            .iter()
            .any(|to| to.attribution == Attribution::Printed && models[to.model].setting.in_trap);
        let fits = models.iter().enumerate().map(|(at, model)| {
            let (mut weight, kind) = wording_fit(class, at, model);
            if group.follows_childs_call && model.profile.runs_anything {
                weight = weight.max(wording::VARIANT);
            }
            if !group.traceback_of.is_empty() {
                weight = if group.traceback_of.contains(&at) {
                    wording::VARIANT
                } else {
                    weight.min(1.0)
                };
            }
            if !model.is_quiet() || weight >= 1.0 {
                weight = damped(weight, by_wording[index]);
            }
            (
                weight * damped(naming_fit(class, at, names), by_names[index]),
                kind,
            )
        });
        let fits: Vec<(f64, LineKind)> = fits.collect();
        let weights = fits.iter().map(|&(weight, _)| weight);
        let best = weights.fold(f64::MIN_POSITIVE, f64::max);
        for (model, (weight, kind)) in models.iter().zip(fits) {
            let weight = (weight / best) as f32;
            group.fits.push(GroupFit { weight, kind });
            if let Some(pipeline) = model.setting.pipeline.filter(|_| !class.is_error) {
                group.pipeline_fits[pipeline] = group.pipeline_fits[pipeline].max(weight);
            }
        }
    }
}

/// `powf` is slow, and most weights are 1.
fn damped(weight: f64, exponent: f64) -> f64 {
    if weight == 1.0 || exponent == 1.0 {
        weight
    } else {
        weight.powf(exponent)
    }
}

/// The calls of the program in a traceback's first frame. Only the first can die of an import there.
fn launched(frames: &[Line], models: &[CommandModel]) -> Vec<usize> {
    let text = |at: usize| frames.get(at).map_or("", |it| it.text.trim_start());
    let path = text(0)
        .strip_prefix("File \"")
        .and_then(|it| it.split_once('"'));
    let name = path.and_then(|(path, _)| Some(path.rsplit_once("/bin/")?.1));
    let calls = (0..models.len()).filter(|&at| {
        models[at]
            .profile
            .programs
            .iter()
            .any(|it| Some(&**it) == name)
    });
    let is_import = text(1).starts_with("from ");
    calls
        .take(if is_import { 1 } else { models.len() })
        .collect()
}

fn is_sudden(lines: &[Line], line: usize) -> bool {
    let seconds = |line: usize| lines.get(line)?.seconds;
    let times = seconds(line).zip(seconds(line.wrapping_sub(1)));
    times.is_some_and(|(now, before)| {
        now < MAX_PRECISE_SECONDS && now - before < order::SUDDEN_SECONDS as f32
    })
}

/// How much each item counts. A thousand lines in one tool's wording are not a thousand separate
/// facts, so only the first and the last few of a kind count in full.
fn novelty<K: Hash + Eq>(kinds: impl Iterator<Item = K> + Clone) -> Vec<f64> {
    let mut counts: FxHashMap<K, (u32, u32)> = FxHashMap::default();
    for kind in kinds.clone() {
        let (_, total) = counts.entry(kind).or_default();
        *total += 1;
    }
    let rank = |kind| {
        let (seen, total) = counts.entry(kind).or_default();
        *seen += 1;
        f64::from((*seen).min(*total + 1 - *seen)).powi(-2)
    };
    kinds.map(rank).collect()
}

/// How much likelier this command is to print the line than a program that could print anything.
fn wording_fit(class: &LineClass, index: usize, model: &CommandModel) -> (f64, LineKind) {
    let (profile, setting) = (&model.profile, &model.setting);
    let is_mute =
        model.purpose != Purpose::Run || setting.stderr_hidden && setting.stdout == Sink::Hidden;
    let is_wrapped_shell =
        || model.purpose == Purpose::Launch && !profile.programs.iter().all(|name| is_shell(name));
    match class.of(index).map(|to| (to.attribution, to.kind)) {
        _ if class.disowned.contains(&index) => (wording::OTHER_ARGUMENT, LineKind::Fatal),
        Some((Attribution::Printed, kind)) => (wording::PRINTED, kind),
        Some((Attribution::Own, _)) if is_wrapped_shell() => (wording::OWN, LineKind::Fatal),
        _ if is_mute || !model.prints.is_empty() => (order::STRAY, LineKind::Plain),
        // A small tool puts its name before a line only to complain: `cp: a is a directory`.
        Some((Attribution::Own, LineKind::Plain))
            if model.is_small() && profile.talks != Talks::Always =>
        {
            (wording::OWN, LineKind::Complaint)
        }
        Some((Attribution::Own, LineKind::Complaint)) if model.is_small() => {
            (wording::OWN, LineKind::Fatal)
        }
        Some((Attribution::Own, kind)) => (wording::OWN, kind),
        Some((Attribution::Variant, kind)) => (wording::VARIANT, kind),
        Some((Attribution::Child, kind)) => (wording::CHILD, kind),
        None => (unattributed_fit(class, model), class.unmarked_kind()),
    }
}

fn unattributed_fit(class: &LineClass, model: &CommandModel) -> f64 {
    let (profile, is_quiet) = (&model.profile, model.is_quiet());
    if profile.runs_anything {
        let mut attributions = class.attributions.iter();
        let is_a_childs = attributions.all(|to| to.attribution == Attribution::Child);
        return match class.is_error {
            _ if class.is_known && is_a_childs => wording::SHARED_LANGUAGE,
            _ if class.is_known && profile.is_script && !is_quiet => wording::RUN_BY_SCRIPT,
            false if is_quiet => wording::HIDDEN_PROGRAM,
            _ => 1.0,
        };
    }
    match (class.is_known, class.is_error) {
        _ if class.is_trace => wording::TRACE_FROM_TOOL,
        (true, _) if is_quiet => wording::OTHER_TOOL_WHEN_QUIET,
        (true, _) => wording::OTHER_TOOL,
        (_, true) if model.is_small() => wording::UNCLAIMED_ERROR_WHEN_SMALL,
        (_, true) => wording::UNCLAIMED_ERROR,
        _ if is_quiet => wording::PLAIN_WHEN_QUIET,
        // The likes of `cat` print anything, and have no wording of their own.
        _ if profile.errors_cover == 0.0 && profile.talks == Talks::Always => 1.0,
        _ if model.is_small() => wording::PLAIN_WHEN_SMALL,
        _ => wording::PLAIN,
    }
}

fn naming_fit(class: &LineClass, model: usize, names: &ArgumentNames) -> f64 {
    let is_own_error = class.of(model).is_some_and(|to| {
        class.is_error && to.attribution >= Attribution::Own || to.kind == LineKind::Fatal
    });
    let mut parts = 0;
    let fits = class.names.iter().map(|&name| {
        let name = &names.known[name as usize];
        match (name.strength, name.models.binary_search(&model)) {
            (Strength::Whole, Ok(_)) => naming::WHOLE,
            (Strength::Part, Ok(_)) if parts < MAX_PARTS_COUNTED => {
                parts += 1;
                naming::PART
            }
            (Strength::Common, Ok(_)) if is_own_error => naming::COMMON,
            (Strength::Whole, Err(earlier)) if earlier > 0 => naming::EARLIER,
            _ => 1.0,
        }
    });
    let fit = fits.product::<f64>().min(naming::MOST);
    damped(
        fit,
        if class.is_error {
            naming::ERROR_POWER
        } else {
            1.0
        },
    )
}
