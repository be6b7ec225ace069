//! A syntax error stops the shell before it runs the line, so the graph of runs does not apply.

use super::evidence::Evidence;
use super::reason::Reason;
use super::suspects::MAX_SUSPECTS;
use super::verdict::{Basis, Certainty, Descent, Execution, Suspect, Verdict};
use crate::grammar::lists::blame::BASH_ONLY_SYNTAX;
use crate::grammar::weights::blame::{ranking, syntax};
use crate::log::Coverage;
use crate::script::Extent;
use crate::shell::SourceId;
use crate::shell::message::{self, Complaint};
use crate::shell::syntax::{CommandId, Kind};

/// The shell's line about the error.
struct Reported<'a> {
    text: &'a str,
    complaint: &'a str,
    source: SourceId,
    line: Option<u32>,
}

pub fn verdict(evidence: &Evidence) -> Option<Verdict> {
    let (script, reported) = (evidence.script, reported(evidence));
    let mut weighed: Vec<(CommandId, f64)> = match &reported {
        Some(reported) => weigh(evidence, reported),
        None if evidence.coverage == Coverage::Absent
            && script.shell().is_some()
            && script.extent == Extent::Whole
            && evidence.exit_code() == Some(2) =>
        {
            let (id, _) = script.syntax.iter().find(|(_, command)| {
                command.kind == Kind::Unparsed && command.span.source == SourceId::STEP
            })?;
            vec![(id, 1.0)]
        }
        None => return None,
    };
    weighed.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    let (&(_, best), total) = (
        weighed.first()?,
        weighed.iter().map(|(_, weight)| weight).sum::<f64>(),
    );
    let listed = weighed
        .into_iter()
        .take_while(|&(_, weight)| weight >= best * syntax::WORTH_LISTING);
    let source = reported.as_ref().map_or(SourceId::STEP, |it| it.source);
    let calls = evidence.graph.way_into(source, script)?;
    let suspects = listed.take(MAX_SUSPECTS).map(|(command, weight)| Suspect {
        reasons: vec![Reason::DoesNotParse],
        way: [&calls[..], &[command]].concat(),
        ..Suspect::bare(script, command, (weight / total).min(syntax::CEILING))
    });
    let suspects: Vec<Suspect> = suspects.collect();
    let is_likely = reported.is_some() && best / total >= ranking::LIKELY;
    let output = Vec::from_iter(reported.map(|reported| reported.text.to_owned()));
    Some(Verdict {
        certainty: if is_likely {
            Certainty::Likely
        } else {
            Certainty::Guess
        },
        basis: Basis::Syntax,
        descent: Descent::of(&suspects),
        suspects,
        execution: Execution::default(),
        shell: evidence
            .graph
            .sites
            .iter()
            .find(|site| site.source == source && source != SourceId::STEP)
            .and_then(|site| site.around.shell(script).cloned()),
        output,
        script_was_eaten: false,
        effort: evidence.effort(),
    })
}

fn reported<'a>(evidence: &Evidence<'a>) -> Option<Reported<'a>> {
    let script = evidence.script;
    let mut back = evidence
        .lines
        .iter()
        .rev()
        .map(|line| line.text)
        .filter(|text| !text.trim().is_empty());
    // bash follows the message with the line itself.
    let mut last_two = back
        .by_ref()
        .take(2)
        .map_while(|text| Some((text, script.message(text)?)));
    let reported = last_two.find_map(|(text, said)| {
        let Complaint::Syntax(complaint) = said.complaint else {
            return None;
        };
        let source = match said.file {
            Some(name) => script.files().find(|&(id, _)| script.is_named(id, name))?.0,
            None => message::speaks(script.shell()?, said.speaker).then_some(SourceId::STEP)?,
        };
        Some(Reported {
            text,
            complaint,
            source,
            line: said.line,
        })
    })?;
    // Nothing of a faulty line runs, so earlier output in a script of one line is a child's doing.
    let is_own = script.has_lines(reported.source) || back.next().is_none();
    (is_own && evidence.exit_code().is_none_or(|code| code == 2)).then_some(reported)
}

fn weigh(evidence: &Evidence, reported: &Reported) -> Vec<(CommandId, f64)> {
    let script = evidence.script;
    let line = reported
        .line
        .map(|line| line.min(script.line_count(reported.source)));
    let quoted = reported.complaint.split(['"', '`', '\'']).nth(1);
    let token =
        quoted.filter(|token| !token.is_empty() && !reported.complaint.contains("expecting"));
    let weighed = script.syntax.iter().filter_map(|(id, command)| {
        let written = script.command_text(id).replace("$((", "");
        let weight = match command.kind {
            _ if command.span.source != reported.source => return None,
            Kind::Unparsed => syntax::UNPARSED,
            _ if line.is_some_and(|line| !script.lines(command.span).contains(&line)) => {
                return None;
            }
            _ if BASH_ONLY_SYNTAX.iter().any(|form| written.contains(form)) => syntax::BASH_ONLY,
            _ if token.is_some_and(|token| written.contains(token)) => syntax::HAS_TOKEN,
            _ => 1.0,
        };
        Some((id, weight))
    });
    weighed.collect()
}
