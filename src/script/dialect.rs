//! Whether a script is written for bash.

use super::model::Script;
use crate::shell::references::split_name;
use crate::shell::syntax::{Command, Word};

impl Script {
    pub fn has_bash_syntax(&self) -> bool {
        let mut words = self.syntax.commands.iter().flat_map(Command::all_words);
        let is_for_bash = |word: &Word| {
            let mut expansions = self.slice(word.span).split("${").skip(1);
            word.literal() == Some("==") || expansions.any(is_bash_expansion)
        };
        // The tree does not keep how a redirection, an array or a function was spelt.
        let is_spelt = |text: &str| {
            ["<<<", "=(", "<(", "function "]
                .iter()
                .any(|it| text.contains(it))
        };
        words.any(is_for_bash) || self.texts().any(is_spelt)
    }
}

/// `${a/b/c}`, `${a:1}`, `${a^^}`, `${a[0]}` or `${!a}`, given what follows the `${`.
fn is_bash_expansion(inside: &str) -> bool {
    let (_, operation) = split_name(inside);
    let slice = operation.strip_prefix(':');
    operation.starts_with(['/', '^', ',', '[', '!'])
        || slice.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || c == ':'))
}
