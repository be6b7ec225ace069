//! Finds the paths, URLs, options and package names of a script's commands in lines of output.

use rustc_hash::FxHashMap;

use super::actor::Actor;
use super::graph::Purpose;
use crate::pattern::UNKNOWN;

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
    /// The whole word that it was found in. A part could be part of a secret, and escape the masking.
    pub word: String,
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
                        true => (!text.contains(UNKNOWN)).then_some(Strength::Whole),
                        false if word.starts_with('-') => None,
                        false
                            if COMMON
                                .split_whitespace()
                                .any(|common| common.as_bytes() == key) =>
                        {
                            (text == word).then_some(Strength::Common)
                        }
                        false if word.split(['=', '<', '>', '~', '@']).next() == Some(text) => {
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
                                word: word.replace(UNKNOWN, "…"),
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
fn each_name(text: &str, mut each: impl FnMut(&[u8], &str, bool)) {
    let mut buffer = [0; 48];
    for whole in text.split([
        ' ', '\t', '\n', '\'', '"', '`', '‘', '’', '(', ')', '[', ']', '<', '>', ',',
    ]) {
        let whole = whole.trim_end_matches([':', '.', ';', '/']);
        let whole = whole.strip_prefix("./").unwrap_or(whole);
        if whole.len() < 3 {
            continue;
        }
        if whole.starts_with("--")
            || whole
                .bytes()
                .any(|byte| matches!(byte, b'.' | b'/' | b'@' | b'=' | b':'))
                && whole.len() > 4
        {
            each(whole.as_bytes(), whole, true);
            if let Some((_, file)) = whole
                .rsplit_once('/')
                .filter(|(_, file)| file.len() > 4 && file.contains('.'))
            {
                each(file.as_bytes(), file, true);
            }
        }
        for part in whole.split(|character: char| {
            !character.is_ascii_alphanumeric() && !matches!(character, '-' | '_' | '+')
        }) {
            let part = part.trim_matches(['-', '_']);
            if let Some(key) = buffer
                .get_mut(..part.len())
                .filter(|key| key.len() >= 3 && !part.bytes().all(|byte| byte.is_ascii_digit()))
            {
                // Package names are spelt with either separator, in either case.
                key.iter_mut().zip(part.bytes()).for_each(|(slot, byte)| {
                    *slot = if byte == b'_' {
                        b'-'
                    } else {
                        byte.to_ascii_lowercase()
                    }
                });
                each(key, part, false);
            }
        }
    }
}
