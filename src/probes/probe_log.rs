//! Reads the lines that probes printed into the runs of commands, nested as they ran.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::placement::Probes;
use super::sites::{Owner, ProbeSite};
use super::text::PREFIX;
use crate::log::{Coverage, Line, Output};
use crate::script::Script;
use crate::shell::SourceId;
use crate::shell::syntax::CommandId;
use crate::shell::xtrace::TraceLine;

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
pub struct ProbedRun {
    pub command: CommandId,
    /// The run that it is a part of: a function call, a command with a `$(...)`, a shell.
    pub parent: Option<usize>,
    pub start: Moment,
    /// `$?` at its start, unless that was lost with clipped output.
    pub status_before: Option<i32>,
    /// Absent when the shell ended, or left the command, before the second probe.
    pub end: Option<(Moment, i32)>,
}

pub struct ProbeLog<'a> {
    pub(super) probes: &'a Probes<'a>,
    /// In the order of their starts. Only those since output was last lost.
    pub runs: Vec<ProbedRun>,
    /// Where the shell wrote a message of its own.
    complaints: Vec<usize>,
    pub lost_start: bool,
    pub lost_end: bool,
    last: Moment,
    /// What the script itself printed.
    pub output: Output,
    /// The unfinished runs, by the path that the probes inside them print.
    open: FxHashMap<String, usize>,
}

impl ProbedRun {
    pub fn status(&self) -> Option<i32> {
        self.end.map(|(_, status)| status)
    }
}

impl Probes<'_> {
    pub fn read(&self, output: &Output) -> ProbeLog<'_> {
        ProbeLog::read(self, output)
    }
}

impl<'a> ProbeLog<'a> {
    fn read(probes: &'a Probes<'a>, output: &Output) -> Self {
        let mut probe_log = Self {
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
                probe_log.forget();
            }
            after_gap |= line.after_gap;
            // A probe's line follows directly on output that has no line break.
            let split = (line.text.split_once(&probes.code.mark))
                .filter(|(_, event)| !event.starts_with(" $") && !event.starts_with(" \\"));
            let text = split.map_or(line.text, |(text, _)| text);
            // The trace of `trap '...'` or `sh -c '...'` quotes the probes in it.
            if (split.is_none() || !text.is_empty()) && !text.contains(PREFIX) {
                probe_log
                    .complaints
                    .extend(probes.script.message(text).map(|_| order));
                let after_gap = std::mem::take(&mut after_gap);
                own.push(Line {
                    text,
                    after_gap,
                    ..line
                });
            }
            probe_log.last = Moment {
                order,
                line: own.len(),
                seconds: line.seconds,
            };
            if split.is_some_and(|(_, event)| probe_log.event(event).is_none()) {
                probe_log.forget();
            }
        }
        probe_log.output = Output::from_lines(output.coverage(), own);
        probe_log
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
        // A probed file can also be run by a program, such as `make`.
        let shell = inside.split('/').next().filter(|it| it.starts_with('+'));
        if !self.lost_start && shell.is_some_and(|shell| !self.open.contains_key(shell)) {
            return Some(());
        }
        match kind {
            "run" | "jump" => {
                let run = self.start(id, inside)?;
                self.runs[run].status_before = Some(status);
            }
            "end" => {
                let run = self.find(&path)?;
                self.runs[run].end = Some((self.last, status));
                self.open.retain(|_, open| *open != run);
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
        self.runs.push(ProbedRun {
            command,
            parent,
            start: self.last,
            status_before: None,
            end: None,
        });
        self.open.insert(format!("{inside}/{}.", command.0), run);
        if self.script().syntax[command].inner.is_some() {
            self.open.insert(format!("+{}.", command.0), run);
        }
        let script = self.script();
        for (source, _) in script.files() {
            let callers = || script.callers(source);
            let first = callers()
                .next()
                .filter(|_| callers().any(|it| it == command));
            self.open
                .extend(first.map(|first| (format!("+{}.", first.0), run)));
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

    pub fn script(&self) -> &'a Script {
        self.probes.script
    }

    pub fn has_probe(&self, command: CommandId) -> bool {
        self.probes.sites.commands.contains_key(&command)
    }

    /// `sudo` closes the descriptors that a file's probes write to, and not every file can have any.
    pub fn has_heard(&self, source: SourceId) -> bool {
        let is_in_source = |&id: &CommandId| self.script().source_of(id) == source;
        match self.lost_start {
            true => self.probes.sites.commands.keys().any(is_in_source),
            false => self.runs.iter().any(|run| is_in_source(&run.command)),
        }
    }

    pub(super) fn site(&self, run: &ProbedRun) -> &'a ProbeSite {
        &self.probes.sites.commands[&run.command]
    }

    /// The function calls that led to a run within its own source, outermost first.
    pub fn calls(&self, run: &ProbedRun) -> Vec<CommandId> {
        let parent = |run: &&ProbedRun| Some(&self.runs[run.parent?]);
        let parts = std::iter::successors(Some(run), parent)
            .filter(|part| self.site(part).owner == Owner::Function);
        let mut calls: Vec<CommandId> = parts
            .filter_map(|part| Some(parent(&part)?.command))
            .take_while(|&call| {
                self.script().source_of(call) == self.script().source_of(run.command)
            })
            .collect();
        calls.reverse();
        calls
    }

    /// No output was clipped.
    pub fn is_whole(&self) -> bool {
        !self.lost_start && !self.lost_end
    }

    pub fn shell_complained(&self) -> bool {
        !self.complaints.is_empty()
    }

    pub fn shell_complained_since(&self, run: &ProbedRun) -> bool {
        self.complaints
            .last()
            .is_some_and(|&at| at > run.start.order)
    }

    fn end_of(&self, run: &ProbedRun) -> Moment {
        run.end.map_or(self.last, |(end, _)| end)
    }

    pub fn seconds(&self, run: &ProbedRun) -> Option<f32> {
        run.status_before?;
        Some(self.end_of(run).seconds? - run.start.seconds?)
    }

    /// What was printed during a run, less the trace.
    pub fn output_of(&self, run: &ProbedRun) -> impl Iterator<Item = &str> {
        let start = run.status_before.map_or(0, |_| run.start.line);
        let lines = self.output.lines().take(self.end_of(run).line).skip(start);
        let texts = lines.map(|line| line.text);
        texts.filter(|text| !text.trim().is_empty() && TraceLine::parse(text).is_none())
    }

    /// The seconds that each command took over all its runs. A call has none: its commands have them.
    pub fn times(&self) -> BTreeMap<CommandId, f32> {
        let mut is_call = vec![false; self.runs.len()];
        for (part, parent) in self
            .runs
            .iter()
            .filter_map(|part| Some((part, part.parent?)))
        {
            is_call[parent] |= match self.site(part).owner {
                Owner::Substitution => self.script().syntax[self.runs[parent].command]
                    .words
                    .is_empty(),
                Owner::Trap => false,
                _ => true,
            };
        }
        let mut times = BTreeMap::new();
        for (run, _) in self
            .runs
            .iter()
            .zip(is_call)
            .filter(|&(_, is_call)| !is_call)
        {
            *times.entry(run.command).or_default() += self.seconds(run).unwrap_or(0.0);
        }
        times
    }
}
