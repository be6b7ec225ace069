//! A syntax error stops the shell before it runs the line, so the graph of runs does not apply.

use super::subject::Subject;
use crate::log::Coverage;
use crate::script::Extent;
use crate::shell::message::{self, Complaint};
use crate::shell::syntax::{CommandId, Kind};

/// What bash reads and dash does not.
const BASH_ONLY: [&str; 7] = ["<<<", "<(", ">(", "=(", "|&", "&>>", "(("];

/// Commands with their weights.
type Weighed = Vec<(CommandId, f64)>;

/// Where the error is, and the shell's line about it if the log has any output.
pub fn suspects(subject: &Subject) -> Option<(Weighed, Option<usize>)> {
    if subject.coverage != Coverage::Absent {
        return reported(subject).map(|(suspects, line)| (suspects, Some(line)));
    }
    let is_whole_shell_script =
        subject.script.shell().is_some() && subject.script.extent == Extent::Whole;
    let (id, _) = subject
        .script
        .syntax
        .iter()
        .find(|(_, command)| command.kind == Kind::Unparsed)?;
    (is_whole_shell_script && subject.exit_code() == Some(2)).then(|| (vec![(id, 1.0)], None))
}

fn reported(subject: &Subject) -> Option<(Weighed, usize)> {
    let (script, shell) = (subject.script, subject.script.shell()?);
    // bash follows the message with the line itself.
    let last_two = subject
        .lines
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, line)| !line.text.trim().is_empty())
        .take(2);
    let (at, said, text) = last_two
        .map_while(|(at, line)| Some((at, message::parse(line.text)?)))
        .find_map(|(at, said)| match said.complaint {
            Complaint::Syntax(text) if message::speaks(shell, said.speaker) => {
                Some((at, said, text))
            }
            _ => None,
        })?;
    let line = said.line.unwrap_or(1).min(script.line_count());
    let has_lines = script.has_lines();
    if subject.exit_code().is_some_and(|code| code != 2)
        || !has_lines
            && subject.lines[..at]
                .iter()
                .any(|line| !line.text.trim().is_empty())
    {
        return None;
    }
    let token = text
        .split(['"', '`', '\''])
        .nth(1)
        .filter(|token| !token.is_empty() && !text.contains("expecting"));
    let weighed = script.syntax.iter().filter_map(|(id, command)| {
        let written = script.command_text(id);
        let on_line = said.line.is_none() || script.lines(command.span).contains(&line);
        let weight = match command.kind {
            Kind::Unparsed => 300.0,
            _ if !on_line => return None,
            _ if BASH_ONLY
                .iter()
                .any(|syntax| written.replace("$((", "").contains(syntax)) =>
            {
                30.0
            }
            _ if token.is_some_and(|token| written.contains(token)) => 3.0,
            _ => 1.0,
        };
        Some((id, weight))
    });
    Some((weighed.collect::<Vec<_>>(), at)).filter(|(suspects, _)| !suspects.is_empty())
}
