//! Finds the paths, URLs, options and package names of a script's commands in lines of output.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::blame::command_model::CommandModel;
use crate::blame::graph::Purpose;
use crate::grammar::lists::blame::COMMON_WORDS;
use crate::text::{ByteSet, UNKNOWN};

const MAX_BYTES_READ: usize = 600;

pub type NameId = u32;

#[derive(Default)]
pub struct ArgumentNames {
    ids: FxHashMap<Box<[u8]>, NameId>,
    pub known: Vec<Name>,
}

pub struct Name {
    pub strength: Strength,
    /// The command models that have it, in order.
    pub models: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// A whole argument, path, file name or URL.
    Whole,
    Part,
    /// An argument such as `install`, which tells only in the tool's own error.
    Common,
}

impl ArgumentNames {
    pub fn new(models: &[CommandModel]) -> Self {
        let mut names = Self::default();
        let common: FxHashSet<&[u8]> = COMMON_WORDS.iter().map(|word| word.as_bytes()).collect();
        for (index, model) in models.iter().enumerate() {
            if model.purpose != Purpose::Run || !model.prints.is_empty() {
                continue;
            }
            // A known tool's name is in its own lines and in everybody's advice.
            let first = model.profile.program_at + usize::from(model.profile.tool.is_some());
            let words = model.words.words.iter().skip(first);
            for word in words
                .chain(&model.words.files)
                .chain(&model.words.alternatives)
            {
                let unpinned = word.split(['=', '<', '>', '~', '@']).next().unwrap_or(word);
                each_name(word, |key, text, is_whole| {
                    let strength = match is_whole {
                        true => (!text.contains(&(UNKNOWN as u8))).then_some(Strength::Whole),
                        false if word.starts_with('-') => None,
                        false if common.contains(key) => {
                            (text == word.as_bytes()).then_some(Strength::Common)
                        }
                        false if text == unpinned.as_bytes() => Some(Strength::Whole),
                        false => Some(Strength::Part),
                    };
                    if let Some(strength) = strength {
                        names.add(key, strength, index);
                    }
                });
            }
        }
        names
    }

    fn add(&mut self, key: &[u8], strength: Strength, model: usize) {
        let id = *self.ids.entry(key.into()).or_insert_with(|| {
            let models = Vec::new();
            self.known.push(Name { strength, models });
            self.known.len() as NameId - 1
        });
        let holders = &mut self.known[id as usize].models;
        holders.extend((holders.last() != Some(&model)).then_some(model));
    }

    pub fn in_line(&self, line: &str) -> Vec<NameId> {
        let mut found = Vec::new();
        each_name(
            &line[..line.floor_char_boundary(MAX_BYTES_READ)],
            |key, _, _| found.extend(self.ids.get(key)),
        );
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Passes on each name in a text: how it is looked up, how it is written, and whether it is whole.
fn each_name(text: &str, mut each: impl FnMut(&[u8], &[u8], bool)) {
    const ENDS_WHOLE: ByteSet = ByteSet::of(b" \t\n'\"`()[]<>,").and_non_ascii();
    const JOINS_PARTS: ByteSet = ByteSet::of(b"./@=:");
    let mut buffer = [0; 48];
    for mut whole in text
        .as_bytes()
        .split(|&byte| ENDS_WHOLE.has(byte))
        .filter(|whole| whole.len() >= 3)
    {
        while let [rest @ .., b':' | b'.' | b';' | b'/'] = whole {
            whole = rest;
        }
        let whole = whole.strip_prefix(b"./").unwrap_or(whole);
        if whole.starts_with(b"--")
            || whole.len() > 4 && whole.iter().any(|&byte| JOINS_PARTS.has(byte))
        {
            each(whole, whole, true);
            let file = whole
                .iter()
                .rposition(|&byte| byte == b'/')
                .map(|slash| &whole[slash + 1..]);
            if let Some(file) = file.filter(|file| file.len() > 4 && file.contains(&b'.')) {
                each(file, file, true);
            }
        }
        for mut part in whole.split(|&byte| KEY_BYTES[usize::from(byte)] == 0) {
            while let [b'-' | b'_', rest @ ..] | [rest @ .., b'-' | b'_'] = part {
                part = rest;
            }
            if (3..=buffer.len()).contains(&part.len()) && !part.iter().all(u8::is_ascii_digit) {
                buffer
                    .iter_mut()
                    .zip(part)
                    .for_each(|(slot, &byte)| *slot = KEY_BYTES[usize::from(byte)]);
                each(&buffer[..part.len()], part, false);
            }
        }
    }
}

/// Package names are spelt with either separator, in either case. 0 for a byte that is in no name.
const KEY_BYTES: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = match byte {
            b'_' => b'-',
            b'-' | b'+' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => byte.to_ascii_lowercase(),
            _ => 0,
        };
        byte += 1;
    }
    table
};
