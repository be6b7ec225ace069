//! The files, packages and other things that a text names, and how far two texts share them.

use crate::grammar::lists::changes::common;
use crate::grammar::weights::changes::affinity;
use crate::text::base_name;

const MAX_OF_A_KIND: usize = 200;

#[derive(Clone, Default)]
pub struct Mentions {
    paths: Vec<String>,
    /// In lower case, with `-` for `_`. Sorted.
    words: Vec<String>,
    /// What `libzstd-dev`, `zstd1` and `zstd.h` have in common.
    stems: Vec<String>,
}

impl Mentions {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut names = Self::default();
        let ends_name = |c: char| c.is_whitespace() || "'\"`‘’()[]<>,;=|&".contains(c);
        for whole in texts.into_iter().flat_map(|text| text.split(ends_name)) {
            if names.words.len() < MAX_OF_A_KIND {
                names.add(whole);
            }
        }
        for list in [&mut names.paths, &mut names.words, &mut names.stems] {
            list.sort_unstable();
            list.dedup();
        }
        names
    }

    fn add(&mut self, whole: &str) {
        // Two downloads from one host have nothing to do with each other.
        let whole = match whole.split_once("://") {
            Some((_, address)) => address.rsplit_once('/').map_or("", |(_, file)| file),
            None => whole,
        };
        let whole = (whole.trim_start_matches("./")).trim_end_matches([':', '.', '/', '*']);
        if whole.starts_with('-') {
            return;
        }
        let is_path = whole.contains(['/', '.']) && whole.contains(char::is_alphabetic);
        if is_path && !common::PATHS.contains(&whole) && self.paths.len() < MAX_OF_A_KIND {
            self.paths.push(whole.to_owned());
        }
        let words = whole.split(|c: char| !c.is_alphanumeric() && !"-_+".contains(c));
        for word in words.map(|word| word.trim_matches(['-', '_'])) {
            let word = word.to_lowercase().replace('_', "-");
            if !is_telling(&word) || !word.contains(char::is_alphabetic) {
                continue;
            }
            let stems = word.split(|character: char| !character.is_alphabetic());
            let stems = stems.map(|stem| stem.strip_prefix("lib").unwrap_or(stem));
            let stems = stems.filter(|stem| is_telling(stem));
            self.stems.extend(stems.map(str::to_owned));
            self.words.push(word);
        }
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words.iter().any(|known| known == word)
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.paths.iter().any(|path| base_name(path) == name)
    }

    /// `/etc/apt/sources.list`, `pip.conf` and `.npmrc` are all settings.
    pub fn has_settings_of(&self, program: &str) -> bool {
        let mut parts = self.paths.iter().flat_map(|path| path.split(['/', '.']));
        program.len() >= 2 && parts.any(|part| part.strip_suffix("rc").unwrap_or(part) == program)
    }

    /// From 0 to 1.
    pub fn affinity(&self, other: &Self) -> f64 {
        let any = |ours: &[String], theirs: &[String], fits: fn(&str, &str) -> bool| {
            let fits_any = |our: &String| theirs.iter().any(|t| fits(our, t) || fits(t, our));
            ours.iter().any(fits_any)
        };
        let is_same_file = |long: &str, short: &str| {
            let folder = long.strip_suffix(short);
            folder.is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
        };
        let is_inside = |long: &str, short: &str| {
            let rest = long.strip_prefix(short);
            rest.is_some_and(|rest| rest.starts_with('/'))
        };
        let is_stem = |long: &str, short: &str| {
            long == short || short.len() >= 4 && (long.starts_with(short) || long.ends_with(short))
        };
        let is_shared = |word: &String| other.words.binary_search(word).is_ok();
        if any(&self.paths, &other.paths, is_same_file) {
            affinity::FILE
        } else if any(&self.paths, &other.paths, is_inside) {
            affinity::FOLDER
        } else if self.words.iter().any(is_shared) {
            affinity::WORD
        } else if any(&self.stems, &other.stems, is_stem) {
            affinity::STEM
        } else {
            0.0
        }
    }
}

fn is_telling(word: &str) -> bool {
    word.len() >= 3 && !common::WORDS.contains(&word)
}

/// The telling words, versions and options of a text, in lower case.
pub fn terms(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
        .map(|term| term.trim_matches(['.', '-', '_']))
        .map(|term| term.to_lowercase().replace('_', "-"))
        .filter(|term| is_telling(term))
}

/// Whether a text in lower case holds a term, other than as a part of a longer word or number.
pub fn holds_term(text: &str, term: &str) -> bool {
    text.match_indices(term).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + term.len()..].starts_with(char::is_alphanumeric)
    })
}
