//! Splits a command line into flags and operands, the way Docker's own programs do.

use crate::grammar::lists::docker::{SHORT_FLAGS, SWITCHES, SWITCHES_OR_COUNTS};

#[derive(Debug, Clone, Default)]
pub struct Flags(Vec<(String, Option<String>)>);

impl Flags {
    /// Takes flags from the front of `words`, up to the first operand.
    pub fn take(&mut self, words: &mut &[String]) {
        while let Some((word, rest)) = words.split_first()
            && word.starts_with('-')
            && word != "-"
        {
            *words = rest;
            if word == "--" {
                return;
            }
            for (name, attached) in names_in(word) {
                let is_number = words.first().is_some_and(|it| it.parse::<i32>().is_ok());
                let takes_value = match SWITCHES_OR_COUNTS.contains(&name.as_str()) {
                    true => is_number,
                    false => !SWITCHES.contains(&name.as_str()),
                };
                let follows = attached.is_none() && takes_value;
                let next = follows.then(|| words.split_off_first()).flatten();
                self.0.push((name, attached.or(next.cloned())));
            }
        }
    }

    /// Takes all the flags in `words`, and returns the operands among them.
    pub fn take_all(&mut self, mut words: &[String]) -> Vec<String> {
        std::iter::from_fn(|| {
            self.take(&mut words);
            words.split_off_first().cloned()
        })
        .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(given, _)| given == name)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(given, _)| given == name);
        named.filter_map(|(_, value)| value.as_deref())
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// A switch is on unless it ends as `--name=false`.
    pub fn is_on(&self, name: &str) -> bool {
        self.has(name) && !matches!(self.value(name), Some("false" | "0"))
    }

    /// The flags with these names, one word each.
    pub fn only(&self, names: &[&str]) -> Vec<String> {
        self.matching(|name| names.contains(&name))
    }

    pub fn matching(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let kept = self.0.iter().filter(|(name, _)| is_wanted(name));
        kept.map(|(name, value)| match value {
            Some(value) => format!("{name}={value}"),
            None => name.clone(),
        })
        .collect()
    }
}

/// The long names in one word, with the value that is written in it. `-qfa` is `-q -f a`.
fn names_in(word: &str) -> Vec<(String, Option<String>)> {
    if word.starts_with("--") {
        return vec![match word.split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
            None => (word.to_owned(), None),
        }];
    }
    let (mut names, mut letters) = (Vec::new(), word[1..].chars());
    while let Some(letter) = letters.next() {
        let short = format!("-{letter}");
        let long = SHORT_FLAGS
            .iter()
            .find_map(|both| both.strip_prefix(&short));
        let name = long.map_or(short.as_str(), str::trim).to_owned();
        let rest = letters.as_str();
        if rest.starts_with('=') || !rest.is_empty() && !SWITCHES.contains(&name.as_str()) {
            names.push((name, Some(rest.strip_prefix('=').unwrap_or(rest).into())));
            break;
        }
        names.push((name, None));
    }
    names
}
