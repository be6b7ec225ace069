//! Words a diagnosis as the report's [`Failure`].

use std::rc::Rc;

use super::diagnosis::Diagnosis;
use crate::blame::{Reason, Suspect, Swallowed, Verdict};
use crate::dockerfile::Dockerfile;
use crate::log::{self, BuilderError, Exit, LoggedError};
use crate::report::{self, Call, Candidate, EarlierFailure, Failure, FailureKind};
use crate::report::{InnerLine, Location, Row, RowState, SourceLine};
use crate::script::{Extent, Script};
use crate::shell::{Interpreter, SourceId, Span, syntax::Command};
use crate::text::tidy;

const MAX_LISTED_FILES: usize = 5;

const MISSING: &str = "the log does not hold this heredoc's text: pass --dockerfile, or run this beside the Dockerfile";
const LOST: &str = "the command that failed seems to be in the part of the script that is missing";
const CUT: &str = "the error is cut short, so the end of the script is missing: paste the log's own ERROR line, or pass --dockerfile";
const FOREIGN: &str =
    "only POSIX shells and bash are taken apart, so this script is shown as one command";
const TIED: &str = "several files hold this step, so name the built one with --dockerfile";
const BARE: &str = "the input has output but not the builder's error, so no command can be named: give the log from the `RUN` line to its end";
const PAST_LIMIT: &str =
    "the input holds too many failures to blame a command in each: pass this one by itself";

/// `named` is the Dockerfile that the user named.
pub fn describe(diagnosis: &Diagnosis, named: Option<&Rc<Dockerfile>>) -> Failure {
    let (logged, verdict) = (diagnosis.failure, diagnosis.verdict.as_ref());
    let script = diagnosis.script.as_ref();
    let script = script.filter(|script| script.extent != Extent::Missing);
    let (kind, exit_code, trouble) = match &logged.error {
        LoggedError::Process(process) => match process.exit {
            Exit::OutOfMemory => (FailureKind::OutOfMemory, None, None),
            // Windows gives its codes unsigned, and that is how people search for them.
            Exit::Code(code @ ..-255) => {
                (FailureKind::Run, Some(code.cast_unsigned().into()), None)
            }
            Exit::Code(code) => (FailureKind::Run, Some(code.into()), None),
            Exit::Unknown => (FailureKind::Run, None, None),
        },
        LoggedError::Other(trouble) => (trouble.kind, None, Some(trouble)),
    };
    let snippet = logged.snippet.as_ref().filter(|_| script.is_none());
    let mut failure = Failure {
        kind,
        message: (trouble.map(|trouble| trouble.message.clone())).filter(|it| !it.is_empty()),
        exit_code,
        occurrences: logged.occurrences,
        passed_later: logged.passed_later,
        certainty: verdict.map(|verdict| verdict.certainty),
        basis: verdict.map(|verdict| verdict.basis),
        probed: diagnosis.probed,
        can_be_probed: !diagnosis.build.is_buildah,
        step: diagnosis.step().and_then(step),
        location: instruction_location(diagnosis, trouble),
        instruction: snippet.map(marked_lines).unwrap_or_default(),
        script: script.map(|script| shown_script(script, SourceId::STEP, verdict)),
        candidates: Vec::new(),
        inside: Vec::new(),
        output: Vec::new(),
        cause: None,
        earlier_failures: Vec::new(),
        hints: Vec::new(),
        edits: Vec::new(),
        notes: notes(diagnosis, named),
        baseline: None,
        changes: Vec::new(),
    };
    if let Some((script, verdict)) = script.zip(verdict) {
        let (first, swallowed) = (&verdict.suspects[0], verdict.execution.swallowed.iter());
        let span = (first.inner_line).unwrap_or(script.syntax[first.command].span);
        failure.location = location(script, span).or(failure.location);
        let text = |command| script.command_text(command).to_owned();
        let suspects = verdict.suspects.iter();
        failure.candidates = suspects
            .map(|it| candidate(script, it, text(it.command)))
            .collect();
        failure.earlier_failures =
            Vec::from_iter(swallowed.map(|it| earlier_failure(script, it, text(it.command))));
    }
    failure
}

pub fn step(log::Step { name, .. }: &log::Step) -> Option<report::Step> {
    let mut words = name.scope.clone();
    if let Some((index, count)) = name.position {
        words.push(format!("{index}/{count}"));
    }
    (!words.is_empty()).then(|| report::Step {
        label: words.join(" "),
        platform: name.platform.clone(),
    })
}

pub fn location(script: &Script, span: Span) -> Option<Location> {
    let (line, column) = script.position(span)?;
    let file = script.origin()?.dockerfile.source.name.clone();
    Some(Location { file, line, column })
}

fn marked_lines(snippet: &log::Snippet) -> Vec<SourceLine> {
    let source = snippet.marked_lines().source;
    let texts = source.text.lines().map(str::to_owned);
    let numbered = (source.first_line..=u32::MAX).zip(texts);
    Vec::from_iter(numbered.map(|(line, text)| SourceLine { line, text }))
}

fn instruction_location(diagnosis: &Diagnosis, trouble: Option<&BuilderError>) -> Option<Location> {
    let snippet = diagnosis.failure.snippet.as_ref();
    let marked = snippet.map(|snippet| *snippet.marked.start());
    let found = diagnosis.dockerfile.as_ref().map(|file| &file.source);
    let source = found.or(snippet.map(|snippet| &snippet.source));
    let file = source.map_or("Dockerfile", |it| &it.name).to_owned();
    let (line, column) = (marked.or_else(|| trouble?.line)?, 1);
    Some(Location { file, line, column })
}

fn dockerfile_line(script: &Script, span: Span) -> Option<u32> {
    script.origin_of(span.source)?;
    script.position(span).map(|(line, _)| line)
}

/// `None` for the step's own text.
fn file_of(script: &Script, span: Span) -> Option<String> {
    script.file(span.source)?;
    script.file_name(span.source).map(str::to_owned)
}

pub fn rounded(probability: f64) -> f64 {
    (probability * 1000.0).round() / 1000.0
}

/// `verdict` blames a command of this source.
pub fn shown_script(
    script: &Script,
    source: SourceId,
    verdict: Option<&Verdict>,
) -> report::Script {
    let blamed = verdict.and_then(|verdict| verdict.shell.clone());
    report::Script {
        traces: (blamed.as_ref().or(script.shell())).is_some_and(|shell| shell.options.xtrace),
        text: script.text_of(source).to_owned(),
        interpreter: match blamed.map_or(script.interpreter.clone(), Interpreter::Shell) {
            Interpreter::Shell(shell) => Some(shell.to_string()),
            Interpreter::Other(program) => Some(program),
            Interpreter::None => None,
        },
        complete: script.extent == Extent::Whole,
        rows: rows(script, source, verdict),
    }
}

/// A row that several commands start on takes the gravest of their states.
fn rows(script: &Script, source: SourceId, verdict: Option<&Verdict>) -> Vec<Row> {
    use RowState::{Failed, NeverRan, Ran, Tolerated};
    const BY_GRAVITY: [RowState; 4] = [NeverRan, Ran, Tolerated, Failed];
    let states = verdict.iter().flat_map(|verdict| &verdict.execution.states);
    let states = states.filter(|&(&id, _)| script.source_of(id) == source);
    let mut states =
        Vec::from_iter(states.map(|(&id, &state)| (script.syntax[id].span.start, state)));
    states.sort_by_key(|&(offset, _)| offset);
    let mut states = states.into_iter().peekable();
    let rows = script.rows(source).into_iter().map(|range| {
        let on_row = std::iter::from_fn(|| states.next_if(|&(offset, _)| offset < range.end));
        let gravity = |state: &RowState| BY_GRAVITY.iter().position(|it| it == state);
        let state = on_row.map(|(_, state)| state).max_by_key(gravity);
        let unindented =
            range.end - script.text_of(source)[range.clone()].trim_start().len()..range.end;
        Row {
            offset: range.start,
            length: range.len(),
            line: script.line(Span::new(source, range)),
            dockerfile_line: dockerfile_line(script, Span::new(source, unindented)),
            state,
        }
    });
    rows.collect()
}

pub fn candidate(script: &Script, suspect: &Suspect, command: String) -> Candidate {
    let Command {
        span, ref words, ..
    } = script.syntax[suspect.command];
    let expands = words.iter().any(|word| word.literal().is_none());
    let record = suspect.record.as_deref().filter(|_| expands);
    let call = |&id| Call {
        command: script.command_text(id).to_owned(),
        line: script.line(script.syntax[id].span),
        dockerfile_line: dockerfile_line(script, script.syntax[id].span),
    };
    let inner_line = |span: Span| InnerLine {
        offset: span.start,
        line: script.line(span),
        dockerfile_line: dockerfile_line(script, span),
        text: script.slice(span).to_owned(),
    };
    Candidate {
        command,
        file: file_of(script, span),
        offset: span.start,
        line: script.line(span),
        dockerfile_line: dockerfile_line(script, span),
        dockerfile_column: dockerfile_line(script, span)
            .and(script.position(span))
            .map(|(_, column)| column),
        probability: rounded(suspect.probability),
        evidence: suspect.reasons.iter().map(Reason::to_string).collect(),
        name: suspect.name.clone(),
        expanded: record.map(|record| tidy(record).into_owned()),
        seconds: suspect.seconds.map(|time| (time * 1000.0).round() / 1000.0),
        loop_turn: suspect.loop_turn,
        handled: suspect.handled,
        call_chain: suspect.calls.iter().map(call).collect(),
        inner_line: suspect.inner_line.map(inner_line),
        last_traced: suspect.last_traced.clone(),
    }
}

pub fn earlier_failure(script: &Script, swallowed: &Swallowed, command: String) -> EarlierFailure {
    let span = script.syntax[swallowed.command].span;
    EarlierFailure {
        command,
        file: file_of(script, span),
        line: script.line(span),
        dockerfile_line: dockerfile_line(script, span),
        reason: swallowed.tolerance.words().to_owned(),
        output: Some(swallowed.output.clone()),
    }
}

fn notes(diagnosis: &Diagnosis, named: Option<&Rc<Dockerfile>>) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(script) = &diagnosis.script {
        let is_foreign = matches!(script.interpreter, Interpreter::Other(_));
        let (is_cut, is_past_limit) = (script.extent == Extent::Cut, diagnosis.is_past_limit);
        let is_lost = is_cut && diagnosis.verdict.is_none() && !is_past_limit;
        for (note, applies) in [
            (MISSING, script.extent == Extent::Missing),
            (LOST, is_lost),
            (CUT, is_cut),
            (FOREIGN, is_foreign && !script.text().starts_with("#!")),
            (PAST_LIMIT, is_past_limit),
        ] {
            notes.extend(applies.then(|| note.to_owned()));
        }
        let used = script.origin().map(|origin| Rc::as_ptr(&origin.dockerfile));
        if let Some(named) = named.filter(|named| !is_past_limit && used != Some(Rc::as_ptr(named)))
        {
            notes.push(format!("{} does not hold this script", named.source.name));
        }
    }
    if matches!(&diagnosis.failure.error, LoggedError::Other(it) if it.kind == FailureKind::Run) {
        notes.push(BARE.to_owned());
    }
    if !diagnosis.tied.is_empty() {
        let mut listed = diagnosis.tied.clone();
        if listed.len() > MAX_LISTED_FILES {
            listed.splice(MAX_LISTED_FILES.., ["…".to_owned()]);
        }
        notes.push(format!("{TIED}: {}", listed.join(", ")));
    }
    [notes, diagnosis.notes.clone()].concat()
}
