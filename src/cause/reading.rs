//! What a line means, by the built-in rules and the project's own.

use std::iter::once;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::lines::{Line, Role, around};
use super::model::{CauseInput, CauseKind, Fact};
use super::place;
use super::releases::Release;
use super::rule::{BUILT_IN, DEFAULT, Rank, Rule};
use crate::log::Exit;
use crate::text::short_image;
use crate::text::template::{Template, Values};

/// How far from its line a rule looks for `near`, and for `under` and `not_under`.
const NEAR_LINES: usize = 4;
const FAR_LINES: usize = 600;

/// A rule that holds for a line.
pub struct Reading<'a> {
    pub rule: Rule<'a>,
    pub values: Values<'a>,
    /// Another line that gave some of the values.
    pub support: Option<usize>,
}

pub struct Rules<'a> {
    input: &'a CauseInput<'a>,
    rules: Vec<Rule<'a>>,
    /// With their rules' indices, in the order in which they are tried: deepest, then most exact.
    templates: Vec<(Template<'a>, usize)>,
}

impl<'a> Rules<'a> {
    pub fn new(input: &'a CauseInput<'a>, printed: &[Line]) -> Self {
        let (mut rules, mut templates) = (Vec::new(), Vec::new());
        // A pasted error has no lines, and should not wait for their patterns.
        for &(lines, rule) in BUILT_IN.iter().filter(|_| !printed.is_empty()) {
            templates.extend(lines.iter().map(|line| (Template::new(line), rules.len())));
            rules.push(rule);
        }
        for entry in input.knowledge.causes() {
            let kind = CauseKind::deserialize(StrDeserializer::<Error>::new(&entry.kind));
            let lines = entry.lines.iter();
            templates.extend(lines.map(|line| (Template::new(line), rules.len())));
            rules.push(Rule {
                kind: kind.unwrap_or(DEFAULT.kind),
                rank: Rank::Project,
                subject: entry.subject.as_deref().unwrap_or(DEFAULT.subject),
                summary: &entry.summary,
                advice: &entry.advice,
                in_warnings: true,
                ..DEFAULT
            });
        }
        templates.sort_by_cached_key(|&(template, index)| {
            let rule = &rules[index];
            std::cmp::Reverse((rule.rank, rule.has_condition(), template.fixed_bytes))
        });
        Self {
            input,
            rules,
            templates,
        }
    }

    pub fn read(&self, lines: &'a [Line], at: usize) -> Option<Reading<'a>> {
        let line = &lines[at];
        if matches!(line.role, Role::Noise | Role::Frame | Role::Excerpt) {
            return None;
        }
        let reading = self.templates.iter().find_map(|(template, index)| {
            let (values, rule) = (line.captures(template)?, self.rules[*index]);
            let is_heeded = match line.role {
                Role::Warning => rule.in_warnings,
                // Totals look like the tests and the diagnostics that they count.
                Role::Closing => matches!(rule.rank, Rank::Stated | Rank::Root | Rank::Project),
                _ => true,
            };
            is_heeded.then(|| self.confirm(rule, values, lines, at))?
        });
        reading.filter(|_| !(self.input.is_in_good_run)(&line.printed))
    }

    /// What the way that the step ended says by itself.
    pub fn read_exit(&self) -> Option<Reading<'a>> {
        let mut lineless = BUILT_IN.iter().filter(|(lines, _)| lines.is_empty());
        lineless.find_map(|&(_, rule)| self.confirm(rule, Vec::new(), &[], 0))
    }

    /// Checks a rule's conditions, which can add values.
    fn confirm(
        &self,
        rule: Rule<'a>,
        mut values: Values<'a>,
        lines: &'a [Line],
        at: usize,
    ) -> Option<Reading<'a>> {
        if let Some(code) = rule.exit
            && self.input.exit != Exit::Code(code)
        {
            return None;
        }
        rule.failure
            .is_none_or(|kind| kind == self.input.failure)
            .then_some(())?;
        if let Some(fact) = rule.when {
            values.extend(self.establish(fact, lines, at)?);
        }
        let mut support = None;
        let mut near = once(at).chain(around(lines, at, NEAR_LINES));
        let places: [(_, &mut dyn Iterator<Item = usize>); 3] = [
            (rule.also, &mut once(at)),
            (rule.near, &mut near),
            (rule.under, &mut (0..at).rev().take(FAR_LINES)),
        ];
        for (patterns, others) in places.into_iter().filter(|(it, _)| !it.is_empty()) {
            let (other, more) = first_match(patterns, lines, others)?;
            support = support.or((!more.is_empty()).then_some(other));
            values.extend(more);
        }
        let above = (0..at).rev().take(FAR_LINES);
        if !rule.not_under.is_empty() && first_match(rule.not_under, lines, above).is_some() {
            return None;
        }
        values.extend(rule.values);
        values.extend(
            self.input
                .base_images
                .first()
                .map(|name| ("image", short_image(name))),
        );
        values.extend(self.input.command.map(|name| ("command", name)));
        Some(Reading {
            rule,
            values,
            support,
        })
    }

    /// The values that a fact brings, if it holds.
    fn establish(&self, fact: Fact, lines: &'a [Line], at: usize) -> Option<Values<'a>> {
        let input = self.input;
        let names = |it: &Release| vec![("release", it.name), ("codename", it.codename)];
        let gone = |release: &Release| release.is_gone.then(|| names(release));
        match fact {
            Fact::NamedReleaseGone => gone(Release::named_in(&lines[at].text)?),
            Fact::BaseReleaseGone => {
                let mut images = input.base_images.iter();
                gone(images.find_map(|it| Release::of_image(it))?)
            }
            Fact::NotRoot => Some(vec![("user", input.unprivileged_user?)]),
            Fact::OutOfMemory => (input.exit == Exit::OutOfMemory).then(Vec::new),
            Fact::OwnFile => {
                let (_, place) = place::of(lines, at)?;
                (!place::is_library(&place)).then(Vec::new)
            }
            Fact::LibraryFile => {
                let places = place::all(lines, at);
                place::is_library(&places.first()?.1).then(Vec::new)
            }
            of_script => (input.is_so)(of_script).then(Vec::new),
        }
    }
}

fn first_match<'a>(
    patterns: &[&'a str],
    lines: &'a [Line],
    mut among: impl Iterator<Item = usize>,
) -> Option<(usize, Values<'a>)> {
    let templates = Vec::from_iter(patterns.iter().map(|it| Template::new(it)));
    among.find_map(|at| Some((at, templates.iter().find_map(|it| lines[at].captures(it))?)))
}
