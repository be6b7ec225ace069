//! The releases of distributions, from `grammar/releases.toml`.

use crate::text::base_name;

pub struct Release {
    /// `Debian 9`.
    pub name: &'static str,
    /// `stretch`.
    pub codename: &'static str,
    /// `debian:9`, which also stands for `debian:9.4` and `debian:9-slim`.
    images: &'static [&'static str],
    /// It is past its end of life, and its repositories have left their usual addresses.
    pub is_gone: bool,
}

static RELEASES: &[Release] = include!(concat!(env!("OUT_DIR"), "/releases.rs"));

pub fn named_in(text: &str) -> Option<&'static Release> {
    let mut words = text.split([' ', '/', '-', ':', '\'']);
    words.find_map(|word| RELEASES.iter().find(|release| release.codename == word))
}

pub fn of_image(image: &str) -> Option<&'static Release> {
    let image = base_name(image.split('@').next()?);
    let is_it = |listed: &&str| {
        let rest = image.strip_prefix(listed);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
    };
    let listed = RELEASES.iter().find(|it| it.images.iter().any(is_it));
    listed.or_else(|| named_in(image.split_once(':')?.1))
}
