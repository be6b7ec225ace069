//! Reads the packages that a manifest or a lock file lists, as `grammar/manifests.toml` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde_json::Value;

use crate::text::template::{Pairs, Template, value};
use crate::text::{Glob, base_name, folder_of};

/// Each package's version or range. That is empty where none is given, and a list where several are.
pub type Packages = BTreeMap<String, String>;

pub struct Format {
    names: &'static [&'static str],
    /// A tool wrote it, so nothing but its packages is worth showing.
    pub is_lock: bool,
    syntax: Syntax,
    tables: &'static [&'static str],
    lines: &'static [&'static str],
}

enum Syntax {
    Json,
    Toml,
    Lines,
}

static FORMATS: &[Format] = include!(concat!(env!("OUT_DIR"), "/manifests.rs"));

/// The folder that a file must be in, if any, and its name.
static NAMES: LazyLock<Vec<(Option<&str>, Glob, &Format)>> = LazyLock::new(|| {
    let names = |format: &'static Format| {
        format.names.iter().map(move |name| {
            let folder = name.split_once('/').map(|(folder, _)| folder);
            (folder, Glob::new(base_name(name)), format)
        })
    };
    FORMATS.iter().flat_map(names).collect()
});

#[derive(Default)]
struct Found(BTreeMap<String, BTreeSet<String>>);

impl Format {
    pub fn of(path: &str) -> Option<&'static Self> {
        let is_in = |folder: &str| base_name(folder_of(path)) == folder;
        let mut names = NAMES.iter();
        let found =
            names.find(|(folder, name, _)| name.fits(base_name(path)) && folder.is_none_or(is_in));
        found.map(|&(.., format)| format)
    }

    /// `None` when the text does not parse.
    pub fn packages(&self, text: &str) -> Option<Packages> {
        let mut found = Found::default();
        let document: Value = match self.syntax {
            Syntax::Json => serde_json::from_str(text).ok()?,
            Syntax::Toml => toml::from_str(text).ok()?,
            Syntax::Lines => {
                found.add_lines(text, self.lines);
                Value::Null
            }
        };
        for path in self.tables {
            found.add_below(&document, &Vec::from_iter(path.split('.')));
        }
        let listed = |(name, versions)| (name, Vec::from_iter(versions).join(", "));
        Some(found.0.into_iter().map(listed).collect())
    }
}

impl Found {
    fn add(&mut self, name: &str, version: &str) {
        let name = name.rsplit("node_modules/").next().unwrap_or(name);
        // npm's entry for the project itself has no name, and Yarn's `__metadata` is no package.
        if !name.is_empty() && name != "metadata" {
            let versions = self.0.entry(name.to_lowercase()).or_default();
            let version = version.trim_start_matches("==").trim();
            versions.extend((!version.is_empty()).then(|| version.to_owned()));
        }
    }

    /// `idna[all]>=3 ; python_version > "3"`, as Python's tools write it.
    fn add_requirement(&mut self, text: &str) {
        let text = text.split([';', '#', '\\']).next().unwrap_or(text);
        let text = text.split(" --").next().unwrap_or(text).trim();
        let end = text.find(|it: char| !it.is_alphanumeric() && !"._-".contains(it));
        let (name, rest) = text.split_at(end.unwrap_or(text.len()));
        let is_address = rest.starts_with([':', '+', '/']);
        if name.starts_with(char::is_alphanumeric) && !is_address {
            let range = rest.rsplit(']').next().unwrap_or(rest);
            self.add(name, range.trim_matches([' ', '(', ')']));
        }
    }

    fn add_lines(&mut self, text: &str, patterns: &[&str]) {
        let templates = Vec::from_iter(patterns.iter().map(|it| Template::new(it)));
        let mut name = "";
        for line in text.lines().map(str::trim_end) {
            let pairs = Pairs::of(line);
            if templates.is_empty() {
                self.add_requirement(line);
            } else if let Some(values) = templates.iter().find_map(|it| it.captures(line, &pairs))
                && !values.is_empty()
            {
                name = value(&values, "name").unwrap_or(name);
                self.add(name, value(&values, "version").unwrap_or_default());
            }
        }
    }

    fn add_below(&mut self, value: &Value, path: &[&str]) {
        match (value, path) {
            (Value::Object(table), ["*", rest @ ..]) => {
                table.values().for_each(|it| self.add_below(it, rest));
            }
            (_, [key, rest @ ..]) => self.add_below(&value[key], rest),
            (Value::Object(table), []) => {
                (table.iter()).for_each(|(name, entry)| self.add(name, version_of(entry)));
            }
            (Value::Array(entries), []) => {
                for entry in entries {
                    match entry["name"].as_str() {
                        Some(name) => self.add(name, version_of(entry)),
                        None => self.add_requirement(entry.as_str().unwrap_or_default()),
                    }
                }
            }
            _ => {}
        }
    }
}

fn version_of(entry: &Value) -> &str {
    let given = ["version", "rev", "tag", "branch"].map(|key| entry[key].as_str());
    (entry.as_str().or(given.into_iter().flatten().next())).unwrap_or_default()
}
