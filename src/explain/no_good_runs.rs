//! For a caller that has neither git nor a history.

use std::rc::Rc;

use crate::compare::GoodRun;
use crate::dockerfile::Dockerfile;

pub struct NoGoodRuns;

impl crate::compare::Recorded::GoodRuns for NoGoodRuns {
    fn named_version(&self, _: Option<&Dockerfile>) -> Option<Rc<GoodRun>> {
        None
    }
    fn previous_version(&self, _: &Dockerfile) -> Option<Rc<GoodRun>> {
        None
    }
    fn outlines(&self) -> Box<dyn Iterator<Item = (usize, &GoodRun)> + '_> {
        Box::new(std::iter::empty())
    }
    fn recorded(&self, _: usize) -> Option<Rc<GoodRun>> {
        None
    }
}
