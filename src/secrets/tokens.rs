//! Tokens that their issuer marks with a prefix.

use super::bytes::{ByteRange, run_end};
use crate::grammar::lists::secrets::tokens;

struct TokenFormat {
    prefixes: &'static [&'static str],
    /// The fewest characters after the prefix.
    length: usize,
    /// What those may hold besides letters and digits.
    punctuation: &'static [u8],
}

const fn format(
    prefixes: &'static [&str],
    length: usize,
    punctuation: &'static [u8],
) -> TokenFormat {
    TokenFormat {
        prefixes,
        length,
        punctuation,
    }
}

const FORMATS: &[TokenFormat] = &[
    format(tokens::GITHUB, 20, b"_"),
    format(tokens::SHORT, 16, b""),
    format(tokens::LONG, 30, b""),
    format(tokens::DASHED, 20, b"_-"),
    format(tokens::DOTTED, 30, b"_-."),
    format(tokens::BASE64, 30, b"_-+/="),
    format(tokens::WEBHOOKS, 30, b"_-/"),
];

/// For each first byte, a bit for each second byte that some prefix has: most words stop here.
const OPENINGS: [u128; 128] = {
    let mut openings = [0; 128];
    let mut format = 0;
    while format < FORMATS.len() {
        let mut index = 0;
        while index < FORMATS[format].prefixes.len() {
            let prefix = FORMATS[format].prefixes[index].as_bytes();
            openings[prefix[0] as usize] |= 1 << prefix[1];
            index += 1;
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
    FORMATS.iter().find_map(|format| {
        let prefix = format
            .prefixes
            .iter()
            .find(|prefix| text[start..].starts_with(prefix.as_bytes()))?;
        let body = start + prefix.len();
        let fits = |byte: u8| byte.is_ascii_alphanumeric() || format.punctuation.contains(&byte);
        let sample = &text[body..run_end(&text[..text.len().min(body + 64)], body, fits)];
        (sample.len() >= format.length && !is_a_name(sample))
            .then(|| start..run_end(text, body, fits))
    })
}

/// Short lower-case words, as in the key type `sk-ecdsa-sha2-nistp256-cert-v01`.
fn is_a_name(body: &[u8]) -> bool {
    !body.iter().any(u8::is_ascii_uppercase)
        && body
            .split(|byte| !byte.is_ascii_alphanumeric())
            .all(|word| word.len() < 12)
}
