//! Words that make a line worth a closer look. One search for all of them keeps other lines cheap.
//!
//! The search tables are made at compile time. Building an `aho-corasick` automaton at start-up
//! adds 40% to the instructions of a run on a short log as an NFA, and over 300% as a DFA.

use crate::grammar::lists::log as lists;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    /// A builder's line may start here.
    Line,
    /// The bar of a snippet row, which starts at the number before it.
    Bar,
    /// A builder's error may start here.
    Error,
    /// Something that a CI system or a build tool says.
    Finding,
}

const GROUPS: [(Cue, &[&str]); 4] = [
    (Cue::Line, lists::LINE_CUES),
    (Cue::Bar, lists::BAR_CUES),
    (Cue::Error, lists::ERROR_CUES),
    (Cue::Finding, lists::FINDING_CUES),
];

/// How many of a word's first bytes the tables hold.
const PROBED: usize = 3;

struct Tables {
    words: [(Cue, &'static [u8]); u128::BITS as usize],
    /// Bit `n` of `[offset][byte]` says that word `n` allows that byte at that offset.
    allowed: [[u128; 256]; PROBED],
}

static TABLES: Tables = {
    let mut tables = Tables {
        words: [(Cue::Line, &[]); _],
        allowed: [[0; _]; _],
    };
    let (mut group, mut count) = (0, 0);
    while group < GROUPS.len() {
        let (cue, mut words) = GROUPS[group];
        while let [word, rest @ ..] = words {
            tables.add(count, cue, word.as_bytes());
            (words, count) = (rest, count + 1);
        }
        group += 1;
    }
    tables
};

impl Tables {
    const fn add(&mut self, number: usize, cue: Cue, word: &'static [u8]) {
        self.words[number] = (cue, word);
        let mut slot = 0;
        while slot < PROBED * 256 {
            let (offset, byte) = (slot / 256, slot % 256);
            if offset >= word.len() || word[offset] as usize == byte {
                self.allowed[offset][byte] |= 1 << number;
            }
            slot += 1;
        }
    }

    #[inline]
    fn word_at(&self, text: &[u8]) -> Option<(Cue, usize)> {
        let [first, second, third] = *text.first_chunk::<PROBED>()?;
        let mut candidates = self.allowed[0][usize::from(first)]
            & self.allowed[1][usize::from(second)]
            & self.allowed[2][usize::from(third)];
        while candidates != 0 {
            let (cue, word) = self.words[candidates.trailing_zeros() as usize];
            if text.starts_with(word) {
                return Some((cue, word.len()));
            }
            candidates &= candidates - 1;
        }
        None
    }
}

/// Each cue in the line, with its offset.
pub fn find(line: &[u8]) -> impl Iterator<Item = (usize, Cue)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let (at, (cue, length)) = (from..line.len().saturating_sub(PROBED - 1))
            .find_map(|at| Some((at, TABLES.word_at(&line[at..])?)))?;
        from = at + length;
        Some((at, cue))
    })
}
