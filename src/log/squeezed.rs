//! Tells whether two mentions are of the same command, however each was spaced, cut or masked.

use bstr::ByteSlice;

use super::Invocation;
use crate::dockerfile::Dockerfile;

/// Text without what pasting and the Dockerfile lexer change: spaces, quotes and backslashes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Squeezed {
    bytes: Vec<u8>,
}

impl Squeezed {
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        let mut bytes = text.as_ref().to_vec();
        bytes.retain(|&byte| byte > b' ' && byte != b'"' && byte != b'\\');
        Self { bytes }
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
        let parsed = Dockerfile::of_instruction(&instruction.replace('\n', " "))
            .instructions
            .pop();
        let mut command = parsed.map(|it| it.arguments.text).unwrap_or_default();
        command.retain(|c| !c.is_ascii_whitespace());
        // A step's name shows a heredoc as `<<EOF (first line...)`, and may cut a JSON list short.
        match command
            .split_once('(')
            .filter(|_| command.starts_with("<<"))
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
        other.bytes.starts_with(&self.bytes)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        !self.bytes.is_empty() && other.bytes.contains_str(&self.bytes)
    }

    /// How many of the first short runs the other holds too. Substituted values spoil only some.
    pub fn overlap(&self, other: &Self) -> usize {
        let other = &other.bytes[..other.bytes.len().min(2048)];
        self.bytes
            .chunks(8)
            .take(32)
            .filter(|run| other.contains_str(run))
            .count()
    }

    pub fn resembles(&self, other: &Self) -> bool {
        2 * self.overlap(other) > self.bytes.len().div_ceil(8).min(32)
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn ends_with(&self, other: &Self) -> bool {
        !other.bytes.is_empty() && self.bytes.ends_with(&other.bytes)
    }
}
