//! Finds the paths, URLs, options and package names of a script's commands in lines of output.

use rustc_hash::{FxHashMap, FxHashSet};

use super::actor::Actor;
use super::graph::Purpose;
use crate::text::{ByteSet, UNKNOWN};

const BYTES_READ: usize = 600;

/// Parts of paths and URLs, and words of command lines, that are in every log.
const COMMON: &str = "\
    add all amd64 and app apt archive bin build cache clean com conf config data default dev dist \
    download error etc false file files for from ftp get git github home http https include install \
    latest lib linux list lists local log main master name net not null opt org package packages \
    release releases root run sbin server share src start system tar test tgz the tmp true txt \
    update upgrade user usr var version with www x86-64 zip";

pub type NameId = u32;

#[derive(Default)]
pub struct Names {
    ids: FxHashMap<Box<[u8]>, NameId>,
    pub known: Vec<Name>,
}

pub struct Name {
    pub strength: Strength,
    /// The actors that have it, in order.
    pub actors: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// A whole argument, path, file name or URL.
    Whole,
    Part,
    /// An argument such as `install`, which tells only in the tool's own error.
    Common,
}

impl Names {
    pub fn new(actors: &[Actor]) -> Self {
        let mut names = Self::default();
        let common: FxHashSet<&[u8]> = COMMON.split(' ').map(str::as_bytes).collect();
        for (index, actor) in actors
            .iter()
            .enumerate()
            .filter(|(_, actor)| actor.purpose == Purpose::Run && actor.prints.is_empty())
        {
            // A known tool's name is in its own lines and in everybody's advice.
            let first = if actor.profile.tool.is_some() {
                actor.profile.program_at + 1
            } else {
                actor.profile.program_at
            };
            for word in actor
                .words
                .words
                .iter()
                .skip(first)
                .chain(&actor.words.files)
                .chain(&actor.words.alternatives)
            {
                each_name(word, |key, text, is_whole| {
                    let strength = match is_whole {
                        true => (!text.contains(&(UNKNOWN as u8))).then_some(Strength::Whole),
                        false if word.starts_with('-') => None,
                        false if common.contains(key) => {
                            (text == word.as_bytes()).then_some(Strength::Common)
                        }
                        false
                            if word
                                .split(['=', '<', '>', '~', '@'])
                                .next()
                                .map(str::as_bytes)
                                == Some(text) =>
                        {
                            Some(Strength::Whole)
                        }
                        false => Some(Strength::Part),
                    };
                    if let Some(strength) = strength {
                        let id = *names
                            .ids
                            .entry(key.into())
                            .or_insert(names.known.len() as NameId);
                        if id as usize == names.known.len() {
                            names.known.push(Name {
                                strength,
                                actors: Vec::new(),
                            });
                        }
                        let holders = &mut names.known[id as usize].actors;
                        holders.extend((holders.last() != Some(&index)).then_some(index));
                    }
                });
            }
        }
        names
    }

    pub fn in_line(&self, line: &str) -> Vec<NameId> {
        let mut found = Vec::new();
        each_name(
            &line[..line.floor_char_boundary(BYTES_READ)],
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
