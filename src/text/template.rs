//! Patterns that capture named values. `grammar/causes/README.md` has the notation.
//!
//! They are matched straight from their notation, so there is nothing to compile.

const QUOTES: [char; 7] = ['\'', '"', '`', '‘', '’', '“', '”'];
/// Wildcards backtrack, so a line that is made to be slow is given up on.
const MAX_STEPS: u32 = 4000;

/// What the names in a template stand for.
pub type Values<'a> = Vec<(&'a str, &'a str)>;

pub fn value<'a>(values: &Values<'a>, name: &str) -> Option<&'a str> {
    let found = values.iter().find(|(own, _)| *own == name);
    found.map(|&(_, value)| value)
}

/// A Bloom filter of the pairs of neighbouring bytes in a text. It rules out nearly every
/// template for a line in a few instructions.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pairs([u64; 4]);

impl Pairs {
    pub fn of(text: &str) -> Self {
        let mut pairs = Self::default();
        pairs.add(text);
        pairs
    }

    fn add(&mut self, text: &str) {
        for pair in text.as_bytes().windows(2) {
            let bit = pair[0].wrapping_mul(37).wrapping_add(pair[1]);
            self.0[usize::from(bit / 64)] |= 1 << (bit % 64);
        }
    }

    fn includes(&self, other: &Self) -> bool {
        let missing = self.0.iter().zip(other.0).map(|(own, its)| its & !own);
        missing.fold(0, |all, bits| all | bits) == 0
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Template<'a> {
    notation: &'a str,
    pairs: Pairs,
    longest_literal: &'a str,
    /// How much fixed text it has. Of two that match, the one with more knows the line better.
    pub fixed_bytes: usize,
}

impl<'a> Template<'a> {
    pub fn new(notation: &'a str) -> Self {
        let unnamed = notation.split('}').filter_map(|it| it.split('{').next());
        let (mut pairs, mut longest_literal, mut fixed_bytes) = (Pairs::default(), "", 0);
        for literal in unnamed.flat_map(|text| text.split(['*', '#', '\'', '\\'])) {
            pairs.add(literal);
            fixed_bytes += literal.len();
            longest_literal = std::cmp::max_by_key(longest_literal, literal, |it| it.len());
        }
        Self {
            notation,
            pairs,
            longest_literal,
            fixed_bytes,
        }
    }

    /// `pairs` are those of `text`, the whole of which must match.
    #[inline]
    pub fn captures(&self, text: &'a str, pairs: &Pairs) -> Option<Values<'a>> {
        if !pairs.includes(&self.pairs) || !text.contains(self.longest_literal) {
            return None;
        }
        let mut search = Search {
            text,
            values: Vec::new(),
            steps: 0,
        };
        search.matches(self.notation, 0).then_some(search.values)
    }
}

struct Search<'a> {
    text: &'a str,
    values: Values<'a>,
    steps: u32,
}

impl<'a> Search<'a> {
    /// Whether the text from `at` on is what the notation describes.
    fn matches(&mut self, notation: &'a str, mut at: usize) -> bool {
        self.steps += 1;
        let mut signs = notation.chars();
        while let Some(sign) = signs.next().filter(|_| self.steps < MAX_STEPS) {
            let (rest, after) = (&self.text[at..], signs.as_str());
            let remaining = match sign {
                '*' if after.is_empty() => return true,
                '*' => {
                    return (rest.char_indices()).any(|(skip, _)| self.matches(after, at + skip));
                }
                '{' => return self.capture(after, at),
                '#' => (rest.strip_prefix(is_digit)).map(|it| it.trim_start_matches(is_digit)),
                '\'' => rest.strip_prefix(QUOTES),
                '\\' => signs.next().and_then(|literal| rest.strip_prefix(literal)),
                literal => rest.strip_prefix(literal),
            };
            let Some(remaining) = remaining else {
                return false;
            };
            at = self.text.len() - remaining.len();
        }
        at == self.text.len() && self.steps < MAX_STEPS
    }

    /// `notation` starts just after a `{`.
    fn capture(&mut self, notation: &'a str, start: usize) -> bool {
        let (name, after) = notation.split_once('}').unwrap_or((notation, ""));
        let text = self.text;
        let is_closing_quote = |next| after.starts_with('\'') && QUOTES.contains(&next);
        let length = text[start..].find(|next| !can_hold(name, next) || is_closing_quote(next));
        let longest = length.map_or(text.len(), |length| start + length);
        // Nothing marks the end of a word that `*` follows, so it is taken whole.
        let shortest = if after.starts_with('*') { longest } else { 0 };
        let is_whole = |&end: &usize| is_between_words(text, start) && is_between_words(text, end);
        let mut ends = (shortest.max(start + 1)..=longest).filter(is_whole);
        let Some(end) = ends.find(|&end| self.matches(after, end)) else {
            return false;
        };
        let value = &text[start..end];
        let bare = value.trim_end_matches(['.', ',', ':', ';']);
        // Where the pattern does not say what ends a value, it may be the sentence.
        let is_open = after.is_empty() || after.starts_with('*');
        let value = if is_open && !bare.is_empty() {
            bare
        } else {
            value
        };
        self.values.push((name.trim_end_matches('*'), value));
        true
    }
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

fn can_hold(name: &str, character: char) -> bool {
    match name {
        "line" | "column" => is_digit(character),
        "host" => character.is_alphanumeric() || ".-_".contains(character),
        _ => name.ends_with('*') || character != ' ' && !QUOTES.contains(&character),
    }
}

/// Half a word could be half a secret, which nothing would mask.
fn is_between_words(text: &str, at: usize) -> bool {
    text.split_at_checked(at).is_some_and(|(before, after)| {
        !before.ends_with(char::is_alphanumeric) || !after.starts_with(char::is_alphanumeric)
    })
}
