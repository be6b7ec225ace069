//! Finds where the shell's arguments end and its script starts. The error joins them all by spaces.

use super::options::{Feed, Shell, is_shell};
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

/// The interpreter, and the offset of the text that it was given.
pub fn split(joined: &str) -> (Interpreter, usize) {
    let start = joined
        .strip_prefix(EMULATOR)
        .map_or(0, |rest| joined.len() - rest.trim_start().len());
    let words: Vec<&str> = joined[start..].splitn(MAX_SHELL_WORDS + 1, ' ').collect();
    let offset_of = |index: usize| {
        (start
            + words[..index]
                .iter()
                .map(|word| word.len() + 1)
                .sum::<usize>())
        .min(joined.len())
    };

    let launcher = words
        .iter()
        .take_while(|word| !word.contains(['&', ';', '|', '\n', '"', '\'']));
    if let Some(at) = launcher
        .take(MAX_SHELL_WORDS)
        .position(|word| is_shell(word))
        && let Some((shell, operand)) = Shell::from_command_line(&words[at..])
        && shell.feed == Feed::Argument
    {
        return (Interpreter::Shell(shell), offset_of(at + operand));
    }
    let program = words[0]
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    if matches!(
        program.trim_end_matches(".exe"),
        "cmd" | "powershell" | "pwsh"
    ) && let Some(option) = words
        .iter()
        .position(|word| matches!(word.to_ascii_lowercase().as_str(), "/c" | "-c" | "-command"))
    {
        return (
            Interpreter::Other(words[0].to_owned()),
            offset_of(option + 1),
        );
    }
    // Operators would mean nothing to a program that is run directly, so the first word is a
    // script that stands in for the shell.
    if [" && ", " || ", "\n"]
        .iter()
        .any(|operator| joined.contains(operator))
        && words[0].starts_with('/')
        && words[0].ends_with("sh")
    {
        return (Interpreter::Shell(Shell::named(words[0])), offset_of(1));
    }
    (Interpreter::None, start)
}

/// The interpreter that a `#!` line names.
pub fn from_shebang(script: &str) -> Interpreter {
    let line = script
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("#!");
    let mut words: Vec<&str> = line.split_whitespace().collect();
    if words
        .first()
        .is_some_and(|program| base_name(program) == "env")
    {
        let program = words
            .iter()
            .skip(1)
            .position(|word| !word.starts_with('-') && !word.contains('='));
        words.drain(..program.map_or(0, |index| index + 1));
    }
    match Shell::from_command_line(&words) {
        Some((shell, _)) => Interpreter::Shell(Shell {
            feed: Feed::File,
            ..shell
        }),
        None => Interpreter::Other(words.join(" ")),
    }
}
