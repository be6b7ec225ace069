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

pub use model::{Cause, CauseInput, CauseKind, Explanation, Fact, Location, Place, Remedy};
pub use place::is_library;
pub use releases::Release;

use choice::Choice;
use reading::{Reading, Rules};

use crate::grammar::weights::causes::depth;

pub fn find(input: &CauseInput) -> Explanation {
    let lines = lines::read(input);
    let rules = Rules::new(input, &lines);
    let readings = Vec::from_iter((0..lines.len()).map(|at| rules.read(&lines, at)));
    let by_exit = rules.read_exit();
    let Some(choice) = Choice::new(&lines, &readings) else {
        return by_exit.map_or_else(Explanation::default, |it| worded(Some(&it), None, None));
    };
    let read = readings[choice.line].as_ref();
    let stated = read.filter(|reading| reading.rule.kind != CauseKind::Unknown);
    let by_exit = by_exit.filter(|exit| stated.is_none_or(|it| it.rule.rank < exit.rule.rank));
    let line = lines[choice.line].printed.to_string();
    let place = place::of(&lines, choice.line).map(|(_, place)| place);
    let quoted = quote::pick(&lines, &readings, &choice).into_iter();
    Explanation {
        quoted: quoted.map(|at| lines[at].printed.to_string()).collect(),
        is_clear: choice
            .scores
            .iter()
            .flatten()
            .any(|&score| score >= depth::CLEAR),
        ..worded(by_exit.as_ref().or(read), Some(line), place)
    }
}

fn worded(reading: Option<&Reading>, line: Option<String>, place: Option<Place>) -> Explanation {
    let number = place.as_ref().map(|place| place.line.to_string());
    let mut values = reading.map(|it| it.values.clone()).unwrap_or_default();
    values.extend(place.as_ref().map(|place| ("path", &*place.path)));
    values.extend(number.as_deref().map(|number| ("line", number)));
    let rule = reading.map_or(rule::DEFAULT, |it| it.rule);
    Explanation {
        cause: Some(Cause {
            kind: rule.kind,
            subject: wording::fill(rule.subject, &values),
            summary: wording::fill(rule.summary, &values),
            line,
            location: None,
        }),
        advice: wording::fill(rule.advice, &values),
        remedy: rule.remedy,
        values: Vec::from_iter(
            values
                .iter()
                .map(|&(name, value)| (name.into(), value.into())),
        ),
        place,
        ..Explanation::default()
    }
}
