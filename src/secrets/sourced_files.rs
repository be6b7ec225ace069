//! Secrets that the output shows and the script does not name: the variables that
//! `. /run/secrets/env` sets, the further lines of a value, and a file that `cat` prints.

use rustc_hash::FxHashMap;

use super::flow::SecretFlow;
use super::masker::Masker;
use super::trace::TracedScript;
use super::{names, values};
use crate::log::Output;
use crate::shell::xtrace::TraceLine;
use crate::shell::{Builtin, message, references};
use crate::text::sounds_like_error;

/// What one of the script's own commands does with a mounted secret.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SecretUse {
    Sources,
    Assigns,
    Reads,
    Nothing,
}

/// Whether the lines after a record are the rest of a secret in it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Continuation {
    No,
    /// bash and ash leave a quote open: `+ KEY='first line`.
    UntilQuote,
    /// dash writes no quotes.
    UntilComplaint,
}

/// Reads a step's output from top to bottom.
pub struct OutputWalk<'a> {
    masker: &'a mut Masker,
    flow: &'a mut SecretFlow,
    /// `None` when the script is not known.
    trace: Option<&'a TracedScript<'a>>,
    uses: FxHashMap<&'a str, SecretUse>,
    is_in_sourced_file: bool,
    saw_sourced_variable: bool,
    continuation: Continuation,
}

impl<'a> OutputWalk<'a> {
    pub fn new(
        masker: &'a mut Masker,
        flow: &'a mut SecretFlow,
        trace: Option<&'a TracedScript>,
    ) -> Self {
        let mut uses = FxHashMap::default();
        if let Some(trace) = trace {
            let script = trace.script;
            for &(id, record) in &trace.records {
                let secret_use = match script.syntax[id].assigned().next() {
                    _ if !flow.readers.contains(&id) => SecretUse::Nothing,
                    _ if flow.is_sourced_by(script, id) => SecretUse::Sources,
                    Some(_) => SecretUse::Assigns,
                    None => SecretUse::Reads,
                };
                uses.insert(record.trim(), secret_use);
            }
        }
        Self {
            masker,
            flow,
            trace,
            uses,
            is_in_sourced_file: false,
            saw_sourced_variable: false,
            continuation: Continuation::No,
        }
    }

    pub fn learn(mut self, output: &Output) {
        let script = self.trace.map(|trace| trace.script);
        let sources = script.is_some_and(|script| {
            let mut readers = self.flow.readers.iter();
            readers.any(|&id| self.flow.is_sourced_by(script, id))
        });
        // The record `+ . /run/secrets/env` can be lost in a gap, or come before `set -x`. A script
        // that the step only calls may source a file of any name.
        let may_be_unseen = sources || self.flow.has_mount && self.uses.is_empty();
        self.is_in_sourced_file = may_be_unseen;
        for line in output.lines() {
            self.is_in_sourced_file |= line.after_gap && may_be_unseen;
            match TraceLine::parse(line.text).filter(|record| !record.command.is_empty()) {
                Some(record) => self.record(record.command),
                None => self.plain_line(line.text),
            }
        }
        if let Some(script) = script.filter(|_| sources && !self.saw_sourced_variable) {
            self.flow.add_unset_variables(script);
        }
    }

    fn is_literal(&self, text: &str) -> bool {
        self.trace.is_some_and(|trace| trace.is_literal(text))
    }

    fn plain_line(&mut self, line: &str) {
        if self.continuation == Continuation::No && !self.flow.prints_file {
            return;
        }
        let text = line.trim().trim_end_matches('\'');
        let is_message = message::parse(text).is_some()
            || (sounds_like_error(text) || self.flow.is_named_in(text)) && !is_data(text);
        let goes_on = self.continuation != Continuation::No && !is_message;
        // Output and trace can overtake each other, so a printed file may be anywhere.
        let is_printed = self.flow.prints_file && (is_data(text) || !text.contains(' '));
        if (goes_on || is_printed) && !self.is_literal(text) {
            self.masker.learn_secret(text);
        }
        match self.continuation {
            Continuation::UntilQuote if !has_open_quote(line) => {}
            Continuation::UntilComplaint if !is_message && line != "}" => {}
            _ => self.continuation = Continuation::No,
        }
    }

    fn record(&mut self, record: &str) {
        let secret_use = self.uses.get(record.trim()).copied();
        let program = record.split(' ').next().and_then(Builtin::named);
        self.is_in_sourced_file = program == Some(Builtin::Source) && self.flow.is_named_in(record)
            || secret_use.map_or(self.is_in_sourced_file, |it| it == SecretUse::Sources);
        let assignments = assignments(record);
        let sets_mounted = !assignments.is_empty()
            && (self.is_in_sourced_file || secret_use == Some(SecretUse::Assigns));
        let holds_secret = sets_mounted
            || secret_use.is_some_and(|it| it != SecretUse::Nothing)
            || assignments.last().is_some_and(|(name, _)| {
                self.flow.variables.contains(name) || names::is_secret_name(name)
            });
        // Setting a variable prints nothing, so the lines that follow are the rest of its value.
        let is_silent = sets_mounted && (secret_use.is_some() || !record.contains(' '));
        self.continuation = match holds_secret {
            true if has_open_quote(record) => Continuation::UntilQuote,
            true if is_silent || record.ends_with('{') => Continuation::UntilComplaint,
            _ => Continuation::No,
        };
        if !self.is_in_sourced_file {
            return;
        }
        self.saw_sourced_variable |= !assignments.is_empty();
        for (name, value) in assignments {
            if !self.flow.is_path(&value) && !self.is_literal(&value) {
                self.masker.learn_secret_in(record, &value);
            }
            self.flow.variables.insert(name);
        }
        for word in record.split([' ', '\'']).skip(1) {
            if secret_use.is_none() && self.may_be_secret(word) {
                self.masker.learn_secret(word);
            }
        }
    }

    /// For an argument in a sourced file. Without the script, only its looks can tell.
    fn may_be_secret(&self, word: &str) -> bool {
        !word.trim_end_matches('=').contains('=')
            && !word.starts_with('-')
            && !values::is_harmless(word.as_bytes())
            && !self.is_literal(word)
            && (self.trace.is_some() || values::looks_generated(word.as_bytes()))
    }
}

/// A line of an env file, or of JSON.
fn is_data(line: &str) -> bool {
    line.contains("\":") || !assignments(line).is_empty()
}

/// bash writes a quote inside quotes as `'\''`, and ash as `'"'"'`.
fn has_open_quote(line: &str) -> bool {
    let inner = line.matches(r"'\''").count() + line.matches(r#"'"'"'"#).count();
    (line.matches('\'').count() - inner) % 2 == 1
}

/// The variables that a record sets. dash writes no quotes, so a value runs to the next name.
fn assignments(record: &str) -> Vec<(String, String)> {
    if !record.contains('=') {
        return Vec::new();
    }
    // bash opens a quote before a word or a value. Any other is an apostrophe in dash's record.
    let is_open = record.contains("='") || record.contains(" '");
    let closed = || shlex::split(&format!("{record}'")).filter(|_| is_open);
    let quoted = shlex::split(record).filter(|_| record.contains('\''));
    let words = quoted.or_else(closed);
    let words = words.unwrap_or_else(|| record.split(' ').map(str::to_owned).collect());
    let is_lead = |word: &&String| {
        word.starts_with('-')
            || Builtin::named(word).is_some_and(|it| it.declares() || it == Builtin::Eval)
    };
    let mut found: Vec<(String, String)> = Vec::new();
    for word in words.iter().skip_while(is_lead) {
        let (name, rest) = references::split_name(word);
        let value = rest.strip_prefix('=').filter(|_| !name.is_empty());
        match (value, found.last_mut()) {
            (Some(value), _) => found.push((name.to_owned(), value.to_owned())),
            (None, Some((_, value))) => *value += &format!(" {word}"),
            (None, None) => break,
        }
    }
    found
}
