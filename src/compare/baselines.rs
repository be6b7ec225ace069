//! The good runs on offer, each read only when a failure asks for it.

use std::cell::{Cell, LazyCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::align::Bag;
use super::change::BaselineSource;
use crate::dockerfile::Dockerfile;
use crate::log::{Build, Step};

/// Failures past this many in one log are not compared.
const MOST_COMPARED: usize = 50;

/// A build that passed, from a source outside this module.
pub struct GoodBuild {
    pub build: Build,
    pub source: BaselineSource,
    pub label: String,
}

/// What is known of one good run: its log, its Dockerfile, or both.
pub struct GoodRun {
    pub source: BaselineSource,
    pub label: String,
    pub known_good: bool,
    /// Only the steps that passed.
    pub steps: Vec<Step>,
    pub dockerfiles: Vec<Rc<Dockerfile>>,
    /// `None` when nothing says what they were.
    pub arguments: Option<Vec<(String, String)>>,
}

impl From<GoodBuild> for GoodRun {
    fn from(
        GoodBuild {
            build,
            source,
            label,
        }: GoodBuild,
    ) -> Self {
        Self {
            source,
            label,
            known_good: true,
            arguments: build.dockerfile.is_some().then_some(build.arguments),
            dockerfiles: Vec::from_iter(build.dockerfile.map(Dockerfile::parse).map(Rc::new)),
            steps: build.steps,
        }
    }
}

type Lazy<'a, T> = LazyCell<T, Box<dyn FnOnce() -> T + 'a>>;

/// A run of the history. Its steps' names are cheap to get, and the rest is not.
pub struct Recorded<'a> {
    pub(super) outline: Lazy<'a, Vec<(Step, Bag)>>,
    pub(super) run: Lazy<'a, Option<Rc<GoodRun>>>,
}

impl<'a> Recorded<'a> {
    pub fn new(
        outline: impl FnOnce() -> Vec<Step> + 'a,
        run: impl FnOnce() -> Option<GoodRun> + 'a,
    ) -> Self {
        let with_words = |step: Step| {
            let words = Bag::of(&step.name.instruction);
            (step, words)
        };
        Self {
            outline: LazyCell::new(Box::new(move || {
                outline().into_iter().map(with_words).collect()
            })),
            run: LazyCell::new(Box::new(|| run().map(Rc::new))),
        }
    }
}

/// Finds an earlier version of the failed build's Dockerfile.
pub type EarlierVersion<'a> = Box<dyn Fn(Option<&Dockerfile>) -> Option<GoodRun> + 'a>;

/// Where good runs come from, in order of preference.
pub struct Baselines<'a> {
    /// The commit that the user named. It also supplies the Dockerfile that a given log lacks.
    pub since: Option<EarlierVersion<'a>>,
    pub given: Vec<Rc<GoodRun>>,
    /// Newest first.
    recorded: Lazy<'a, Vec<Recorded<'a>>>,
    pub last_resort: Option<EarlierVersion<'a>>,
    versions: RefCell<FxHashMap<String, Option<Rc<GoodRun>>>>,
    compared: Cell<usize>,
}

impl Default for Baselines<'_> {
    fn default() -> Self {
        Self::with_history(Vec::new)
    }
}

impl<'a> Baselines<'a> {
    pub fn with_history(recorded: impl FnOnce() -> Vec<Recorded<'a>> + 'a) -> Self {
        Self {
            since: None,
            given: Vec::new(),
            recorded: LazyCell::new(Box::new(recorded)),
            last_resort: None,
            versions: RefCell::default(),
            compared: Cell::new(0),
        }
    }

    pub(super) fn recorded(&self) -> &[Recorded<'a>] {
        &self.recorded
    }

    pub(super) fn admits_another_failure(&self) -> bool {
        self.compared.replace(self.compared.get() + 1) < MOST_COMPARED
    }

    /// From the named commit, else from the last resort. Asks once for each Dockerfile.
    pub(super) fn earlier_version(&self, dockerfile: Option<&Dockerfile>) -> Option<Rc<GoodRun>> {
        let find = self.since.as_ref().or(self.last_resort.as_ref())?;
        let name = dockerfile.map(|dockerfile| dockerfile.source.name.clone());
        let mut versions = self.versions.borrow_mut();
        let version = versions.entry(name.unwrap_or_default());
        version
            .or_insert_with(|| find(dockerfile).map(Rc::new))
            .clone()
    }
}
