//! The traits of a call whose bearing on its risk is fitted to real failures.

use crate::grammar::lists::blame::{ADDS_REPOSITORY, STAPLE_PACKAGES, SYSTEM_INSTALLERS};
use crate::grammar::{FITTED, PROVIDED_PACKAGES, RETIRED_PACKAGES};
use crate::text::UNKNOWN;
use crate::tools::{Profile, Role};

/// Keys of `grammar/fitted.toml`, each with how much of it the call has.
#[derive(Default)]
pub struct Features(pub Vec<(String, f64)>);

/// What the rest of the step says of a call.
#[derive(Clone, Copy, Default)]
pub struct Circumstances {
    pub exit_code: Option<i32>,
    pub knows_base_image: bool,
    pub follows_new_repository: bool,
    /// An earlier command has run or installed its program.
    pub has_program: bool,
}

impl Features {
    pub fn of(words: &[String], profile: &Profile, around: Circumstances) -> Self {
        let mut features = Self::default();
        features.add(
            "trait.has_variable",
            words.iter().any(|it| it.contains(UNKNOWN)),
        );
        if around.exit_code == Some(127) {
            features.add("trait.not_found_and_new", !around.has_program);
            features.add(
                "trait.not_found_by_path",
                words
                    .get(profile.program_at)
                    .is_some_and(|it| it.contains('/')),
            );
        }
        let call = match (&profile.tool, profile.name.split_once(' ')) {
            (None, _) if profile.is_script => "(script)".to_owned(),
            (None, _) => "(program)".to_owned(),
            (Some(tool), Some((_, verb))) => format!("{} {verb}", tool.id),
            (Some(tool), None) => tool.id.clone(),
        };
        // What makes an update fail is the release's age, and where the image is known, so is that.
        if profile.role != Some(Role::UpdateIndex) || !around.knows_base_image {
            features.add(&format!("call.{call}"), true);
            features.0.extend(
                around
                    .exit_code
                    .map(|code| (format!("exit.{call} {code}"), 1.0)),
            );
        }
        let is_systems =
            (profile.tool.as_ref()).is_some_and(|it| SYSTEM_INSTALLERS.contains(&&*it.id));
        if profile.role == Some(Role::Install) && is_systems {
            let operands = words.iter().skip(profile.program_at + 1);
            let packages =
                operands.filter(|it| !it.starts_with('-') && !call.ends_with(&format!(" {it}")));
            features.add_packages(&Vec::from_iter(packages.map(String::as_str)));
            features.add(
                "trait.follows_new_repository",
                around.follows_new_repository,
            );
        }
        features
    }

    fn add_packages(&mut self, packages: &[&str]) {
        let is_staple =
            |name| PROVIDED_PACKAGES.binary_search(name).is_ok() || STAPLE_PACKAGES.contains(name);
        let rare = Vec::from_iter(packages.iter().filter(|it| !is_staple(it)));
        for (key, count) in [
            ("trait.packages", packages.len()),
            ("trait.rare_packages", rare.len()),
        ] {
            self.0.push((key.to_owned(), (count as f64).ln_1p()));
        }
        self.add("trait.only_staples", rare.is_empty());
        self.add(
            "trait.retired_package",
            packages
                .iter()
                .any(|it| RETIRED_PACKAGES.binary_search(it).is_ok()),
        );
        self.add(
            "trait.numbered_package",
            rare.iter()
                .any(|it| it.bytes().any(|it| it.is_ascii_digit())),
        );
        self.add(
            "trait.pinned_package",
            packages.iter().any(|it| it.contains('=')),
        );
    }

    fn add(&mut self, key: &str, holds: bool) {
        self.0.extend(holds.then(|| (key.to_owned(), 1.0)));
    }

    pub fn reason(&self) -> Option<&'static str> {
        self.0.iter().rev().find_map(|(key, _)| match &**key {
            "trait.follows_new_repository" => {
                Some("it installs from a repository that the step adds")
            }
            "trait.retired_package" => Some("it names a package that only some releases have"),
            _ => None,
        })
    }

    /// Multiplies the call's odds.
    pub fn factor(&self) -> f64 {
        self.0
            .iter()
            .map(|(key, amount)| fitted(key).powf(*amount))
            .product()
    }
}

/// 1 for what the fit has nothing to say about.
pub fn fitted(key: &str) -> f64 {
    let found = FITTED.binary_search_by_key(&key, |&(key, _)| key);
    found.map_or(1.0, |at| FITTED[at].1)
}

pub fn adds_repository(words: &[String]) -> bool {
    (words.iter()).any(|word| ADDS_REPOSITORY.iter().any(|sign| word.contains(sign)))
}
