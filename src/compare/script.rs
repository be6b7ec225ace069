//! The differences in an edited script.

use super::change::ChangeKind;
use super::dependencies::Dependencies;
use super::difference::Difference;
use super::edits::{Edit, EditKind, ScriptDiff};
use super::effects::Effects;
use super::maskable_span::Quote;
use crate::grammar::weights::changes::script::{ADDED, ADDED_WEIGHT, EDITED, MESSAGE, STRICTNESS};
use crate::script::Script;
use crate::shell::syntax::{CommandId, Kind};
use crate::shell::{Feed, Shell};
use crate::text::base_name;

/// For the failed script.
pub fn differences(
    diff: &ScriptDiff,
    old: &Script,
    new: &Script,
    dependencies: &Dependencies,
) -> Vec<Difference> {
    let difference = |edit: &Edit| {
        let mut difference = of_edit(edit, old, new);
        difference.line = edit.new.or(edit.next).and_then(|id| line_of(new, id));
        difference.commands.extend(edit.new);
        difference.from = edit.next;
        if let Some(id) = edit.new.filter(|_| edit.kind == EditKind::Added) {
            let span = new.syntax[id].span;
            let is_inside = |&it: &CommandId| it != id && span.holds_start_of(new.syntax[it].span);
            let inside = new
                .commands_in(span.source)
                .map(|(it, _)| it)
                .filter(is_inside);
            difference.commands.extend(inside);
            difference.weight = ADDED_WEIGHT;
        }
        // What it did is now missing above its new place.
        if let (EditKind::Moved, Some(was), Some(now)) = (edit.kind, edit.old, edit.new)
            && old.syntax[was].span.start < new.syntax[now].span.start
        {
            difference.from = new.root(new.source_of(now)).first_command();
        }
        if edit.kind == EditKind::Label {
            let guard = edit.new.and_then(|id| dependencies.guard(id));
            difference.commands.extend(guard);
            difference.from = difference.commands.last().copied();
        } else if edit.new.is_some_and(|id| dependencies.hands_over(id)) {
            difference.base_score = difference.base_score.max(ADDED);
        }
        if edit.next.is_none() && edit.new.is_none() {
            difference.products.clear();
            difference.base_score = MESSAGE;
        }
        difference
    };
    diff.edits.iter().map(difference).collect()
}

/// For an edit in any script.
pub fn of_edit(edit: &Edit, old: &Script, new: &Script) -> Difference {
    let commands = [edit.old.map(|id| (old, id)), edit.new.map(|id| (new, id))];
    let commands = commands.into_iter().flatten();
    let products = Vec::from_iter((commands.clone()).map(|(it, id)| Effects::of_command(it, id)));
    let base_score = match edit.kind {
        EditKind::Label | EditKind::Operator => EDITED,
        _ if products.iter().all(|effects| effects.only_talks) => MESSAGE,
        EditKind::Added => ADDED,
        _ if (products.iter()).all(|it| it.sets.is_empty() && !it.leaves_traces) => ADDED,
        _ => EDITED,
    };
    let subject = match (edit.kind, commands.last()) {
        (EditKind::Words | EditKind::Moved, Some((script, id))) => short_name(script, id),
        (EditKind::Label, _) => "condition".to_owned(),
        (EditKind::Operator, _) => "operator".to_owned(),
        _ => "command".to_owned(),
    };
    let [before, after, context] = match edit.kind {
        EditKind::Moved => [
            Some(Quote::of("elsewhere")),
            Some(Quote::of("moved here")),
            edit.after.clone(),
        ],
        _ => [&edit.before, &edit.after, &edit.context].map(Option::clone),
    };
    Difference {
        subject: Some(subject),
        context,
        products,
        ..Difference::new(ChangeKind::Script, before, after, base_score)
    }
}

/// The Dockerfile line of a command.
pub fn line_of(script: &Script, id: CommandId) -> Option<u32> {
    script.origin_of(script.source_of(id))?;
    let (line, _) = script.position(script.syntax[id].span)?;
    Some(line)
}

/// `line 11` in the Dockerfile or in the file `from`, and `install.sh:11` in any other.
pub fn place_of(script: &Script, id: CommandId, from: Option<&str>) -> Option<String> {
    let span = script.syntax[id].span;
    let (line, _) = script.position(span)?;
    let name = script.file_name(span.source)?;
    Some(
        match from.map_or(script.origin_of(span.source).is_some(), |from| from == name) {
            true => format!("line {line}"),
            false => format!("{name}:{line}"),
        },
    )
}

fn short_name(script: &Script, id: CommandId) -> String {
    let command = &script.syntax[id];
    let assigned = command.assignments.first().map(|it| it.name.as_str());
    let name = command.program().map(base_name).or(assigned);
    match command.kind {
        Kind::ForHeader => format!("for {}", assigned.unwrap_or_default()),
        Kind::CaseHeader => "case".to_owned(),
        _ if command.is_test() => "test".to_owned(),
        _ => name.unwrap_or("command").to_owned(),
    }
}

/// The shell that a heredoc is fed to. `SHELL` is compared as an instruction.
pub fn interpreter(old: &Script, new: &Script) -> Option<Difference> {
    let (before, after) = (old.shell()?, new.shell()?);
    let is_heredoc = before.feed != Feed::Argument || after.feed != Feed::Argument;
    let strictness = |shell: &Shell| {
        let set = shell.options;
        (shell.dialect, set.errexit, set.nounset, set.pipefail)
    };
    let is_as_strict = strictness(before) == strictness(after);
    let base_score = if is_as_strict { MESSAGE } else { STRICTNESS };
    let (before, after) = (before.to_string(), after.to_string());
    (is_heredoc && before != after)
        .then(|| Difference::between(ChangeKind::Shell, &before, &after, base_score))
}
