//! Secrets that a trace reveals: `./deploy "$TOKEN"` runs as `./deploy hunter2`.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::imports::{Outline, Role};
use super::mounts::{Mounts, is_piped};
use super::{Masker, is_secret_variable};
use crate::blame::Value;
use crate::log::Output;
use crate::script::Script;
use crate::shell::references;
use crate::shell::syntax::{CommandId, Part};

/// Weighing a value reads the whole trace. Those past this many are masked without it.
const MOST_WEIGHED: usize = 200;

/// A script, and what its trace shows.
pub struct Trace<'a> {
    pub script: &'a Script,
    pub records: Vec<(CommandId, &'a str)>,
    pub values: &'a [Value],
}

impl Trace<'_> {
    fn imports(&self, mounts: &Mounts) -> bool {
        let mut commands = self.script.syntax.iter();
        commands.any(|(id, _)| mounts.is_imported_by(self.script, id))
    }

    /// Whether a command copies a secret file straight to the log.
    fn prints_file(&self, mounts: &Mounts) -> bool {
        let script = self.script;
        script.syntax.iter().any(|(id, command)| {
            let before = script.slice(command.span.with(0..command.span.start));
            matches!(command.program(), Some("cat" | "head" | "tail"))
                && command.redirects.is_empty()
                && !is_piped(script, command)
                && !before.trim_end().ends_with(['(', '`', '|'])
                && mounts.is_read_by(script.command_text(id))
        })
    }

    fn role(&self, id: CommandId, mounts: &Mounts) -> Role {
        let (script, command) = (self.script, &self.script.syntax[id]);
        let assigns = command.words.is_empty() || command.program() == Some("export");
        if mounts.is_imported_by(script, id) {
            Role::Import
        } else if assigns && mounts.is_read_by(script.command_text(id)) {
            Role::Assigns
        } else {
            Role::Other
        }
    }

    /// Whether `text` is a secret, if it is what `variable` or else a `$(...)` in a command gave.
    fn is_secret(
        &self,
        mounts: &Mounts,
        id: CommandId,
        variable: Option<&str>,
        text: &str,
    ) -> bool {
        let substitutes_secret = || {
            let words = self.script.syntax[id].all_words();
            let mut texts = words.map(|word| self.script.slice(word.span));
            texts.any(|text| (text.contains("$(") || text.contains('`')) && mounts.is_read_by(text))
        };
        let is_mounted = variable.map_or_else(substitutes_secret, |name| mounts.holds(name));
        is_mounted && !mounts.is_path(text)
            || variable.is_some_and(|name| is_secret_variable(name, text))
    }

    /// Nothing shows where `$A` ends in `$A$B`, so a value may belong to either.
    fn sources<'a>(&'a self, value: &'a Value) -> impl Iterator<Item = Option<&'a str>> {
        let own = value.variable.as_deref();
        let expands = |part: &Part| !matches!(part, Part::Text(_));
        let words = self.script.syntax[value.command].all_words();
        let runs = words.flat_map(move |word| word.parts.split(move |part| !expands(part)));
        let beside = runs.filter(move |run| run.iter().any(|part| part.variable() == own));
        beside.flatten().map(Part::variable).chain([own])
    }
}

impl Masker {
    /// `flags` are those of the step's `RUN`. `trace` is `None` when its script is not known.
    pub fn learn_trace(&mut self, flags: &str, output: Option<&Output>, trace: Option<&Trace>) {
        let mut mounts = Mounts::new(flags);
        let mut roles = FxHashMap::default();
        if let Some(trace) = trace {
            mounts.follow(trace.script);
            let mut by_command = FxHashMap::default();
            for &(id, record) in &trace.records {
                let role = by_command
                    .entry(id)
                    .or_insert_with(|| trace.role(id, &mounts));
                roles.insert(record.trim(), *role);
            }
        }
        let imports = trace.is_some_and(|trace| trace.imports(&mounts));
        let outline = Outline {
            script: trace.map(|trace| trace.script.text()),
            may_start_inside: imports || mounts.are_declared && roles.is_empty(),
            prints_file: trace.is_some_and(|trace| trace.prints_file(&mounts)),
            roles,
        };
        let saw_import =
            output.is_some_and(|output| self.learn_imports(output, &outline, &mut mounts));
        let Some(trace) = trace else { return };
        if imports && !saw_import {
            mounts.add_unset_variables(trace.script);
        }
        mounts.follow(trace.script);
        self.learn_values(trace, &mounts);
        self.learn_unread_records(trace, &mounts);
    }

    fn learn_values(&mut self, trace: &Trace, mounts: &Mounts) {
        let mut secrets = BTreeSet::new();
        for value in trace.values {
            self.learn(&value.text);
            let mut sources = trace.sources(value);
            if sources.any(|source| trace.is_secret(mounts, value.command, source, &value.text)) {
                secrets.insert((value.command, value.text.as_str()));
            }
        }
        let readers: FxHashSet<CommandId> = secrets.iter().map(|(id, _)| *id).collect();
        for (index, (command, secret)) in secrets.into_iter().enumerate() {
            let records = trace.records.iter().take_while(|_| index < MOST_WEIGHED);
            let (own, others): (Vec<_>, Vec<_>) = records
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
    fn learn_unread_records(&mut self, trace: &Trace, mounts: &Mounts) {
        let script = trace.script;
        let read: FxHashSet<CommandId> = trace.values.iter().map(|value| value.command).collect();
        for &(id, record) in trace.records.iter().filter(|(id, _)| !read.contains(id)) {
            let written = script.command_text(id);
            if !written.contains(['$', '`']) {
                continue;
            }
            for word in record
                .split([' ', '\''])
                .filter(|word| !written.contains(word))
            {
                let mut sources = references::names(written).map(Some).chain([None]);
                if sources.any(|source| trace.is_secret(mounts, id, source, word)) {
                    self.learn_secret_in(record, word);
                }
            }
        }
    }
}
