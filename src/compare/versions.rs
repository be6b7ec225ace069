//! Reads the versions that package managers chose from their output.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, de::value::StrDeserializer};

use crate::grammar::lists::changes::packages::{ARCHIVE_ENDINGS, GIT_WORDS};
use crate::text::{Pattern, base_name, tidy};

/// As few as git prints.
const COMMIT_DIGITS: usize = 7;

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    toml::from_str(include_str!("../../grammar/versions.toml")).expect("a test parses the file")
});

#[derive(Deserialize)]
struct Grammar {
    manager: Vec<Manager>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manager {
    programs: Vec<String>,
    lines: Vec<Form>,
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Form {
    pattern: Pattern,
    /// What every line of this form holds.
    literal: String,
    /// One for each wildcard.
    fields: Vec<Field>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Field {
    #[serde(skip)]
    Any,
    Name,
    Version,
    /// A version of three numbers, where a shorter one could be a traced command's argument.
    Semver,
    /// `name@version`
    Spec,
    List,
    Archive,
    /// `name-version-release.architecture`
    Rpm,
    /// `name-version-build`
    Conda,
    /// The address of a Go module's file on a proxy.
    Module,
    Commit,
    /// The folder of a clone, which names the commits on later lines.
    Clone,
}

/// By the programs that install them, and by name. A build can hold several versions of one.
pub type Packages = BTreeMap<(&'static [String], String), BTreeSet<String>>;

pub fn packages<'a>(lines: impl Iterator<Item = &'a str>) -> Packages {
    let mut packages = Packages::new();
    let mut clone = String::new();
    for (manager, found) in lines.filter_map(|line| read(line, &mut clone)) {
        for (name, version) in found {
            let key = (manager.programs.as_slice(), name);
            packages.entry(key).or_default().insert(version);
        }
    }
    packages
}

/// It names the folder whose commit a later line gives.
pub fn starts_clone(line: &str) -> bool {
    let mut clone = String::new();
    line.ends_with("...") && read(line, &mut clone).is_some() && !clone.is_empty()
}

pub fn names_a_version(line: &str) -> bool {
    read(line, &mut String::new()).is_some()
}

/// `clone` is the folder that was last cloned into.
fn read(line: &str, clone: &mut String) -> Option<(&'static Manager, Vec<(String, String)>)> {
    let has_number = |pair: &[u8]| pair[1].is_ascii_digit() && b".(-".contains(&pair[0]);
    let is_gits = || GIT_WORDS.iter().any(|word| line.contains(word));
    if !line.as_bytes().windows(2).any(has_number) && !is_gits() {
        return None;
    }
    let line = tidy(line);
    GRAMMAR.manager.iter().find_map(|manager| {
        let mut forms = manager.lines.iter();
        let found = forms.find_map(|form| form.read(&line, manager.name.as_deref(), clone))?;
        Some((manager, found))
    })
}

impl Form {
    fn read<'a>(
        &self,
        line: &'a str,
        mut name: Option<&'a str>,
        clone: &mut String,
    ) -> Option<Vec<(String, String)>> {
        let mut texts = Vec::new();
        (self.pattern.may_match(line)
            && line.contains(&self.literal)
            && self.pattern.captures(line, |text| texts.push(text)))
        .then_some(())?;
        let (mut found, mut commit) = (Vec::new(), None);
        for (field, text) in self.fields.iter().zip(texts) {
            match field {
                Field::Any => {}
                Field::Name => name = Some(text),
                Field::Semver if text.split('.').count() != 3 => return None,
                Field::Version | Field::Semver => found.push((name?, text)),
                Field::List => found.extend(text.split(' ').filter_map(name_and_version)),
                Field::Clone => {
                    text.clone_into(clone);
                    return Some(Vec::new());
                }
                Field::Commit => commit = Some(text),
                Field::Module => found.push(from_proxy(text)?),
                Field::Spec => found.push(text.rsplit_once('@')?),
                Field::Archive => found.push(from_archive(text)?),
                Field::Conda => found.push(text.rsplit_once('-')?.0.rsplit_once('-')?),
                Field::Rpm => {
                    let text = text.rsplit_once('.')?.0;
                    let dash = text.rsplit_once('-')?.0.rfind('-')?;
                    found.push((&text[..dash], &text[dash + 1..]));
                }
            }
        }
        if let Some(id) = commit {
            let id = id
                .get(..COMMIT_DIGITS)
                .filter(|_| id.bytes().all(|it| it.is_ascii_hexdigit()))?;
            let name = base_name(name.unwrap_or(clone)).trim_end_matches(".git");
            return Some(vec![(
                format!(
                    "commit of {}",
                    if name.is_empty() { "the clone" } else { name }
                ),
                id.to_owned(),
            )]);
        }
        let found: Vec<_> = found.into_iter().filter_map(normalised).collect();
        (!found.is_empty()).then_some(found)
    }
}

fn name_and_version(text: &str) -> Option<(&str, &str)> {
    let mut cuts = (text.match_indices('-')).map(|(at, _)| (&text[..at], &text[at + 1..]));
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    cuts.find(|(_, rest)| rest.split(['.', ':']).next().is_some_and(is_number))
}

fn from_archive(address: &str) -> Option<(&str, &str)> {
    let file = address.rsplit('/').next()?;
    let mut endings = ARCHIVE_ENDINGS.iter();
    let (name, rest) = name_and_version(endings.find_map(|ending| file.strip_suffix(ending))?)?;
    Some((name, rest.split('-').next()?))
}

/// `https://proxy/cache/example.org/router/@v/v1.9.0.zip`. A module's path starts with a host's name.
fn from_proxy(address: &str) -> Option<(&str, &str)> {
    let (path, file) = address.split_once("://")?.1.split_once("/@v/")?;
    let mut starts = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
    let name = starts.find(|rest| rest.split('/').next().is_some_and(|it| it.contains('.')))?;
    Some((name, file.strip_suffix(".zip")?))
}

fn normalised((name, version): (&str, &str)) -> Option<(String, String)> {
    let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '@');
    let number = version.strip_prefix('v').unwrap_or(version);
    let is_version = number.starts_with(|first: char| first.is_ascii_digit())
        && !version.contains([' ', '/', '(']);
    let bare = name.split([':', '<', '>', '=', '!', '~', '[']).next()?;
    (is_name && is_version && !name.contains(' '))
        .then(|| (bare.to_lowercase().replace('_', "-"), version.to_owned()))
}

impl TryFrom<String> for Form {
    type Error = serde::de::value::Error;

    fn try_from(notation: String) -> Result<Self, Self::Error> {
        let (mut plain, mut fields) = (String::new(), Vec::new());
        for (index, piece) in notation.split(['{', '}']).enumerate() {
            if index % 2 == 0 {
                fields.extend(piece.matches('*').map(|_| Field::Any));
                plain.push_str(piece);
            } else {
                fields.push(Field::deserialize(StrDeserializer::new(piece))?);
                plain.push('*');
            }
        }
        let pattern = Pattern::from(plain);
        Ok(Self {
            literal: pattern.longest_literal().to_owned(),
            pattern,
            fields,
        })
    }
}
