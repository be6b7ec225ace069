//! The facts in an edited script.

use super::change::ChangeKind;
use super::edits::{Edit, EditKind, ScriptDiff};
use super::fact::Fact;
use super::footprint::Footprint;
use super::quote::Quote;
use super::ties::Ties;
use crate::script::Script;
use crate::shell::syntax::{CommandId, Kind};
use crate::shell::{Feed, Interpreter};
use crate::text::base_name;

/// Most commands that are added do a job of their own, and break only themselves.
const ADDED: f64 = 0.28;
const EDITED: f64 = 0.44;
const MESSAGE: f64 = 0.03;

/// For the failed script.
pub fn facts(diff: &ScriptDiff, old: &Script, new: &Script, ties: &Ties) -> Vec<Fact> {
    let fact = |edit: &Edit| {
        let mut fact = fact_of(edit, old, new);
        fact.line = edit.new.or(edit.next).and_then(|id| line_of(new, id));
        fact.sites.extend(edit.new);
        if let Some(id) = edit.new.filter(|_| edit.kind == EditKind::Added) {
            let span = &new.syntax[id].span;
            fact.sites.extend(
                ties.ids()
                    .filter(|&inner| inner != id && span.holds_start_of(new.syntax[inner].span)),
            );
        }
        fact.from = edit.next;
        fact.weight = if edit.kind == EditKind::Added {
            0.9
        } else {
            1.0
        };
        if edit.kind == EditKind::Label {
            fact.sites.extend(edit.new.and_then(|id| ties.guard(id)));
            fact.from = fact.sites.last().copied();
        } else if edit.new.is_some_and(|id| ties.hands_over(id)) {
            fact.floor = fact.floor.max(ADDED);
        }
        if edit.next.is_none() && edit.new.is_none() {
            fact.products.clear();
            fact.floor = MESSAGE;
        }
        fact
    };
    diff.edits.iter().map(fact).collect()
}

/// For an edit in any script.
pub fn fact_of(edit: &Edit, old: &Script, new: &Script) -> Fact {
    let commands = [edit.old.map(|id| (old, id)), edit.new.map(|id| (new, id))];
    let commands = commands.into_iter().flatten();
    let products: Vec<_> = commands
        .clone()
        .map(|(script, id)| Footprint::of_command(script, id))
        .collect();
    let floor = match edit.kind {
        EditKind::Label | EditKind::Operator => EDITED,
        _ if products.iter().all(|footprint| footprint.only_talks) => MESSAGE,
        EditKind::Added => ADDED,
        _ if products.iter().any(|footprint| !footprint.sets.is_empty()) => EDITED,
        _ if products.iter().all(|footprint| !footprint.leaves_traces) => ADDED,
        _ => EDITED,
    };
    let subject = match (edit.kind, commands.last()) {
        (EditKind::Words, Some((script, id))) => short_name(script, id),
        (EditKind::Label, _) => "condition".to_owned(),
        (EditKind::Operator, _) => "operator".to_owned(),
        _ => "command".to_owned(),
    };
    let mut fact = Fact::new(
        ChangeKind::Script,
        edit.before.clone(),
        edit.after.clone(),
        floor,
    );
    if edit.kind == EditKind::Moved {
        (fact.before, fact.after) = (Some(Quote::of("elsewhere")), Some(Quote::of("moved here")));
        fact.subject = edit.new.map(|id| short_name(new, id));
    }
    Fact {
        subject: fact.subject.take().or(Some(subject)),
        context: edit
            .context
            .clone()
            .or(edit.after.clone().filter(|_| edit.kind == EditKind::Moved)),
        products,
        ..fact
    }
}

/// The Dockerfile line of a command.
pub fn line_of(script: &Script, id: CommandId) -> Option<u32> {
    let (line, _) = script.position(script.syntax[id].span)?;
    Some(line)
}

fn short_name(script: &Script, id: CommandId) -> String {
    let command = &script.syntax[id];
    let assigned = command
        .assignments
        .first()
        .map(|assignment| assignment.name.as_str());
    match (command.kind, command.program()) {
        (Kind::ForHeader, _) => format!("for {}", assigned.unwrap_or_default()),
        (Kind::CaseHeader, _) => "case".to_owned(),
        (Kind::Test | Kind::Arithmetic, _) | (_, Some("[")) => "test".to_owned(),
        (_, program) => program
            .map(base_name)
            .or(assigned)
            .unwrap_or("command")
            .to_owned(),
    }
}

/// The shell that a heredoc is fed to. `SHELL` is compared as an instruction.
pub fn interpreter(old: &Script, new: &Script) -> Option<Fact> {
    let (Interpreter::Shell(before), Interpreter::Shell(after)) =
        (&old.interpreter, &new.interpreter)
    else {
        return None;
    };
    let is_heredoc = before.feed != Feed::Argument || after.feed != Feed::Argument;
    let strictness = |shell: &crate::shell::Shell| {
        let options = shell.options;
        (
            shell.dialect,
            options.errexit,
            options.nounset,
            options.pipefail,
        )
    };
    let floor = if strictness(before) == strictness(after) {
        MESSAGE
    } else {
        0.55
    };
    let (before, after) = (before.to_string(), after.to_string());
    (is_heredoc && before != after)
        .then(|| Fact::between(ChangeKind::Shell, &before, &after, floor))
}
