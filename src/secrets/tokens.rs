//! Tokens that their issuer marks with a prefix.

use super::bytes::{ByteRange, alphanumeric_or, run_end};
use crate::grammar::lists::secrets::tokens;

/// The prefixes, the fewest characters after one, and what those may hold besides letters and digits.
const FORMATS: &[(&[&str], usize, &[u8])] = &[
    (tokens::GITHUB, 20, b"_"),
    (tokens::SHORT, 16, b""),
    (tokens::LONG, 30, b""),
    (tokens::DASHED, 20, b"_-"),
    (tokens::DOTTED, 30, b"_-."),
    (tokens::BASE64, 30, b"_-+/="),
    (tokens::WEBHOOKS, 30, b"_-/"),
];

/// For each first byte, a bit for each second byte that some prefix has: most words stop here.
const OPENINGS: [u128; 128] = {
    let mut openings = [0; 128];
    let mut format = 0;
    while format < FORMATS.len() {
        let (mut prefixes, ..) = FORMATS[format];
        while let [prefix, rest @ ..] = prefixes {
            let prefix = prefix.as_bytes();
            openings[prefix[0] as usize] |= 1 << prefix[1];
            prefixes = rest;
        }
        format += 1;
    }
    openings
};

pub fn starting_at(text: &[u8], start: usize) -> Option<ByteRange> {
    let &[first @ 0..128, second @ 0..128, ..] = &text[start..] else {
        return None;
    };
    if OPENINGS[usize::from(first)] >> second & 1 == 0 {
        return None;
    }
    FORMATS.iter().find_map(|&(prefixes, length, punctuation)| {
        let opens = |prefix: &&&str| text[start..].starts_with(prefix.as_bytes());
        let body = start + prefixes.iter().find(opens)?.len();
        let fits = alphanumeric_or(punctuation);
        let sample = &text[body..run_end(&text[..text.len().min(body + 64)], body, fits)];
        (sample.len() >= length && !is_a_name(sample)).then(|| start..run_end(text, body, fits))
    })
}

/// Short lower-case words, as in the key type `sk-ecdsa-sha2-nistp256-cert-v01`.
fn is_a_name(body: &[u8]) -> bool {
    !body.iter().any(u8::is_ascii_uppercase)
        && body
            .split(|byte| !byte.is_ascii_alphanumeric())
            .all(|word| word.len() < 12)
}
