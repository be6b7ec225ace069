//! Remembers secrets, and masks them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::bytes::{ByteRange, ends_with_one_of, whole_matches};
use super::learned::{self, Learned};
use super::short_values::ShortValues;
use super::withheld::Withheld;
use super::{commands, names, private_keys, scan, structures};
use crate::grammar::lists::secrets::names::OFTEN_DUMMIES;

/// Each dummy value costs a pass over the script.
const MAX_DUMMIES: usize = 20;
/// More letters than this are a generated key, not a word.
const MAX_DUMMY_LENGTH: usize = 15;

#[derive(Default)]
pub struct Masker {
    learned: Learned,
    short_values: ShortValues,
    pub(super) withheld: Withheld,
    /// The names of the files that steps wrote a mounted secret to.
    pub(super) copies: BTreeSet<String>,
    /// Hashes of the builds learned so far.
    pub(super) builds: BTreeSet<u64>,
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
        if names::is_secret_variable(name, value) {
            self.learn_secret(value);
        }
        self.learn(value);
    }

    /// Leaves a build argument with this value readable, as if a log had shown it.
    pub fn allow(&mut self, value: &str) {
        self.withheld.allow(value);
    }

    pub(super) fn learn_secret(&mut self, secret: &str) {
        for part in secret.lines().chain(structures::parts(secret)) {
            self.learned.insert(part);
        }
    }

    /// Also for a secret too short to mask everywhere.
    pub(super) fn learn_secret_in(&mut self, record: &str, secret: &str) {
        self.learn_secret(secret);
        if !learned::is_distinctive(secret) {
            self.short_values.insert(record, secret);
        }
    }

    /// Keeps the subcommand readable in `SECRET_KEY=collectstatic manage.py collectstatic`. Only for
    /// text as its author wrote it, with no variable filled in.
    pub(super) fn learn_dummies(&mut self, written: &str) {
        let secrets = scan::secrets(written.as_bytes());
        for span in secrets.iter().take(MAX_DUMMIES) {
            let span = whole_characters(written, span.clone());
            let name = written[..span.start].trim_end_matches(['=', ' ', '"', '\'']);
            let word = &written[span];
            let is_marked = |at: ByteRange| secrets.iter().any(|span| span.contains(&at.start));
            if word.len() <= MAX_DUMMY_LENGTH
                && word.bytes().all(|byte| byte.is_ascii_lowercase())
                && ends_with_one_of(name.as_bytes(), OFTEN_DUMMIES)
                && !whole_matches(written, word)
                    .take(MAX_DUMMIES)
                    .all(is_marked)
            {
                self.learned.ordinary.insert(word.to_owned());
            }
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

    fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = ByteRange> {
        scan::secrets(text.as_bytes())
            .into_iter()
            .chain(self.learned.find(text))
            .chain(self.short_values.find(text))
            .chain(self.withheld.find(text))
    }
}

fn starred(text: &str, spans: impl Iterator<Item = ByteRange>) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    for span in spans {
        let span = whole_characters(text, span);
        let star = |byte| if byte == b'\n' { '\n' } else { '*' };
        let stars: String = text[span.clone()].bytes().map(star).collect();
        masked.to_mut().replace_range(span, &stars);
    }
    masked
}

fn whole_characters(text: &str, span: ByteRange) -> ByteRange {
    text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end)
}
