//! Reads the lines that probes printed into the runs of commands, nested as they ran.

use rustc_hash::FxHashMap;

use super::sites::{Owner, Site};
use super::{PREFIX, Probes};
use crate::log::{Coverage, Line, Output};
use crate::shell::is_shell;
use crate::shell::syntax::{Command, CommandId};
use crate::text::base_name;

/// A place in the step's output.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// Counts all lines, those of probes too.
    pub order: usize,
    /// The number of the script's own lines before it.
    pub line: usize,
    pub seconds: Option<f32>,
}

/// One run of one command.
#[derive(Debug)]
pub struct Run {
    pub command: CommandId,
    /// The run that it is a part of: a function call, a command with a `$(...)`, a shell.
    pub parent: Option<usize>,
    pub start: Moment,
    /// `$?` at its start, unless that was lost with clipped output.
    pub status_before: Option<i32>,
    /// Absent when the shell ended, or left the command, before the second probe.
    pub end: Option<(Moment, i32)>,
}

pub struct Trail<'a> {
    pub(super) probes: &'a Probes<'a>,
    /// In the order of their starts. Only those since output was last lost.
    pub(super) runs: Vec<Run>,
    /// Where the shell wrote a message of its own.
    pub(super) complaints: Vec<usize>,
    pub(super) lost_start: bool,
    pub(super) lost_end: bool,
    pub(super) last: Moment,
    /// What the script itself printed.
    pub output: Output,
    /// The unfinished runs, by the path that the probes inside them print.
    open: FxHashMap<String, usize>,
}

impl<'a> Trail<'a> {
    pub(super) fn read(probes: &'a Probes<'a>, output: &Output) -> Self {
        let mut trail = Self {
            probes,
            runs: Vec::new(),
            complaints: Vec::new(),
            lost_start: false,
            lost_end: output.coverage() == Coverage::Head,
            last: Moment {
                order: 0,
                line: 0,
                seconds: None,
            },
            output: Output::default(),
            open: FxHashMap::default(),
        };
        let mut own: Vec<Line> = Vec::new();
        let mut after_gap = false;
        for (order, line) in output.lines().enumerate() {
            if line.after_gap {
                trail.forget();
            }
            after_gap |= line.after_gap;
            // A probe's line follows directly on output that has no line break.
            let split = (line.text.split_once(&probes.wording.mark))
                .filter(|(_, event)| !event.starts_with(" $") && !event.starts_with(" \\"));
            let text = split.map_or(line.text, |(text, _)| text);
            // The trace of `trap '...'` or `sh -c '...'` quotes the probes in it.
            if (split.is_none() || !text.is_empty()) && !text.contains(PREFIX) {
                trail.complaints.extend(is_complaint(text).then_some(order));
                let after_gap = std::mem::take(&mut after_gap);
                own.push(Line {
                    text,
                    after_gap,
                    ..line
                });
            }
            trail.last = Moment {
                order,
                line: own.len(),
                seconds: line.seconds,
            };
            if split.is_some_and(|(_, event)| trail.event(event).is_none()) {
                trail.forget();
            }
        }
        trail.output = Output::from_lines(output.coverage(), own);
        trail
    }

    fn forget(&mut self) {
        self.runs.clear();
        self.open.clear();
        self.lost_start = true;
    }

    /// `None` for a line that is damaged.
    fn event(&mut self, text: &str) -> Option<()> {
        let fields: Vec<&str> = text.split_once(';')?.0.split(' ').collect();
        let ["", kind, number, status, inside] = fields[..] else {
            return None;
        };
        let (id, status) = (CommandId(number.parse().ok()?), status.parse().ok()?);
        let path = format!("{inside}/{number}.");
        match kind {
            "run" | "jump" => {
                let run = self.start(id, inside)?;
                self.runs[run].status_before = Some(status);
            }
            "end" => {
                let run = self.find(&path)?;
                self.runs[run].end = Some((self.last, status));
                self.open.remove(&path);
            }
            "exit" if inside.is_empty() => {}
            "exit" => drop(self.find(inside)?),
            _ => return None,
        }
        Some(())
    }

    fn start(&mut self, command: CommandId, inside: &str) -> Option<usize> {
        // bash can abandon a command and go on with the next line, which leaves the path too long.
        let is_top = self.probes.sites.commands.get(&command)?.owner == Owner::Script;
        let parent = match inside {
            _ if is_top || inside.is_empty() => None,
            _ => Some(self.find(inside)?),
        };
        let run = self.runs.len();
        self.runs.push(Run {
            command,
            parent,
            start: self.last,
            status_before: None,
            end: None,
        });
        self.open.insert(format!("{inside}/{}.", command.0), run);
        if self.command(run).inner.is_some() {
            self.open.insert(format!("+{}.", command.0), run);
        }
        Some(run)
    }

    /// The unfinished run at a path. It is made up if its start was lost.
    fn find(&mut self, path: &str) -> Option<usize> {
        if let Some(&run) = self.open.get(path) {
            return Some(run);
        }
        let (inside, number) = path.strip_suffix('.')?.rsplit_once(['/', '+'])?;
        let command = CommandId(number.parse().ok()?);
        self.lost_start.then(|| self.start(command, inside))?
    }

    pub(super) fn command(&self, run: usize) -> &'a Command {
        &self.probes.script.syntax[self.runs[run].command]
    }

    pub(super) fn site(&self, run: usize) -> &'a Site {
        &self.probes.sites.commands[&self.runs[run].command]
    }

    /// A run, and then the runs that it is a part of.
    pub(super) fn ancestry(&self, run: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(run), |&run| self.runs[run].parent)
    }

    /// No output was clipped.
    pub fn is_whole(&self) -> bool {
        !self.lost_start && !self.lost_end
    }

    pub(super) fn seconds(&self, run: usize) -> Option<f32> {
        let run = &self.runs[run];
        run.status_before?;
        let end = run.end.map_or(self.last, |(end, _)| end);
        Some(end.seconds? - run.start.seconds?)
    }
}

/// Shells start their messages with their own name, or the script's.
fn is_complaint(text: &str) -> bool {
    text.split_once(": ").is_some_and(|(speaker, _)| {
        is_shell(base_name(speaker))
            || speaker.starts_with("/dev/")
            || matches!(speaker, "environment" | "main")
    })
}
