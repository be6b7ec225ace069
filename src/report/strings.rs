//! Visits every string in a report. Each struct is taken apart in full, so that a new field does
//! not compile until it is placed here.

use super::{
    Baseline, Call, Candidate, Change, EarlierFailure, Failure, Finding, InnerLine, Location,
    Report, Script, SourceLine, Step, Warning,
};

type Visit<'a> = &'a mut dyn FnMut(&mut String);

pub fn each_string(report: &mut Report, visit: Visit) {
    let Report {
        version: _,
        outcome: _,
        failures,
        warnings,
        findings,
    } = report;
    for failure in failures {
        failure_strings(failure, visit);
    }
    for Warning {
        step,
        location,
        failure,
    } in warnings
    {
        place_strings(Some(step), location, visit);
        earlier_strings(failure, visit);
    }
    for Finding {
        kind: _,
        count: _,
        message,
        hint,
    } in findings
    {
        [message].into_iter().chain(hint).for_each(&mut *visit);
    }
}

fn failure_strings(failure: &mut Failure, visit: Visit) {
    let Failure {
        kind: _,
        exit_code: _,
        occurrences: _,
        passed_later: _,
        probed: _,
        certainty: _,
        basis: _,
        message,
        step,
        location,
        instruction,
        script,
        candidates,
        output,
        earlier_failures,
        hints,
        notes,
        baseline,
        changes,
    } = failure;
    place_strings(step.as_mut(), location, visit);
    for SourceLine { line: _, text } in instruction {
        visit(text);
    }
    if let Some(Script {
        text,
        interpreter,
        complete: _,
        rows: _,
    }) = script
    {
        [text].into_iter().chain(interpreter).for_each(&mut *visit);
    }
    for candidate in candidates {
        candidate_strings(candidate, visit);
    }
    output
        .iter_mut()
        .chain(message)
        .chain(hints)
        .chain(notes)
        .for_each(&mut *visit);
    for earlier in earlier_failures {
        earlier_strings(earlier, visit);
    }
    if let Some(Baseline {
        source: _,
        known_good: _,
        own_side_unchanged: _,
        label,
        script_diff,
    }) = baseline
    {
        [label].into_iter().chain(script_diff).for_each(&mut *visit);
    }
    for Change {
        kind: _,
        related: _,
        dockerfile_line: _,
        subject,
        before,
        after,
        connection,
        context,
    } in changes
    {
        [subject, before, after, connection, context]
            .into_iter()
            .flatten()
            .for_each(&mut *visit);
    }
}

fn candidate_strings(candidate: &mut Candidate, visit: Visit) {
    let Candidate {
        offset: _,
        line: _,
        dockerfile_line: _,
        dockerfile_column: _,
        probability: _,
        seconds: _,
        loop_turn: _,
        handled: _,
        command,
        evidence,
        name,
        expanded,
        call_chain,
        inner_line,
    } = candidate;
    [command, name]
        .into_iter()
        .chain(expanded)
        .chain(evidence)
        .for_each(&mut *visit);
    for Call {
        command,
        line: _,
        dockerfile_line: _,
    } in call_chain
    {
        visit(command);
    }
    if let Some(InnerLine {
        text,
        offset: _,
        line: _,
        dockerfile_line: _,
    }) = inner_line
    {
        visit(text);
    }
}

fn earlier_strings(earlier: &mut EarlierFailure, visit: Visit) {
    let EarlierFailure {
        command,
        reason,
        output,
        line: _,
        dockerfile_line: _,
    } = earlier;
    [command, reason].into_iter().chain(output).for_each(visit);
}

fn place_strings(step: Option<&mut Step>, location: &mut Option<Location>, visit: Visit) {
    if let Some(Step { label, platform }) = step {
        [label].into_iter().chain(platform).for_each(&mut *visit);
    }
    if let Some(Location {
        file,
        line: _,
        column: _,
    }) = location
    {
        visit(file);
    }
}
