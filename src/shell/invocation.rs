//! Finds where the shell's arguments end and its script starts. The error joins them all by spaces.

use super::options::{Feed, Shell, is_shell};
use crate::grammar::lists::script::{FOREIGN_SCRIPT_OPTIONS, FOREIGN_SHELLS};
use crate::text::base_name;

const EMULATOR: &str = "/dev/.buildkit_qemu_emulator";
/// `SHELL` can put a launcher such as `conda run -n app` before the shell.
const MAX_SHELL_WORDS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Interpreter {
    Shell(Shell),
    /// Python, PowerShell and the like, with their arguments.
    Other(String),
    /// The exec form: the text is a program and its arguments.
    None,
}

impl Interpreter {
    /// Whether a `SHELL` instruction can have put these words between this and a `RUN`'s text.
    pub fn is_preamble(&self, words: &str) -> bool {
        let is_assignment = |statement: &str| statement.trim_start().starts_with('$');
        match self {
            Self::Shell(_) => false,
            // `SHELL ["powershell", "-Command", "$ErrorActionPreference = 'Stop';"]`
            Self::Other(_) => words
                .strip_suffix("; ")
                .is_some_and(|all| all.split(';').all(is_assignment)),
            // `SHELL ["python", "-c"]`
            Self::None => words.ends_with(' '),
        }
    }
}

/// `cmd` for `C:\Windows\System32\CMD.EXE`, and `None` for a program that is not a Windows shell.
pub fn foreign_shell(program: &str) -> Option<&'static str> {
    let name = program.rsplit(['/', '\\']).next()?.to_ascii_lowercase();
    FOREIGN_SHELLS
        .iter()
        .copied()
        .find(|shell| *shell == name.trim_end_matches(".exe"))
}

/// The interpreter, and the text that it was given.
pub fn split(joined: &str) -> (Interpreter, String) {
    let joined = joined
        .strip_prefix(EMULATOR)
        .map_or(joined, str::trim_start);
    let words: Vec<&str> = joined.splitn(MAX_SHELL_WORDS + 1, ' ').collect();
    let (program, from) = (words[0], |index: usize| words[index..].join(" "));

    let launcher = words
        .iter()
        .take_while(|word| !word.contains(['&', ';', '|', '\n', '"', '\'']));
    if let Some(at) = launcher
        .take(MAX_SHELL_WORDS)
        .position(|word| is_shell(word))
        && let Some((shell, operand)) = Shell::from_command_line(&words[at..])
        && shell.feed == Feed::Argument
    {
        return (Interpreter::Shell(shell), from(at + operand));
    }
    let takes_script = |word: &&str| FOREIGN_SCRIPT_OPTIONS.contains(&&*word.to_ascii_lowercase());
    if let Some(option) = foreign_shell(program).and_then(|_| words.iter().position(takes_script)) {
        return (Interpreter::Other(program.to_owned()), from(option + 1));
    }
    // Operators would mean nothing to a program that is run directly, so the first word is a
    // script that stands in for the shell.
    let has_operator = [" && ", " || ", "\n"].iter().any(|it| joined.contains(it));
    if has_operator && program.starts_with('/') && program.ends_with("sh") {
        return (Interpreter::Shell(Shell::named(program)), from(1));
    }
    (Interpreter::None, joined.to_owned())
}

/// The same, where the arguments' boundaries are known.
pub fn split_words(words: &[String]) -> (Interpreter, String) {
    let (interpreter, text) = split(&words.join(" "));
    // Words after a shell's script are its parameters, not more of it.
    match (0..words.len()).find(|&index| words[index..].join(" ") == text) {
        Some(index) if matches!(interpreter, Interpreter::Shell(_)) => {
            (interpreter, words[index].clone())
        }
        _ => (interpreter, text),
    }
}

/// The interpreter that a `#!` line names.
pub fn from_shebang(script: &str) -> Interpreter {
    let line = script.lines().next().unwrap_or_default();
    let mut words: Vec<&str> = line.trim_start_matches("#!").split_whitespace().collect();
    if words.first().is_some_and(|first| base_name(first) == "env") {
        let is_program = |word: &&str| !word.starts_with('-') && !word.contains('=');
        let program = words[1..].iter().position(is_program);
        words.drain(..program.map_or(0, |at| at + 1));
    }
    let Some((mut shell, _)) = Shell::from_command_line(&words) else {
        return Interpreter::Other(words.join(" "));
    };
    shell.feed = Feed::File;
    Interpreter::Shell(shell)
}
