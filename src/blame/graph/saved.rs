//! The variables in which a script keeps an exit status for later: `rc=$?`, or `a || rc=1`.

use crate::shell::Builtin;
use crate::shell::syntax::{Command, Part, Syntax, Word};

/// Each one multiplies the states that the script can be in.
pub const MAX_STATUS_VARIABLES: usize = 3;

pub enum Assigned {
    /// `$?`.
    Status,
    Number(i32),
    Other,
}

impl Assigned {
    pub fn of(value: &Word) -> Self {
        match value.parts.as_slice() {
            [Part::Variable(name)] if name == "?" => Self::Status,
            [Part::Text(number)] => number.parse().map_or(Self::Other, Self::Number),
            _ => Self::Other,
        }
    }
}

/// Those that are set from `$?`, and those that the script sets and gives to `exit`.
pub fn status_variables(syntax: &Syntax) -> Vec<&str> {
    let exits = syntax
        .commands
        .iter()
        .filter(|command| command.is(Builtin::Exit));
    let mut codes: Vec<&str> = exits.flat_map(Command::variables).collect();
    codes.sort_unstable();
    let mut names = Vec::new();
    for assignment in syntax.commands.iter().flat_map(Command::assigned) {
        let name = assignment.name.as_str();
        let holds_status = matches!(Assigned::of(&assignment.value), Assigned::Status)
            || codes.binary_search(&name).is_ok();
        if holds_status && !names.contains(&name) && names.len() < MAX_STATUS_VARIABLES {
            names.push(name);
        }
    }
    names
}
