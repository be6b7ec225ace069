//! A good run, and the good runs on offer.

use std::rc::Rc;

use ring::digest::{SHA256, digest};

use super::change::BaselineSource;
use crate::dockerfile::Dockerfile;
use crate::image::Snapshot;
use crate::log::{Build, Step};

/// What is known of one good run: its log, its Dockerfile, or both.
pub struct GoodRun {
    pub source: BaselineSource,
    pub label: String,
    pub known_good: bool,
    pub revision: Option<String>,
    /// Only the steps that passed.
    pub steps: Vec<Step>,
    pub dockerfiles: Vec<Rc<Dockerfile>>,
    /// `None` when nothing says what they were.
    pub arguments: Option<Vec<(String, ArgumentValue)>>,
    pub files: Option<Rc<dyn Snapshot>>,
}

pub enum ArgumentValue {
    /// The value itself, which may still need masking.
    Shown(String),
    Digest(ValueDigest),
}

/// A salt and then 16 bits of a value's hash, in hex. That tells a change, and is too little to
/// pick the value out of a long list of guesses.
pub struct ValueDigest(pub String);

/// The good runs that cost something to read, so that a failure asks for them one by one.
pub trait GoodRuns {
    /// This Dockerfile at the commit that the user named.
    fn named_version(&self, dockerfile: Option<&Dockerfile>) -> Option<Rc<GoodRun>>;
    /// The project before the last edit to this Dockerfile or the named scripts. `has_edits` says
    /// whether another file that the step takes has an edit that is not committed.
    fn previous_version(
        &self,
        dockerfile: &Dockerfile,
        scripts: &[&str],
        has_edits: &dyn Fn() -> bool,
    ) -> Option<Rc<GoodRun>>;
    /// The history's runs, newest first, without their output or the text of their Dockerfiles.
    fn outlines(&self) -> Box<dyn Iterator<Item = (usize, &GoodRun)> + '_>;
    /// The whole of the run that has this number among the outlines.
    fn recorded(&self, number: usize) -> Option<Rc<GoodRun>>;
}

#[derive(Default)]
pub struct Baselines<'a> {
    /// Those that the user named or the command found, newest first.
    pub(super) given: Vec<Rc<GoodRun>>,
    pub(super) others: Option<Box<dyn GoodRuns + 'a>>,
}

impl<'a> Baselines<'a> {
    pub fn new(given: Vec<GoodRun>, others: Option<Box<dyn GoodRuns + 'a>>) -> Self {
        let given = given.into_iter().map(Rc::new).collect();
        Self { given, others }
    }
}

impl GoodRun {
    pub fn of_build(build: Build, source: BaselineSource, label: String) -> Self {
        // A Dockerfile that was fetched from GitHub comes without arguments.
        let arguments = (build.known_arguments()).filter(|_| source != BaselineSource::Github);
        let shown = |(name, value)| (name, ArgumentValue::Shown(value));
        Self {
            source,
            label,
            known_good: true,
            arguments: arguments.map(|known| known.iter().cloned().map(shown).collect()),
            dockerfiles: Vec::from_iter(build.dockerfile.map(Dockerfile::parse).map(Rc::new)),
            revision: build.revision,
            steps: build.steps,
            files: None,
        }
    }

    /// A digest becomes today's value if that has the same digest. Otherwise it becomes its own
    /// text, which differs from today's value and which no log has shown, so it is masked.
    pub(super) fn arguments_beside(
        &self,
        today: Option<&[(String, String)]>,
    ) -> Option<Vec<(String, String)>> {
        let resolve = |(name, stored): &(String, ArgumentValue)| {
            let now = today.into_iter().flatten().rfind(|(own, _)| own == name);
            let value = match (stored, now) {
                (ArgumentValue::Digest(digest), Some((_, now))) if digest.fits(name, now) => now,
                (ArgumentValue::Shown(text) | ArgumentValue::Digest(ValueDigest(text)), _) => text,
            };
            (name.clone(), value.clone())
        };
        Some(self.arguments.as_ref()?.iter().map(resolve).collect())
    }

    pub(super) fn salt(&self) -> Option<&str> {
        let mut arguments = self.arguments.iter().flatten();
        arguments.find_map(|(_, value)| match value {
            ArgumentValue::Shown(_) => None,
            ArgumentValue::Digest(digest) => digest.salt(),
        })
    }
}

impl ValueDigest {
    /// Histories hold its results, so it can never change.
    pub fn of(salt: &str, name: &str, value: &str) -> Self {
        let hash = digest(&SHA256, format!("{salt}\0{name}\0{value}").as_bytes());
        let hash = hash.as_ref();
        Self(format!("{salt}{:02x}{:02x}", hash[0], hash[1]))
    }

    fn salt(&self) -> Option<&str> {
        self.0.get(..self.0.len().checked_sub(4)?)
    }

    fn fits(&self, name: &str, value: &str) -> bool {
        (self.salt()).is_some_and(|salt| Self::of(salt, name, value).0 == self.0)
    }
}
