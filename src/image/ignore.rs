//! `.dockerignore`, whose patterns start at the top of the context, unlike git's.

use crate::text::{Glob, resolved};

#[derive(Clone, Default)]
pub struct IgnoreRules(Vec<Rule>);

#[derive(Clone)]
pub struct Rule {
    pub line: u32,
    pub text: String,
    /// It starts with `!`.
    keeps: bool,
    pattern: PathPattern,
}

/// A pattern for each name of a path. `None` is `**`.
#[derive(Clone)]
pub struct PathPattern(Vec<Option<Glob>>);

impl IgnoreRules {
    pub fn parse(text: &str) -> Self {
        let lines = (1..).zip(text.lines());
        let rules = lines
            .filter(|(_, text)| !text.starts_with('#'))
            .filter_map(|(line, text)| {
                let text = text.trim();
                let pattern = PathPattern::new(text.trim_start_matches('!').trim());
                (!pattern.0.is_empty()).then(|| Rule {
                    line,
                    text: text.to_owned(),
                    keeps: text.starts_with('!'),
                    pattern,
                })
            });
        Self(rules.collect())
    }

    /// The last rule that matches the path or a folder above it decides.
    pub fn excluding(&self, path: &str) -> Option<&Rule> {
        let names = names(self.0.first().map_or("", |_| path));
        let deciding = self
            .0
            .iter()
            .rfind(|rule| rule.pattern.fits_start_of(&names));
        deciding.filter(|rule| !rule.keeps)
    }

    /// No later `!` can bring back something in it.
    pub fn exclude_all_in(&self, folder: &str) -> bool {
        let names = names(folder);
        let may_keep = |it: &Rule| it.keeps && it.pattern.may_fit_below(&names);
        (self.excluding(folder))
            .is_some_and(|rule| !self.0.iter().any(|it| it.line > rule.line && may_keep(it)))
    }
}

fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty()).collect()
}

impl PathPattern {
    pub fn new(pattern: &str) -> Self {
        let mut parts = Vec::new();
        for part in names(&resolved("/", pattern)) {
            // `**.log` is `**/*.log`.
            parts.extend(part.starts_with("**").then_some(None));
            parts.extend((part != "**").then(|| Some(Glob::new(part))));
        }
        parts.dedup_by(|one, other| one.is_none() && other.is_none());
        Self(parts)
    }

    /// It fits the path, or a folder above it.
    pub fn covers(&self, path: &str) -> bool {
        self.0.is_empty() || self.fits_start_of(&names(path))
    }

    /// It can cover something in this folder.
    pub fn reaches_into(&self, folder: &str) -> bool {
        self.may_fit_below(&names(folder))
    }

    fn may_fit_below(&self, names: &[&str]) -> bool {
        let fixed = self.0.iter().map_while(Option::as_ref);
        fixed.zip(names).all(|(part, name)| part.fits(name))
    }

    fn fits_start_of(&self, names: &[&str]) -> bool {
        // The usual forms are settled at once, since each is tried on every file of a project.
        match &self.0[..] {
            [None, Some(only)] => return names.iter().any(|name| only.fits(name)),
            _ if !self.may_fit_below(names) => return false,
            parts if parts.iter().all(Option::is_some) => return parts.len() <= names.len(),
            _ => {}
        }
        // How many names the parts so far can stand for.
        let mut counts = vec![0];
        for (at, part) in self.0.iter().enumerate() {
            let Some(&least) = counts.first() else {
                break;
            };
            if let Some(part) = part {
                counts.retain(|&count| names.get(count).is_some_and(|name| part.fits(name)));
                counts.iter_mut().for_each(|count| *count += 1);
            } else {
                // `docs/**` is what is inside `docs`.
                let is_last = at + 1 == self.0.len();
                counts = Vec::from_iter(least + usize::from(is_last)..=names.len());
            }
        }
        !counts.is_empty()
    }
}
