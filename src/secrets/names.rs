//! What the name of a variable, flag, header or field says about its value.

use super::bytes::{LetterPairs, ends_with_one_of, is_one_of, run_start, starts_with_one_of};
use super::{structures, values};
use crate::grammar::lists::secrets::names as lists;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    /// `PASSWORD`: whatever it holds is secret.
    Certain,
    /// `FOO_KEY`: secret if the value looks generated, or is a structure.
    Possible,
}

impl Secrecy {
    pub fn covers(self, value: &[u8]) -> bool {
        !values::is_harmless(value)
            && (self == Self::Certain
                || structures::opens(value)
                || values::looks_generated(value) && !values::is_key_fingerprint(value))
    }
}

/// Whether a variable, flag or field of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    secrecy(name.as_bytes()).is_some()
}

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    secrecy(name.as_bytes()).is_some_and(|secrecy| secrecy.covers(value.as_bytes()))
}

pub fn secrecy(name: &[u8]) -> Option<Secrecy> {
    if name.starts_with(b"BUNDLE_") && ends_with_one_of(name, lists::GEM_SERVER_ENDINGS) {
        return Some(Secrecy::Certain);
    }
    if !has_secret_stem(name) || name == b"PWD" {
        return None;
    }
    let mut words = words(name);
    words.retain(|word| !word.iter().all(u8::is_ascii_digit));
    words.pop_if(|word| is_one_of(word, lists::FORMS));
    let (&last, rest) = words.split_last()?;
    if is_one_of(last, lists::DESCRIPTIONS)
        || name.starts_with(b"-") && is_one_of(words[0], lists::SWITCHES)
    {
        return None;
    }
    let is_key =
        |kinds| is_one_of(last, &["key"]) && rest.iter().any(|word| is_one_of(word, kinds));
    let secret_word = |word: &&[u8]| ends_with_one_of(without_digits(word), lists::SECRET_ENDINGS);
    if words.iter().any(secret_word)
        || ends_with_one_of(without_digits(last), lists::SECRET_LAST_ENDINGS)
            && !is_one_of(last, lists::LOOKALIKES)
        || is_key(lists::SECRET_KEYS)
        || name.ends_with(b"_auth")
    {
        Some(Secrecy::Certain)
    } else {
        (is_one_of(last, lists::POSSIBLE_LAST_WORDS) && !is_key(lists::PUBLIC_KEYS))
            .then_some(Secrecy::Possible)
    }
}

/// Turns away nearly every name before the longer lists are read.
fn has_secret_stem(name: &[u8]) -> bool {
    static STARTS: LetterPairs = LetterPairs::NONE.and_starts(lists::STEMS);
    let rests = (0..name.len()).map(|at| &name[at..]);
    let mut rests = rests.filter(|rest| STARTS.has(rest.first_chunk()));
    rests.any(|rest| starts_with_one_of(&rest.to_ascii_lowercase(), lists::STEMS))
}

/// Splits at punctuation and at the humps of `camelCase`.
fn words(name: &[u8]) -> Vec<&[u8]> {
    name.split(|byte| !byte.is_ascii_alphanumeric())
        .flat_map(|part| part.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())))
        .collect()
}

fn without_digits(word: &[u8]) -> &[u8] {
    &word[..run_start(word, word.len(), |byte| byte.is_ascii_digit())]
}
