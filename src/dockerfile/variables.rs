//! The values of ARG and ENV variables, from a Dockerfile or from a step's name.

use super::keyword::Keyword;
use crate::text::CI_MASK;
use std::collections::BTreeMap;

use super::parse::{Dockerfile, Instruction, quoted_words};
use crate::shell::references::{Piece, pieces};
use crate::text::{Pattern, UNKNOWN};

pub type Variables = BTreeMap<String, String>;

/// Values grow by repetition: `ENV a=$a$a`.
const MAX_VALUE_BYTES: usize = 4096;

impl Instruction {
    /// The variables that an `ARG` or `ENV` declares, with their values as written less quotes.
    pub fn declarations(&self) -> Vec<(String, Option<String>)> {
        let text = &self.arguments.text;
        let unquoted = |value: &str| value.trim().replace(['"', '\''], "");
        match (self.keyword, text.split_once(char::is_whitespace)) {
            (Keyword::Env, Some((name, value))) if !name.contains('=') => {
                vec![(name.to_owned(), Some(unquoted(value)))]
            }
            (Keyword::Env | Keyword::Arg, _) => quoted_words(text)
                .map(|word| match text[word.clone()].split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(unquoted(value))),
                    None => (text[word].to_owned(), None),
                })
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl Dockerfile {
    /// The variable is an `ARG` before the first `FROM` or in another stage, but not in this one.
    pub fn is_out_of_scope(&self, name: &str, index: usize) -> bool {
        let declares = |instruction: &Instruction| {
            instruction
                .declarations()
                .iter()
                .any(|(declared, _)| declared == name)
        };
        self.instructions
            .iter()
            .any(|instruction| instruction.keyword == Keyword::Arg && declares(instruction))
            && !self
                .ancestry(index)
                .into_iter()
                .any(|instruction| instruction.stage.is_some() && declares(instruction))
    }

    /// The variables in scope at an instruction. `arguments` are the build's `--build-arg` values.
    pub fn variables_at(&self, index: usize, arguments: &[(String, String)]) -> Variables {
        let mut variables = Variables::new();
        for instruction in self.ancestry(index) {
            for (name, value) in instruction.declarations() {
                let given = arguments.iter().rfind(|(argument, _)| {
                    instruction.keyword == Keyword::Arg && *argument == name
                });
                if let Some(value) = given
                    .map(|(_, value)| value.clone())
                    .or_else(|| Some(substitute(&value?, &variables)))
                {
                    variables.insert(name, value);
                }
            }
        }
        variables
    }
}

/// Replaces `$name` and `${name}` where the value is known.
pub fn substitute(text: &str, variables: &Variables) -> String {
    let mut result = String::new();
    for piece in pieces(text) {
        let value = piece
            .variable
            .and_then(|name| variables.get(name))
            .filter(|_| result.len() < MAX_VALUE_BYTES);
        result.push_str(value.map_or(piece.text, String::as_str));
    }
    result
}

/// A step's name loses escaping backslashes, and a paste can lose spaces.
fn tidy(text: &str) -> String {
    text.replace('\\', "")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Whether some values of its variables turn an instruction into this step name.
pub(super) fn can_be_named(written: &str, name: &str) -> bool {
    let squeezed = |text: &str| {
        text.replace(['\\', ' ', '\t', '\r', '\n', '"', '\''], "")
            .to_ascii_lowercase()
    };
    let outline: String = pieces(written)
        .map(|piece| {
            if piece.expands {
                UNKNOWN.to_string()
            } else {
                squeezed(piece.text)
            }
        })
        .collect();
    Pattern::new(&outline).matches(&squeezed(name))
}

/// Reads values off a step's name, which is the instruction with its variables substituted.
pub fn from_step_name(written: &str, name: &str) -> Variables {
    let (written, name) = (tidy(written), tidy(name));
    let pieces: Vec<Piece> = pieces(&written).collect();
    let mut variables = Variables::new();
    let Some(start) = name.find(
        pieces
            .first()
            .filter(|first| !first.expands)
            .map_or("", |first| first.text),
    ) else {
        return variables;
    };
    let mut rest = &name[start..];
    for (index, piece) in pieces.iter().enumerate() {
        if let Some(after) = rest.strip_prefix(piece.text) {
            rest = after;
            continue;
        }
        let end = match pieces.get(index + 1) {
            _ if !piece.expands => None,
            None => Some(rest.len()),
            Some(next) if next.expands => Some(0),
            // An empty value leaves one space where the script has two.
            Some(next)
                if next
                    .text
                    .strip_prefix(' ')
                    .is_some_and(|text| !text.is_empty() && rest.starts_with(text)) =>
            {
                rest = &name[(name.len() - rest.len()).saturating_sub(1)..];
                Some(0)
            }
            Some(next) => rest.find(next.text),
        };
        let Some((value, after)) = end.and_then(|end| rest.split_at_checked(end)) else {
            break;
        };
        let stands_alone = [index.wrapping_sub(1), index + 1]
            .iter()
            .all(|&beside| pieces.get(beside).is_none_or(|piece| !piece.expands));
        if let Some(variable) = piece
            .variable
            .filter(|_| stands_alone && !value.contains(CI_MASK))
        {
            variables
                .entry(variable.to_owned())
                .or_insert_with(|| value.to_owned());
        }
        rest = after;
    }
    variables
}
