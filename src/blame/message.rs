//! The shell's own error messages, and the commands that each could be about.

use super::graph::{Graph, Purpose, Site};
use crate::log::Line;
use crate::script::Script;
use crate::shell::Dialect;
use crate::shell::message::{Complaint, ShellLine, parse, speaks};
use crate::shell::syntax::{Command, CommandId, Part, Word};
use crate::text::{Pattern, sounds_like_error};

/// A step with more messages than this is a loop that ignores them.
const MAX_MESSAGES: usize = 50;

#[derive(Debug, Clone)]
pub struct Message {
    /// The commands that it could be about, and how well it fits each.
    pub fits: Vec<(CommandId, Stage, f64)>,
    /// It names the very line of a command in a script of several lines.
    pub names_line: bool,
}

/// How far a command got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Its words could not be expanded, which ends the shell.
    Expansion,
    Redirection,
    Execution,
}

/// The messages that could be about one of the script's commands, by line.
pub fn messages(script: &Script, graph: &Graph, lines: &[Line]) -> Vec<(usize, Message)> {
    let fit = |said: ShellLine| {
        let mut message = Message {
            fits: Vec::new(),
            names_line: false,
        };
        for site in graph
            .sites
            .iter()
            .filter(|site| site.purpose != Purpose::Race)
        {
            let Some((stage, sureness)) = stage(said.complaint, &script.syntax[site.command], site)
            else {
                continue;
            };
            let (place, names_line) = place_fit(&said, script, site);
            if place > 0.0 && (names_line || !matches!(said.complaint, Complaint::Killed)) {
                message.names_line |= names_line;
                message.fits.push((site.command, stage, sureness * place));
            }
        }
        message
            .fits
            .sort_by(|one, other| one.0.cmp(&other.0).then(other.2.total_cmp(&one.2)));
        message.fits.dedup_by_key(|fit| fit.0);
        Some(message).filter(|message| !message.fits.is_empty())
    };
    let said = lines
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(index, line)| Some((index, parse(line.text)?)));
    let fitting = said.take(MAX_MESSAGES).filter_map(|(index, said)| {
        // dash writes the prefix by itself, so a line from stdout can come between it and the rest.
        let prefix = format!("{}: {}: ", said.speaker, said.line.unwrap_or_default());
        let mut rests = lines.iter().enumerate().skip(index + 1).take(
            if lines[index].text.starts_with(&prefix) {
                3
            } else {
                0
            },
        );
        fit(said).map(|message| (index, message)).or_else(|| {
            rests.find_map(|(index, rest)| {
                Some((
                    index,
                    fit(parse(&format!("{prefix}{}", rest.text))?).filter(|message| {
                        message.names_line || !script.has_lines() && sounds_like_error(rest.text)
                    })?,
                ))
            })
        })
    });
    fitting.collect()
}

fn stage(complaint: Complaint, command: &Command, site: &Site) -> Option<(Stage, f64)> {
    // The value that was worked out for a word can be wrong, so the word as written counts too.
    let names = |name: &str, expanded: &[String], written: &mut dyn Iterator<Item = &Word>| {
        let name = name
            .trim_start_matches("$'")
            .trim_end_matches("\\r'")
            .trim_end();
        let open = written.map(Word::outline);
        let fit = |word: &str| {
            Some(Pattern::new(word))
                .filter(|word| word.matches(name))
                .map(|word| {
                    if word.longest_literal().is_empty() && !name.is_empty() {
                        0.3
                    } else {
                        1.0
                    }
                })
        };
        expanded
            .iter()
            .filter_map(|word| fit(word))
            .chain(open.filter_map(|word| fit(&word)).map(|fit: f64| fit / 2.0))
            .reduce(f64::max)
    };
    let program = |name| {
        let launched = usize::from(matches!(
            command.program(),
            Some("exec" | "command" | "." | "source" | "time")
        ));
        names(
            name,
            &site.words.words[..site.words.words.len().min(1 + launched)],
            &mut command.words.iter().take(1 + launched),
        )
    };
    let file = |name| names(name, &site.words.files, &mut command.files());
    let parts = || command.all_words().flat_map(|word| &word.parts);
    let requires = |name: &str| {
        parts().any(|part| matches!(part, Part::Unknown { variable: Some(variable), required: true } if variable == name))
    };
    let hides_expansions =
        command.heredoc().is_some() || parts().any(|part| matches!(part, Part::Unknown { .. }));
    match complaint {
        Complaint::About(name) if requires(name) => Some((Stage::Expansion, 1.0)),
        Complaint::About(name) => program(name)
            .map(|fit| (Stage::Execution, fit))
            .into_iter()
            .chain(file(name).map(|fit| (Stage::Redirection, fit)))
            .max_by(|one, other| one.1.total_cmp(&other.1)),
        Complaint::File(name) => file(name)
            .map(|fit| (Stage::Redirection, fit))
            .or_else(|| Some((Stage::Execution, program(name)?))),
        Complaint::Variable(name) if command.variables().any(|read| read == name) => {
            Some((Stage::Expansion, 1.0))
        }
        Complaint::Variable(_) => (hides_expansions
            || command.words.is_empty() && command.assignments.is_empty())
        .then_some((Stage::Expansion, 0.05)),
        Complaint::Substitution => hides_expansions.then_some((Stage::Expansion, 1.0)),
        Complaint::Killed => (site.purpose == Purpose::Run).then_some((Stage::Execution, 1.0)),
        Complaint::Syntax(_) => None,
    }
}

/// How well the speaker and the line number fit a site, and whether the number singles it out.
fn place_fit(said: &ShellLine, script: &Script, site: &Site) -> (f64, bool) {
    let inner = site
        .place
        .launcher
        .and_then(|launcher| script.syntax[launcher].inner.as_ref());
    let Some(shell) = inner.map(|inner| &inner.shell).or(script.shell()) else {
        return (0.0, false);
    };
    let speaker = if inner.is_some() || speaks(shell, said.speaker) {
        1.0
    } else {
        0.01
    };
    let Some(line) = said.line else {
        return (speaker, false);
    };
    let span = script.syntax[site.command].span;
    let before = inner.map_or(0, |inner| {
        script.line(span.with(inner.source.origin_of(0..0))) - 1
    });
    let on_line = script
        .lines(span)
        .contains(&line.max(1).saturating_add(before));
    let has_lines = script.has_lines();
    let counts_oddly = site.place.in_trap
        || !site.place.substituted_into.is_empty()
        || !site.place.calls.is_empty()
        || inner.is_some();
    // Some of ash's builtins count from 0.
    let is_builtin = matches!(said.complaint, Complaint::About(name) if script.syntax[site.command].program() == Some(name));
    let counted_from_zero = is_builtin
        && shell.dialect == Dialect::Posix
        && script.line(span) - 1 == line.saturating_add(before);
    match on_line {
        true => (speaker, has_lines && speaker == 1.0),
        false if counts_oddly || counted_from_zero => (speaker * 0.3, false),
        false => (speaker * 0.01, false),
    }
}
