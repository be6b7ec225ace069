//! The files that the failed build took.

use std::cell::OnceCell;

use crate::compare::build_view::BuildView;
use crate::compare::failed::Failed;
use crate::image::{self, Intake, Listing, Snapshot, Standing, is_document};
use crate::shell::SourceId;

/// Nothing is listed until a good run has files to compare with.
pub struct Today<'a> {
    pub(super) failed: &'a Failed<'a>,
    pub(super) view: BuildView<'a>,
    taken: OnceCell<Option<Taken<'a>>>,
}

pub(super) struct Taken<'a> {
    /// The tree's path of the project's top.
    pub top: &'a str,
    pub snapshot: &'a dyn Snapshot,
    pub intake: Intake,
    pub listing: Listing,
}

impl<'a> Today<'a> {
    pub fn new(failed: &'a Failed<'a>, view: BuildView<'a>) -> Self {
        let taken = OnceCell::new();
        Self {
            failed,
            view,
            taken,
        }
    }

    pub(super) fn taken(&self) -> Option<&Taken<'a>> {
        let list = || {
            let (
                Failed {
                    tree,
                    contexts,
                    build,
                    ..
                },
                own,
            ) = (self.failed, self.view.place?);
            let mut instructions = self.view.dockerfile()?.lineage(own.index);
            instructions.push(own.index);
            let intake = image::intake(
                *tree,
                contexts,
                &own.dockerfile,
                &build.arguments,
                &instructions,
            )?;
            let (top, snapshot) = tree.snapshot().filter(|_| !intake.is_empty())?;
            let listing = snapshot.listing(&intake)?;
            Some(Taken {
                top,
                snapshot,
                intake,
                listing,
            })
        };
        self.taken.get_or_init(list).as_ref()
    }

    /// The names of the project's scripts that the step runs.
    pub fn scripts(&self) -> Vec<&'a str> {
        self.sources().map(|(_, name)| name).collect()
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = (SourceId, &'a str)> {
        let files = self
            .failed
            .linked
            .into_iter()
            .flat_map(|script| script.files());
        files.filter_map(|(source, file)| Some((source, file.provenance.project_file()?)))
    }

    /// A file that git tracks has an edit that is not committed.
    pub fn has_edits(&self) -> bool {
        let mut files = self.taken().into_iter().flat_map(|it| &it.listing.files);
        files.any(|(path, state)| state.standing == Standing::Edited && !is_document(path))
    }

    pub(super) fn name_of(&self, path: &str) -> String {
        let top = self.taken().map_or("", |taken| taken.top);
        self.failed.tree.name_of(&[top, path].concat())
    }
}
