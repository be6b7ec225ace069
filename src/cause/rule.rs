//! The rules in `grammar/causes`, as `build.rs` compiled them. Its README describes their keys.

use super::model::{CauseKind, Fact, Remedy};
use crate::log::FailureKind;

#[derive(Debug, Clone, Copy)]
pub struct Rule<'a> {
    pub kind: CauseKind,
    pub rank: Rank,
    pub subject: &'a str,
    pub summary: &'a str,
    pub advice: &'a str,
    pub remedy: Option<Remedy>,
    pub values: &'a [(&'a str, &'a str)],
    pub failure: Option<FailureKind>,
    /// A failure of one of these kinds just above it is the real cause.
    pub after: &'a [CauseKind],
    pub also: &'a [&'a str],
    pub near: &'a [&'a str],
    pub under: &'a [&'a str],
    pub not_under: &'a [&'a str],
    pub when: Option<Fact>,
    pub exit: Option<i32>,
    pub in_warnings: bool,
}

impl Rule<'_> {
    pub fn has_condition(&self) -> bool {
        self.when.is_some()
            || self.failure.is_some()
            || self.also.len() + self.near.len() + self.under.len() > 0
    }
}

/// How deep a cause a line states, shallowest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Symptom,
    Code,
    Stated,
    Root,
    Test,
    Project,
}

/// What a rule has for each key that it leaves out.
pub const DEFAULT: Rule = Rule {
    kind: CauseKind::Unknown,
    rank: Rank::Stated,
    subject: "{subject}",
    summary: "",
    advice: "",
    remedy: None,
    values: &[],
    failure: None,
    after: &[],
    also: &[],
    near: &[],
    under: &[],
    not_under: &[],
    when: None,
    exit: None,
    in_warnings: false,
};

/// Each rule with the patterns of its line.
pub static BUILT_IN: &[(&[&str], Rule)] = include!(concat!(env!("OUT_DIR"), "/causes.rs"));
