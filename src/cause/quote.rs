//! Picks the lines to quote: the cause, the context that it needs, and its nearest rivals.

use super::choice::Choice;
use super::lines::{Line, Role};
use super::model::CauseKind;
use super::place;
use super::reading::Reading;
use super::rule::Rank;
use crate::grammar::weights::causes::quoting;

const MAX_LINES: usize = 8;
const MAX_CONTINUATION: usize = 4;
const MAX_RIVALS: usize = 2;
const TAIL_LINES: usize = 4;

/// Indices of lines, in order.
pub fn pick(lines: &[Line], readings: &[Option<Reading>], choice: &Choice) -> Vec<usize> {
    let (at, reading) = (choice.line, readings[choice.line].as_ref());
    let rule = reading.map(|it| &it.rule);
    let kind = rule.map_or(CauseKind::Unknown, |it| it.kind);
    let is_named = kind != CauseKind::Unknown;
    let is_sure = is_named && rule.is_some_and(|it| it.rank != Rank::Symptom);

    // Most needed first.
    let mut wanted = vec![at];
    wanted.extend(choice.consequence);
    wanted.extend(reading.and_then(|it| it.support));
    wanted.extend(place::of(lines, at).map(|(named_on, _)| named_on));
    wanted.extend(heading(lines, at));
    wanted.extend(continuation(lines, at, kind));
    wanted.extend(rivals(lines, choice, is_sure));
    if !is_sure {
        let is_said = |&it: &usize| lines[it].is_own && !is_aside(&lines[it]);
        // What leads up to a line helps only if nothing is known of the line itself.
        let first = if is_named { at } else { 0 };
        wanted.extend((first..lines.len()).rev().filter(is_said).take(TAIL_LINES));
    }

    let mut picked: Vec<usize> = Vec::new();
    for at in wanted {
        if picked.len() < MAX_LINES && picked.iter().all(|&it| lines[it].text != lines[at].text) {
            picked.push(at);
        }
    }
    picked.sort_unstable();
    picked
}

fn is_aside(line: &Line) -> bool {
    matches!(line.role, Role::Noise | Role::Frame | Role::Excerpt)
}

/// The line above, if it introduces this one.
fn heading(lines: &[Line], at: usize) -> Option<usize> {
    let above = at.checked_sub(1)?;
    let line = &lines[above];
    let is_parent = line.role == Role::Error && line.indent < lines[at].indent;
    let is_told = line.is_own && line.role >= Role::Plain;
    (is_told && (line.text.ends_with(':') || is_parent)).then_some(above)
}

/// What goes on from a line: the rest of its sentence, its details, or a test's assertion.
fn continuation(lines: &[Line], at: usize, kind: CauseKind) -> impl Iterator<Item = usize> {
    let is_test = kind == CauseKind::TestFailure;
    let is_about_code = is_test || matches!(kind, CauseKind::CodeError | CauseKind::Unknown);
    let goes_on = move |&next: &usize| {
        let (above, line) = (&lines[next - 1], &lines[next]);
        let is_open_end = |last: char| last.is_lowercase() || last == ',';
        let is_mid_sentence = above.text.ends_with(is_open_end)
            && line.text.starts_with(char::is_lowercase)
            && !line.text.contains(": ");
        match line.role {
            Role::Excerpt | Role::Frame => is_about_code,
            // A rule of dashes parts a test's name from its trace.
            Role::Noise => is_test && next <= at + 2,
            Role::Warning | Role::Progress | Role::Closing => false,
            Role::Plain | Role::Marked | Role::Suspect | Role::Error => {
                let is_detail = line.indent > lines[at].indent
                    || above.text.ends_with(':')
                    || next == at + 1 && line.text.ends_with(':');
                is_test || is_detail || is_mid_sentence
            }
        }
    };
    let block = (at + 1..lines.len()).take_while(goes_on);
    let is_gutter = |sign| " |│0123456789".contains(sign);
    let has_words = move |&it: &usize| !lines[it].text.chars().all(is_gutter);
    let told = block.filter(|&it| !matches!(lines[it].role, Role::Frame | Role::Noise));
    told.filter(has_words).take(MAX_CONTINUATION)
}

/// The next best lines, each with words of its own.
fn rivals(lines: &[Line], choice: &Choice, is_sure: bool) -> Vec<usize> {
    let margin = match is_sure {
        true => quoting::MARGIN_WHEN_SURE,
        false => quoting::MARGIN,
    };
    let least = choice.scores.iter().flatten().copied().fold(0.0, f64::max) - margin;
    let scored = (0..lines.len()).filter_map(|at| Some((at, choice.scores[at]?)));
    let is_rival =
        |&(at, score): &(usize, f64)| score >= least && lines[at].text != lines[choice.line].text;
    let mut rivals = Vec::from_iter(scored.filter(is_rival));
    rivals.sort_by(|one, other| other.1.total_cmp(&one.1));
    rivals.iter().map(|&(at, _)| at).take(MAX_RIVALS).collect()
}
