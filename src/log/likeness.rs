//! Tells whether two mentions are of the same command, however each was spaced, cut or masked.

use bstr::ByteSlice;

use super::{Invocation, Snippet};

/// Text without what pasting and the Dockerfile lexer change: spaces, quotes and backslashes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Gist(Vec<u8>);

impl Gist {
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        let mut bytes = text.as_ref().to_vec();
        bytes.retain(|&byte| byte > b' ' && byte != b'"' && byte != b'\\');
        Self(bytes)
    }

    pub fn of_invocation(invocation: &Invocation) -> Self {
        match invocation {
            Invocation::Joined(bytes) => Self::of(bytes),
            Invocation::Arguments(arguments) => Self::of(arguments.concat()),
            Invocation::Instruction(instruction) => Self::of_instruction(instruction),
        }
    }

    /// The command of an instruction, as its process would show it.
    pub fn of_instruction(instruction: &str) -> Self {
        let words = instruction
            .split_ascii_whitespace()
            .skip_while(|word| *word == "ONBUILD")
            .skip(1)
            .skip_while(|word| word.starts_with("--"));
        let command: String = words.collect();
        match command
            .strip_prefix("<<")
            .and_then(|rest| rest.split_once('('))
        {
            Some((_, first_line)) => Self::of(first_line.trim_end_matches([')', '.'])),
            None if command.starts_with("[\"") => {
                Self::of(command.trim_matches(['[', ']']).replace("\",\"", ""))
            }
            None => Self::of(command),
        }
    }

    /// Equal, or cut short where the other goes on.
    pub fn begins(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        !self.0.is_empty() && other.0.contains_str(&self.0)
    }

    /// How many of this gist's first short runs the other holds too. Substituted values spoil only some.
    pub fn overlap(&self, other: &Self) -> usize {
        let other = &other.0[..other.0.len().min(2048)];
        self.0
            .chunks(8)
            .take(32)
            .filter(|run| other.contains_str(run))
            .count()
    }

    pub fn resembles(&self, other: &Self) -> bool {
        2 * self.overlap(other) > self.0.len().div_ceil(8).min(32)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn ends_with(&self, other: &Self) -> bool {
        !other.0.is_empty() && self.0.ends_with(&other.0)
    }
}

/// The marked instruction on one line, without any heredoc body.
pub fn marked_instruction(snippet: &Snippet) -> String {
    let numbered = snippet
        .source
        .text
        .lines()
        .zip(snippet.source.first_line..=u32::MAX);
    let mut instruction = String::new();
    for (line, _) in numbered.filter(|(line, number)| {
        snippet.marked.contains(number)
            && !line.trim_start().starts_with('#')
            && !line.trim().is_empty()
    }) {
        let continued = line.trim_end().strip_suffix('\\');
        instruction.push_str(continued.unwrap_or(line));
        if continued.is_none() {
            break;
        }
    }
    instruction.trim().to_owned()
}
