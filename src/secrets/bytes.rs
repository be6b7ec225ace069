//! Small steps through text, which the rules share.

pub type ByteRange = std::ops::Range<usize>;

/// Where the bytes from `from` stop being accepted.
pub fn run_end(text: &[u8], from: usize, accept: impl Fn(u8) -> bool) -> usize {
    let after = text[from..].iter();
    from + after.take_while(|&&byte| accept(byte)).count()
}

/// Where the accepted bytes before `end` start, looking back no further than any real name or indent.
pub fn run_start(text: &[u8], end: usize, accept: impl Fn(u8) -> bool) -> usize {
    let before = text[..end].iter().rev().take(100);
    end - before.take_while(|&&byte| accept(byte)).count()
}

/// Where `value` stands with no letter or digit against it.
pub fn whole_matches<'a>(text: &'a str, value: &'a str) -> impl Iterator<Item = ByteRange> {
    let spans = text.match_indices(value);
    let spans = spans.map(|(start, value)| start..start + value.len());
    spans.filter(|span| {
        !text[..span.start].ends_with(char::is_alphanumeric)
            && !text[span.end..].starts_with(char::is_alphanumeric)
    })
}

pub fn alphanumeric_or(others: &[u8]) -> impl Fn(u8) -> bool + Copy {
    move |byte| byte.is_ascii_alphanumeric() || others.contains(&byte)
}

pub fn alphabetic_or(others: &[u8]) -> impl Fn(u8) -> bool {
    move |byte| byte.is_ascii_alphabetic() || others.contains(&byte)
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

pub fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'')
}

/// In any case.
pub fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter()
        .any(|entry| entry.as_bytes().eq_ignore_ascii_case(word))
}

pub fn starts_with_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|start| word.starts_with(start.as_bytes()))
}

pub fn ends_with_one_of(word: &[u8], list: &[&str]) -> bool {
    let last = |length| &word[word.len().saturating_sub(length)..];
    list.iter()
        .any(|ending| last(ending.len()).eq_ignore_ascii_case(ending.as_bytes()))
}

/// The first two letters of some words, or their last two, in any case. Every word of a log is
/// offered to the rules, and this turns most away before a list is read.
#[derive(Clone, Copy)]
pub struct LetterPairs([u32; 32]);

impl LetterPairs {
    pub const NONE: Self = Self([0; 32]);

    pub const fn and_starts(self, words: &[&str]) -> Self {
        self.and(words, false)
    }

    pub const fn and_ends(self, words: &[&str]) -> Self {
        self.and(words, true)
    }

    const fn and(mut self, mut words: &[&str], at_end: bool) -> Self {
        while let [word, rest @ ..] = words {
            let (word, at) = (word.as_bytes(), if at_end { word.len() - 2 } else { 0 });
            self.0[word[at] as usize % 32] |= 1 << (word[at + 1] % 32);
            words = rest;
        }
        self
    }

    pub fn has(&self, pair: Option<&[u8; 2]>) -> bool {
        pair.is_some_and(|&[first, second]| {
            self.0[usize::from(first % 32)] >> (second % 32) & 1 == 1
        })
    }
}
