//! The facts in `grammar/packages`.

use crate::cause::Release;
use crate::grammar::lists::advice::{APK_IMAGES, APT_IMAGES, RPM_IMAGES};
use crate::text::base_name;

/// Distributions that share a package manager, in the order of the tables' columns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Apt,
    Apk,
    Rpm,
}

/// `runtimes.toml` describes the fields.
pub struct Runtime {
    pub subject: &'static str,
    pub images: &'static [&'static str],
    pub versions: &'static [&'static str],
    pub oldest_supported: Option<&'static str>,
    pub release_first: bool,
    pub added: &'static [(&'static str, &'static str)],
}

include!(concat!(env!("OUT_DIR"), "/packages.rs"));

impl Family {
    pub const ALL: [Self; 3] = [Self::Apt, Self::Apk, Self::Rpm];

    pub fn of_program(program: &str) -> Option<Self> {
        match program {
            "apt-get" | "apt" => Some(Self::Apt),
            "apk" => Some(Self::Apk),
            "yum" | "dnf" | "microdnf" => Some(Self::Rpm),
            _ => None,
        }
    }

    pub fn of_image(image: &str) -> Option<Self> {
        let path = image
            .split_once('/')
            .filter(|(host, _)| host.contains('.'))
            .map_or(base_name(image), |(_, path)| path);
        let has = |words: &[&str]| words.iter().any(|word| path.contains(word));
        let name = base_name(image).split([':', '@']).next()?;
        match () {
            () if has(APK_IMAGES) => Some(Self::Apk),
            () if has(RPM_IMAGES) => Some(Self::Rpm),
            () if has(&["debian", "ubuntu"])
                || Release::of_image(image).is_some()
                || APT_IMAGES.contains(&name) =>
            {
                Some(Self::Apt)
            }
            () => None,
        }
    }

    /// Who uses it, for a hint that has to name several.
    pub fn users(self) -> &'static str {
        ["Debian, Ubuntu", "Alpine", "Fedora, RHEL"][self as usize]
    }

    pub fn installer(self) -> &'static str {
        ["apt-get install", "apk add", "dnf install"][self as usize]
    }

    /// The packages to install, with spaces between them.
    pub fn providing(self, table: &str, key: &str) -> Option<&'static str> {
        let exact = PROVIDED.binary_search_by_key(&(table, key), |&(table, key, _)| (table, key));
        let is_alike = |&(own, name, _): &(&str, &str, _)| {
            own == table && table == "cmake" && name.eq_ignore_ascii_case(key)
        };
        let row = exact.ok().or_else(|| PROVIDED.iter().position(is_alike))?;
        Some(PROVIDED[row].2[self as usize]).filter(|it| !it.is_empty())
    }

    pub fn successor(self, package: &str) -> Option<&'static str> {
        let mut renamed = RENAMED[self as usize].iter();
        renamed
            .find(|(old, _)| *old == package)
            .map(|&(_, new)| new)
    }
}

/// What follows `key` in the entries of a list such as `["unzip -o"]`.
pub fn looked_up<'a>(
    list: &'a [&'static str],
    key: &'a str,
) -> impl Iterator<Item = &'static str> + 'a {
    list.iter()
        .filter_map(move |entry| entry.strip_prefix(key)?.strip_prefix(' '))
}
