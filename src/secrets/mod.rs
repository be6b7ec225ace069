//! Finds secrets in scripts and logs, and masks them.
//!
//! A secret is known by its shape (`ghp_…`), by its context (`--password …`), or by having been
//! seen in such a place before. Masking keeps every byte offset, so it can run on a finished report.

mod arguments;
mod commands;
mod disclosed;
mod fields;
mod imports;
mod learn;
mod learned;
mod mounts;
mod names;
mod pairs;
mod private_keys;
mod report;
mod scan;
mod short;
mod structures;
mod tokens;
mod trace;
mod urls;
mod values;
mod withheld;

use std::borrow::Cow;
use std::ops::Range;

#[allow(unused_imports)]
pub use disclosed::Disclosed;
use learned::Learned;
pub(crate) use learned::percent_encoded;
use names::is_secret_variable;
use short::Short;
use withheld::Withheld;

type Span = Range<usize>;

#[derive(Default)]
pub struct Masker {
    learned: Learned,
    short: Short,
    withheld: Withheld,
    /// The end of the text last learned from, if it changes how the next text reads. Callers hand
    /// over logs a line at a time.
    lead_in: String,
}

impl Masker {
    /// Remembers the secrets in `text`, to mask them wherever else they appear.
    pub fn learn(&mut self, text: &str) {
        let text = match self.lead_in.as_str() {
            "" => Cow::Borrowed(text),
            lead_in => Cow::Owned(format!("{lead_in}\n{text}")),
        };
        for span in scan::secrets(text.as_bytes()) {
            self.learn_secret(&text[whole_characters(&text, span)]);
        }
        let lead_in = private_keys::unclosed(&text).or_else(|| commands::half_of_a_pipe(&text));
        lead_in.unwrap_or_default().clone_into(&mut self.lead_in);
    }

    /// Remembers the value if its name, or the value itself, says that it is a secret.
    pub fn learn_variable(&mut self, name: &str, value: &str) {
        if is_secret_variable(name, value) {
            self.learn_secret(value);
        }
        self.learn(value);
    }

    fn learn_secret(&mut self, secret: &str) {
        for part in secret.lines().chain(structures::parts(secret)) {
            self.learned.insert(part);
        }
    }

    /// Also for a secret too short to mask everywhere.
    fn learn_secret_in(&mut self, record: &str, secret: &str) {
        self.learn_secret(secret);
        if !learned::is_distinctive(secret) {
            self.short.insert(record, secret);
        }
    }

    /// Turns each byte of each secret into `*`. The length and the line breaks stay.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        starred(text, self.find(text))
    }

    /// The same, for a variable's value or a text with variables filled in.
    pub fn mask_value<'a>(&self, text: &'a str) -> Cow<'a, str> {
        starred(text, self.find(text).chain(self.withheld.find_short(text)))
    }

    fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Span> {
        scan::secrets(text.as_bytes())
            .into_iter()
            .chain(self.learned.find(text))
            .chain(self.short.find(text))
            .chain(self.withheld.find(text))
    }
}

fn starred(text: &str, spans: impl Iterator<Item = Span>) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    for span in spans {
        let span = whole_characters(text, span);
        let star = |byte| if byte == b'\n' { '\n' } else { '*' };
        let stars: String = text[span.clone()].bytes().map(star).collect();
        masked.to_mut().replace_range(span, &stars);
    }
    masked
}

/// Whether a variable, flag or field of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    names::secrecy(name.as_bytes()).is_some()
}

fn whole_characters(text: &str, span: Span) -> Span {
    text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end)
}
