//! Reads the trace of a script whose text is not at hand, for the command that it stopped at.

use super::callee::Callee;
use super::inference::Inference;
use super::viterbi::Visit;
use crate::grammar::lists::blame::{AFTER_FAILURE, TIDYING};
use crate::shell::Builtin;
use crate::shell::parse::{self, Condition};
use crate::shell::xtrace::{Shape, TraceLine, squeeze};
use crate::text::{sounds_like_error, tidy};

struct Record<'a> {
    command: &'a str,
    /// An error comes between it and the next.
    has_error: bool,
}

/// `visits` start with the call of the script.
pub fn last_command(inference: &Inference, visits: &[Visit]) -> Option<String> {
    let (evidence, call) = (inference.evidence, visits.first()?);
    let profile = &inference.models.at(call.site).profile;
    let is_script = match evidence.callee(call.site) {
        Callee::Unknown => profile.tool.is_none(),
        callee => callee == Callee::Script && profile.runs_anything,
    };
    let mut records = is_script.then(|| records(inference, visits))?;
    let mut traps = records
        .iter()
        .enumerate()
        .filter_map(|(at, it)| Some((at, handler(it.command)?)));
    let trap_start = |(set, shape): (usize, Shape)| {
        let fits = |it: &Record| {
            shape
                .main
                .iter()
                .any(|own| own.matches(&squeeze(it.command)))
        };
        records.iter().rposition(fits).filter(|&at| at > set)
    };
    let end = traps.by_ref().filter_map(trap_start).min();
    records.truncate(end.unwrap_or(records.len()));

    let is_among = |names: &[&str], it: &Record| names.contains(&program(it.command));
    let gave_up = records
        .last()
        .is_some_and(|it| matches!(program(it.command), "exit" | "return"));
    let last_error = records
        .iter()
        .rposition(|it| it.has_error && !is_among(AFTER_FAILURE, it));
    // A tail can have lost the `trap` that explains its last records.
    let failed = last_error.filter(|&at| {
        records[at + 1..]
            .iter()
            .all(|it| is_among(TIDYING, it) || is_among(AFTER_FAILURE, it))
    });
    let before_exit = || {
        records
            .iter()
            .rposition(|it| !gave_up || !is_among(AFTER_FAILURE, it))
    };
    let record = records.get(failed.or_else(before_exit)?)?;
    Some(tidy(record.command).into_owned())
}

fn records<'a>(inference: &'a Inference, visits: &[Visit]) -> Vec<Record<'a>> {
    let (lines, groups) = (&inference.evidence.lines, &inference.odds.groups.items);
    let line_of = |group: usize| {
        groups
            .get(group)
            .map_or(lines.len(), |it| it.item.lines.start)
    };
    let start = match (visits[0].record(), visits[0].since()) {
        (Some(own), _) => line_of(own) + 1,
        (None, 0) => 0,
        (None, since) => line_of(since),
    };
    let end = visits[1..]
        .iter()
        .find_map(Visit::record)
        .map_or(lines.len(), line_of);
    let mut records: Vec<Record> = Vec::new();
    for line in lines.get(start..end).unwrap_or_default() {
        // npm's `+ left-pad@1.3.0` is no record.
        match TraceLine::parse(line.text)
            .filter(|it| !it.command.is_empty() && !program(it.command).contains('@'))
        {
            Some(TraceLine { command, .. }) => records.push(Record {
                command,
                has_error: false,
            }),
            None => (records.last_mut().into_iter())
                .for_each(|it| it.has_error |= sounds_like_error(line.text)),
        }
    }
    records
}

fn program(record: &str) -> &str {
    record.split(' ').next().unwrap_or_default()
}

/// The first command of what a record of `trap` sets to run on the way out. dash drops its quotes.
fn handler(record: &str) -> Option<Shape> {
    let (name, mut rest) = record.split_once(' ')?;
    (Builtin::named(name) == Some(Builtin::Trap)).then_some(())?;
    let mut is_final = false;
    while let Some((before, signal)) = rest.rsplit_once(' ')
        && signal
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
    {
        (rest, is_final) = (before, is_final || matches!(signal, "EXIT" | "ERR" | "0"));
    }
    let text = rest.strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
    let syntax = parse::parse(
        &text.unwrap_or(rest).replace("'\\''", "'"),
        Condition::default(),
    );
    Some(Shape::of(
        &syntax[syntax.root.first_command().filter(|_| is_final)?],
    ))
}
