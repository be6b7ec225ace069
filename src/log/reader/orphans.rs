//! Makes a step of output whose heading was not pasted.

use super::screen::Screen;
use crate::log::StepStatus;
use crate::log::draft::{Draft, DraftStep, Shown};
use crate::log::drafts::Drafts;
use crate::log::syntax::line;
use crate::log::syntax::paste::{bare_heading, is_elision, is_prose};
use crate::text::sounds_like_error;

/// How many of the latest steps are searched for one that lacks its output.
const MAX_SEARCHED: usize = 64;

/// Who wrote the lines that have no time.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Step,
    /// Perhaps the person who pasted them, or the shell that ran `docker build`.
    #[default]
    Unknown,
}

pub fn are_wanted(build: &Draft) -> bool {
    build.current.is_none() || silent_failure(build).is_some()
}

/// A step that a tty row marks as failed, and whose summary block has not come.
fn silent_failure(build: &Draft) -> Option<usize> {
    build.latest_step(MAX_SEARCHED, |step| {
        step.status == StepStatus::Failed && step.shown == Shown::Nowhere
    })
}

pub fn adopt(lines: &[String], mut author: Author, drafts: &mut Drafts) {
    let mut numbered = lines.iter().enumerate().rev();
    let heading = numbered.find_map(|(at, line)| Some((at + 1, bare_heading(line)?)));
    if heading.is_some() {
        author = Author::Step;
    }
    let (start, name) = heading.unwrap_or_default();
    let mut step = DraftStep::named(name, Shown::FromMiddle);
    step.closed = true;
    let mut screen = Screen::new(drafts.build.tty);
    for line in without_prose(&lines[start..], author) {
        match line::timed(line.trim_start()) {
            Some((time, text)) => {
                screen.note_row(line);
                step.digest.push(time.as_bytes(), text.as_bytes());
            }
            None if screen.join(line, &mut step.digest) || line.trim().is_empty() => {}
            None if is_elision(line) || (author == Author::Unknown && line.starts_with('+')) => {
                step.digest.push_gap();
            }
            None => step.digest.push(b"", line.as_bytes()),
        }
    }
    let has_lines = step.digest.raw_lines().next().is_some();
    match silent_failure(&drafts.build) {
        Some(at) if has_lines => {
            let failed = &mut drafts.build.steps[at];
            (failed.digest, failed.shown, failed.closed) = (step.digest, step.shown, true);
        }
        None if has_lines || step.name.position.is_some() => {
            drafts.add_step(None, step);
        }
        _ => {}
    }
}

/// From the first timed line to the last, or else the last paragraph.
fn without_prose(lines: &[String], author: Author) -> &[String] {
    let is_timed = |line: &String| line::timed(line.trim_start()).is_some();
    let is_border = |line: &String| {
        line.trim_start().starts_with("```")
            || line.starts_with("### ")
            || (author == Author::Unknown && line.trim().is_empty())
    };
    let first = lines.iter().position(is_timed);
    match first.zip(lines.iter().rposition(is_timed)) {
        Some((first, last)) => &lines[first..=last],
        None => {
            let said = lines.iter().rposition(|line| !line.trim().is_empty());
            let said = &lines[..said.map_or(0, |last| last + 1)];
            let paragraph = said.rsplit(is_border).next().unwrap_or_default();
            let is_apart = said.len() < lines.len() && author == Author::Unknown;
            if is_apart && is_prose(paragraph) {
                &[]
            } else {
                paragraph
            }
        }
    }
}

/// The last of these lines, if they end in a program's error.
pub fn last_error(lines: &[String]) -> &[String] {
    let is_error = |line: &String| sounds_like_error(line) && !is_prose(std::slice::from_ref(line));
    let count = lines.iter().rev().take_while(|line| is_error(line)).count();
    &lines[lines.len() - count..]
}
