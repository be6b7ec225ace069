//! The inspect record of a `docker exec`, which some CI actions print when it fails.

use crate::log::cuts::shortened;
use crate::log::syntax::quote;
use crate::text::words_within;

const MAX_LINES: usize = 40;

/// A record from its exit code on, part read.
#[derive(Debug, Default)]
pub struct Inspection {
    text: String,
    lines: usize,
}

impl Inspection {
    pub fn is_open(&self) -> bool {
        (1..MAX_LINES).contains(&self.lines)
    }

    /// The exit code and the command, when this line completes the record of a failure.
    pub fn observe(&mut self, mut line: &str) -> Option<(i64, String)> {
        if let Some(at) = line.find("\"ExitCode\"") {
            (*self, line) = (Self::default(), &line[at..]);
        } else if !self.is_open() {
            return None;
        }
        self.text.push_str(words_within(line, 4096));
        self.lines += 1;
        let found = parse(&self.text)?;
        *self = Self::default();
        Some(found).filter(|(code, _)| *code != 0)
    }
}

fn parse(record: &str) -> Option<(i64, String)> {
    fn field<T: serde::de::DeserializeOwned>(record: &str, name: &str) -> Option<T> {
        let (_, value) = record.split_once(name)?;
        let value = value.trim_start().strip_prefix(':')?;
        T::deserialize(&mut serde_json::Deserializer::from_str(value)).ok()
    }
    let mut words: Vec<String> = vec![field(record, "\"entrypoint\"")?];
    let (_, arguments) = record.split_once("\"arguments\"")?;
    // A CI prefix may stand between the items, so they are picked out one by one.
    let mut rest = &arguments[arguments.find('[')? + 1..];
    while let Some(at) = rest.find('"').filter(|&at| !rest[..at].contains("],")) {
        let (word, after) = quote::split_at_closing_quote(&rest[at + 1..]);
        words.push(String::from_utf8_lossy(&quote::unescape(word)).into_owned());
        rest = after?;
    }
    rest.contains("],")
        .then_some((field(record, "\"ExitCode\"")?, shortened(&words.join(" "))))
}
