//! Calls that lead into script files: executed in a shell of their own, or sourced.

use std::rc::Rc;

use super::build::{GraphBuilder, derived};
use super::model::{Completion, Purpose, Surroundings};
use super::sites::{Arrival, redirected};
use super::state::{Flow, State};
use crate::grammar::WRAPPERS;
use crate::image::Reached;
use crate::script::{Entry, Runner};
use crate::shell::syntax::{Command, CommandId, Kind, Node};
use crate::shell::{Builtin, Shell, is_shell};
use crate::text::{UNKNOWN, base_name, is_glob, resolved};

/// How many files deep calls are followed.
const MAX_DEPTH: usize = 8;
const MAX_REACHED: usize = 2000;
/// A loop over more scripts than this is not followed into them.
const MAX_TURNS: usize = 40;

impl<'a> GraphBuilder<'a> {
    /// How a command gets into a file. One that has not been looked up yet is noted for that.
    pub(super) fn entry(&mut self, id: CommandId) -> Option<&'a Entry> {
        let (lookups, command) = (self.script.lookups.as_ref()?, &self.script.syntax[id]);
        if command.kind != Kind::Simple || self.graph.is_flat {
            return None;
        }
        let expansion = self.environment.expand(command);
        let call = self.environment.call(expansion.words);
        let entry = lookups.calls.get(&call);
        if self.reached.len() < MAX_REACHED && self.reached.insert((id, call.clone())) {
            self.graph.reached.push(Reached {
                command: id,
                call,
                files: expansion.files,
            });
        }
        // A file that calls itself is taken for a program there.
        entry
            .filter(|it| self.open_files.len() < MAX_DEPTH && !self.open_files.contains(&it.source))
    }

    pub(super) fn enter(
        &mut self,
        id: CommandId,
        entry: &'a Entry,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let command = &self.script.syntax[id];
        let arrivals = self.arrive(id, Purpose::Launch, flows, around);
        let entering = Arrival::leave_all(&arrivals, Completion::Success);
        let inside = derived(&redirected(around, command), |inside| {
            inside.calls.push(id);
            inside.decides_branch = false;
        });
        self.graph.entries.insert((id, entry.source));
        self.open_files.push(entry.source);
        let ended = match &entry.runner {
            Runner::Caller => self.source(entry, entering, &inside),
            Runner::Child(shell) => {
                self.execute(command, entry, Rc::clone(shell), entering, &inside)
            }
            Runner::CallersKind => {
                let name = if around.is_bash(self.script) {
                    "bash"
                } else {
                    "sh"
                };
                self.execute(
                    command,
                    entry,
                    Rc::new(Shell::named(name)),
                    entering,
                    &inside,
                )
            }
        };
        self.open_files.pop();
        let ended = [Arrival::leave_all(&arrivals, Completion::Failure), ended].concat();
        if !command.is(Builtin::Exec) {
            return ended;
        }
        self.replace_shell(ended);
        Vec::new()
    }

    fn source(&mut self, entry: &Entry, flows: Vec<Flow>, around: &Rc<Surroundings>) -> Vec<Flow> {
        let inside = derived(around, |inside| inside.is_sourced = true);
        let arguments = Some(&*entry.arguments).filter(|it| !it.is_empty());
        self.body(
            self.script.root(entry.source),
            arguments.map(Rc::from),
            flows,
            &inside,
        )
    }

    /// The child takes over its caller's variables and streams, and nothing else.
    fn execute(
        &mut self,
        call: &Command,
        entry: &Entry,
        shell: Rc<Shell>,
        flows: Vec<Flow>,
        around: &Rc<Surroundings>,
    ) -> Vec<Flow> {
        let (options, unsure) = (shell.options, self.exports_options);
        let inside = derived(around, |inside| {
            (inside.launcher, inside.executed) =
                (inside.calls.last().copied(), Some((entry.source, shell)));
            (inside.errexit_suspended, inside.exemption, inside.branches) = (false, None, 0);
            (inside.in_trap, inside.is_sourced) = (false, false);
            inside.loops.clear();
        });
        let (functions, environment) = (
            std::mem::take(&mut self.functions),
            self.environment.clone(),
        );
        self.environment.assign_for(call);
        self.environment
            .replace_parameters(Some(entry.arguments.as_slice().into()));
        let path = self.script.file(entry.source).map(|file| file.path.clone());
        self.environment.set("0", path.unwrap_or_default());
        let ended = self.subshell(self.script.root(entry.source), flows, &inside, |state| {
            *state = State {
                options,
                unsure,
                trace_diverted: state.trace_diverted,
                outer: state.outer.take(),
                ..State::default()
            }
        });
        (self.functions, self.environment) = (functions, environment);
        ended
    }

    /// The items of a loop that may run another script in each turn: `for f in setup.d/*.sh`.
    pub(super) fn script_items(&mut self, header: &Command, body: &Node) -> Option<Vec<String>> {
        let (lookups, variable) = (
            self.script.lookups.as_ref()?,
            &header.assignments.first()?.name,
        );
        let may_run_item = |id| {
            let command = &self.script.syntax[id];
            match command.program() {
                Some("cd" | "pushd") => command.variables().any(|it| it == variable),
                Some(name) if self.function(name).is_some() => {
                    command.variables().any(|it| it == variable)
                }
                Some(name) => {
                    let starts_script =
                        is_shell(name) || command.is(Builtin::Source) || WRAPPERS.contains(&name);
                    starts_script && command.words.iter().any(|word| word.literal().is_none())
                }
                None => command.kind == Kind::Simple && !command.words.is_empty(),
            }
        };
        body.any_command(&may_run_item).then_some(())?;
        let (folder, mut items) = (self.environment.call(Vec::new()).folder, Vec::new());
        for pattern in self.environment.patterns(header) {
            if !is_glob(&pattern) {
                items.push(pattern);
                continue;
            }
            let whole = resolved(&folder, &pattern);
            self.graph.globs.push(whole.clone());
            let matches = lookups
                .globs
                .get(&whole)
                .filter(|it| !it.is_empty())?
                .iter();
            // The shell spells each match as the pattern does, so `*.sh` gives `a.sh`.
            let start = &pattern[..pattern.rfind('/').map_or(0, |slash| slash + 1)];
            items.extend(matches.map(|path| match is_glob(start) {
                true => path.clone(),
                false => format!("{start}{}", base_name(path)),
            }));
        }
        let is_known = items.iter().all(|item| !item.contains(UNKNOWN));
        (is_known && (1..=MAX_TURNS).contains(&items.len())).then_some(items)
    }
}
