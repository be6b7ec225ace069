//! Words a diagnosis as the report's [`Failure`].

use crate::shell::Span;

use super::diagnosis::Diagnosis;
use crate::blame::{Story, Suspect, Swallowed, Verdict};
use crate::dockerfile::Dockerfile;
use crate::log::{self, Cause, Exit};
use crate::report::{
    self, Call, Candidate, EarlierFailure, Failure, FailureKind, InnerLine, Location, Row,
    RowState, SourceLine,
};
use crate::script::{Extent, Script};
use crate::shell::{Interpreter, Shell};
use crate::text::tidy;

const OUTPUT_LINES: usize = 5;

pub fn describe(diagnosis: &Diagnosis, named: Option<&Dockerfile>) -> Failure {
    let (logged, verdict) = (diagnosis.failure, diagnosis.verdict.as_ref());
    let script = diagnosis
        .script
        .as_ref()
        .filter(|script| script.extent != Extent::Missing);
    let (kind, exit_code, trouble) = match &logged.cause {
        Cause::Process(log::Process {
            exit: Exit::OutOfMemory,
            ..
        }) => (FailureKind::OutOfMemory, None, None),
        Cause::Process(log::Process {
            exit: Exit::Code(code),
            ..
        }) => (FailureKind::Run, Some(*code), None),
        Cause::Process(_) => (FailureKind::Run, None, None),
        Cause::Other(trouble) => (trouble.kind, None, Some(trouble)),
    };
    let blamed = script.zip(verdict);
    let culprit = blamed.and_then(|(script, verdict)| {
        let first = &verdict.suspects[0];
        location(
            script,
            first
                .inner_line
                .unwrap_or(script.syntax[first.command].span),
        )
    });
    Failure {
        kind,
        message: trouble.map(|trouble| trouble.message.clone()),
        exit_code,
        occurrences: logged.occurrences,
        passed_later: logged.passed_later,
        certainty: verdict.map(|verdict| verdict.certainty),
        basis: verdict.map(|verdict| verdict.basis),
        probed: diagnosis.probed,
        step: diagnosis.step().and_then(step),
        location: culprit
            .or_else(|| instruction_location(diagnosis, trouble.and_then(|trouble| trouble.line))),
        instruction: logged
            .snippet
            .iter()
            .filter(|_| script.is_none())
            .flat_map(marked_lines)
            .collect(),
        script: script.map(|script| shown_script(script, verdict)),
        candidates: blamed
            .iter()
            .flat_map(|(script, verdict)| {
                verdict
                    .suspects
                    .iter()
                    .map(|suspect| candidate(script, suspect))
            })
            .collect(),
        output: verdict.map_or_else(
            || last_output(diagnosis, trouble.map(|trouble| trouble.message.as_str())),
            |verdict| verdict.excerpt.clone(),
        ),
        earlier_failures: blamed
            .iter()
            .flat_map(|(script, verdict)| {
                verdict
                    .story
                    .swallowed
                    .iter()
                    .map(|swallowed| earlier_failure(script, swallowed))
            })
            .collect(),
        hints: verdict.map_or_else(
            || {
                trouble
                    .iter()
                    .filter_map(|trouble| trouble.hint.clone())
                    .collect()
            },
            |verdict| verdict.hints.clone(),
        ),
        notes: [notes(diagnosis, named), diagnosis.notes.clone()].concat(),
        baseline: None,
        changes: Vec::new(),
    }
}

pub fn step(step: &log::Step) -> Option<report::Step> {
    let position = step
        .name
        .position
        .map(|(index, count)| format!("{index}/{count}"));
    let label = step
        .name
        .scope
        .iter()
        .cloned()
        .chain(position)
        .collect::<Vec<_>>()
        .join(" ");
    (!label.is_empty()).then(|| report::Step {
        label,
        platform: step.name.platform.clone(),
    })
}

pub fn location(script: &Script, span: Span) -> Option<Location> {
    let (line, column) = script.position(span)?;
    Some(Location {
        file: script.origin()?.dockerfile.source.name.clone(),
        line,
        column,
    })
}

fn instruction_location(diagnosis: &Diagnosis, named_line: Option<u32>) -> Option<Location> {
    let snippet = diagnosis.failure.snippet.as_ref();
    let line = snippet
        .map(|snippet| *snippet.marked.start())
        .or(named_line)?;
    let file = diagnosis
        .dockerfile
        .as_ref()
        .map(|dockerfile| &dockerfile.source)
        .or(snippet.map(|snippet| &snippet.source));
    Some(Location {
        file: file.map_or("Dockerfile", |source| &source.name).to_owned(),
        line,
        column: 1,
    })
}

fn marked_lines(snippet: &log::Snippet) -> impl Iterator<Item = SourceLine> {
    let numbered = (snippet.source.first_line..=u32::MAX).zip(snippet.source.text.lines());
    numbered
        .filter(|(line, _)| snippet.marked.contains(line))
        .map(|(line, text)| SourceLine {
            line,
            text: text.to_owned(),
        })
}

/// A runtime's error is both the message and a line of output, and is shown once.
fn last_output(diagnosis: &Diagnosis, message: Option<&str>) -> Vec<String> {
    let lines: Vec<&str> = diagnosis
        .step()
        .iter()
        .flat_map(|step| step.output.lines())
        .map(|line| line.text)
        .filter(|text| !text.trim().is_empty() && Some(text.trim()) != message)
        .collect();
    lines[lines.len().saturating_sub(OUTPUT_LINES)..]
        .iter()
        .map(|&text| text.to_owned())
        .collect()
}

fn dockerfile_line(script: &Script, span: Span) -> Option<u32> {
    script.position(span).map(|(line, _)| line)
}

fn shown_script(script: &Script, verdict: Option<&Verdict>) -> report::Script {
    let mut states = verdict
        .map_or_else(Vec::new, |verdict| states_by_offset(script, &verdict.story))
        .into_iter()
        .peekable();
    let rows = script.rows().into_iter().map(|range| {
        let on_row = std::iter::from_fn(|| states.next_if(|(offset, _)| *offset < range.end))
            .map(|(_, state)| state);
        let state = on_row.max_by_key(|state| match state {
            RowState::NeverRan => 0,
            RowState::Ran => 1,
            RowState::Tolerated => 2,
            RowState::Failed => 3,
        });
        Row {
            offset: range.start,
            length: range.len(),
            line: script.line(Span::in_step(range.clone())),
            dockerfile_line: dockerfile_line(
                script,
                Span::in_step(
                    range.end - script.text()[range.clone()].trim_start().len()..range.end,
                ),
            ),
            state,
        }
    });
    let interpreter = match &script.interpreter {
        Interpreter::Shell(shell) => Some(
            Shell {
                options: verdict
                    .and_then(|verdict| verdict.options)
                    .unwrap_or(shell.options),
                ..shell.clone()
            }
            .to_string(),
        ),
        Interpreter::Other(program) => Some(program.clone()),
        Interpreter::None => None,
    };
    report::Script {
        text: script.text().to_owned(),
        interpreter,
        complete: script.extent == Extent::Whole,
        rows: rows.collect(),
    }
}

fn states_by_offset(script: &Script, story: &Story) -> Vec<(usize, RowState)> {
    let mut states: Vec<_> = story
        .states
        .iter()
        .map(|(&command, &state)| (script.syntax[command].span.start, state))
        .collect();
    states.sort_by_key(|(offset, _)| *offset);
    states
}

fn candidate(script: &Script, suspect: &Suspect) -> Candidate {
    let (command, span) = (
        script.command_text(suspect.command),
        script.syntax[suspect.command].span,
    );
    let expands = script.syntax[suspect.command]
        .words
        .iter()
        .any(|word| word.literal().is_none());
    let call = |&id| {
        let span = script.syntax[id].span;
        Call {
            command: script.command_text(id).to_owned(),
            line: script.line(span),
            dockerfile_line: dockerfile_line(script, span),
        }
    };
    let inner_line = |span: Span| InnerLine {
        offset: span.start,
        line: script.line(span),
        dockerfile_line: dockerfile_line(script, span),
        text: script.slice(span).to_owned(),
    };
    Candidate {
        command: command.to_owned(),
        offset: span.start,
        line: script.line(span),
        dockerfile_line: dockerfile_line(script, span),
        dockerfile_column: script.position(span).map(|(_, column)| column),
        probability: (suspect.probability * 1000.0).round() / 1000.0,
        evidence: suspect.evidence.clone(),
        name: suspect.name.clone(),
        expanded: suspect
            .record
            .as_deref()
            .filter(|_| expands)
            .map(|record| tidy(record).into_owned()),
        seconds: suspect
            .seconds
            .map(|seconds| (seconds * 1000.0).round() / 1000.0),
        loop_turn: suspect.loop_turn,
        handled: suspect.handled,
        call_chain: suspect.calls.iter().map(call).collect(),
        inner_line: suspect.inner_line.map(inner_line),
    }
}

pub fn earlier_failure(script: &Script, swallowed: &Swallowed) -> EarlierFailure {
    let span = script.syntax[swallowed.command].span;
    EarlierFailure {
        command: script.command_text(swallowed.command).to_owned(),
        line: script.line(span),
        dockerfile_line: dockerfile_line(script, span),
        reason: swallowed.reason.to_owned(),
        output: Some(swallowed.output.clone()),
    }
}

fn notes(diagnosis: &Diagnosis, named: Option<&Dockerfile>) -> Vec<String> {
    let Some(script) = &diagnosis.script else {
        return Vec::new();
    };
    let is_from = |named: &Dockerfile| {
        script
            .origin()
            .is_some_and(|origin| std::ptr::eq(&*origin.dockerfile, named))
    };
    let notes = [
        (script.extent == Extent::Missing).then(|| "the log does not hold this heredoc's text: pass --dockerfile, or run this beside the Dockerfile".to_owned()),
        (script.extent == Extent::Cut).then(|| "the error is cut short, so the end of the script is missing: paste the log's own ERROR line, or pass --dockerfile".to_owned()),
        (matches!(script.interpreter, Interpreter::Other(_)) && !script.text().starts_with("#!")).then(|| "only POSIX shells and bash are taken apart, so this script is shown as one command".to_owned()),
        named.filter(|named| !is_from(named) && !diagnosis.is_past_limit).map(|named| format!("{} does not hold this script", named.source.name)),
        diagnosis.is_past_limit.then(|| "the input holds too many failures to blame a command in each: pass this one by itself".to_owned()),
    ];
    notes.into_iter().flatten().collect()
}
