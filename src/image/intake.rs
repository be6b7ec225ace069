//! Which of the project's files some instructions copy or mount, after `.dockerignore`.

use super::ignore::{IgnoreRules, PathPattern};
use crate::text::{is_glob, path_within, resolved};

/// Paths start at the project's top, with `/`.
#[derive(Clone, Default)]
pub struct Intake {
    folders: Vec<TakenFolder>,
    /// The instructions take nothing else: no cache, secret, download, or file of an image.
    pub is_whole: bool,
}

#[derive(Clone)]
struct TakenFolder {
    path: String,
    /// From the folder's top.
    sources: Vec<(String, PathPattern)>,
    /// The ignore files that are looked for, in order.
    rules_files: Vec<String>,
    found_rules: Option<(String, IgnoreRules)>,
}

/// The line of an ignore file that keeps a file from the builder.
#[derive(Clone, PartialEq, Eq)]
pub struct Exclusion {
    pub file: String,
    pub line: u32,
    pub pattern: String,
}

impl Intake {
    /// `source` starts at the top of the context `folder`.
    pub(super) fn add(&mut self, folder: String, source: &str, rules_files: Vec<String>) {
        let source = (source.to_owned(), PathPattern::new(source));
        match self.folders.iter_mut().find(|it| it.path == folder) {
            Some(known) => known.sources.push(source),
            None => self.folders.push(TakenFolder {
                path: folder,
                sources: vec![source],
                rules_files,
                found_rules: None,
            }),
        }
    }

    /// Under the ignore files that `read` gives, which can be those of another time.
    pub fn with_rules(mut self, read: impl Fn(&str) -> Option<String>) -> Self {
        for folder in &mut self.folders {
            let rules = |path: &String| Some((path.clone(), IgnoreRules::parse(&read(path)?)));
            folder.found_rules = folder.rules_files.iter().find_map(rules);
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    pub fn rules_files(&self) -> impl Iterator<Item = &String> {
        self.folders
            .iter()
            .filter_map(|it| Some(&it.found_rules.as_ref()?.0))
    }

    /// A pattern for each source.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        self.folders.iter().flat_map(|folder| {
            (folder.sources.iter()).map(|(source, _)| resolved(&folder.path, &source[1..]))
        })
    }

    /// The files and folders that hold everything taken, none inside another.
    pub fn roots(&self) -> Vec<String> {
        let mut roots = Vec::from_iter(self.sources().map(|source| {
            let fixed = source.split('/').take_while(|name| !is_glob(name));
            resolved("/", &Vec::from_iter(fixed).join("/"))
        }));
        roots.sort_by(|one, other| one.split('/').cmp(other.split('/')));
        roots.dedup_by(|inner, outer| path_within(outer, inner).is_some());
        roots
    }

    pub fn takes(&self, path: &str) -> bool {
        self.wanting(path)
            .any(|(folder, rest)| folder.exclusion(rest).is_none())
    }

    pub fn may_take_from(&self, path: &str) -> bool {
        self.folders
            .iter()
            .any(|folder| match path_within(&folder.path, path) {
                Some(rest) => {
                    folder.sources.iter().any(|(_, it)| it.reaches_into(rest))
                        && !(folder.found_rules.iter()).any(|(_, it)| it.exclude_all_in(rest))
                }
                None => path_within(path, &folder.path).is_some(),
            })
    }

    /// Why a path that an instruction asks for is not taken.
    pub fn exclusion(&self, path: &str) -> Option<Exclusion> {
        self.wanting(path)
            .find_map(|(folder, rest)| folder.exclusion(rest))
    }

    fn wanting<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a TakenFolder, &'a str)> {
        let within =
            (self.folders.iter()).filter_map(|it| Some((it, path_within(&it.path, path)?)));
        within.filter(|(folder, rest)| folder.sources.iter().any(|(_, it)| it.covers(rest)))
    }
}

impl TakenFolder {
    fn exclusion(&self, rest: &str) -> Option<Exclusion> {
        let (file, rules) = self.found_rules.as_ref()?;
        rules.excluding(rest).map(|rule| Exclusion {
            file: file.clone(),
            line: rule.line,
            pattern: rule.text.clone(),
        })
    }
}
