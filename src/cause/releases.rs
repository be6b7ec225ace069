//! The releases of distributions, from `grammar/releases.toml`.

use crate::text::base_name;

pub struct Release {
    /// `Debian 9`.
    pub name: &'static str,
    /// `stretch`.
    pub codename: &'static str,
    /// `debian:9`, which also stands for `debian:9.4` and `debian:9-slim`.
    pub images: &'static [&'static str],
    /// It is past its end of life, and its repositories have left their usual addresses.
    pub is_gone: bool,
    /// The command that points it at its archive.
    pub archive: Option<&'static str>,
}

/// Each distribution's, oldest first.
static RELEASES: &[Release] = include!(concat!(env!("OUT_DIR"), "/releases.rs"));

impl Release {
    pub fn named_in(text: &str) -> Option<&'static Self> {
        let mut words = text.split([' ', '/', '-', ':', '\'']);
        words.find_map(|word| RELEASES.iter().find(|release| release.codename == word))
    }

    pub fn of_image(image: &str) -> Option<&'static Self> {
        let image = base_name(image.split('@').next()?);
        let is_it = |listed: &&str| {
            let rest = image.strip_prefix(listed);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
        };
        let listed = RELEASES.iter().find(|it| it.images.iter().any(is_it));
        listed.or_else(|| Self::named_in(image.split_once(':')?.1))
    }

    /// The next release of its distribution that is not gone.
    pub fn successor(&self) -> Option<&'static Self> {
        let distribution = self.name.split(' ').next()?;
        let mut later = RELEASES.iter().skip_while(|it| it.name != self.name);
        later.find(|it| !it.is_gone && it.name.starts_with(distribution))
    }
}
