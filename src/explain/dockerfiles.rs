//! Which Dockerfile a log is about.

use crate::text::CI_MASK;
use std::rc::Rc;

use super::Context;
use crate::dockerfile::Dockerfile;
use crate::log::{Build, Snippet};
use crate::text::base_name;

impl Context {
    /// The Dockerfiles that a build may have used, likeliest first.
    pub fn dockerfiles<'a>(
        &'a self,
        build: &'a Build,
        snippet: Option<&'a Snippet>,
    ) -> impl Iterator<Item = Rc<Dockerfile>> {
        // A build record has the very text, but only the file on disk has its path.
        let recorded = build.dockerfile.iter().map(|source| {
            let on_disk = self
                .project
                .dockerfiles()
                .find(|dockerfile| dockerfile.source.text == source.text);
            on_disk.unwrap_or_else(|| Rc::new(Dockerfile::parse(source.clone())))
        });
        let on_disk = || {
            self.project
                .dockerfiles()
                .take(if build.dockerfile.is_some() {
                    0
                } else {
                    usize::MAX
                })
        };
        let unchanged = on_disk()
            .filter(move |dockerfile| snippet.is_some_and(|snippet| holds(dockerfile, snippet)));
        let edited = on_disk().filter(move |dockerfile| {
            snippet.is_none_or(|snippet| {
                base_name(&dockerfile.source.name) == base_name(&snippet.source.name)
            })
        });
        self.dockerfile
            .clone()
            .into_iter()
            .chain(recorded)
            .chain(snippet.is_some().then_some(unchanged).into_iter().flatten())
            .chain(edited)
    }

    /// For a failure that has no script to find it by.
    pub(super) fn dockerfile_around(
        &self,
        build: &Build,
        snippet: Option<&Snippet>,
    ) -> Option<Rc<Dockerfile>> {
        match snippet {
            Some(snippet) => self
                .dockerfiles(build, Some(snippet))
                .find(|dockerfile| holds(dockerfile, snippet)),
            None if self.dockerfile.is_some() || build.dockerfile.is_some() => {
                self.dockerfiles(build, None).next()
            }
            None => None,
        }
    }
}

/// The snippet's lines stand in the Dockerfile under the same numbers.
fn holds(dockerfile: &Dockerfile, snippet: &Snippet) -> bool {
    let mut lines = dockerfile
        .source
        .text
        .lines()
        .skip(snippet.source.first_line.saturating_sub(1) as usize);
    let same = |ours: &str, theirs: &str| {
        theirs.contains(CI_MASK) || ours.split_whitespace().eq(theirs.split_whitespace())
    };
    snippet
        .source
        .text
        .lines()
        .all(|theirs| same(lines.next().unwrap_or_default(), theirs))
}
