//! Visits every string in a report.

use super::{
    Baseline, Call, Candidate, Cause, Change, EarlierFailure, Edit, Failure, Finding, Frame,
    InnerLine, Location, Report, Script, SourceLine, Step, Warning,
};

pub trait Strings {
    fn each_string(&mut self, visit: &mut dyn FnMut(&mut String));
}

impl Strings for String {
    fn each_string(&mut self, visit: &mut dyn FnMut(&mut String)) {
        visit(self);
    }
}

impl<T: Strings> Strings for Option<T> {
    fn each_string(&mut self, visit: &mut dyn FnMut(&mut String)) {
        self.iter_mut().for_each(|item| item.each_string(visit));
    }
}

impl<T: Strings> Strings for Vec<T> {
    fn each_string(&mut self, visit: &mut dyn FnMut(&mut String)) {
        self.iter_mut().for_each(|item| item.each_string(visit));
    }
}

/// Every field must be named, so that a new one does not compile until it is placed here.
macro_rules! strings {
    ($($name:ident { text: $($text:ident),*; other: $($other:ident),* })*) => {$(
        impl Strings for $name {
            fn each_string(&mut self, visit: &mut dyn FnMut(&mut String)) {
                let Self { $($text,)* $($other: _,)* } = self;
                $($text.each_string(visit);)*
            }
        }
    )*};
}

strings! {
    Report { text: failures, warnings, findings; other: version, outcome }
    Failure {
        text: step, location, instruction, script, candidates, inside, output, message, hints, edits, notes,
            earlier_failures, cause, baseline, changes;
        other: kind, exit_code, occurrences, passed_later, probed, can_be_probed, certainty, basis
    }
    Frame {
        text: file, command, script, candidates;
        other: line, column, certainty, basis, probability, assumed
    }
    Step { text: label, platform; other: }
    Location { text: file; other: line, column }
    SourceLine { text: text; other: line }
    Script { text: text, interpreter; other: traces, complete, rows }
    Candidate {
        text: command, file, name, expanded, evidence, call_chain, inner_line, last_traced;
        other: offset, line, dockerfile_line, dockerfile_column, probability, seconds, loop_turn,
            handled
    }
    Call { text: command; other: line, dockerfile_line }
    InnerLine { text: text; other: offset, line, dockerfile_line }
    EarlierFailure { text: command, file, reason, output; other: line, dockerfile_line }
    Baseline { text: label, script_diff; other: source, known_good, own_side }
    Change {
        text: subject, before, after, connection, context, commit;
        other: kind, related, dockerfile_line, line, event
    }
    Cause { text: subject, summary, line, location; other: kind }
    Edit { text: file, old, new; other: line }
    Warning { text: step, location, failure; other: }
    Finding { text: message, hint; other: kind, count }
}
