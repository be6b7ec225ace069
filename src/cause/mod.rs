//! Says why a step failed: the kind of cause, its subject, and the line that shows it.
//!
//! `lines` reads the structure of any tool's output, and `reading` knows what some lines mean.
//! `choice` weighs the two and takes one line, and `quote` adds its context.

mod choice;
mod lines;
mod model;
mod place;
mod quote;
mod reading;
mod releases;
mod rule;
mod wording;

pub use model::{Cause, CauseInput, CauseKind, Explanation, Place};

use choice::Choice;
use reading::{Reading, Rules};

pub fn find(input: &CauseInput) -> Explanation {
    let lines = lines::read(input);
    let rules = Rules::new(input);
    let readings = Vec::from_iter((0..lines.len()).map(|at| rules.read(&lines, at)));
    let Some(choice) = Choice::new(&lines, &readings) else {
        return Explanation {
            cause: rules.read_exit().map(|it| cause(Some(&it), None, None)),
            quoted: Vec::new(),
        };
    };
    let stated = readings[choice.line].as_ref();
    let stated = stated.filter(|reading| reading.rule.kind != CauseKind::Unknown);
    let by_exit = rules.read_exit();
    let by_exit = by_exit.filter(|exit| stated.is_none_or(|it| it.rule.rank < exit.rule.rank));
    let line = lines[choice.line].printed.to_string();
    let place = place::of(&lines, choice.line).map(|(_, place)| place);
    let quoted = quote::pick(&lines, &readings, &choice).into_iter();
    Explanation {
        cause: Some(cause(by_exit.as_ref().or(stated), Some(line), place)),
        quoted: quoted.map(|at| lines[at].printed.to_string()).collect(),
    }
}

fn cause(reading: Option<&Reading>, line: Option<String>, place: Option<Place>) -> Cause {
    let number = place.as_ref().map(|place| place.line.to_string());
    let mut values = reading.map(|it| it.values.clone()).unwrap_or_default();
    values.extend(place.as_ref().map(|place| ("path", &*place.path)));
    values.extend(number.as_deref().map(|number| ("line", number)));
    Cause {
        kind: reading.map_or(CauseKind::Unknown, |it| it.rule.kind),
        subject: reading.and_then(|it| wording::fill(it.rule.subject, &values)),
        summary: reading.and_then(|it| wording::fill(it.rule.summary, &values)),
        line,
        place,
    }
}
