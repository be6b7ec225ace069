//! Takes the one line that states the cause: the deepest, unless the work went on long after it.

use super::lines::{Line, Role};
use super::reading::Reading;
use super::rule::Rank;
use crate::grammar::weights::causes::{depth, distance};

pub struct Choice {
    pub line: usize,
    /// The failing command's own complaint, when an earlier failure led to it.
    pub consequence: Option<usize>,
    /// For each line that could be the cause.
    pub scores: Vec<Option<f64>>,
}

impl Choice {
    /// `None` when the failing command printed nothing.
    pub fn new(lines: &[Line], readings: &[Option<Reading>]) -> Option<Self> {
        let both = lines.iter().zip(readings);
        let depths = Vec::from_iter(both.map(|(line, reading)| depth(line, reading.as_ref())));
        let scores = scores(lines, &depths);
        let scored = (0..lines.len())
            .rev()
            .filter_map(|at| Some((at, scores[at]?)));
        let line = match scored.max_by(|one, other| one.1.total_cmp(&other.1)) {
            Some((best, _)) => first_of_its_block(lines, &depths, best),
            None => last_said(lines)?,
        };
        let line = match readings[line] {
            Some(_) => line,
            None => gives_way_to(lines, line).unwrap_or(line),
        };
        let origin = origin(lines, readings, line);
        Some(Self {
            line: origin.unwrap_or(line),
            consequence: origin.map(|_| line),
            scores,
        })
    }
}

fn depth(line: &Line, reading: Option<&Reading>) -> Option<f64> {
    Some(match (reading.map(|it| it.rule.rank), line.role) {
        _ if !line.is_own => return None,
        (Some(Rank::Project), _) => depth::PROJECT,
        (Some(Rank::Test), _) => depth::TEST,
        (Some(Rank::Root), _) => depth::ROOT,
        (Some(Rank::Stated), _) => depth::STATED,
        (Some(Rank::Code), _) => depth::CODE,
        (Some(Rank::Symptom), _) => depth::SYMPTOM,
        (None, Role::Error) => depth::ERROR,
        (None, Role::Suspect) => depth::SUSPECT,
        (None, Role::Marked) => depth::MARKED,
        (None, Role::Closing) => depth::CLOSING,
        (None, _) => return None,
    })
}

/// How much work a line stands for. A cause's own trace, excerpt and advice are none.
fn work(line: &Line) -> f64 {
    line.skipped as f64
        + match line.role {
            Role::Progress => distance::PROGRESS,
            Role::Plain => 1.0,
            _ => 0.0,
        }
}

fn scores(lines: &[Line], depths: &[Option<f64>]) -> Vec<Option<f64>> {
    let (mut scores, mut work_below) = (vec![None; lines.len()], 0.0_f64);
    for (at, line) in lines.iter().enumerate().rev() {
        // A parallel build goes on after one job has failed, but says at once that it has.
        if line.role == Role::Closing {
            work_below = work_below.min(distance::MOST_AFTER_CLOSING);
        }
        let doubt = distance::DOUBT * (work_below / distance::SCALE).ln_1p();
        scores[at] = depths[at]
            .map(|depth| depth - doubt)
            .filter(|&score| score > 0.0);
        work_below += work(line);
    }
    scores
}

/// Later errors of a run of like ones follow from the first.
fn first_of_its_block(lines: &[Line], depths: &[Option<f64>], best: usize) -> usize {
    let widest_gap = match depths[best] {
        Some(depth::CODE | depth::TEST) => distance::GAP_BETWEEN_DIAGNOSTICS,
        _ => distance::GAP_IN_BLOCK,
    };
    let (mut first, mut gap) = (best, 0.0);
    for at in (0..best).rev() {
        if gap > widest_gap {
            break;
        } else if depths[at] >= depths[best] {
            (first, gap) = (at, 0.0);
        } else {
            gap += work(&lines[at]);
        }
    }
    first
}

/// A heading such as `CMake Error at CMakeLists.txt:3 (message):` gives way to its text, and a
/// wrapper to the last words of what it ran.
fn gives_way_to(lines: &[Line], at: usize) -> Option<usize> {
    if lines[at].text.ends_with(':') && lines.get(at + 1)?.role >= Role::Plain {
        return Some(at + 1);
    }
    let above = lines[..at]
        .iter()
        .rposition(|line| line.role >= Role::Progress)?;
    let is_wrapped = lines[above].is_own && lines[above].role == Role::Plain;
    (lines[at].role == Role::Closing && is_wrapped).then_some(above)
}

/// With no sign of an error, a program's last words are the best guess.
fn last_said(lines: &[Line]) -> Option<usize> {
    let last = lines.iter().rposition(|line| line.is_own)?;
    let is_speech = |line: &Line| line.is_own && matches!(line.role, Role::Plain | Role::Progress);
    Some(lines.iter().rposition(is_speech).unwrap_or(last))
}

/// The failure just above that led to this one, as a 404 leads to a broken archive.
fn origin(lines: &[Line], readings: &[Option<Reading>], line: usize) -> Option<usize> {
    let own = &readings[line].as_ref()?.rule;
    let mut gap = 0.0;
    let above = (0..line).rev().take_while(|&at| {
        gap += work(&lines[at + 1]).min(1.0);
        gap <= distance::GAP_TO_ORIGIN
    });
    let rules = above.filter_map(|at| Some((at, &readings[at].as_ref()?.rule)));
    let origins = rules.filter(|(_, rule)| {
        own.after.contains(&rule.kind) && (rule.kind != own.kind || rule.rank > own.rank)
    });
    origins.max_by_key(|(_, rule)| rule.rank).map(|(at, _)| at)
}
