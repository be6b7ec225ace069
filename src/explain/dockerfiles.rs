//! Looks for a step's Dockerfile: the one that was named, the recorded one, then the project's.

use std::cmp::Reverse;
use std::path::Path;
use std::rc::Rc;

use super::clues::{Clues, Holder};
use super::context::{Context, ProjectFiles};
use crate::dockerfile::{Dockerfile, Source};
use crate::log::{Build, Snippet};
use crate::script::Script;

/// A parsed Dockerfile takes up to 25 times the memory of its text.
const MAX_TRIED_BYTES_PER_STEP: usize = 2 << 20;
const MAX_TRIED_BYTES: usize = 16 << 20;
/// Looking for words in this many bytes costs about as much as parsing one.
const SKIMMED_PER_TRIED: usize = 32;
const MAX_WORDS: usize = 12;

/// A step's script, and where it is written.
#[derive(Default)]
pub struct Located {
    pub script: Option<Script>,
    pub dockerfile: Option<Rc<Dockerfile>>,
    /// The files that fit equally well, if there are several. Then none of them is the place.
    pub tied: Vec<String>,
}

impl<Files: ProjectFiles> Context<Files> {
    pub fn locate(&self, clues: &Clues) -> Located {
        let named = self
            .dockerfile
            .clone()
            .and_then(|named| clues.holder(named));
        let (holders, tied) = match (named, &clues.build.dockerfile) {
            (Some(named), _) => (vec![named], Vec::new()),
            (None, Some(recorded)) => self.recorded(clues, recorded),
            (None, None) => self.search(clues),
        };
        let (script, found) = match holders.as_slice() {
            [only] => (clues.script(Some(only)), Some(&only.dockerfile)),
            several => {
                let written = several
                    .iter()
                    .filter_map(|holder| clues.script(Some(holder)));
                (Script::agreed(clues.script(None), written), None)
            }
        };
        let origin = script.as_ref().and_then(Script::origin);
        let dockerfile = origin.map(|origin| &origin.dockerfile).or(found).cloned();
        Located {
            script,
            dockerfile,
            tied,
        }
    }

    /// A build record has the very text, but may have no more of its path than the last name.
    fn recorded(&self, clues: &Clues, recorded: &Source) -> (Vec<Holder>, Vec<String>) {
        let texts = self.project.dockerfile_texts().iter();
        let copies = texts.filter(|file| file.text.lines().eq(recorded.text.lines()));
        let mut paths = Vec::from_iter(copies.map(|file| file.name.clone()));
        let is_end_of = |end: &str, path: &str| Path::new(path).ends_with(end);
        let agrees =
            |path: &String| is_end_of(path, &recorded.name) || is_end_of(&recorded.name, path);
        if paths.contains(&recorded.name) {
            paths.clear();
        } else if recorded.name.contains('/') || paths.iter().any(agrees) {
            paths.retain(agrees);
        }
        let mut source = recorded.clone();
        if paths.len() == 1 {
            source.name = paths.remove(0);
        }
        (
            Vec::from_iter(clues.holder(Rc::new(Dockerfile::parse(source)))),
            paths,
        )
    }

    fn search(&self, clues: &Clues) -> (Vec<Holder>, Vec<String>) {
        let likely = clues.quoted().map(|quoted| self.likely_texts(quoted));
        let parsed = likely.into_iter().flatten().cloned().map(Dockerfile::parse);
        let mut holders = clues.best(
            parsed
                .filter_map(|file| clues.holder(Rc::new(file)))
                .collect(),
        );
        let sources = Vec::from_iter(holders.iter().map(|holder| &holder.dockerfile.source));
        if sources.len() < 2 {
            return (holders, Vec::new());
        }
        let tied = sources.iter().map(|source| source.name.clone()).collect();
        // Copies agree on everything but their paths, so one can stand for all under the log's name.
        let are_copies = sources.iter().all(|source| source.text == sources[0].text);
        if let Some(snippet) = clues.snippet.filter(|_| are_copies) {
            holders.truncate(1);
            Rc::make_mut(&mut holders[0].dockerfile)
                .source
                .name
                .clone_from(&snippet.source.name);
        }
        (holders, tied)
    }

    /// The files worth parsing: those with the most of the quoted text's longest words. Not every
    /// word need be there, as a variable or a `SHELL` of the base image can have supplied it.
    fn likely_texts(&self, quoted: &str) -> Vec<&Source> {
        let start = self.tried_bytes.get();
        let limit = MAX_TRIED_BYTES.min(start + MAX_TRIED_BYTES_PER_STEP);
        let texts = if start < limit {
            self.project.dockerfile_texts()
        } else {
            &[]
        };
        let mut words = Vec::from_iter(quoted.split(|c: char| !c.is_alphanumeric()));
        words.sort_unstable_by_key(|word| (Reverse(word.len()), *word));
        words.dedup();
        words.truncate(MAX_WORDS);
        let held = |file: &Source| {
            words
                .iter()
                .filter(|word| file.text.contains(**word))
                .count()
        };
        let mut ranked = Vec::from_iter(texts.iter().map(|file| (held(file), file)));
        ranked.sort_by_key(|&(held, _)| Reverse(held));

        let most = ranked.first().map_or(0, |&(held, _)| held);
        let mut tried =
            start + texts.iter().map(|file| file.text.len()).sum::<usize>() / SKIMMED_PER_TRIED;
        let likely = Vec::from_iter(ranked.into_iter().map_while(|(held, file)| {
            let is_likely = 2 * held >= most && tried < limit;
            is_likely
                .then_some(file)
                .inspect(|file| tried += file.text.len())
        }));
        self.tried_bytes.set(tried);
        likely
    }

    /// Every Dockerfile that a build may have used, each parsed as it is reached.
    pub fn dockerfiles<'a>(
        &'a self,
        build: &'a Build,
        _: Option<&Snippet>,
    ) -> impl Iterator<Item = Rc<Dockerfile>> {
        let texts = match &build.dockerfile {
            Some(recorded) => std::slice::from_ref(recorded),
            None => self.project.dockerfile_texts(),
        };
        let parsed = texts.iter().cloned().map(Dockerfile::parse).map(Rc::new);
        self.dockerfile.clone().into_iter().chain(parsed)
    }
}
