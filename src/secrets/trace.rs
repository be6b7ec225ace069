//! Secrets that a trace reveals: `./deploy "$TOKEN"` runs as `./deploy hunter2`.

use std::collections::BTreeSet;

use super::bytes::whole_matches;
use super::flow::{SecretFlow, is_substitution};
use super::masker::Masker;
use super::names::{self, Secrecy};
use super::{disclosed, values};
use crate::blame::Execution;
use crate::script::Script;
use crate::shell::references;
use crate::shell::syntax::{CommandId, Part};

/// Weighing a value reads the whole trace. Those past this many are masked without it.
const MAX_WEIGHED: usize = 200;

/// A script, and what its trace shows.
pub struct TracedScript<'a> {
    pub script: &'a Script,
    pub records: Vec<(CommandId, &'a str)>,
    execution: Option<&'a Execution>,
}

impl<'a> TracedScript<'a> {
    pub fn new(script: &'a Script, execution: Option<&'a Execution>) -> Self {
        let records = execution.iter().flat_map(|execution| &execution.records);
        Self {
            script,
            records: records.map(|(id, record)| (*id, &**record)).collect(),
            execution,
        }
    }

    /// What the Dockerfile spells out is no secret, even if it passes close to one.
    pub fn is_literal(&self, text: &str) -> bool {
        let origin = self.script.origin();
        let written = origin.map_or(self.script.text(), |it| &it.dockerfile.source.text);
        whole_matches(written, text).next().is_some()
    }
}

/// Tells which expansions are secret.
struct Judge<'a> {
    trace: &'a TracedScript<'a>,
    from_mounts: &'a SecretFlow,
    /// What is made from variables with a secret's name or value: `AUTH=$(echo "ci:$PASSWORD" | base64)`.
    from_names: SecretFlow,
}

impl Judge<'_> {
    /// `text` is what a variable, or else a `$(...)`, stood for in the command.
    fn is_secret(&self, command: CommandId, variable: Option<&str>, text: &str) -> bool {
        let comes_from = |flow: &SecretFlow| flow.reaches(self.trace.script, command, variable);
        // A token is often used only to fetch something public, such as the latest version.
        let may_be_encoded =
            || !values::is_harmless(text.as_bytes()) && !disclosed::is_plainly_harmless(text);
        let is_derived = comes_from(self.from_mounts) && !self.from_mounts.is_path(text)
            || comes_from(&self.from_names) && !text.contains(' ') && may_be_encoded();
        let is_secret_under = |name: &str| names::is_secret_variable(name, text);
        // dash traces `TOKEN=$(fetch)` as `TOKEN=two words`, which does not show where it ends.
        let written = &self.trace.script.syntax[command];
        let assigned = written.assignments.iter().chain(&written.declared);
        let mut assigned = assigned.filter(|it| it.value.parts.iter().any(is_substitution));
        variable.is_some_and(is_secret_under)
            || variable.is_none() && assigned.any(|it| is_secret_under(&it.name))
            || is_derived && !self.trace.is_literal(text)
    }

    /// Nothing shows where `$A` ends in `$A$B`, so a value may belong to either.
    fn may_be_secret(&self, command: CommandId, variable: Option<&str>, text: &str) -> bool {
        let words = self.trace.script.syntax[command].all_words();
        let runs = words.flat_map(|word| word.parts.split(|part| matches!(part, Part::Text(_))));
        let beside = runs.filter(|run| run.iter().any(|it| it.variable() == variable));
        let mut variables = beside.flatten().map(Part::variable).chain([variable]);
        variables.any(|variable| self.is_secret(command, variable, text))
    }
}

impl Masker {
    pub(super) fn learn_expansions(&mut self, trace: &TracedScript, from_mounts: &SecretFlow) {
        let named = trace.script.texts().flat_map(references::names);
        let named = named.filter(|name| names::secrecy(name.as_bytes()) == Some(Secrecy::Certain));
        let mut from_names = SecretFlow::default();
        from_names.variables.extend(named.map(str::to_owned));
        let withheld =
            (trace.script.variables.iter()).filter(|(_, value)| self.withheld.contains(value));
        from_names
            .variables
            .extend(withheld.map(|(name, _)| name.clone()));
        from_names.follow(trace.script);
        let judge = Judge {
            trace,
            from_mounts,
            from_names,
        };
        self.learn_values(&judge);
        self.learn_unread_records(&judge);
    }

    fn learn_values(&mut self, judge: &Judge) {
        let mut secrets = BTreeSet::new();
        for value in judge.trace.execution.iter().flat_map(|it| &it.values) {
            self.learn(&value.text);
            if judge.may_be_secret(value.command, value.variable.as_deref(), &value.text) {
                secrets.insert((value.command, value.text.as_str()));
            }
        }
        let readers: BTreeSet<CommandId> = secrets.iter().map(|(id, _)| *id).collect();
        for (index, (command, secret)) in secrets.into_iter().enumerate() {
            let records = judge.trace.records.iter();
            let (own, others): (Vec<_>, Vec<_>) = records
                .take_while(|_| index < MAX_WEIGHED)
                .filter(|(_, record)| record.contains(secret))
                .partition(|(id, _)| *id == command);
            // `echo "$TOKEN"` fits the record of every other `echo` too.
            if own.is_empty() && others.iter().any(|(id, _)| !readers.contains(id)) {
                continue;
            }
            self.learn_secret(secret);
            for (_, record) in own {
                self.learn_secret_in(record, secret);
            }
        }
    }

    /// In a record that could not be taken apart, any word that the script lacks may be the secret.
    fn learn_unread_records(&mut self, judge: &Judge) {
        let trace = judge.trace;
        let values = trace.execution.iter().flat_map(|it| &it.values);
        let read: BTreeSet<CommandId> = values.map(|it| it.command).collect();
        for &(command, record) in trace.records.iter().filter(|(id, _)| !read.contains(id)) {
            let written = trace.script.command_text(command);
            let words = record.split([' ', '\'']);
            for text in words.filter(|word| !written.contains(word)) {
                let mut variables = references::names(written).map(Some).chain([None]);
                if variables.any(|variable| judge.is_secret(command, variable, text)) {
                    self.learn_secret_in(record, text);
                }
            }
        }
    }
}
