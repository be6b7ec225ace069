//! Finds `$name` and `${...}` in text that has no syntax tree: an instruction, or a heredoc's body.

/// A run of fixed text, or one reference.
pub struct Piece<'a> {
    pub text: &'a str,
    pub expands: bool,
    /// Absent for `${name:-default}` and the like, whose result is not the value.
    pub variable: Option<&'a str>,
}

/// The name that a text starts with, and the rest.
pub fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()))
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Every variable that a text reads, however deep: `${a:-$(b "$c")}` reads `a` and `c`.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let references = text.split('$').skip(1);
    references
        .map(|rest| split_name(rest.trim_start_matches(['{', '#', '!'])).0)
        .filter(|name| !name.is_empty())
}

pub fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let here = reference_length(text);
        let next = || {
            text.match_indices('$')
                .map(|(at, _)| at)
                .find(|&at| at > 0 && reference_length(&text[at..]).is_some())
        };
        let (piece, rest) = text.split_at(here.or_else(next).unwrap_or(text.len()));
        text = rest;
        let variable = here
            .map(|_| piece.trim_matches(['$', '{', '}']))
            .filter(|name| name.chars().all(is_in_name));
        (!piece.is_empty()).then_some(Piece {
            text: piece,
            expands: here.is_some(),
            variable,
        })
    })
}

fn reference_length(text: &str) -> Option<usize> {
    match text.strip_prefix('$')? {
        braced if braced.starts_with('{') => braced.find('}').map(|close| close + 2),
        bare => Some(split_name(bare).0.len() + 1).filter(|&length| length > 1),
    }
}
