//! Variables in the text of an instruction: declared, filled in, or read back off a step's name.

use std::collections::BTreeMap;

use super::keyword::Keyword;
use super::parse::{Instruction, quoted_words};
use crate::shell::references::{Piece, pieces};
use crate::shell::xtrace::squeeze;
use crate::text::{CI_MASK, Pattern, UNKNOWN, tidy};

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

/// Replaces `$name` and `${name}` where the value is known.
pub fn substitute(text: &str, variables: &Variables) -> String {
    substitute_with(text, |name| variables.get(name).map(String::as_str))
}

pub(super) fn substitute_with<'a>(text: &str, value: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut result = String::new();
    for piece in pieces(text) {
        let fits = |value: &&str| result.len() + value.len() <= MAX_VALUE_BYTES;
        let value = piece.variable.and_then(&value).filter(fits);
        result.push_str(value.unwrap_or(piece.text));
    }
    result
}

/// A step's name loses escaping backslashes, and a paste can lose spaces.
pub(super) fn folded(text: &str) -> String {
    squeeze(&tidy(text)).to_ascii_lowercase()
}

/// Matches each [folded] name that some values of its variables turn an instruction into.
pub(super) fn outline(written: &str) -> Pattern {
    let outline = pieces(written).map(|piece| match piece.expands {
        true => UNKNOWN.to_string(),
        false => folded(piece.text),
    });
    Pattern::new(&outline.collect::<String>())
}

/// Reads values off a step's name, which is the instruction with its variables substituted.
pub fn from_step_name(written: &str, name: &str) -> Variables {
    let [written, name] = [written, name].map(|text| tidy(&text.replace('\\', "")).into_owned());
    let pieces: Vec<Piece> = pieces(&written).collect();
    let mut variables = Variables::new();
    let opening = pieces.first().filter(|first| !first.expands);
    let Some(start) = name.find(opening.map_or("", |first| first.text)) else {
        return variables;
    };
    let mut rest = &name[start..];
    for (index, piece) in pieces.iter().enumerate() {
        if let Some(after) = rest.strip_prefix(piece.text) {
            rest = after;
            continue;
        }
        let comes_next = |text: &str| !text.is_empty() && rest.starts_with(text);
        let end = match pieces.get(index + 1) {
            _ if !piece.expands => None,
            None => Some(rest.len()),
            Some(next) if next.expands => Some(0),
            // An empty value leaves one space where the script has two.
            Some(next) if next.text.strip_prefix(' ').is_some_and(comes_next) => {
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
        if let Some(variable) = piece.variable
            && stands_alone
            && !value.contains(CI_MASK)
        {
            variables.entry(variable.into()).or_insert(value.into());
        }
        rest = after;
    }
    variables
}
