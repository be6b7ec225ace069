//! A piece of a text that keeps hold of the rest, since only `--password` shows that the word
//! after it is a secret.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::align::{hunks, same};
use crate::secrets::Masker;

#[derive(Clone)]
pub struct Quote {
    whole: Rc<str>,
    range: Range<usize>,
}

impl Quote {
    pub fn new(whole: &Rc<str>, range: Range<usize>) -> Self {
        let whole = Rc::clone(whole);
        Self { whole, range }
    }

    pub fn of(text: &str) -> Self {
        Self::new(&text.into(), 0..text.len())
    }

    pub fn value_of(name: &str, value: &str) -> Self {
        let whole = format!("{name}='{value}'");
        Self::new(&whole.as_str().into(), name.len() + 2..whole.len() - 1)
    }

    pub fn text(&self) -> &str {
        self.whole.get(self.range.clone()).unwrap_or_default()
    }

    pub fn whole(&self) -> &Rc<str> {
        &self.whole
    }

    /// The line of the whole text that it starts on.
    pub fn line(&self) -> u32 {
        self.whole
            .bytes()
            .take(self.range.start)
            .filter(|&byte| byte == b'\n')
            .count() as u32
            + 1
    }

    pub fn start(&self) -> usize {
        self.range.start
    }

    /// From the start of this one to the end of a later piece of the same text.
    pub fn through(&self, last: &Self) -> Self {
        Self::new(&self.whole, self.range.start..last.range.end)
    }

    pub fn words(&self) -> Vec<Self> {
        words(self.text()).map(|word| self.part(word)).collect()
    }

    /// `part` is a slice of [`Self::text`].
    pub fn part(&self, part: &str) -> Self {
        let start = part.as_ptr() as usize - self.whole.as_ptr() as usize;
        Self::new(&self.whole, start..start + part.len())
    }
}

/// Without the backslashes that continue lines.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| *word != "\\")
}

/// Its words on one line.
pub fn flat(text: &str) -> String {
    Vec::from_iter(words(text)).join(" ")
}

/// What stood in each place where two lists of words differ, before and after.
pub fn differences(old: &[Quote], new: &[Quote]) -> Vec<(Option<Quote>, Option<Quote>)> {
    let texts = |words: &[Quote]| Vec::from_iter(words.iter().map(|word| flat(word.text())));
    let (old_texts, new_texts) = (texts(old), texts(new));
    let joined = |words: &[Quote]| Some(words.first()?.through(words.last()?));
    let mut hunks = hunks(&old_texts, &new_texts);
    hunks.retain(|(olds, news)| {
        let (before, after) = (&old_texts[olds.clone()], &new_texts[news.clone()]);
        olds.is_empty() || news.is_empty() || !same(&before.join(" "), &after.join(" "))
    });
    let quoted = |(olds, news): (Range<_>, Range<_>)| (joined(&old[olds]), joined(&new[news]));
    hunks.into_iter().map(quoted).collect()
}

/// Shows a [`Quote`] masked. The text that it is from is masked only once.
pub struct Censor<'a> {
    masker: &'a Masker,
    masked: FxHashMap<Rc<str>, String>,
}

impl<'a> Censor<'a> {
    pub fn new(masker: &'a Masker) -> Self {
        let masked = FxHashMap::default();
        Self { masker, masked }
    }

    pub fn show(&mut self, quote: &Quote) -> String {
        flat(self.masked(quote))
    }

    pub fn lines(&mut self, quote: &Quote) -> Vec<String> {
        self.masked(quote).lines().map(str::to_owned).collect()
    }

    fn masked(&mut self, quote: &Quote) -> &str {
        let masked = self.masked.entry(Rc::clone(&quote.whole));
        let masked = masked.or_insert_with(|| self.masker.mask_value(&quote.whole).into_owned());
        masked.get(quote.range.clone()).unwrap_or_default()
    }
}
