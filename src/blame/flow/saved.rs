//! The variable in which a script keeps an exit status for later: `rc=$?`, or `a || rc=1`.

use crate::shell::syntax::{Command, Part, Syntax};

pub enum Assigned {
    /// `$?`.
    Status,
    Number(i32),
    Other,
}

/// `None` when there is no such variable, or more than one.
pub fn status_variable(syntax: &Syntax) -> Option<&str> {
    let assignments = || syntax.commands.iter().flat_map(assignments);
    let saving = assignments()
        .filter(|(_, value)| matches!(value, Assigned::Status))
        .map(|(name, _)| name);
    let exits = syntax
        .commands
        .iter()
        .filter(|command| command.program() == Some("exit"))
        .flat_map(Command::variables)
        .take(20);
    let mut names =
        saving.chain(exits.filter(|name| assignments().any(|(assigned, _)| assigned == *name)));
    let first = names.next()?;
    names.all(|name| name == first).then_some(first)
}

pub fn assigned_to(command: &Command, variable: &str) -> Option<Assigned> {
    assignments(command)
        .find(|(name, _)| *name == variable)
        .map(|(_, value)| value)
}

fn assignments(command: &Command) -> impl Iterator<Item = (&str, Assigned)> {
    let value = |fixed: &str, rest: &[Part]| match (fixed, rest) {
        ("", [Part::Variable(name)]) if name == "?" => Assigned::Status,
        ("", [Part::Text(number)]) => number.parse().map_or(Assigned::Other, Assigned::Number),
        (number, []) => number.parse().map_or(Assigned::Other, Assigned::Number),
        _ => Assigned::Other,
    };
    let plain = command
        .assignments
        .iter()
        .filter(|_| command.words.is_empty());
    let declared = command
        .words
        .iter()
        .filter(|_| {
            command
                .builtin()
                .is_some_and(crate::shell::Builtin::declares)
        })
        .filter_map(move |word| {
            let (Part::Text(text), rest) = word.parts.split_first()? else {
                return None;
            };
            text.split_once('=')
                .map(|(name, fixed)| (name, value(fixed, rest)))
        });
    plain
        .map(move |assignment| (assignment.name.as_str(), value("", &assignment.value.parts)))
        .chain(declared)
}
