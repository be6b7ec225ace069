//! Looks for a step's Dockerfile: the one that was named, the recorded one, then the project's.

use std::cmp::Reverse;
use std::rc::Rc;

use super::clues::{Clues, Holder};
use super::context::{Context, ProjectFiles};
use crate::dockerfile::{Dockerfile, Source};
use crate::script::Script;
use crate::text::base_name;

/// A parsed Dockerfile takes up to 25 times the memory of its text.
const MAX_TRIED_BYTES_PER_STEP: usize = 2 << 20;
const MAX_TRIED_BYTES: usize = 16 << 20;
/// Looking for words in this many bytes costs about as much as parsing one.
const SKIMMED_PER_TRIED: usize = 32;
const MAX_WORDS: usize = 12;

/// A step's script, and where it is written.
pub struct Located {
    pub script: Option<Script>,
    pub dockerfile: Option<Rc<Dockerfile>>,
    /// The files that fit equally well, if there are several. Then none of them is the place.
    pub tied: Vec<String>,
}

impl Located {
    /// `tied` can be longer than `holders`, in which one text stands for all its copies.
    pub(super) fn among(holders: &[Holder], tied: Vec<String>, clues: &Clues) -> Self {
        let written = |holder| clues.script(Some(holder));
        let (script, found) = match holders {
            [only] => (written(only), Some(&only.dockerfile)),
            several => {
                let written = several.iter().filter_map(written);
                (Script::agreed(clues.script(None), written), None)
            }
        };
        let origin = script.as_ref().and_then(Script::origin);
        let dockerfile = origin.map(|origin| &origin.dockerfile).or(found).cloned();
        Self {
            script,
            dockerfile,
            tied,
        }
    }
}

impl<Files: ProjectFiles> Context<Files> {
    pub fn locate(&self, clues: &Clues) -> Located {
        let named = self.dockerfile.clone().and_then(|file| clues.holder(file));
        match (named, &clues.build.dockerfile) {
            (Some(named), _) => Located::among(&[named], Vec::new(), clues),
            (None, Some(recorded)) => self.recorded(clues, recorded),
            (None, None) => self.search(clues),
        }
    }

    /// A build record has the very text, but may have no more of its path than the last name.
    fn recorded(&self, clues: &Clues, recorded: &Source) -> Located {
        let (name, mut tied) = (&recorded.name, Vec::new());
        if !name.contains('/') {
            let texts = self.project.dockerfile_texts().iter();
            let named = texts.filter(|file| base_name(&file.name) == name);
            let copies = named.filter(|file| file.text.lines().eq(recorded.text.lines()));
            tied.extend(copies.map(|file| file.name.clone()));
        }
        // The last name is the whole path of a file in the working directory.
        if tied.contains(name) {
            tied.clear();
        }
        let mut source = recorded.clone();
        if tied.len() == 1 {
            source.name = tied.remove(0);
        }
        let holder = clues.holder(Rc::new(Dockerfile::parse(source)));
        Located::among(holder.as_slice(), tied, clues)
    }

    fn search(&self, clues: &Clues) -> Located {
        let likely = clues.quoted().map(|quoted| self.likely_texts(quoted));
        let parsed = likely.into_iter().flatten().cloned().map(Dockerfile::parse);
        let holders = parsed.filter_map(|file| clues.holder(Rc::new(file)));
        let mut holders = clues.best(holders.collect());
        let mut sources = Vec::from_iter(holders.iter().map(|holder| &holder.dockerfile.source));
        let names = sources.iter().map(|source| source.name.clone());
        let tied = Vec::from_iter(names.filter(|_| holders.len() > 1));
        // Copies agree on everything but their paths, so one can stand for all under the log's name.
        sources.dedup_by_key(|source| &source.text);
        let are_copies = sources.len() == 1 && !tied.is_empty();
        if let Some(snippet) = clues.snippet.filter(|_| are_copies) {
            holders.truncate(1);
            Rc::make_mut(&mut holders[0].dockerfile).source.name = snippet.source.name.clone();
        }
        Located::among(&holders, tied, clues)
    }

    /// The files worth parsing: those with the most of the quoted text's longest words. Not every
    /// word need be there, as a variable or a `SHELL` of the base image can have supplied it.
    fn likely_texts(&self, quoted: &str) -> Vec<&Source> {
        let mut tried = self.tried_bytes.get();
        let limit = MAX_TRIED_BYTES.min(tried + MAX_TRIED_BYTES_PER_STEP);
        if tried >= limit {
            return Vec::new();
        }
        let mut words = Vec::from_iter(quoted.split(|c: char| !c.is_alphanumeric()));
        words.sort_unstable_by_key(|word| (Reverse(word.len()), *word));
        words.dedup();
        words.truncate(MAX_WORDS);
        let mut ranked = Vec::new();
        for file in self.project.dockerfile_texts() {
            let held = words.iter().filter(|word| file.text.contains(**word));
            ranked.push((held.count(), file));
            tried += file.text.len() / SKIMMED_PER_TRIED;
        }
        ranked.sort_by_key(|&(held, _)| Reverse(held));

        let most = ranked.first().map_or(0, |&(held, _)| held);
        let mut likely = Vec::new();
        for (held, file) in ranked {
            if 2 * held >= most && tried < limit {
                likely.push(file);
                tried += file.text.len();
            }
        }
        self.tried_bytes.set(tried);
        likely
    }
}
