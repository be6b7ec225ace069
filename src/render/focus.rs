//! For people, a failure inside a script file is shown where it happened.

use std::borrow::Cow;

use crate::report::{Failure, Location, Report};

/// The report with each failure's script, candidates and certainty taken from its last frame.
pub fn on_innermost(report: &Report) -> Cow<'_, Report> {
    if report.failures.iter().all(|it| it.inside.is_empty()) {
        return Cow::Borrowed(report);
    }
    let mut report = report.clone();
    report.failures.iter_mut().for_each(|it| _ = focus(it));
    Cow::Owned(report)
}

fn focus(failure: &mut Failure) -> Option<()> {
    let frame = failure.inside.last_mut()?;
    (failure.certainty, failure.basis) = (Some(frame.certainty), Some(frame.basis));
    (failure.script, failure.candidates) =
        (frame.script.take(), std::mem::take(&mut frame.candidates));
    for row in &mut failure.script.as_mut()?.rows {
        row.dockerfile_line.get_or_insert(row.line);
    }
    for call in &mut failure.candidates.first_mut()?.call_chain {
        call.dockerfile_line.get_or_insert(call.line);
    }
    // Only a line that is not in the file shown needs its file's name.
    let step = failure.location.as_ref().map(|it| &it.file);
    let rivals =
        (failure.candidates.iter_mut()).map(|it| (&mut it.file, it.line, &mut it.dockerfile_line));
    let earlier = (failure.earlier_failures.iter_mut())
        .map(|it| (&mut it.file, it.line, &mut it.dockerfile_line));
    for (file, line, shown_line) in rivals.chain(earlier) {
        match file {
            Some(_) => *shown_line = shown_line.or(Some(line)),
            None => *file = shown_line.and(step.cloned()),
        }
        file.take_if(|name| *name == frame.file);
    }
    Some(())
}

/// The last place on the way to the failure that is in a file of the project.
pub fn location(failure: &Failure) -> Option<Location> {
    let inner = failure.inside.iter().rev().find_map(|frame| {
        Some(Location {
            file: frame.file.clone(),
            line: frame.line,
            column: frame.column?,
        })
    });
    inner.or(failure.location.clone())
}
