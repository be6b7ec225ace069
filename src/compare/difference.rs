//! A change before it is ranked: what differs, and by which ways it could reach the failure.

use super::change::{ChangeKind, FileEvent};
use super::dependencies::Dependencies;
use super::effects::Effects;
use super::maskable_span::Quote;
use crate::shell::syntax::CommandId;
use crate::shell::xtrace::squeeze;

pub const MAX_CHANGES: usize = 200;

#[derive(Clone)]
pub struct Difference {
    pub kind: ChangeKind,
    pub subject: Option<String>,
    pub before: Option<Quote>,
    pub after: Option<Quote>,
    pub context: Option<Quote>,
    pub line: Option<u32>,
    /// How likely it is to be the cause when nothing ties it to the failure.
    pub base_score: f64,
    /// Below 1 for what is as often an effect as a cause.
    pub weight: f64,
    /// The commands of the failed script that it is in, or that use it.
    pub commands: Vec<CommandId>,
    /// How much of their tie to the failure it gets.
    pub share: f64,
    /// What it makes or made, which later commands may use.
    pub products: Vec<Effects>,
    /// The first command of the failed script that it can affect. `None` for all of them.
    pub from: Option<CommandId>,
    /// What to say of its tie to the failure, where the ranking cannot know better.
    pub remark: Option<String>,
    /// It is in the Dockerfile, the build arguments or the project's files.
    pub is_own: bool,
    /// Its `commands` do not name it, but may read it from the environment.
    pub is_indirect: bool,
    /// It is a variable in the environment of the failed step.
    pub is_inherited: bool,
    /// It differs among good runs too.
    pub varies: bool,
    /// It is a commit id or a time that the build was given, as every build is given another.
    pub is_stamp: bool,
    pub file: Option<InFile>,
}

#[derive(Clone, Default)]
pub struct InFile {
    /// From the project's top: its path, and any that it had before.
    pub paths: Vec<String>,
    pub line: Option<u32>,
    pub event: Option<FileEvent>,
    pub package: Option<String>,
    /// Its `commands` read the file, and are not in it.
    pub is_read: bool,
}

impl Difference {
    pub fn new(
        kind: ChangeKind,
        before: Option<Quote>,
        after: Option<Quote>,
        base_score: f64,
    ) -> Self {
        use ChangeKind::{Branch, Cache, Image, Output, Value, Version};
        Self {
            kind,
            subject: None,
            before,
            after,
            context: None,
            line: None,
            base_score,
            weight: 1.0,
            commands: Vec::new(),
            share: 1.0,
            products: Vec::new(),
            from: None,
            remark: None,
            is_own: !matches!(kind, Image | Cache | Version | Value | Branch | Output),
            is_indirect: false,
            is_inherited: false,
            varies: false,
            is_stamp: false,
            file: None,
        }
    }

    pub fn between(kind: ChangeKind, before: &str, after: &str, base_score: f64) -> Self {
        let [before, after] = [before, after].map(|text| Some(Quote::of(text)));
        Self::new(kind, before, after, base_score)
    }

    /// Empty when the thing is new.
    pub fn before(&self) -> &str {
        self.before.as_ref().map_or("", Quote::text)
    }

    /// Empty when the thing is gone.
    pub fn after(&self) -> &str {
        self.after.as_ref().map_or("", Quote::text)
    }

    pub fn can_reach(&self, command: CommandId, script: &Dependencies) -> bool {
        self.from
            .is_none_or(|from| script.can_precede(from, command))
    }

    pub fn feeds(&self, user: &Effects) -> f64 {
        (self.products.iter()).fold(0.0, |most, product| product.feeds(user).max(most))
    }

    /// The other difference is this one again, seen further on: a version in a URL, say.
    pub fn explains(&self, other: &Self) -> bool {
        let is_in = |own: &str, other: &str| {
            own.is_empty() == other.is_empty() && squeeze(other).contains(&squeeze(own))
        };
        !(self.before().is_empty() && self.after().is_empty())
            && is_in(self.before(), other.before())
            && is_in(self.after(), other.after())
    }

    pub fn package(&self) -> Option<&str> {
        match self.kind {
            ChangeKind::Version => self.subject.as_deref(),
            _ => self.file.as_ref()?.package.as_deref(),
        }
    }

    pub fn follows_from(&self, inputs: &[Self]) -> bool {
        let is_same_package = |it: &Self| {
            self.package().is_some()
                && it.package().map(|it| it.replace('_', "-")).as_deref() == self.package()
        };
        inputs
            .iter()
            .any(|it| it.is_own && (is_same_package(it) || it.explains(self)))
    }
}
