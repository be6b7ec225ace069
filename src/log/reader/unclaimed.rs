//! The latest lines that belong to nothing yet. What follows them may show that they are output.

use std::collections::VecDeque;

use bstr::ByteSlice;

use super::prefix::Prefix;
use crate::log::digest::Digest;
use crate::log::syntax::paste::{is_elision, is_filler, is_sign_of_step};
use crate::log::syntax::{error, name};
use crate::log::{cuts, terminal};

const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 8 << 10;

#[derive(Debug, Default)]
pub struct Unclaimed {
    /// With their prefix, which may be learned only later.
    lines: VecDeque<Vec<u8>>,
    overflowed: bool,
    /// The text holds a Dockerfile, so `#` lines may be its comments.
    saw_dockerfile: bool,
}

fn decode(raw: &[u8], prefix: &Prefix) -> String {
    prefix
        .strip(&terminal::plain(&raw.to_str_lossy()))
        .to_owned()
}

impl Unclaimed {
    pub fn push(&mut self, raw: &[u8]) {
        self.saw_dockerfile |= raw.starts_with(b"FROM ");
        let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
        if is_blank(raw) && self.lines.back().is_none_or(|last| is_blank(last)) {
            return;
        }
        let mut buffer = Vec::new();
        if self.lines.len() >= MAX_LINES {
            self.overflowed = true;
            buffer = self.lines.pop_front().unwrap_or_default();
            buffer.clear();
        }
        cuts::push_shortened(&mut buffer, raw, MAX_LINE_BYTES);
        self.lines.push_back(buffer);
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.overflowed = false;
    }

    pub fn is_blank(&self, prefix: &Prefix) -> bool {
        self.lines
            .iter()
            .all(|raw| decode(raw, prefix).trim().is_empty())
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.lines.iter().any(|line| line.contains_str(words))
    }

    fn last(&self) -> &[u8] {
        self.lines.back().map_or(&[], |line| line.trim_ascii_end())
    }

    /// Whether a line that starts this way is an instruction or a comment, which may say anything.
    pub fn is_dockerfile_line(&self, start: &str) -> bool {
        let start = start.trim_start();
        let continues = !start.is_empty() && self.last().ends_with(b"\\");
        name::after_keyword(start).is_some_and(|rest| !rest.starts_with(" failed"))
            || (self.saw_dockerfile && (start.starts_with("# ") || continues))
    }

    /// A quick test for `Dockerfile:14` on the last line.
    pub fn ends_with_header(&self) -> bool {
        let mut from_end = self.last().iter().rev();
        from_end.next().is_some_and(u8::is_ascii_digit)
            && from_end.find(|byte| !byte.is_ascii_digit()) == Some(&b':')
    }

    pub fn take(&mut self, prefix: &Prefix) -> Vec<String> {
        self.overflowed = false;
        self.lines
            .drain(..)
            .map(|raw| decode(&raw, prefix))
            .collect()
    }

    /// The last lines as one, from the one that starts with a shell's command line.
    pub fn take_command(&mut self, prefix: &Prefix) -> Option<String> {
        let lines = self.lines.iter().rev();
        let lines = lines.map(|raw| decode(raw, prefix).trim().to_owned());
        let mut command = VecDeque::new();
        for line in lines.take_while(|line| !line.is_empty() && !is_sign_of_step(line)) {
            let Some(start) = error::from_shell(&line) else {
                command.push_front(line);
                continue;
            };
            command.push_front(start.to_owned());
            self.lines.truncate(self.lines.len() - command.len());
            self.lines
                .pop_back_if(|line| line.trim_ascii_end().ends_with(b"The command"));
            return Some(Vec::from(command).join(" "));
        }
        None
    }

    /// Lines between two of a step's output lines are pieces that a CI system split off at a `\r`.
    pub fn move_into(&mut self, digest: &mut Digest, prefix: &Prefix) {
        if self.overflowed {
            digest.push_gap();
        }
        for line in self.take(prefix).iter().filter(|line| !is_filler(line)) {
            if is_elision(line) || line.starts_with("```") {
                digest.push_gap();
            } else {
                digest.push(b"", line.as_bytes());
            }
        }
    }
}
