//! A script's graph beside its output, and what the shell's rules say of the two. Nothing here
//! comes from a tool's entry, so a proof can rest on it.

use std::ops::Index;

use rustc_hash::FxHashSet;

use super::callee::{Callee, callees, late_trace_from};
use super::graph::{Ending, Graph, Purpose, Site, SiteId, StatusCode, Traced};
use super::messages::{self, Message};
use super::records::{Neighbour, Records, TraceRecord};
use super::viterbi::{EntryWeights, Visit};
use crate::log::{Coverage, Exit, Line, Output};
use crate::script::Script;
use crate::shell::syntax::{Command, CommandId, Kind, Part};
use crate::shell::xtrace::Fit;
use crate::shell::{Builtin, Shell, is_shell};
use crate::text::words_within;

/// The search takes time and memory in proportion to sites times observations.
const MAX_SEARCH_CELLS: usize = 3_000_000;
const MIN_OBSERVATIONS: usize = 40;
const MAX_NOTABLE_LINES: usize = 20;
/// Wording is not looked for further into a line than this.
const MAX_LINE_BYTES: usize = 8192;
/// Making a site or reading a line takes about as long as this many cells of the search.
const CELLS_PER_ITEM: usize = 20;

pub struct Evidence<'a> {
    pub script: &'a Script,
    /// `None` for a step that passed.
    pub exit: Option<Exit>,
    pub graph: Graph,
    pub coverage: Coverage,
    pub lines: Vec<Line<'a>>,
    pub records: Records,
    /// What the shell itself wrote, by line, in order.
    pub from_shell: Vec<(usize, FromShell<'a>)>,
    /// The first site from which the trace of a child can turn up out of turn.
    late_trace_from: Option<SiteId>,
    callees: Vec<Callee>,
    assigned: FxHashSet<&'a str>,
}

pub enum FromShell<'a> {
    Record(TraceRecord<'a>),
    Message(Message),
}

/// An item to observe, with how likely it is that lines are missing before it.
pub struct Observed<T> {
    pub item: T,
    pub gap: Option<f64>,
}

pub struct Observations<T> {
    pub items: Vec<Observed<T>>,
    /// How likely it is that lines are missing after the last.
    pub last_gap: Option<f64>,
}

impl<T> Observations<T> {
    pub fn gap(&self, before: usize) -> Option<f64> {
        self.items
            .get(before)
            .map_or(self.last_gap, |next| next.gap)
    }
}

impl<T> Index<usize> for Observations<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.items[index].item
    }
}

impl<'a> Evidence<'a> {
    pub fn new(
        script: &'a Script,
        graph: Graph,
        output: Option<&'a Output>,
        exit: Option<Exit>,
    ) -> Self {
        let mut lines: Vec<Line> = output.into_iter().flat_map(Output::lines).collect();
        let mut records = Records::new(script, &graph);
        let found = records.find(&lines).into_iter();
        let mut from_shell =
            Vec::from_iter(found.map(|(line, record)| (line, FromShell::Record(record))));
        for line in &mut lines {
            line.text = words_within(line.text, MAX_LINE_BYTES);
        }
        let messages = messages::find(script, &graph, &lines).into_iter();
        from_shell.extend(messages.map(|(line, message)| (line, FromShell::Message(message))));
        from_shell.sort_by_key(|&(line, _)| line);
        from_shell.dedup_by_key(|&mut (line, _)| line);
        let commands = script.syntax.commands.iter();
        let assignments =
            commands.flat_map(|command| command.assignments.iter().chain(&command.declared));
        Self {
            script,
            exit,
            coverage: output.map_or(Coverage::Absent, Output::coverage),
            callees: callees(
                script,
                &graph,
                if records.are_present { &lines } else { &[] },
            ),
            lines,
            records,
            from_shell,
            late_trace_from: late_trace_from(script, &graph),
            assigned: assignments
                .map(|assignment| assignment.name.as_str())
                .collect(),
            graph,
        }
    }

    pub fn site(&self, id: SiteId) -> &Site {
        self.graph.site(id)
    }

    pub fn command(&self, id: SiteId) -> &'a Command {
        &self.script.syntax[self.site(id).command]
    }

    pub fn callee(&self, id: SiteId) -> Callee {
        self.callees[id as usize]
    }

    pub fn shell_wrote(&self, line: usize) -> Option<&FromShell<'a>> {
        let found = self
            .from_shell
            .binary_search_by_key(&line, |&(line, _)| line);
        found.ok().map(|index| &self.from_shell[index].1)
    }

    pub fn record_at(&self, line: usize) -> Option<&TraceRecord<'a>> {
        match self.shell_wrote(line)? {
            FromShell::Record(record) => Some(record),
            FromShell::Message(_) => None,
        }
    }

    pub fn effort(&self) -> usize {
        let search = (self.graph.sites.len() * self.lines.len()).min(MAX_SEARCH_CELLS);
        search + CELLS_PER_ITEM * (self.graph.effort + self.lines.len())
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.exit?.code()
    }

    /// Whether the script can have ended this way, given its exit code.
    pub fn allows(&self, ending: Ending) -> bool {
        match (ending, self.exit_code()) {
            (Ending::Passed, _) => self.exit.is_none(),
            (
                Ending::Failed {
                    code: StatusCode::Fixed(fixed),
                    ..
                },
                Some(actual),
            ) => fixed == actual,
            _ => self.exit.is_some(),
        }
    }

    /// The script chose the exit code itself, as in `a || exit 1`.
    pub fn is_handled(&self, ending: usize) -> bool {
        match self.graph.endings[ending] {
            Ending::Failed { culprit, code } => {
                code != StatusCode::Own && !self.command(culprit).gives_up()
            }
            Ending::Passed => false,
        }
    }

    /// The turn of its innermost loop that the last visit is in, and the loop's first observation.
    pub fn loop_turn(&self, run: &[Visit]) -> Option<(u32, usize)> {
        let innermost = self.site(run.last()?.site).around.loops.last()?;
        let inside = run
            .iter()
            .rev()
            .take_while(|visit| self.site(visit.site).around.loops.contains(innermost));
        let sites = inside.clone().map(|visit| self.site(visit.site));
        let turns =
            sites.filter(|site| site.purpose == Purpose::Turn && site.command == *innermost);
        Some((turns.count() as u32, inside.last()?.since()))
    }

    /// `missing` and `no_trace` weigh going without a record that is due, when the log has a trace
    /// and when it has none.
    pub fn entry(&self, site: SiteId, missing: f64, no_trace: f64) -> EntryWeights {
        let (awaiting_record, running) = match (self.site(site).traced, self.records.are_present) {
            (Traced::No, _) | (Traced::Maybe, false) => (0.0, 1.0),
            (Traced::Maybe, true) => (1.0, 1.0),
            (Traced::Yes, true) => (1.0, missing),
            (Traced::Yes, false) => (1.0, no_trace),
        };
        EntryWeights {
            awaiting_record,
            running,
        }
    }

    /// How a record fits as the one that a site is waiting for.
    pub fn own_fit(&self, record: &TraceRecord, id: SiteId) -> Option<Fit> {
        let site = self.site(id);
        if site.purpose == Purpose::PipelineStart {
            let fits = self
                .members(site)
                .iter()
                .filter_map(|&member| self.records.fit(record, member));
            return fits
                .map(|fit| if fit == Fit::Extra { Fit::Exact } else { fit })
                .max();
        }
        let may_be_deep = !site.around.substituted_into.is_empty()
            || site.around.in_trap
            || site.around.is_sourced;
        self.records
            .fit(record, site.command)
            .filter(|_| record.depth <= 1 || may_be_deep)
    }

    /// Which other part of the script can have written a record while a site runs.
    pub fn neighbour(
        &self,
        record: &TraceRecord,
        id: SiteId,
        is_waiting: bool,
    ) -> Option<Neighbour> {
        let (site, records) = (self.site(id), &self.records);
        let fit = |command| records.fit(record, command);
        let is_of = |commands: &[CommandId]| {
            commands
                .iter()
                .any(|&command| matches!(fit(command), Some(Fit::Exact | Fit::Extra)))
        };
        let is_extra = |&command: &CommandId| match fit(command) {
            Some(Fit::Extra) => true,
            // `[[ a && b ]]` is traced once for each test, and `a=$(b) c=$(d)` between `b` and `d`.
            Some(Fit::Exact) if command == site.command => {
                !is_waiting && self.command(id).kind != Kind::Simple && records.has_extra(command)
            }
            Some(Fit::Exact) => records.has_extra(command),
            _ => false,
        };
        if is_extra(&site.command) || site.around.substituted_into.iter().any(is_extra) {
            Some(Neighbour::Assignment)
        } else if is_of(&self.graph.background_commands) {
            Some(Neighbour::BackgroundJob)
        } else if !is_waiting && is_of(self.members(site)) {
            Some(Neighbour::PipelineMember)
        } else {
            is_of(&self.graph.rerouted_commands).then_some(Neighbour::Rerouted)
        }
    }

    /// The record can be from a child that ran before the site, and whose stderr took a detour.
    pub fn may_be_late(&self, record: &TraceRecord, site: SiteId) -> bool {
        record.is_scripts_own && self.late_trace_from.is_some_and(|first| site >= first)
    }

    fn members(&self, site: &Site) -> &[CommandId] {
        site.around
            .pipeline
            .map_or(&[], |index| &self.graph.pipelines[index])
    }

    /// The record can be of a command that the site runs in this shell, but that the graph lacks.
    pub fn is_hidden_command(&self, record: &TraceRecord, id: SiteId) -> bool {
        let command = self.command(id);
        let is_written = || {
            let program = record.command.split([' ', '=']).next().unwrap_or_default();
            let mut spans = [command.span].into_iter().chain(command.heredoc());
            !record.is_scripts_own || spans.any(|span| self.script.slice(span).contains(program))
        };
        // bash marks what it sources or evaluates with `++`.
        command.builtin().is_some_and(Builtin::runs_unread_text) && record.depth > 1
            || command.hides_commands && is_written()
    }

    /// It runs text that the graph lacks in this shell, or is a shell that is told to trace.
    pub fn shows_its_commands(&self, id: SiteId) -> bool {
        let (site, command) = (self.site(id), self.command(id));
        let words = &site.words.words;
        let mut shells = (0..words.len()).filter_map(|at| Shell::from_command_line(&words[at..]));
        command.hides_commands
            || command.kind == Kind::Lost
            || site.purpose == Purpose::Run
                && (command.builtin().is_some_and(Builtin::runs_unread_text)
                    || shells.any(|(shell, _)| shell.options.xtrace))
    }

    /// Its messages then start with the shell's name, and not with that of a file.
    pub fn hands_text_to_shell(&self, site: SiteId) -> bool {
        self.command(site).is(Builtin::Eval)
            || self
                .site(site)
                .words
                .words
                .iter()
                .any(|word| is_shell(word))
    }

    pub fn is_special_builtin(&self, site: SiteId) -> bool {
        self.command(site)
            .builtin()
            .is_some_and(Builtin::is_special)
    }

    /// A signal can end the shell anywhere, and text that it evaluates can call `exit`.
    pub fn can_end_shell_unheard(&self, site: SiteId) -> bool {
        let command = self.command(site);
        let is_signalled = matches!(self.exit_code(), Some(129..=140 | 142..=159));
        let runs_unread_text = match command.program() {
            Some(_) => command.builtin().is_some_and(Builtin::runs_unread_text),
            None => matches!(command.kind, Kind::Simple | Kind::Unparsed),
        };
        self.site(site).purpose == Purpose::Run && (is_signalled || runs_unread_text)
    }

    pub fn can_fail_to_expand(&self, site: SiteId) -> bool {
        let mut parts = self.command(site).all_words().flat_map(|word| &word.parts);
        parts.any(|part| match part {
            Part::Unknown { required, .. } => *required,
            Part::Variable(_) => self.site(site).options.nounset,
            Part::Text(_) => false,
        })
    }

    pub fn is_ever_set(&self, variable: &str) -> bool {
        self.assigned.contains(variable) || self.script.variables.contains_key(variable)
    }

    /// How many observations the search can take when any site can be at any of them.
    pub fn affordable(&self) -> usize {
        MAX_SEARCH_CELLS / self.graph.sites.len().max(1)
    }

    /// Keeps the first, the last and a few notable ones of these lines, and marks where any is missing.
    /// `short_summary` is how likely it is that a short summary block has lost its start.
    pub fn observed(
        &self,
        lines: Vec<usize>,
        limit: usize,
        short_summary: f64,
        is_notable: impl Fn(usize) -> bool,
    ) -> Observations<usize> {
        let limit = limit.max(MIN_OBSERVATIONS);
        let left_out = limit / 5..lines.len().saturating_sub(limit - limit / 5);
        let notable = left_out
            .clone()
            .rev()
            .filter(|&index| is_notable(lines[index]));
        let notable: Vec<usize> = notable.take(MAX_NOTABLE_LINES).collect();
        let is_left_out = |index| left_out.contains(&index) && !notable.contains(&index);
        let mut gap = match self.coverage {
            Coverage::Absent | Coverage::Tail => Some(1.0),
            Coverage::ProbablyWhole => Some(short_summary),
            Coverage::Whole | Coverage::Head => None,
        };
        let (mut items, mut next) = (Vec::new(), 0);
        for (index, line) in lines.into_iter().enumerate() {
            // A traced command cannot have run unseen among lines that hold no record.
            let hides_commands = !self.records.are_present || self.shell_wrote(line).is_some();
            let follows_gap = self.lines[next..=line].iter().any(|line| line.after_gap);
            if follows_gap || is_left_out(index) && hides_commands {
                gap = Some(1.0);
            }
            next = line + 1;
            if !is_left_out(index) {
                items.push(Observed {
                    item: line,
                    gap: gap.take(),
                });
            }
        }
        let ends_early =
            self.coverage == Coverage::Head || self.lines[next..].iter().any(|line| line.after_gap);
        let last_gap = if ends_early { Some(1.0) } else { gap };
        Observations { items, last_gap }
    }
}
