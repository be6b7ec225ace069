//! Which shell runs a script, and with which options.

use crate::grammar::lists::shell::SHELLS;
use crate::text::base_name;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    Bash,
    /// dash, BusyBox ash, or bash under the name `sh`: the name alone does not tell.
    Posix,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ShellOptions {
    pub errexit: bool,
    pub nounset: bool,
    pub xtrace: bool,
    pub pipefail: bool,
    pub allexport: bool,
    /// bash keeps `set -e` inside `$(...)`.
    pub inherit_errexit: bool,
}

/// Where a shell reads its commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feed {
    Argument,
    Stdin,
    File,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shell {
    /// As it was called: `/bin/sh`, `bash`.
    pub program: String,
    pub dialect: Dialect,
    pub options: ShellOptions,
    pub feed: Feed,
}

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&base_name(program))
}

impl ShellOptions {
    /// Applies the arguments of `shopt`.
    pub fn apply_shopt(&mut self, arguments: &[&str]) {
        let (flags, names): (Vec<&str>, Vec<&str>) =
            arguments.iter().partition(|word| word.starts_with('-'));
        let has = |letter| flags.iter().any(|flag| flag.contains(letter));
        for name in names.into_iter().filter(|_| has('s') || has('u')) {
            self.apply(&[if has('s') { "-o" } else { "+o" }, name]);
        }
    }

    /// Applies the leading options of `set` or of a shell's command line. Returns how many words
    /// they take, and the letters that were turned on.
    pub fn apply<S: AsRef<str>>(&mut self, words: &[S]) -> (usize, String) {
        let (mut taken, mut letters) = (0, String::new());
        while let Some(word) = words.get(taken).map(AsRef::as_ref)
            && word.starts_with(['-', '+'])
        {
            taken += 1;
            if matches!(word, "-" | "--") {
                break;
            }
            if word.starts_with("--") {
                self.inherit_errexit |= word == "--posix";
                taken += usize::from(matches!(word, "--rcfile" | "--init-file"));
                continue;
            }
            let on = word.starts_with('-');
            for letter in word.chars().skip(1) {
                let name = match letter {
                    'a' => "allexport",
                    'e' => "errexit",
                    'u' => "nounset",
                    'x' => "xtrace",
                    'o' | 'O' if taken < words.len() => {
                        taken += 1;
                        words[taken - 1].as_ref()
                    }
                    _ => "",
                };
                match name {
                    "allexport" => self.allexport = on,
                    "errexit" => self.errexit = on,
                    "nounset" => self.nounset = on,
                    "xtrace" => self.xtrace = on,
                    "pipefail" => self.pipefail = on,
                    "posix" | "inherit_errexit" => self.inherit_errexit |= on,
                    _ => letters.extend(on.then_some(letter)),
                }
            }
        }
        (taken, letters)
    }
}

impl Shell {
    pub fn named(program: &str) -> Self {
        let dialect = match base_name(program) {
            "bash" => Dialect::Bash,
            _ => Dialect::Posix,
        };
        Self {
            program: program.to_owned(),
            dialect,
            options: ShellOptions::default(),
            feed: Feed::Argument,
        }
    }

    /// Reads a command line that starts with a shell. Also returns the index of the first operand,
    /// which is the script under `-c`.
    pub fn from_command_line<S: AsRef<str>>(words: &[S]) -> Option<(Self, usize)> {
        let program = words.first()?.as_ref();
        let mut shell = is_shell(program).then(|| Self::named(program))?;
        let (taken, letters) = shell.options.apply(&words[1..]);
        shell.feed = match words.get(taken + 1).map(AsRef::as_ref) {
            _ if letters.contains('c') => Feed::Argument,
            Some(file) if !letters.contains('s') && file != "/dev/stdin" => Feed::File,
            _ => Feed::Stdin,
        };
        Some((shell, taken + 1))
    }
}

impl std::fmt::Display for Shell {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let set = self.options;
        let flags = [(set.errexit, 'e'), (set.nounset, 'u'), (set.xtrace, 'x')];
        let letters =
            String::from_iter(flags.iter().filter_map(|(on, letter)| on.then_some(letter)));
        let dash = if letters.is_empty() { "" } else { " -" };
        let pipefail = if set.pipefail { " -o pipefail" } else { "" };
        write!(formatter, "{}{dash}{letters}{pipefail}", self.program)
    }
}
