//! The folders that a build takes its files from.

use super::copies::{Supply, Transfer};
use super::file_kinds::FileKind;
use super::ignore::{IgnoreRules, Rule};
use super::tree::Tree;
use crate::log::Contexts;
use crate::text::{base_name, fits_glob, is_glob};

const MAX_GLOB_MATCHES: usize = 2000;

pub struct Ignored {
    /// From the top of its context.
    pub path: String,
    pub in_tree: String,
    /// The tree's path of the ignore file, and its line that decides.
    pub rules_file: String,
    pub line: u32,
}

/// A folder as the builder gets it. Paths start at its top, with `/`.
pub struct ContextFolder<'a> {
    tree: &'a dyn Tree,
    pub folder: String,
    /// The ignore files that are looked for, in order.
    pub rules_files: Vec<String>,
    /// With the path of the file that has them.
    ignored: Option<(String, IgnoreRules)>,
}

impl<'a> ContextFolder<'a> {
    /// `rules` is the path of the Dockerfile's own ignore file, which comes before the context's.
    fn new(tree: &'a dyn Tree, folder: &str, rules: Option<&str>) -> Self {
        let folder = folder.trim_end_matches('/').to_owned();
        let usual = format!("{folder}/.dockerignore");
        let rules_files = Vec::from_iter(rules.map(str::to_owned).into_iter().chain([usual]));
        let rules = rules_files
            .iter()
            .find_map(|path| Some((path.clone(), tree.read(path)?)));
        Self {
            tree,
            ignored: rules.map(|(path, it)| (path, IgnoreRules::parse(&it.text))),
            folder,
            rules_files,
        }
    }

    /// The tree's path of a file that the builder gets.
    pub fn file(&self, path: &str) -> Option<String> {
        let whole = format!("{}{path}", self.folder);
        (self.tree.is_file(&whole) && self.rule_against(path).is_none()).then_some(whole)
    }

    /// A file or a folder that is there, and that the builder does not get.
    pub fn ignored(&self, path: &str) -> Option<Ignored> {
        let (rules_file, rule) = self.rule_against(path)?;
        let in_tree = format!("{}{path}", self.folder);
        let is_there = self.tree.is_file(&in_tree) || !self.names_in(path).is_empty();
        is_there.then(|| Ignored {
            path: path[1..].to_owned(),
            in_tree,
            rules_file: rules_file.to_owned(),
            line: rule.line,
        })
    }

    fn rule_against(&self, path: &str) -> Option<(&str, &Rule)> {
        let (file, rules) = self.ignored.as_ref()?;
        Some((file, rules.excluding(path)?))
    }

    /// It has an ignore file or a manifest, as the top of a project does.
    pub fn looks_like_context(&self) -> bool {
        let is_sign =
            |name: &String| !matches!(FileKind::of(name, false), None | Some(FileKind::Script));
        let mut names = self.names_in("/").into_iter();
        names.any(|name| is_sign(&name) && !name.ends_with("file.dockerignore"))
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        self.tree.names_in(&format!("{}{folder}", self.folder))
    }

    fn holds(&self, pattern: &str) -> bool {
        let exists = |path: &String| self.file(path).is_some() || !self.names_in(path).is_empty();
        let paths = expand(pattern, |folder| self.names_in(folder));
        paths.iter().any(exists)
    }
}

/// The paths that a pattern can stand for, in order. A part with no wildcard is not looked for.
pub fn expand(pattern: &str, names_in: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let mut paths = vec![String::new()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let longer = paths.iter().flat_map(|folder| {
            let mut names = match is_glob(part) {
                true => names_in(if folder.is_empty() { "/" } else { folder }),
                false => vec![part.to_owned()],
            };
            names.retain(|name| fits_glob(part, name));
            names.sort();
            names.dedup();
            names
                .into_iter()
                .map(move |name| format!("{folder}/{name}"))
        });
        paths = longer.take(MAX_GLOB_MATCHES).collect();
    }
    paths
}

pub struct ContextFolders<'a> {
    /// The folders that can be the main context, nearest first.
    main: Vec<ContextFolder<'a>>,
    named: Vec<(&'a str, ContextFolder<'a>)>,
}

impl<'a> ContextFolders<'a> {
    /// A context that is not given is the Dockerfile's folder or one above it: whichever holds the
    /// most of what is copied.
    pub fn new<'t>(
        tree: &'a dyn Tree,
        given: &'a Contexts,
        dockerfile: &str,
        transfers: impl Iterator<Item = &'t Transfer> + Clone,
    ) -> Self {
        let above = tree.folders_above(dockerfile);
        let rules =
            (above.first()).map(|it| format!("{it}/{}.dockerignore", base_name(dockerfile)));
        let open = |folder: &String| ContextFolder::new(tree, folder, rules.as_deref());
        let mut main = match &given.main {
            Some(folder) => vec![open(folder)],
            None => Vec::from_iter(above.iter().map(open)),
        };
        if main.len() > 1 {
            let own = transfers.filter(|it| it.supply == Supply::Context && it.source != "/");
            let held =
                |folder: &ContextFolder| own.clone().filter(|it| folder.holds(&it.source)).count();
            let counts = Vec::from_iter(main.iter().map(held));
            let mut is_best = counts
                .iter()
                .map(|count| Some(count) == counts.iter().max());
            main.retain(|_| is_best.next() == Some(true));
        }
        let named = given.named.iter();
        let named = named.map(|(name, folder)| (&**name, ContextFolder::new(tree, folder, None)));
        Self {
            main,
            named: named.collect(),
        }
    }

    pub fn of(&self, supply: &Supply) -> &[ContextFolder<'a>] {
        match supply {
            Supply::Context => &self.main,
            Supply::Named(wanted) => (self.named.iter())
                .find(|(name, _)| name == wanted)
                .map_or(&[], |(_, folder)| std::slice::from_ref(folder)),
            Supply::Stage(_) | Supply::Heredoc(_) => &[],
        }
    }
}
