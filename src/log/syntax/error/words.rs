//! Fixed words, matched whatever a wrap or a cut did to them.

use crate::log::syntax::Parsed;

pub const PROCESS_END: &str = "did not complete successfully:";
pub const LEGACY_END: &str = "returned a non-zero code:";

/// The words, with spaces added or lost anywhere: `exit co de:` for `exit code:`.
pub fn words<'a>(words: &'static str) -> impl Fn(&'a str) -> Parsed<'a, ()> {
    move |text| match skip(text, words) {
        (rest, "") => Ok((rest, ())),
        _ => Err(nom::Err::Error(())),
    }
}

/// As much of the words as a cut left, at the end of the text: `exit co...` for `exit code:`.
pub fn cut_words<'a>(words: &'static str) -> impl Fn(&'a str) -> Parsed<'a, ()> {
    move |text| {
        let (rest, _) = skip(text, words);
        match rest.trim_start_matches(['.', '…', '`', ' ', '\r']) {
            "" => Ok(("", ())),
            _ => Err(nom::Err::Error(())),
        }
    }
}

/// What is left of the text and of the words after the start that they share.
fn skip<'a, 'b>(mut text: &'a str, mut words: &'b str) -> (&'a str, &'b str) {
    loop {
        (text, words) = (text.trim_start(), words.trim_start());
        match words.get(..1).and_then(|letter| text.strip_prefix(letter)) {
            Some(rest) => (text, words) = (rest, &words[1..]),
            None => return (text, words),
        }
    }
}
