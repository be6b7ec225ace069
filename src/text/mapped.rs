//! Text that remembers where each of its bytes came from.

use std::ops::Range;

/// What CI systems print in place of a secret.
pub const CI_MASK: &str = "***";

#[derive(Debug, Clone, Default)]
pub struct Mapped {
    pub text: String,
    origins: Vec<u32>,
}

impl Mapped {
    pub fn new(text: &str, origin: usize) -> Self {
        let mut mapped = Self::default();
        mapped.push(text, origin);
        mapped
    }

    pub fn push(&mut self, text: &str, origin: usize) {
        self.text.push_str(text);
        self.origins
            .extend((origin..origin + text.len()).map(|at| at as u32));
    }

    pub fn append(&mut self, other: &Self, range: Range<usize>) {
        self.text.push_str(&other.text[range.clone()]);
        self.origins.extend_from_slice(&other.origins[range]);
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut part = Self::default();
        part.append(self, range);
        part
    }

    pub fn origin(&self, offset: usize) -> usize {
        match self.origins.get(offset) {
            Some(&origin) => origin as usize,
            None => self.origins.last().map_or(0, |&last| last as usize + 1),
        }
    }

    pub fn origin_of(&self, range: Range<usize>) -> Range<usize> {
        let start = self.origin(range.start);
        start..if range.is_empty() {
            start
        } else {
            self.origin(range.end - 1) + 1
        }
    }

    /// Points the origins one step further back, at whatever `outer` was made from.
    pub fn through(mut self, outer: &Self) -> Self {
        for origin in &mut self.origins {
            *origin = outer.origin(*origin as usize) as u32;
        }
        self
    }

    /// What `<<-` does to a heredoc.
    pub fn without_leading_tabs(&self) -> Self {
        let mut stripped = Self::default();
        let mut start = 0;
        for line in self.text.split_inclusive('\n') {
            let end = start + line.len();
            stripped.append(self, end - line.trim_start_matches('\t').len()..end);
            start = end;
        }
        stripped
    }

    /// Joins continued lines and drops the backslash before each character that `escapable` accepts.
    pub fn unescaped(&self, escapable: impl Fn(char) -> bool) -> Self {
        let mut plain = Self::default();
        let mut characters = self.text.char_indices().peekable();
        while let Some((at, character)) = characters.next() {
            let is_escaped =
                |&(_, next): &_| character == '\\' && (next == '\n' || escapable(next));
            match characters.next_if(is_escaped) {
                Some((_, '\n')) => {}
                Some((at, escaped)) => plain.append(self, at..at + escaped.len_utf8()),
                None => plain.append(self, at..at + character.len_utf8()),
            }
        }
        plain
    }

    /// Maps a copy of this text that may have had its white space changed, its secrets masked or,
    /// if `cut`, its end lost. `None` when it is some other text.
    pub fn trace_copy(&self, copy: &str, cut: bool) -> Option<Self> {
        let (ours, original) = without_spaces(&self.text);
        let (theirs, copied) = without_spaces(copy);

        let mut origins = vec![u32::MAX; copy.len()];
        let (mut here, mut there) = (0, 0);
        let mut pieces = bstr::ByteSlice::split_str(copied.as_slice(), CI_MASK).peekable();
        let mut masked = false;
        while let Some(piece) = pieces.next() {
            let rest = &original[here..];
            let ends_text = pieces.peek().is_none() && !cut;
            here += match (masked, ends_text) {
                (false, false) => rest.starts_with(piece).then_some(0)?,
                (false, true) => (rest == piece).then_some(0)?,
                (true, false) => memchr::memmem::find(rest, piece)?,
                (true, true) => rest.strip_suffix(piece)?.len(),
            };
            for step in 0..piece.len() {
                origins[theirs[there + step]] = self.origins[ours[here + step]];
            }
            here += piece.len();
            there += piece.len() + CI_MASK.len();
            masked = true;
        }
        let mut previous = self.origin(0) as u32;
        for origin in &mut origins {
            if *origin != u32::MAX {
                previous = *origin;
            }
            *origin = previous;
        }
        Some(Self {
            text: copy.to_owned(),
            origins,
        })
    }
}

/// The offsets of the bytes that are not white space, and those bytes.
fn without_spaces(text: &str) -> (Vec<usize>, Vec<u8>) {
    let bytes = text.bytes().enumerate();
    bytes.filter(|(_, it)| !it.is_ascii_whitespace()).unzip()
}
