//! Text with wildcards. Cheap to build, since every run builds a few hundred and uses each briefly.

use serde::Deserialize;

/// Stands for text that is not known, in a pattern or in a word that the shell will expand.
pub const UNKNOWN: char = '\u{1}';
const DIGITS: char = '\u{2}';

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    text: String,
    /// The length of the fixed text at the front.
    head: usize,
    /// The length of the fixed text at the end.
    tail: usize,
}

/// Reads the notation of `grammar/tools`: `*`, `#` and `\`.
impl From<String> for Pattern {
    fn from(notation: String) -> Self {
        let (mut bytes, mut is_escaped) = (notation.into_bytes(), false);
        bytes.retain_mut(|byte| {
            match *byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = true,
                b'*' => *byte = UNKNOWN as u8,
                b'#' => *byte = DIGITS as u8,
                _ => {}
            }
            !is_escaped
        });
        Self::new(&String::from_utf8_lossy(&bytes))
    }
}

/// A set of bytes with a constant-time test, for splitting lines into words.
pub struct ByteSet([bool; 256]);

impl ByteSet {
    pub const fn of(mut bytes: &[u8]) -> Self {
        let mut set = [false; 256];
        while let [byte, rest @ ..] = bytes {
            (set[*byte as usize], bytes) = (true, rest);
        }
        Self(set)
    }

    pub const fn and_non_ascii(mut self) -> Self {
        let mut byte = 128;
        while byte < 256 {
            (self.0[byte], byte) = (true, byte + 1);
        }
        self
    }

    pub const fn has(&self, byte: u8) -> bool {
        self.0[byte as usize]
    }
}

/// Trims a line and makes each run of white space one space, which is how patterns see it.
pub fn tidy(line: &str) -> std::borrow::Cow<'_, str> {
    let line = line.trim_ascii();
    let bytes = line.as_bytes();
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    // No early exit, so that the loop is vectorised.
    let is_untidy = pairs.fold(false, |found, (&byte, &next)| {
        found | (byte == b' ') & (next == b' ') | matches!(byte, b'\t'..=b'\r')
    });
    if is_untidy {
        Vec::from_iter(line.split_ascii_whitespace())
            .join(" ")
            .into()
    } else {
        line.into()
    }
}

impl Pattern {
    /// Everything but [`UNKNOWN`] is literal.
    pub fn new(text: &str) -> Self {
        let text = tidy(text).into_owned();
        let is_wildcard = |byte: u8| byte == UNKNOWN as u8 || byte == DIGITS as u8;
        let head = text.bytes().position(is_wildcard);
        let tail = text.bytes().rev().position(is_wildcard);
        Self {
            head: head.unwrap_or(text.len()),
            tail: tail.unwrap_or(text.len()),
            text,
        }
    }

    /// The fixed text before the first wildcard.
    pub fn head(&self) -> &str {
        &self.text[..self.head]
    }

    /// The longest run of fixed text, which any match must contain.
    pub fn longest_literal(&self) -> &str {
        self.text
            .split([UNKNOWN, DIGITS])
            .max_by_key(|literal| literal.len())
            .unwrap_or_default()
    }

    pub fn is_literal(&self) -> bool {
        self.head == self.text.len()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.may_match(text) && self.captures(text, |_| {})
    }

    /// Whether the text has the pattern's fixed ends.
    pub fn may_match(&self, text: &str) -> bool {
        let (pattern, bytes) = (self.text.as_bytes(), text.as_bytes());
        // Most candidates differ within a byte or two, which is cheaper to see here than in `memcmp`.
        let same = |(one, other): (&u8, &u8)| one == other;
        let from_end = pattern.iter().rev().zip(bytes.iter().rev());
        bytes.len() >= self.head.max(self.tail)
            && pattern[..self.head].iter().zip(bytes).all(same)
            && from_end.take(self.tail).all(same)
    }

    /// Like [`Self::matches`], and passes on what each wildcard stands for, as short as it can be.
    pub fn captures<'a>(&self, text: &'a str, mut each: impl FnMut(&'a str)) -> bool {
        let mut segments = self.text.split(UNKNOWN).peekable();
        let Some(mut rest) = segments.next().and_then(|first| strip_segment(text, first)) else {
            return false;
        };
        while let Some(segment) = segments.next() {
            let is_last = segments.peek().is_none();
            let found = if is_last && !segment.contains(DIGITS) {
                rest.strip_suffix(segment)
                    .map(|skipped| (skipped.len(), ""))
            } else {
                let lead = segment.bytes().next();
                let starts = rest.bytes().enumerate().filter(|&(_, byte)| {
                    lead.is_none_or(|lead| {
                        lead == byte || lead == DIGITS as u8 && byte.is_ascii_digit()
                    })
                });
                let mut ends = starts
                    .filter_map(|(at, _)| Some((at, strip_segment(rest.get(at..)?, segment)?)));
                ends.find(|(_, after)| !is_last || after.is_empty())
                    .or(segment.is_empty().then_some((0, rest)))
            };
            let Some((skipped, after)) = found else {
                return false;
            };
            each(&rest[..skipped]);
            rest = after;
        }
        rest.is_empty()
    }
}

fn strip_segment<'a>(text: &'a str, segment: &str) -> Option<&'a str> {
    let mut literals = segment.split(DIGITS);
    let rest = text.strip_prefix(literals.next()?)?;
    literals.try_fold(rest, |rest, literal| {
        let after = rest.trim_start_matches(|character: char| character.is_ascii_digit());
        after
            .strip_prefix(literal)
            .filter(|_| after.len() < rest.len())
    })
}
