//! Words what probes saw as a verdict.

use std::collections::BTreeMap;

use super::sites::{Owner, Role};
use super::trail::{Run, Trail};
use crate::blame::{Basis, Certainty, RowState};
use crate::blame::{Story, Suspect, Swallowed, Verdict};
use crate::script::Script;
use crate::shell::syntax::{Command, CommandId};
use crate::text::sounds_like_error;

const EXCERPT_LINES: usize = 5;

impl Trail<'_> {
    /// `inferred` is the verdict on the same output without its probes, which has read the tools' words.
    pub fn verdict(&self, exit_code: Option<i32>, inferred: Option<&Verdict>) -> Option<Verdict> {
        let run = self.culprit(exit_code)?;
        let id = self.runs[self.answering_for(run)].command;
        let agreeing = inferred.filter(|verdict| verdict.suspects[0].command == id);
        // Whether a test or an `exit` speaks for an earlier failure is a matter of reading the
        // script, at which probes are no better than a trace.
        let is_reading = self.command(run).is_test() || self.command(run).gives_up();
        let is_contested = inferred
            .filter(|_| agreeing.is_none())
            .is_some_and(|rival| {
                rival.certainty == Certainty::Proven
                    && self.last_failure_of(rival.suspects[0].command).is_some()
            });
        if is_reading && is_contested {
            return None;
        }
        let output: Vec<String> = self.output_of(run).map(str::to_owned).collect();
        let story = inferred
            .map(|verdict| verdict.story.clone())
            .unwrap_or_default();
        Some(Verdict {
            certainty: Certainty::Proven,
            basis: Basis::Probe,
            suspects: vec![self.suspect(run, inferred)],
            story: Story {
                states: self.states(run),
                swallowed: self.swallowed(run, false),
                ..story
            },
            excerpt: agreeing.map_or_else(
                || output[output.len().saturating_sub(EXCERPT_LINES)..].to_vec(),
                |verdict| verdict.excerpt.clone(),
            ),
            hints: agreeing.map_or_else(Vec::new, |verdict| verdict.hints.clone()),
            output,
            effort: self.runs.len(),
            options: agreeing.and_then(|verdict| verdict.options),
        })
    }

    /// Adds the failures that probes saw to a verdict that they could not prove.
    pub fn add_failures(&self, inferred: &mut Verdict) {
        let Some(last) = self.runs.len().checked_sub(1) else {
            return;
        };
        for seen in self.swallowed(last, true) {
            let story = &mut inferred.story;
            if seen.command != inferred.suspects[0].command
                && (story.swallowed.iter()).all(|known| known.command != seen.command)
            {
                story.states.insert(seen.command, RowState::Tolerated);
                story.swallowed.push(seen);
            }
        }
    }

    /// The seconds that each command took over all its runs, less those of calls, in script order.
    pub fn times(&self) -> BTreeMap<CommandId, f32> {
        let mut times = BTreeMap::new();
        for run in self.leaves() {
            *times.entry(self.runs[run].command).or_default() += self.seconds(run).unwrap_or(0.0);
        }
        times
    }

    /// The runs that are not calls of other commands of the script.
    fn leaves(&self) -> impl Iterator<Item = usize> {
        let mut is_call = vec![false; self.runs.len()];
        for (part, run) in self.runs.iter().enumerate() {
            if let Some(parent) = run.parent {
                is_call[parent] |= match self.site(part).owner {
                    Owner::Substitution => self.command(parent).words.is_empty(),
                    Owner::Trap => false,
                    _ => true,
                };
            }
        }
        (0..self.runs.len()).filter(move |&run| !is_call[run])
    }

    fn suspect(&self, culprit: usize, inferred: Option<&Verdict>) -> Suspect {
        let run = self.answering_for(culprit);
        let id = self.runs[run].command;
        let mut known = inferred.iter().flat_map(|verdict| &verdict.suspects);
        let known = known.find(|suspect| suspect.command == id).cloned();
        let known = known.unwrap_or_else(|| Suspect::bare(self.probes.script, id, 1.0));
        let inside = (run != culprit).then(|| self.command(culprit).span);
        let mut calls: Vec<CommandId> = (self.ancestry(run))
            .filter(|&part| matches!(self.site(part).owner, Owner::Function(_)))
            .filter_map(|part| Some(self.runs[self.runs[part].parent?].command))
            .collect();
        calls.reverse();
        let same = |other: &&Run| other.command == id && other.parent == self.runs[run].parent;
        let turn = self.runs[..=run].iter().filter(same).count() as u32;
        Suspect {
            probability: 1.0,
            evidence: vec![match self.runs[run].end {
                Some((_, status)) => format!("a probe saw it end with status {status}"),
                None => "a probe saw it start, and the script went no further".to_owned(),
            }],
            seconds: self.seconds(run),
            loop_turn: Some(turn).filter(|&turn| turn > 1 && !self.lost_start),
            calls,
            inner_line: inside.or(known.inner_line),
            ..known
        }
    }

    fn output_of(&self, run: usize) -> impl Iterator<Item = &str> {
        let run = &self.runs[run];
        let end = run.end.map_or(self.last, |(end, _)| end);
        let start = if run.status_before.is_some() {
            run.start.line
        } else {
            0
        };
        let lines = self.output.lines().take(end.line).skip(start);
        lines
            .map(|line| line.text)
            .filter(|text| !text.trim().is_empty() && !text.starts_with("+ "))
    }

    pub(super) fn last_failure_of(&self, id: CommandId) -> Option<usize> {
        (0..self.runs.len()).rfind(|&run| self.runs[run].command == id && self.has_failed(run))
    }

    fn has_failed(&self, run: usize) -> bool {
        match self.runs[run].end {
            Some((_, status)) => status != 0,
            None => self
                .own_ending(run)
                .is_some_and(|ending| ending.code.is_failure()),
        }
    }

    fn states(&self, culprit: usize) -> BTreeMap<CommandId, RowState> {
        let probed = self
            .probes
            .sites
            .commands
            .keys()
            .filter(|_| !self.lost_start);
        let mut states: BTreeMap<_, _> = probed.map(|&id| (id, RowState::NeverRan)).collect();
        for run in 0..self.runs.len() {
            let (id, command) = (self.runs[run].command, self.command(run));
            match self.has_failed(run) {
                // A test that says no has neither passed nor gone wrong.
                true if command.is_test() || command.gives_up() => states.remove(&id),
                true => states.insert(id, RowState::Tolerated),
                false => states.insert(id, RowState::Ran),
            };
        }
        states.extend(
            self.ancestry(culprit)
                .map(|run| (self.runs[run].command, RowState::Failed)),
        );
        states
    }

    /// The failures before the culprit that nothing in the script looked at, or else all of them.
    fn swallowed(&self, culprit: usize, with_handled: bool) -> Vec<Swallowed> {
        let mut found: Vec<Swallowed> = Vec::new();
        for run in self.leaves().filter(|&run| self.has_failed(run)) {
            let (id, command) = (self.runs[run].command, self.command(run));
            let sites = || self.ancestry(run).map(|run| self.site(run));
            let feeds_pipe = sites()
                .flat_map(|site| &site.frames)
                .any(|frame| matches!(frame.role, Role::Member { index, of } if index + 1 < of));
            if id == self.runs[culprit].command
                || run > culprit && !feeds_pipe
                || command.is_test()
                || command.gives_up()
                || !with_handled && sites().any(|site| site.is_asked)
                || found.iter().any(|known| known.command == id)
            {
                continue;
            }
            let reason = match () {
                () if sites().any(|site| site.is_asked) => "the script handles that failure",
                () if feeds_pipe => "it feeds a pipe, whose status came from a later command",
                () if sites().any(|site| site.owner == Owner::Substitution) => {
                    "nothing looks at the status of that `$(...)`"
                }
                () if self.site(run).is_chained => {
                    "a failure before `&&` skips the rest of its list, but does not stop the script"
                }
                () if !may_use_errexit(self.probes.script) => "the script does not use `set -e`",
                () if sites().any(|site| site.is_chained) => {
                    "`set -e` is off inside anything that comes before `&&`"
                }
                () => "`set -e` is off at that point",
            };
            let lines: Vec<&str> = self.output_of(run).collect();
            let telling = lines.iter().find(|line| sounds_like_error(line));
            let output = match (telling, self.runs[run].end) {
                (Some(&line), _) => line.to_owned(),
                (None, Some((_, status))) => format!("exit code {status}"),
                (None, None) => "no message".to_owned(),
            };
            found.push(Swallowed {
                command: id,
                reason,
                output,
            });
        }
        found
    }
}

fn may_use_errexit(script: &Script) -> bool {
    let is_errexit = |word: &str| word == "errexit" || word.starts_with('-') && word.contains('e');
    let turns_on = |command: &Command| match &command.inner {
        Some(inner) => inner.shell.options.errexit,
        None => {
            command.program() == Some("set")
                && (command.words.iter()).any(|word| word.literal().is_none_or(is_errexit))
        }
    };
    script.shell().is_some_and(|shell| shell.options.errexit)
        || script.syntax.commands.iter().any(turns_on)
}
