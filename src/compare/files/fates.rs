//! What became of each file between two listings.

use std::collections::BTreeMap;

use super::today::{Taken, Today};
use crate::image::{Exclusion, FileState, Listing, Standing};
use crate::text::base_name;

#[derive(Clone, PartialEq, Eq)]
pub enum Fate {
    Edited,
    Added,
    Removed,
    Renamed { from: String },
    Excluded(Exclusion),
    RunBit { is_set: bool },
}

#[derive(Default)]
pub struct Fates {
    pub changed: Vec<(String, Fate)>,
    /// Every file of either listing is known in the other.
    pub is_whole: bool,
}

impl Fates {
    pub fn between(then: &Listing, today: &Today, now: &Taken) -> Self {
        let (knew, knows) = (then.knows(), now.listing.knows());
        let mut fates = Self {
            changed: Vec::new(),
            is_whole: then.gaps.is_empty() && now.listing.gaps.is_empty(),
        };
        let (mut olds, mut gone, mut new) = (then.files.iter().peekable(), Vec::new(), Vec::new());
        for (path, state) in &now.listing.files {
            gone.extend(std::iter::from_fn(|| olds.next_if(|(old, _)| *old < path)));
            match olds.next_if(|(old, _)| *old == path) {
                Some((_, old)) => fates.add_kept(path, old, state),
                None if knew(path) && !(then.is_commit && state.standing == Standing::Ignored) => {
                    new.push((path, state))
                }
                None => fates.is_whole = false,
            }
        }
        gone.extend(olds);
        gone.retain(|&(path, _)| {
            let is_there = || today.failed.tree.is_file(&[now.top, path].concat());
            let exclusion = now.intake.exclusion(path).filter(|_| is_there());
            let is_removed = exclusion.is_none() && knows(path);
            fates
                .changed
                .extend(exclusion.map(|it| (path.clone(), Fate::Excluded(it))));
            is_removed
        });
        fates.add_gone_and_new(&gone, &new);
        fates
    }

    fn add_kept(&mut self, path: &str, old: &FileState, new: &FileState) {
        let Some((before, after)) = old.digest.zip(new.digest) else {
            return self.is_whole = false;
        };
        if before.differs_from(after) {
            self.changed.push((path.to_owned(), Fate::Edited));
        }
        if old.is_executable != new.is_executable {
            let is_set = new.is_executable;
            self.changed
                .push((path.to_owned(), Fate::RunBit { is_set }));
        }
    }

    /// A file was renamed when it alone has the content of one that is gone. Among many, a short
    /// digest could fit by chance, so the name must have stayed too.
    fn add_gone_and_new(&mut self, gone: &[(&String, &FileState)], new: &[(&String, &FileState)]) {
        const MAX_PAIRS_BY_CONTENT: usize = 100;
        let is_few = gone.len() * new.len() <= MAX_PAIRS_BY_CONTENT;
        let mut alike = BTreeMap::<_, [Vec<&String>; 2]>::new();
        for (side, files) in [gone, new].into_iter().enumerate() {
            for &(path, state) in files {
                let name = if is_few && state.digest.is_some() {
                    ""
                } else {
                    base_name(path)
                };
                alike
                    .entry((name, state.digest.map(|it| it.short)))
                    .or_default()[side]
                    .push(path);
            }
        }
        for ((_, digest), [gone, new]) in alike {
            if let ([from], [path], Some(_)) = (&*gone, &*new, digest) {
                let from = (*from).clone();
                self.changed.push(((*path).clone(), Fate::Renamed { from }));
            } else {
                self.changed
                    .extend(gone.into_iter().map(|it| (it.clone(), Fate::Removed)));
                self.changed
                    .extend(new.into_iter().map(|it| (it.clone(), Fate::Added)));
            }
        }
    }
}
