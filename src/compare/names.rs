//! The files, packages and other things that a text names, and how far two texts name the same ones.

use crate::text::base_name;

/// Words that are in every script and every log.
#[rustfmt::skip]
const COMMON: &[&str] = &[
    "add", "all", "and", "app", "apt", "apt-get", "archive", "bash", "bin", "build", "cache",
    "cannot", "cfg", "clean", "code", "com", "command", "conf", "config", "copy", "could", "data",
    "dev", "devel", "directory", "dist", "done", "download", "echo", "error", "etc", "exit",
    "failed", "false", "fatal", "file", "files", "for", "found", "from", "get", "github", "home",
    "http", "https", "include", "install", "json", "latest", "lib", "line", "linux", "list",
    "lists", "local", "log", "main", "module", "not", "null", "opt", "org", "out", "package",
    "packages", "release", "releases", "root", "run", "sbin", "share", "src", "such", "tar", "test",
    "tgz", "the", "tmp", "tool", "tools", "true", "txt", "unable", "update", "usr", "var",
    "version", "with",
];
/// Folders that everything shares.
#[rustfmt::skip]
const CROWDED: &[&str] = &[
    "/bin", "/dev/null", "/dev/stderr", "/dev/stdout", "/etc", "/home", "/opt", "/root", "/srv",
    "/tmp", "/usr", "/usr/bin", "/usr/lib", "/usr/local", "/usr/local/bin", "/usr/share",
    "/usr/src", "/var",
];
const MOST_OF_A_KIND: usize = 200;

#[derive(Default)]
pub struct Names {
    paths: Vec<String>,
    /// In lower case, with `-` for `_`. Sorted.
    words: Vec<String>,
    /// What `libzstd-dev`, `zstd1` and `zstd.h` have in common.
    stems: Vec<String>,
}

impl Names {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut names = Self::default();
        let ends_name = |c: char| c.is_whitespace() || "'\"`‘’()[]<>,;=|&".contains(c);
        for whole in texts.into_iter().flat_map(|text| text.split(ends_name)) {
            if names.words.len() < MOST_OF_A_KIND {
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
        let whole = whole
            .trim_start_matches("./")
            .trim_end_matches([':', '.', '/', '*']);
        if whole.starts_with('-') {
            return;
        }
        let is_path = whole.contains(['/', '.']) && whole.contains(char::is_alphabetic);
        if is_path && !CROWDED.contains(&whole) && self.paths.len() < MOST_OF_A_KIND {
            self.paths.push(whole.to_owned());
        }
        let words = whole.split(|c: char| !c.is_alphanumeric() && !"-_+".contains(c));
        for word in words.map(|word| word.trim_matches(['-', '_'])) {
            let word = word.to_lowercase().replace('_', "-");
            if word.len() < 3 || !word.contains(char::is_alphabetic) || is_common(&word) {
                continue;
            }
            let stems = word.split(|character: char| !character.is_alphabetic());
            let stems = stems.map(|stem| stem.strip_prefix("lib").unwrap_or(stem));
            let stems = stems.filter(|stem| stem.len() >= 3 && !is_common(stem));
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
            0.85
        } else if any(&self.paths, &other.paths, is_inside) {
            0.75
        } else if self.words.iter().any(is_shared) {
            0.65
        } else if any(&self.stems, &other.stems, is_stem) {
            0.5
        } else {
            0.0
        }
    }
}

fn is_common(word: &str) -> bool {
    COMMON.contains(&word)
}

/// The telling words, versions and options of a text, in lower case.
pub fn terms(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
        .map(|term| {
            term.trim_matches(['.', '-', '_'])
                .to_lowercase()
                .replace('_', "-")
        })
        .filter(|term| term.len() >= 3 && !is_common(term))
}

/// Whether a text in lower case holds a term, other than as a part of a longer word or number.
pub fn holds_term(text: &str, term: &str) -> bool {
    text.match_indices(term).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + term.len()..].starts_with(char::is_alphanumeric)
    })
}
