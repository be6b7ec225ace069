//! `.dockerignore`, whose patterns start at the top of the context, unlike git's.

use crate::text::{fits_glob, resolved};

#[derive(Default)]
pub struct IgnoreRules(Vec<Rule>);

struct Rule {
    /// It starts with `!`.
    keeps: bool,
    parts: Vec<String>,
}

impl IgnoreRules {
    pub fn parse(text: &str) -> Self {
        let lines = text.lines().filter(|line| !line.starts_with('#'));
        let rules = lines.map(str::trim).filter_map(|line| {
            let pattern = resolved("/", line.trim_start_matches('!').trim());
            let mut parts = Vec::new();
            for part in pattern.split('/').filter(|part| !part.is_empty()) {
                // `**.log` is `**/*.log`.
                parts.extend(part.starts_with("**").then(|| "**".to_owned()));
                parts.extend((part != "**").then(|| part.to_owned()));
            }
            parts.dedup_by(|one, other| one == "**" && other == "**");
            let keeps = line.starts_with('!');
            (!parts.is_empty()).then_some(Rule { keeps, parts })
        });
        Self(rules.collect())
    }

    /// The last rule that matches the path or a folder above it decides.
    pub fn exclude(&self, path: &str) -> bool {
        let names = Vec::from_iter(path.split('/').filter(|name| !name.is_empty()));
        let deciding = self.0.iter().rfind(|rule| rule.matches_start_of(&names));
        deciding.is_some_and(|rule| !rule.keeps)
    }
}

impl Rule {
    fn matches_start_of(&self, names: &[&str]) -> bool {
        // How many names the parts so far can stand for.
        let mut counts = vec![0];
        for (at, part) in self.parts.iter().enumerate() {
            let Some(&least) = counts.first() else {
                break;
            };
            if part == "**" {
                // `docs/**` is what is inside `docs`.
                let is_last = at + 1 == self.parts.len();
                counts = Vec::from_iter(least + usize::from(is_last)..=names.len());
            } else {
                counts.retain(|&count| names.get(count).is_some_and(|name| fits_glob(part, name)));
                counts.iter_mut().for_each(|count| *count += 1);
            }
        }
        !counts.is_empty()
    }
}
