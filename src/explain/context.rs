//! What is known besides the log.

use std::cell::Cell;
use std::rc::Rc;

use crate::dockerfile::{Dockerfile, Source};
use crate::tools::Knowledge;

/// The only way in which an explanation reaches the disk.
pub trait ProjectFiles {
    /// The project's Dockerfiles, nearest first.
    fn dockerfile_texts(&self) -> &[Source];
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
    /// How much of the project has been tried against the log's steps.
    pub(super) tried_bytes: Cell<usize>,
}

impl<Files> Context<Files> {
    pub fn new(project: Files, dockerfile: Option<Source>) -> Self {
        Self {
            knowledge: Knowledge::default(),
            project,
            dockerfile: dockerfile.map(Dockerfile::parse).map(Rc::new),
            tried_bytes: Cell::new(0),
        }
    }
}
