//! Secrets that the trace shows and the script does not name, as after `. /run/secrets/env`.

use rustc_hash::FxHashMap;

use super::mounts::Mounts;
use super::{Masker, values};
use crate::log::Output;
use crate::text::sounds_like_error;

/// How a line of the trace stands to the script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It brings in a secret file's variables.
    Import,
    /// It gives a secret to a variable.
    Assigns,
    Other,
}

/// What the script says of its output.
pub struct Outline<'a> {
    pub script: Option<&'a str>,
    /// Of the script's own records.
    pub roles: FxHashMap<&'a str, Role>,
    /// An import may be missing from the lines, or be beyond telling.
    pub may_start_inside: bool,
    pub prints_file: bool,
}

impl Outline<'_> {
    /// For a word of a record that is no command's. Without the script, only its looks can tell.
    fn may_be_secret(&self, word: &str) -> bool {
        !word.trim_end_matches('=').contains('=')
            && !word.starts_with('-')
            && !values::is_harmless(word.as_bytes())
            && self.script.map_or_else(
                || values::looks_generated(word.as_bytes()),
                |script| !script.contains(word),
            )
    }
}

/// The command in a line that `set -x` wrote.
fn record(line: &str) -> Option<&str> {
    let record = line.strip_prefix('+')?.trim_start_matches('+');
    Some(record.strip_prefix(' ')?.trim_start_matches(['+', ' ']))
}

/// The variables that a record sets. dash writes no quotes, so a value runs to the next name.
fn assignments(record: &str) -> Vec<(String, String)> {
    let words = shlex::split(record)
        .filter(|_| record.contains('\''))
        .unwrap_or_else(|| record.split(' ').map(str::to_owned).collect());
    let is_lead = |word: &&String| {
        word.starts_with('-') || ["export", "declare", "readonly", "eval"].contains(&word.as_str())
    };
    let mut found: Vec<(String, String)> = Vec::new();
    for word in words.iter().skip_while(is_lead) {
        let pair = word.split_once('=').filter(|(name, _)| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        });
        match (pair, found.last_mut()) {
            (Some((name, value)), _) => found.push((name.to_owned(), value.to_owned())),
            (None, Some((_, value))) => *value += &format!(" {word}"),
            (None, None) => break,
        }
    }
    found
}

fn is_complaint(line: &str) -> bool {
    let speaker = line.split_once(": ").map(|(speaker, _)| speaker);
    sounds_like_error(line) || speaker.is_some_and(|speaker| speaker.ends_with("sh"))
}

impl Masker {
    /// Learns what is traced between an import and the script's next command, and returns whether
    /// any variable was set there.
    pub(super) fn learn_imports(
        &mut self,
        output: &Output,
        outline: &Outline,
        mounts: &mut Mounts,
    ) -> bool {
        let (mut is_inside, mut goes_on, mut saw_variable) =
            (outline.may_start_inside, false, false);
        for line in output.lines() {
            is_inside |= line.after_gap && outline.may_start_inside;
            let Some(record) = record(line.text) else {
                let text = line.text.trim().trim_end_matches('\'');
                goes_on = goes_on && !is_complaint(text) && !mounts.is_named_in(text);
                // Output and trace can overtake each other, so a printed file may be anywhere.
                let is_printed = outline.prints_file
                    && (!text.contains(' ')
                        || !assignments(text).is_empty()
                        || text.contains("\":"));
                if goes_on
                    || is_printed && !outline.script.is_some_and(|script| script.contains(text))
                {
                    self.learn_secret(text);
                }
                continue;
            };
            let role = outline.roles.get(record.trim()).copied();
            let sources = [". ", "source "]
                .iter()
                .any(|start| record.starts_with(start));
            is_inside = sources && mounts.is_named_in(record)
                || role.map_or(is_inside, |role| role == Role::Import);
            if !is_inside && role != Some(Role::Assigns) {
                goes_on = false;
                continue;
            }
            let assignments = assignments(record);
            // Setting a variable prints nothing, so the lines that follow are the rest of its value.
            let is_open = record.matches('\'').count() % 2 == 1;
            goes_on =
                !assignments.is_empty() && (role.is_some() || is_open || !record.contains(' '));
            if is_inside {
                saw_variable |= !assignments.is_empty();
                for (name, value) in assignments {
                    if !mounts.is_path(&value) {
                        self.learn_secret_in(record, value.trim_start_matches('\''));
                    }
                    mounts.add_variable(&name);
                }
                let words = record.split([' ', '\'']).skip(1).filter(|_| role.is_none());
                for word in words.filter(|word| outline.may_be_secret(word)) {
                    self.learn_secret(word);
                }
            }
        }
        saw_variable
    }
}
