//! What changed in the instructions that the failed one builds on.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::align::{Pair, align};
use super::build_view::{BuildView, InstructionRef, LoggedStage};
use super::change::ChangeKind;
use super::difference::{Difference, MAX_CHANGES};
use super::edits::{Edit, ScriptDiff};
use super::effects::Effects;
use super::maskable_span::{self, Quote, flat};
use super::script::{line_of, of_edit};
use crate::dockerfile::{Dockerfile, Keyword, Source};
use crate::grammar::weights::changes::instruction as weights;
use crate::log::Step;
use crate::script::Script;
use crate::shell::{Interpreter, invocation};

/// Edited `RUN`s further back than this many are compared word by word, not command by command.
const MAX_SCRIPTS: usize = 30;

/// False without both Dockerfiles.
pub fn are_written_alike(
    old: &BuildView,
    new: &BuildView,
    is_alike: fn(&str, &str) -> bool,
) -> bool {
    let Some((olds, news)) = old.lineage().zip(new.lineage()) else {
        return false;
    };
    let mut pairs = olds.iter().zip(&news).chain(old.place.zip(new.place));
    olds.len() == news.len()
        && pairs.all(|(old, new)| is_alike(&old.whole_text(), &new.whole_text()))
}

fn texts<'a>(layers: impl Iterator<Item = &'a InstructionRef>) -> Vec<String> {
    layers.map(|layer| flat(&layer.whole_text())).collect()
}

/// For want of a Dockerfile, each step's name is read as an instruction. A log leaves out steps, and shows
/// one that two stages share only once, so a stage counts only when both logs have all of it.
pub fn in_logs(old: &BuildView, new: &BuildView) -> Option<Vec<Difference>> {
    let (old_stages, new_stages) = (whole_stages(old)?, whole_stages(new)?);
    let is_compared =
        |it| old_stages.contains_key(&it) && old_stages.get(&it) == new_stages.get(&it);
    let [mut before, mut after] = [old, new].map(|view| {
        let steps = view.earlier_steps().into_iter();
        let steps = steps.filter(|step| view.stage_of(step).is_some_and(is_compared));
        Vec::from_iter(steps.filter_map(parsed))
    });
    use Keyword::{Arg, Env, Expose, From, Label, Shell, User};
    // BuildKit gives these no step, and other builders do.
    let settings = [Arg, Env, Label, User, Shell, Expose];
    let is_setting = |step: &Step| settings.contains(&step.name.keyword());
    let both_show = old.steps.iter().any(is_setting) && new.steps.iter().any(is_setting);
    for layers in [&mut before, &mut after] {
        layers.retain(|it| it.keyword != From && (both_show || !settings.contains(&it.keyword)));
    }
    let [old_own, own] = [old, new].map(|view| view.step.and_then(parsed));
    let mut found = in_earlier(&before, &after);
    found.extend(in_failed(old_own.as_ref(), own.as_ref()));
    Some(found)
}

/// The stages that a log shows without a gap, with the number of the first step that is no `FROM`.
fn whole_stages<'a>(view: &BuildView<'a>) -> Option<FxHashMap<LoggedStage<'a>, u32>> {
    let mut steps = view.earlier_steps();
    steps.push(view.step.filter(|own| own.name.position.is_some())?);
    steps.retain(|step| step.name.keyword() != Keyword::From);
    let stages = steps.chunk_by(|one, other| one.name.scope == other.name.scope);
    let whole = stages.filter_map(|steps| {
        let (stage, (first, _)) = (view.stage_of(steps[0])?, steps[0].name.position?);
        let (last, count) = steps.last()?.name.position?;
        let has_ends = first <= 2 && (last == count || stage == LoggedStage::Own);
        (has_ends && (first..=last).count() <= steps.len()).then_some((stage, first))
    });
    Some(whole.collect())
}

fn parsed(step: &Step) -> Option<InstructionRef> {
    let dockerfile = Rc::new(Dockerfile::parse(Source {
        name: String::new(),
        first_line: 0,
        text: step.name.instruction.clone(),
    }));
    let index = dockerfile.instructions.first().map(|_| 0)?;
    Some(InstructionRef { dockerfile, index })
}

fn line(at: &InstructionRef) -> Option<u32> {
    Some(*at.lines.start()).filter(|&line| line > 0)
}

pub fn in_earlier(olds: &[InstructionRef], news: &[InstructionRef]) -> Vec<Difference> {
    let mut pairs = align(&texts(olds.iter()), &texts(news.iter()));
    pairs.retain(|pair| !matches!(pair, Pair::Kept(..)));
    let mut found = Vec::new();
    for (index, pair) in pairs.iter().enumerate() {
        let (old, new) = pair.sides();
        match (old.map(|at| &olds[at]), new.map(|at| &news[at])) {
            (Some(old), Some(new)) if old.keyword == new.keyword => {
                let is_near = pairs.len() - index <= MAX_SCRIPTS;
                let by_command = is_near.then(|| by_command(old, new)).flatten();
                found.extend(by_command.unwrap_or_else(|| by_word(old, new)));
            }
            (old, new) => found.extend(old.map(removed).into_iter().chain(new.map(added))),
        }
    }
    found
}

pub fn in_failed(old: Option<&InstructionRef>, new: Option<&InstructionRef>) -> Vec<Difference> {
    let flags = |at: &InstructionRef| format!("RUN {}", at.flags.join(" "));
    let mut found = match (old, new) {
        (Some(old), Some(new)) if new.keyword == Keyword::Run => {
            words(&flags(old), &flags(new), new)
        }
        (Some(old), Some(new)) => by_word(old, new),
        (_, new) => Vec::from_iter(new.map(added)),
    };
    for difference in &mut found {
        difference.base_score = weights::FAILED;
        difference.remark = Some("in the failed instruction".to_owned());
    }

    found
}

/// `None` unless both run a script, or copy one from a heredoc.
fn by_command(old: &InstructionRef, new: &InstructionRef) -> Option<Vec<Difference>> {
    let copied = |at: &InstructionRef| {
        let only = (at.heredocs.first())
            .filter(|_| at.heredocs.len() == 1 && old.heading() == new.heading())?;
        let (text, is_shell) = (&only.body.text, |it| matches!(it, Interpreter::Shell(_)));
        (text.starts_with("#!") && is_shell(invocation::from_shebang(text)))
            .then(|| Script::of_text(text))
    };
    let script = |at: &InstructionRef| {
        Script::from_instruction(&at.dockerfile, at.index, &[]).or_else(|| copied(at))
    };
    let (before, after) = (script(old)?, script(new)?);
    let in_heredoc = |id| {
        let (first, _) = new
            .dockerfile
            .position(new.heredocs.first()?.body.origin(0));
        Some(first + after.line(after.syntax[id].span) - 1)
    };
    let difference = |edit: &Edit| {
        let mut difference = of_edit(edit, &before, &after);
        let exact = edit
            .new
            .or(edit.next)
            .and_then(|id| line_of(&after, id).or_else(|| in_heredoc(id)));
        difference.line = line(new).map(|first| exact.unwrap_or(first));
        if let Some(command) = &difference.context {
            if command.text().split_whitespace().count() as f64 > weights::LONG_LIST {
                difference.products.clear();
            }
            let edited = format!("{} {}", difference.before(), difference.after());
            difference.products.push(Effects::of_text(&edited));
        }
        difference.kind = ChangeKind::Instruction;
        difference.base_score *= weights::EARLIER_SCRIPT;
        difference
    };
    let edits = ScriptDiff::new(&before, &after).edits;
    Some(edits.iter().take(MAX_CHANGES).map(difference).collect())
}

fn by_word(old: &InstructionRef, new: &InstructionRef) -> Vec<Difference> {
    words(&old.whole_text(), &new.whole_text(), new)
}

fn words(before: &str, after: &str, at: &InstructionRef) -> Vec<Difference> {
    let (old, new) = (Quote::of(before), Quote::of(after));
    let hunks = maskable_span::differences(&old.words(), &new.words()).into_iter();
    let products = vec![Effects::of_text(before), Effects::of_text(after)];
    let difference = |(old_words, new_words)| Difference {
        context: Some(new.clone()),
        products: products.clone(),
        ..about(at, old_words, new_words)
    };
    hunks.take(MAX_CHANGES).map(difference).collect()
}

fn removed(at: &InstructionRef) -> Difference {
    let heading = Quote::of(&at.heading());
    let arguments = heading.part(heading.text()[at.keyword.as_str().len()..].trim_start());
    Difference {
        line: None,
        products: vec![Effects::of_text(&at.whole_text())],
        ..about(at, Some(arguments), None)
    }
}

fn added(at: &InstructionRef) -> Difference {
    let mut difference = removed(at);
    (difference.after, difference.line) = (difference.before.take(), line(at));
    if at.keyword.writes_files() {
        difference.base_score = weights::ADDED_STEP;
    }
    difference
}

fn about(at: &InstructionRef, before: Option<Quote>, after: Option<Quote>) -> Difference {
    let (kind, base_score) = match at.keyword {
        Keyword::Shell => (ChangeKind::Shell, weights::SETTING),
        Keyword::User | Keyword::Workdir => (ChangeKind::Instruction, weights::SETTING),
        _ => (ChangeKind::Instruction, weights::OTHER),
    };
    let mut difference = Difference::new(kind, before, after, base_score);
    (difference.subject, difference.line) = (Some(at.keyword.as_str().to_owned()), line(at));
    if at.keyword.only_describes() {
        difference.weight = weights::DESCRIPTIVE_WEIGHT;
    }
    difference
}
