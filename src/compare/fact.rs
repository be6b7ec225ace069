//! A change before it is ranked: what differs, and by which ways it could reach the failure.

use super::change::ChangeKind;
use super::footprint::Footprint;
use super::quote::Quote;
use crate::shell::syntax::CommandId;

pub struct Fact {
    pub kind: ChangeKind,
    pub subject: Option<String>,
    pub before: Option<Quote>,
    pub after: Option<Quote>,
    pub context: Option<Quote>,
    pub line: Option<u32>,
    /// How likely it is to be the cause when nothing ties it to the failure.
    pub floor: f64,
    /// Below 1 for what is as often an effect as a cause.
    pub weight: f64,
    /// The commands of the failed script that it is in, or that use it.
    pub sites: Vec<CommandId>,
    /// What it makes or made, which later commands may use.
    pub products: Vec<Footprint>,
    /// The first command of the failed script that it can affect. `None` for all of them.
    pub from: Option<CommandId>,
    /// What to say of its tie to the failure, where the ranking cannot know better.
    pub remark: Option<String>,
    /// It is in the Dockerfile or the build arguments.
    pub is_own: bool,
    /// Its `sites` do not name it, but may read it from the environment.
    pub is_indirect: bool,
    /// It differs among good runs too.
    pub varies: bool,
}

impl Fact {
    pub fn new(kind: ChangeKind, before: Option<Quote>, after: Option<Quote>, floor: f64) -> Self {
        use ChangeKind::{Argument, Environment, Instruction, Platform, Script, Shell};
        Self {
            kind,
            subject: None,
            before,
            after,
            context: None,
            line: None,
            floor,
            weight: 1.0,
            sites: Vec::new(),
            products: Vec::new(),
            from: None,
            remark: None,
            is_own: matches!(
                kind,
                Script | Instruction | Argument | Environment | Shell | Platform
            ),
            is_indirect: false,
            varies: false,
        }
    }

    pub fn between(kind: ChangeKind, before: &str, after: &str, floor: f64) -> Self {
        Self::new(kind, Some(Quote::of(before)), Some(Quote::of(after)), floor)
    }

    pub fn feeds(&self, user: &Footprint) -> f64 {
        let ties = self.products.iter().map(|product| product.feeds(user));
        ties.fold(0.0, f64::max)
    }

    /// The other fact is this one again, seen further on: a version in a URL, say.
    pub fn explains(&self, other: &Self) -> bool {
        let bare = |text: &str| text.replace(['"', '\''], "");
        let ((before, after), (other_before, other_after)) = (self.texts(), other.texts());
        !(before.is_empty() && after.is_empty())
            && before.is_empty() == other_before.is_empty()
            && after.is_empty() == other_after.is_empty()
            && bare(other_before).contains(&bare(before))
            && bare(other_after).contains(&bare(after))
    }

    /// Before and after, with an absent side empty.
    pub fn texts(&self) -> (&str, &str) {
        let [before, after] =
            [&self.before, &self.after].map(|side| side.as_ref().map(Quote::text));
        (before.unwrap_or_default(), after.unwrap_or_default())
    }
}
