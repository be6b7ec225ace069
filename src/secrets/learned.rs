//! Secret values seen so far, to be found again where nothing marks them.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::bytes::{ByteRange, is_one_of};
use crate::grammar::lists::secrets::values::STOCK_PASSWORDS;
use crate::text::CI_MASK;

/// Bounds memory on hostile input. Secrets past it are still masked where shape or context shows them.
const MAX_BYTES: usize = 1 << 20;
/// From this length a value is masked even inside a longer word.
const UNMISTAKABLE: usize = 16;

#[derive(Default)]
pub struct Learned {
    values: BTreeSet<String>,
    /// Words that a script uses in their everyday sense too.
    pub ordinary: BTreeSet<String>,
    /// Those of the values that stand inside a longer run of base64.
    encoded: BTreeSet<String>,
    bytes: usize,
    /// Built on first use, since most inputs hold no secret.
    searcher: OnceLock<AhoCorasick>,
}

impl Learned {
    pub fn insert(&mut self, written: &str) {
        if !is_distinctive(written) || self.bytes > MAX_BYTES || self.values.contains(written) {
            return;
        }
        let plain = written.replace(r"'\''", "'").replace(r#"'"'"'"#, "'");
        let encoded = in_base64(&plain);
        self.encoded.extend(encoded.clone());
        let spellings = [
            written.to_owned(),
            plain.replace('\'', r"'\''"),
            plain.replace('\'', r#"'"'"'"#),
            plain.replace('"', "\\\""),
            plain.replace('\\', ""),
            percent_encoded(&plain),
            plain,
        ];
        for spelling in spellings
            .into_iter()
            .chain(encoded)
            .filter(|it| is_distinctive(it))
        {
            let length = spelling.len();
            self.bytes += length * usize::from(self.values.insert(spelling));
        }
        self.searcher.take();
    }

    pub fn find(&self, text: &str) -> Vec<ByteRange> {
        if self.values.is_empty() {
            return Vec::new();
        }
        let searcher = self.searcher.get_or_init(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(&self.values)
                .expect("the values are bounded in size")
        });
        let spans = searcher.find_iter(text).map(|found| found.range());
        spans
            .filter(|span| {
                is_whole(text.as_bytes(), span) || self.encoded.contains(&text[span.clone()])
            })
            .filter(|span| !self.ordinary.contains(&text[span.clone()]))
            .collect()
    }
}

/// Masking `admin` or `1234` everywhere would wreck the script, and so give the value away.
pub fn is_distinctive(value: &str) -> bool {
    let bytes = value.as_bytes();
    let is_uniform =
        bytes.iter().all(u8::is_ascii_alphabetic) || bytes.iter().all(u8::is_ascii_digit);
    (if is_uniform { 8 } else { 6 }..=MAX_BYTES / 64).contains(&value.len())
        && !value.contains(['\n', '\r'])
        && !value.contains(CI_MASK)
        && !is_one_of(bytes, STOCK_PASSWORDS)
}

/// A short value counts only as a whole word, and a plain word not as part of a path or a name.
fn is_whole(text: &[u8], span: &ByteRange) -> bool {
    let is_plain_word = text[span.clone()].iter().all(u8::is_ascii_lowercase);
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || is_plain_word && b"/-_.".contains(byte);
    let before = &text[..span.start];
    let follows_flag = matches!(before, [.., b' ', b'-', _] | [.., b'\\', b'n']);
    span.len() >= UNMISTAKABLE
        || (follows_flag || !before.last().is_some_and(joins))
            && !text.get(span.end).is_some_and(joins)
}

/// What a value becomes in the base64 of a longer text, such as `ci:VALUE`, at each of its three
/// alignments. The characters at its ends, which its neighbours share, are left out.
fn in_base64(value: &str) -> [String; 3] {
    [0, 1, 2].map(|shift: usize| {
        let encoded = BASE64_STANDARD.encode(" ".repeat(shift) + value);
        encoded[(shift * 4).div_ceil(3)..(shift + value.len()) * 4 / 3].to_owned()
    })
}

pub fn percent_encoded(value: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    utf8_percent_encode(value, RESERVED).to_string()
}
