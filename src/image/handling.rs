//! What a command does to a script file that is already in the container.

use crate::grammar::lists::project::{IN_PLACE_EDITORS, REPLACERS, REWRITERS};
use crate::text::{UNKNOWN, base_name, fits_glob, resolved};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Handling {
    Rewrites,
    Replaces,
}

impl Handling {
    /// `files` are the command's redirections, and `folder` is where it runs.
    pub fn of(words: &[String], files: &[String], folder: &str, path: &str) -> Option<Self> {
        let program = base_name(words.first()?);
        // An unseen `cd` can have come first, so the name alone counts.
        let may_name = |word: &String| {
            word.contains(['/', '.'])
                && fits_glob(&base_name(word).replace(UNKNOWN, "*"), base_name(path))
                || word == base_name(path)
        };
        let edits_in_place = IN_PLACE_EDITORS.contains(&program)
            && words
                .iter()
                .any(|it| it.starts_with('-') && it.contains('i'))
            && !words.iter().any(|it| it.contains("\\r"));
        let is_redirected = files.iter().any(|it| resolved(folder, it) == path);
        if REPLACERS.contains(&program) && resolved(folder, words.last()?) == path {
            return Some(Self::Replaces);
        }
        let is_operand =
            (edits_in_place || REWRITERS.contains(&program)) && words[1..].iter().any(may_name);
        (is_operand || is_redirected).then_some(Self::Rewrites)
    }
}
