//! What is known besides the log.

use std::cell::Cell;
use std::rc::Rc;

use crate::dockerfile::{Dockerfile, Source};
use crate::image::{NoFiles, Tree};
use crate::log::Contexts;
use crate::tools::Knowledge;

/// The only way in which an explanation reaches the disk.
pub trait ProjectFiles {
    /// The project's Dockerfiles, nearest first.
    fn dockerfile_texts(&self) -> &[Source];

    fn tree(&self) -> &dyn Tree {
        &NoFiles
    }
}

/// A project that is held in memory.
impl ProjectFiles for Vec<Source> {
    fn dockerfile_texts(&self) -> &[Source] {
        self
    }
}

pub struct Context<Files> {
    pub knowledge: Knowledge,
    pub project: Files,
    /// The Dockerfile that the user named.
    pub dockerfile: Option<Rc<Dockerfile>>,
    /// The contexts that the user named, which come before a build's own.
    pub contexts: Contexts,
    /// How much of the project has been tried against the log's steps.
    pub(super) tried_bytes: Cell<usize>,
}

impl<Files> Context<Files> {
    pub fn new(project: Files, dockerfile: Option<Source>) -> Self {
        Self {
            knowledge: Knowledge::default(),
            project,
            dockerfile: dockerfile.map(Dockerfile::parse).map(Rc::new),
            contexts: Contexts::default(),
            tried_bytes: Cell::new(0),
        }
    }
}
