//! The latest lines that belong to nothing yet. What follows them may show that they are output.

use std::collections::VecDeque;

use bstr::ByteSlice;

use super::Reader;
use crate::dockerfile::StepName;
use crate::log::draft::{DraftStep, Shown};
use crate::log::syntax::{error, line, name};
use crate::log::{Status, terminal};

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 8 << 10;

#[derive(Debug, Default)]
pub struct Loose {
    lines: VecDeque<Vec<u8>>,
    overflowed: bool,
}

impl Loose {
    pub fn clear(&mut self) {
        self.lines.clear();
        self.overflowed = false;
    }

    fn push(&mut self, line: &[u8]) {
        let full = self.lines.len() >= MOST_LINES;
        self.overflowed |= full;
        let mut buffer = if full {
            self.lines.pop_front().unwrap_or_default()
        } else {
            Vec::new()
        };
        buffer.clear();
        buffer.extend_from_slice(&line[..line.len().min(LONGEST_LINE)]);
        self.lines.push_back(buffer);
    }

    /// Whether the last line ends in a backslash, as a Dockerfile's do.
    pub fn is_continued(&self) -> bool {
        self.lines
            .back()
            .is_some_and(|line| line.trim_ascii_end().ends_with(b"\\"))
    }

    /// A quick test for `Dockerfile:14` on the last line.
    pub fn ends_with_header(&self) -> bool {
        self.lines.back().is_some_and(|line| {
            let line = line.trim_ascii_end();
            let digits = line
                .iter()
                .rev()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
            digits > 0 && line[..line.len() - digits].ends_with(b":")
        })
    }
}

/// What people write where they have left lines out.
pub fn is_elision(line: &str) -> bool {
    let line = line
        .trim()
        .trim_matches(['[', ']', '(', ')', '<', '>', ' ']);
    let words = line.trim_matches(['.', '…', ' ', '-']);
    (line.starts_with("...") || line.starts_with('…') || line.ends_with("...")) && words.is_empty()
        || ["snip", "truncated", "omitted", "skipped"]
            .iter()
            .any(|word| {
                words.eq_ignore_ascii_case(word)
                    || (words.len() < 40 && words.contains("lines") && words.contains(word))
            })
}

/// `[build 3/5] RUN make` with no mark before it, as deploy platforms and rendered Markdown show it.
fn bare_heading(line: &str) -> Option<StepName> {
    let (before, _) = line.split_once("] RUN ")?;
    let heading = line[before.rfind('[')?..].trim_end().trim_end_matches(':');
    name::is_step_name(heading).then(|| name::step_name(heading))
}

pub fn is_sign_of_step(line: &str) -> bool {
    line::timed(line.trim_start()).is_some() || bare_heading(line).is_some()
}

/// Copying from a web page can put each line's number on a line of its own.
pub fn is_line_number(line: &str) -> bool {
    line.trim().parse::<u32>().is_ok()
}

impl Reader {
    pub(super) fn loose_line(&mut self, raw: &[u8]) {
        self.saw_dockerfile |= raw.starts_with(b"FROM ");
        let blank = |line: &[u8]| line.trim_ascii().is_empty();
        if !(blank(raw) && self.loose.lines.back().is_none_or(|last| blank(last))) {
            self.loose.push(raw);
        }
    }

    /// The loose lines without their prefix, which may have been learned after they were read.
    pub(super) fn take_loose(&mut self) -> Vec<String> {
        let lines = std::mem::take(&mut self.loose).lines;
        lines
            .iter()
            .map(|raw| {
                self.prefix
                    .strip(&terminal::plain(&raw.to_str_lossy()))
                    .to_owned()
            })
            .collect()
    }

    /// The last lines as one, from the one that starts with a shell's command line.
    pub(super) fn take_command(&mut self) -> Option<String> {
        let lines = self.loose.lines.iter().rev().map(|raw| {
            let text = raw.to_str_lossy();
            self.prefix.strip(&terminal::plain(&text)).trim().to_owned()
        });
        let mut command = VecDeque::new();
        for line in lines.take_while(|line| !line.is_empty() && !is_sign_of_step(line)) {
            let Some(start) = error::from_shell(&line) else {
                command.push_front(line);
                continue;
            };
            command.push_front(start.to_owned());
            self.loose
                .lines
                .truncate(self.loose.lines.len() - command.len());
            self.loose
                .lines
                .pop_back_if(|line| line.trim_ascii_end().ends_with(b"The command"));
            return Some(Vec::from(command).join(" "));
        }
        None
    }

    /// Lines between two of a step's output lines are pieces that a CI system split off at a `\r`.
    pub(super) fn adopt_strays(&mut self, step: usize) {
        let overflowed = self.loose.overflowed;
        let lines = self.take_loose();
        let digest = &mut self.build.steps[step].digest;
        if overflowed {
            digest.push_gap();
        }
        for line in lines
            .iter()
            .filter(|line| !line.trim().is_empty() && !is_line_number(line))
        {
            if is_elision(line) || line.starts_with("```") {
                digest.push_gap();
            } else {
                digest.push(b"", line.as_bytes());
            }
        }
    }

    /// Makes a nameless step of output whose heading was not pasted. `vouched` says that the lines
    /// are surely a step's, even those with no time.
    pub(super) fn adopt_orphans(&mut self, lines: &[String], vouched: bool) {
        let heading = lines
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, line)| Some((at + 1, bare_heading(line)?)));
        let vouched = vouched || heading.is_some();
        let (start, name) = heading.unwrap_or_default();
        let lines = &lines[start..];
        let timed = |line: &String| line::timed(line.trim_start()).is_some();
        let is_border = |line: &String| {
            line.trim_start().starts_with("```")
                || line.starts_with("### ")
                || (!vouched && line.trim().is_empty())
        };
        let start = lines
            .iter()
            .position(timed)
            .unwrap_or_else(|| lines.iter().rposition(is_border).map_or(0, |at| at + 1));
        let end = lines
            .iter()
            .rposition(timed)
            .map_or(lines.len(), |at| at + 1);
        let mut step = DraftStep {
            closed: true,
            ..DraftStep::named(name, Shown::FromMiddle)
        };
        for line in &lines[start..end] {
            match line::timed(line.trim_start()) {
                Some((time, text)) => step.digest.push(time.as_bytes(), text.as_bytes()),
                // Such a trace may be that of the shell which ran `docker build`.
                None if is_elision(line) || (!vouched && line.starts_with('+')) => {
                    step.digest.push_gap()
                }
                None if line.trim().is_empty() => {}
                None => step.digest.push(b"", line.as_bytes()),
            }
        }
        let has_lines = step.digest.raw_lines().next().is_some();
        match self.silent_failure() {
            Some(at) if has_lines => {
                let failed = &mut self.build.steps[at];
                (failed.digest, failed.shown, failed.closed) = (step.digest, step.shown, true);
            }
            None if has_lines || step.name.position.is_some() => {
                self.add_step(None, step);
            }
            _ => {}
        }
    }

    pub(super) fn lacks_output(&self) -> bool {
        self.current.is_none() || self.silent_failure().is_some()
    }

    /// A step that a tty row marks as failed, and whose summary block has not come.
    fn silent_failure(&self) -> Option<usize> {
        let mut latest = self.build.steps.iter().enumerate().rev().take(64);
        latest
            .find(|(_, step)| step.status == Status::Failed && step.shown == Shown::Nowhere)
            .map(|(at, _)| at)
    }
}
