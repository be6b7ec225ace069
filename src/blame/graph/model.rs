//! The graph: its sites, and the edges between them.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::image::Reached;
use crate::script::Script;
use crate::shell::syntax::{CommandId, InnerScript};
use crate::shell::{Dialect, Shell, ShellOptions, SourceId};

/// A command appears once for each call chain and shell state in which it can run.
pub type SiteId = u32;

/// The command that is at fault in each source, from the step's own text down to the last file.
pub type Way = Vec<CommandId>;

#[derive(Default)]
pub struct Graph {
    pub sites: Vec<Site>,
    pub starts: Vec<Edge>,
    pub endings: Vec<Ending>,
    /// The commands of each pipeline, whose records can come in any order.
    pub pipelines: Vec<Vec<CommandId>>,
    /// Commands in background jobs, whose traces can turn up anywhere.
    pub background_commands: Vec<CommandId>,
    /// Commands whose traces go to a file or to stdout, and so can turn up out of turn.
    pub rerouted_commands: Vec<CommandId>,
    /// The script does something that the graph does not follow, so it proves nothing.
    pub is_approximate: bool,
    /// Structure was ignored, as there was too much of it.
    pub is_flat: bool,
    /// In order, the commands that may call a script file, and the patterns that may list some.
    pub reached: Vec<Reached>,
    pub globs: Vec<String>,
    /// The calls that lead into a file.
    pub entries: FxHashSet<(CommandId, SourceId)>,
    /// How many sites were made, in attempts that were given up too.
    pub effort: usize,
}

#[derive(Debug)]
pub struct Site {
    pub command: CommandId,
    pub source: SourceId,
    pub purpose: Purpose,
    pub traced: Traced,
    pub options: ShellOptions,
    /// A sourced file or `eval` has run, and may have defined functions or traps.
    pub follows_unread_text: bool,
    pub around: Rc<Surroundings>,
    pub words: Rc<Expansion>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// Runs a program or a builtin.
    Run,
    /// Starts another shell or reads a file, whose commands have their own sites.
    Launch,
    /// An assignment, a function call, `exit` or a header: the shell does it itself.
    Internal,
    /// Stands before a pipeline, and takes the first trace record of any member.
    PipelineStart,
    /// Stands before each turn of a loop.
    Turn,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Traced {
    Yes,
    Maybe,
    No,
}

/// What surrounds a command.
#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    /// The calls of functions and of files that led here.
    pub calls: Vec<CommandId>,
    /// The turn that it is in, of each loop whose turns are walked one by one.
    pub turns: Vec<usize>,
    /// The first command of each enclosing loop.
    pub loops: Vec<CommandId>,
    /// The command that started the shell that this runs in, unless that is the step's own.
    pub launcher: Option<CommandId>,
    /// The file that this shell was started on.
    pub executed: Option<(SourceId, Rc<Shell>)>,
    pub is_sourced: bool,
    /// The launchers of quoted scripts and heredocs, each blamed for what fails in its source.
    pub answering: Vec<(SourceId, CommandId)>,
    /// The commands that this is a `$(...)` of.
    pub substituted_into: Vec<CommandId>,
    pub pipeline: Option<usize>,
    /// The command that pipes into this one.
    pub upstream: Option<CommandId>,
    pub stdout: Sink,
    pub stderr_hidden: bool,
    /// stderr is hidden, or goes through stdout, which is read at its own pace.
    pub stderr_rerouted: bool,
    pub stdout_discarded: bool,
    pub stderr_discarded: bool,
    pub in_trap: bool,
    pub in_background: bool,
    /// How many branches it is inside.
    pub branches: u8,
    /// Why the script would go on after a failure here, even under `set -e`.
    pub exemption: Option<Exemption>,
    pub errexit_suspended: bool,
    /// It is a condition, or stands right before `||`.
    pub decides_branch: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Sink {
    #[default]
    Log,
    /// What reads the pipe may or may not pass it on.
    Pipe,
    Hidden,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exemption {
    /// A condition, or the left of `||`: the author expects it to fail at times.
    Tested,
    /// Not the last of an `&&` list.
    List,
    /// Inside a function or a group that is one of those two.
    Inherited,
    Pipe,
    Substitution,
}

/// A command's words with the known variables filled in.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Expansion {
    pub words: Vec<String>,
    pub files: Vec<String>,
    /// Values that it takes on in some turn of a loop or some branch.
    pub alternatives: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Edge {
    pub on: Completion,
    pub to: Destination,
    /// How often this way needs an option or a value to be other than the script seems to give.
    pub surprises: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Completion {
    Success,
    Failure,
    /// The shell itself gives up here: an unset variable, a special builtin's error, a signal.
    Abort,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    Site(SiteId),
    Ending(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ending {
    Passed,
    Failed { culprit: SiteId, code: StatusCode },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum StatusCode {
    /// The culprit's own exit status.
    Own,
    Fixed(i32),
    Any,
}

impl Site {
    /// The command that is blamed when this site is the culprit.
    pub fn blamed(&self) -> CommandId {
        self.around.answering_for(self.command, self.source)
    }

    /// It ends with [`Self::blamed`].
    pub fn way(&self, script: &Script) -> Way {
        let mut way = Way::new();
        for &command in self.around.calls.iter().chain([&self.command]) {
            // A library can call back into the file that called it.
            let source = script.source_of(command);
            let again = way.iter().position(|&it| script.source_of(it) == source);
            way.truncate(again.unwrap_or(way.len()));
            way.push(self.around.answering_for(command, source));
        }
        way
    }

    /// The calls of functions that led here within its own source.
    pub fn own_calls(&self, script: &Script) -> Vec<CommandId> {
        let calls = &self.around.calls;
        let foreign = calls
            .iter()
            .rposition(|&call| script.source_of(call) != self.source);
        calls[foreign.map_or(0, |at| at + 1)..].to_vec()
    }

    /// It stands for its command, and is not a marker that borrows one.
    pub fn is_command(&self) -> bool {
        !matches!(self.purpose, Purpose::PipelineStart | Purpose::Turn)
    }
}

impl Surroundings {
    pub fn inner<'a>(&self, script: &'a Script) -> Option<&'a InnerScript> {
        script.syntax[self.launcher?].inner.as_deref()
    }

    /// The shell that runs the command.
    pub fn shell<'a>(&'a self, script: &'a Script) -> Option<&'a Shell> {
        let executed = self.executed.as_ref().map(|(_, shell)| &**shell);
        let inner = self.inner(script).map(|inner| &inner.shell);
        executed.or(inner).or(script.shell())
    }

    fn answering_for(&self, command: CommandId, source: SourceId) -> CommandId {
        let launcher = self.answering.iter().find(|&&(own, _)| own == source);
        launcher.map_or(command, |&(_, launcher)| launcher)
    }

    pub fn is_bash(&self, script: &Script) -> bool {
        self.shell(script)
            .is_some_and(|shell| shell.dialect == Dialect::Bash)
    }
}

impl Graph {
    pub fn site_ids(&self) -> impl Iterator<Item = SiteId> {
        0..self.sites.len() as SiteId
    }

    /// The calls that first lead into a source, one for each source on the way.
    pub fn way_into(&self, source: SourceId, script: &Script) -> Option<Way> {
        let enters = |site: &&Site| self.entries.contains(&(site.command, source));
        match source {
            SourceId::STEP => Some(Way::new()),
            _ => Some(self.sites.iter().find(enters)?.way(script)),
        }
    }

    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id as usize]
    }
}
