//! The difference between two scripts, by command and then by word.

use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use similar::TextDiff;

use super::align::{Pair, align};
use super::maskable_span::{Censor, Quote, differences, flat};
use crate::script::Script;
use crate::shell::SourceId;
use crate::shell::syntax::{CommandId, Kind, RedirectTarget};

const OPERATORS: [&str; 4] = ["&&", "||", "|", "&"];

pub struct ScriptDiff {
    old: Vec<Item>,
    new: Vec<Item>,
    pairs: Vec<Pair>,
    pub edits: Vec<Edit>,
}

pub struct Edit {
    pub kind: EditKind,
    pub old: Option<CommandId>,
    pub new: Option<CommandId>,
    /// The first command of the new script that is at the edit or after it.
    pub next: Option<CommandId>,
    pub before: Option<Quote>,
    pub after: Option<Quote>,
    /// The whole command, when only a part of it changed.
    pub context: Option<Quote>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EditKind {
    Words,
    /// The `case` pattern, function name or `!` before the command.
    Label,
    /// The `&&`, `||`, `|` or `;` after the command.
    Operator,
    Added,
    Removed,
    Moved,
}

/// A command with the text that is its own, which the commands inside it are not.
struct Item {
    id: CommandId,
    whole: Quote,
    /// Its words, then the lines of its heredocs.
    words: Vec<Quote>,
    heredoc_lines: Vec<Quote>,
    label: Vec<Quote>,
    /// What joins it to the command before.
    operator: &'static str,
    /// From its label, or from the `||` that makes it a fallback.
    shown: Quote,
}

impl ScriptDiff {
    pub fn new(old: &Script, new: &Script) -> Self {
        Self::of_sources((old, SourceId::STEP), (new, SourceId::STEP))
    }

    pub fn of_sources(old: (&Script, SourceId), new: (&Script, SourceId)) -> Self {
        let (old, new) = (items(old.0, old.1), items(new.0, new.1));
        let keys = |items: &[Item]| items.iter().map(Item::key).collect::<Vec<_>>();
        let pairs = align(&keys(&old), &keys(&new));
        let edits = join_moves(without_nested(Self::edits(&old, &new, &pairs)));
        Self {
            old,
            new,
            pairs,
            edits,
        }
    }

    fn edits(olds: &[Item], news: &[Item], pairs: &[Pair]) -> Vec<Edit> {
        let (mut edits, mut position, mut previous) = (Vec::new(), 0, None);
        for pair in pairs {
            let (old, new) = pair.sides();
            let (old, new) = (old.map(|at| &olds[at]), new.map(|at| &news[at]));
            let edit = |kind, (before, after)| Edit {
                kind,
                old: old.map(|item| item.id),
                new: new.map(|item| item.id),
                next: news.get(position).map(|item| item.id),
                before,
                after,
                context: old.and(new).map(|item| item.whole.clone()),
            };
            if let (Some(old), Some(new)) = (old, new) {
                for (kind, olds, news) in [
                    (EditKind::Label, &old.label, &new.label),
                    (EditKind::Words, &old.words, &new.words),
                    (EditKind::Words, &old.heredoc_lines, &new.heredoc_lines),
                ] {
                    let is_edited = matches!(pair, Pair::Edited(..));
                    if is_edited || kind == EditKind::Label && !olds.is_empty() && !news.is_empty()
                    {
                        edits.extend(differences(olds, news).into_iter().map(|d| edit(kind, d)));
                    }
                }
                if let Some(first) = previous.filter(|_| old.operator != new.operator) {
                    let operators = (Some(Quote::of(old.operator)), Some(Quote::of(new.operator)));
                    edits.push(Edit {
                        new: Some(first),
                        next: Some(first),
                        ..edit(EditKind::Operator, operators)
                    });
                }
            } else {
                let kind = old.map_or(EditKind::Added, |_| EditKind::Removed);
                let shown = |item: &Item| item.shown.clone();
                let mut edit = edit(kind, (old.map(shown), new.map(shown)));
                // Without its `|| true`, it is the command before that fails.
                if old.is_some_and(|item| item.operator == "||") {
                    edit.new = previous;
                    edit.next = previous.or(edit.next);
                }
                edits.push(edit);
            }
            previous = old.and(new).map(|item| item.id);
            position += usize::from(new.is_some());
        }
        edits
    }

    /// `None` when nothing differs.
    pub fn unified(&self, censor: &mut Censor) -> Option<String> {
        if self.edits.is_empty() {
            return None;
        }
        let (mut old_text, mut new_text) = (String::new(), String::new());
        for pair in &self.pairs {
            let (old, new) = pair.sides();
            let (old, new) = (old.map(|at| &self.old[at]), new.map(|at| &self.new[at]));
            // A secret can be masked on one side only.
            let words = if let Pair::Kept(..) = pair { new } else { old };
            old_text.extend(old.zip(words).map(|(it, words)| it.lines(words, censor)));
            new_text.extend(new.map(|item| item.lines(item, censor)));
        }
        let diff = TextDiff::from_lines(&old_text, &new_text);
        Some(diff.unified_diff().header("good", "failed").to_string())
    }
}

/// The commands in a `$(...)` or a trap come and go with the command around them.
fn without_nested(mut edits: Vec<Edit>) -> Vec<Edit> {
    let (mut added_to, mut removed_to) = (0, 0);
    edits.retain(|edit| {
        let (end, quote) = match (edit.kind, &edit.before, &edit.after) {
            (EditKind::Added, _, Some(quote)) => (&mut added_to, quote),
            (EditKind::Removed, Some(quote), _) => (&mut removed_to, quote),
            _ => return true,
        };
        let is_outermost = quote.start() >= *end;
        *end = (*end).max(quote.start() + quote.text().len());
        is_outermost
    });
    edits
}

fn join_moves(mut edits: Vec<Edit>) -> Vec<Edit> {
    let text = |quote: &Option<Quote>| quote.as_ref().map(|quote| flat(quote.text()));
    let mut removed: rustc_hash::FxHashMap<_, _> = (0..edits.len())
        .filter(|&index| edits[index].kind == EditKind::Removed)
        .map(|index| (text(&edits[index].before), (index, edits[index].old)))
        .collect();
    let mut is_kept = vec![true; edits.len()];
    for edit in edits.iter_mut().filter(|edit| edit.kind == EditKind::Added) {
        if let Some((index, old)) = removed.remove(&text(&edit.after)) {
            (edit.kind, edit.old, is_kept[index]) = (EditKind::Moved, old, false);
        }
    }
    let mut is_kept = is_kept.into_iter();
    edits.retain(|_| is_kept.next() == Some(true));
    edits
}

impl Item {
    /// Labels are compared apart, since a command that is added can take over its neighbour's.
    fn key(&self) -> String {
        let negation = self.label.iter().filter(|word| word.text() == "!");
        let pieces = negation.chain(&self.words).chain(&self.heredoc_lines);
        Vec::from_iter(pieces.map(|piece| flat(piece.text()))).join(" ")
    }

    fn lines(&self, words: &Self, censor: &mut Censor) -> String {
        let operator = Some(self.operator).filter(|operator| matches!(*operator, "||" | "|"));
        let label = self.label.iter().chain([&words.whole]);
        let mut line = Vec::from_iter(operator.map(str::to_owned));
        line.extend(label.map(|quote| censor.show(quote)));
        let indented = |line| format!("    {}\n", censor.show(line));
        let body: String = words.heredoc_lines.iter().map(indented).collect();
        format!("{}\n{body}", line.join(" "))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ByteOwner {
    /// Keywords, operators, patterns and comments.
    Nobody,
    Command(CommandId),
    Heredoc(CommandId),
}

/// The innermost owner of each byte.
fn owners(script: &Script, source: SourceId) -> Vec<ByteOwner> {
    let mut stretches: Vec<(Range<usize>, ByteOwner)> = Vec::new();
    for (id, command) in script.commands_in(source) {
        for redirect in &command.redirects {
            if let RedirectTarget::Text(body) = &redirect.target {
                stretches.push((body.range(), ByteOwner::Heredoc(id)));
            }
        }
        if let Some(inner) = &command.inner {
            let text = inner.source.origin_of(0..inner.source.text.len());
            stretches.push((text, ByteOwner::Nobody));
        }
        stretches.push((command.span.range(), ByteOwner::Command(id)));
    }
    let is_command = |owner: &ByteOwner| matches!(owner, ByteOwner::Command(_));
    stretches.sort_by_key(|(range, owner)| (Reverse(range.len()), is_command(owner)));
    let mut owners = vec![ByteOwner::Nobody; script.text_of(source).len()];
    for (range, owner) in stretches {
        owners.get_mut(range).unwrap_or_default().fill(owner);
    }
    owners
}

fn items(script: &Script, source: SourceId) -> Vec<Item> {
    let text: Rc<str> = script.text_of(source).into();
    let mut items: Vec<Item> = (script.commands_in(source))
        .map(|(id, command)| Item {
            id,
            whole: Quote::new(&text, command.span.range()),
            words: Vec::new(),
            heredoc_lines: Vec::new(),
            label: Vec::new(),
            operator: ";",
            shown: Quote::new(&text, command.span.range()),
        })
        .collect();
    // The commands of one source are numbered in a row.
    let first = items.first().map_or(0, |item| item.id.0);
    let (mut at, mut between) = (0, None);
    for run in owners(script, source).chunk_by(|one, other| one == other) {
        let piece = Quote::new(&text, at..at + run.len());
        let before = between.take();
        match run[0] {
            ByteOwner::Nobody => between = Some(piece),
            ByteOwner::Heredoc(id) => {
                let lines = piece.text().lines().filter(|line| !line.trim().is_empty());
                let lines = lines.map(|line| piece.part(line));
                items[(id.0 - first) as usize].heredoc_lines.extend(lines);
            }
            ByteOwner::Command(id) => {
                let item = &mut items[(id.0 - first) as usize];
                item.words.extend(piece.words());
                if let Some(before) = before.filter(|_| at == item.whole.start()) {
                    (item.operator, item.label) = lead(&before);
                    let is_fallback = |word: &Quote| item.operator == "||" && word.text() == "||";
                    let fallback = before.words().into_iter().rfind(is_fallback);
                    if let Some(start) = item.label.first().or(fallback.as_ref()) {
                        item.shown = start.through(&item.whole);
                    }
                }
            }
        }
        at += run.len();
    }
    // The text of a `#!` program is its heredoc, and nothing else.
    items.retain(|item| !item.words.is_empty() || script.syntax[item.id].kind != Kind::Simple);
    items.sort_by_key(|item| item.whole.start());
    items
}

/// The operator and the label in the text before a command.
fn lead(between: &Quote) -> (&'static str, Vec<Quote>) {
    let lines = between.text().lines();
    let code = lines.flat_map(|line| line.split_whitespace().take_while(|w| !w.starts_with('#')));
    let words: Vec<&str> = code
        .map(|word| word.trim_start_matches(';'))
        .filter(|word| !matches!(*word, "" | "\\"))
        .collect();
    let is_label = |word: &&str| *word == "!" || word.len() > 1 && word.ends_with(')');
    let Some(end) = words.iter().rposition(is_label) else {
        let operator = OPERATORS.into_iter().find(|it| words.contains(it));
        return (operator.unwrap_or(";"), Vec::new());
    };
    let mut start = end;
    while start >= 2 && words[start - 1] == "|" && words[end] != "!" {
        start -= 2;
    }
    let label = words[start..=end].iter().map(|word| between.part(word));
    (";", label.collect())
}
