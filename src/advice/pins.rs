//! Pins a package to another version: one that the log offers, or the one that a good run had.

use super::calls::{Call, Calls};
use super::dockerfile;
use super::edit::Splice;
use super::files;
use super::images;
use super::packages::Family;
use super::situation::{Fix, Situation};
use super::versions::{is_plain, numbers};
use crate::cause::CauseKind;
use crate::compare::ChangeKind;
use crate::grammar::lists::advice::{
    GEM_OFFERS, NODE_REQUIREMENTS, NODE_VERSIONS, NPM_FOR_NODE, PIP_OFFERS,
};
use crate::shell::syntax::Word;
use crate::tools::Role;

/// `flask` and `2.0` in `flask==2.0`, `@acme/ui@2.0` or `curl=2.0`. The version is empty if there is none.
pub fn split(requirement: &str) -> (&str, &str) {
    let start = requirement
        .char_indices()
        .skip(1)
        .find(|(_, it)| "=@<>~![".contains(*it));
    let (name, rest) = requirement.split_at(start.map_or(requirement.len(), |(at, _)| at));
    (
        name,
        rest.rsplit(['=', '@'])
            .next()
            .filter(|_| !rest.contains(['<', '>', '!', '~']))
            .unwrap_or_default(),
    )
}

fn is_same_package(one: &str, other: &str) -> bool {
    one.replace('_', "-")
        .eq_ignore_ascii_case(&other.replace('_', "-"))
}

/// The last install that names a package, and its word for it.
fn install_of<'a>(calls: &'a Calls, package: &str) -> Option<(&'a Call, &'a Word, &'a str)> {
    let mut installs = calls
        .up_to_failure()
        .filter(|it| it.profile.role == Some(Role::Install) || it.has("install") || it.has("i"));
    installs.find_map(|call| {
        let (word, text) = call
            .literals()
            .find(|(_, it)| is_same_package(split(it).0, package))?;
        Some((call, word, text))
    })
}

/// The version that was asked for is not there.
pub fn gone(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let (name, asked) = split(situation.subject()?);
    let asked = situation
        .value("version")
        .or(Some(asked))
        .filter(|it| is_plain(it))?;
    let install = install_of(calls, name).filter(|(_, _, text)| text.ends_with(asked));
    if let Some((call, ..)) = install.filter(|it| Family::of_program(it.0.program()).is_some()) {
        return Some(of_distribution(situation, call, name));
    }
    let (version, reason) = replacement(situation, name, asked)?;
    let splice = match install {
        Some((call, word, _)) => call.replace(word, asked, &version),
        // Its hashes would have to be made again.
        None => files::listing_of(situation, calls, name)
            .filter(|(file, _)| !file.text.contains("--hash") && file.name.ends_with(".txt"))
            .and_then(|(file, line)| {
                let at = line.start + file.text[line].find(asked)?;
                Some(Splice::new(&file, at..at + asked.len(), &version))
            }),
    };
    Some(Fix::new(
        format!("pin `{name}` to {version}, {reason}"),
        splice,
    ))
}

/// Every pin of a system install that the output refuses, since packages of one source move together.
fn of_distribution(situation: &Situation, call: &Call, subject: &str) -> Fix {
    let is_refused = |(name, asked): (&str, &str)| {
        let quotes = [
            format!("'{asked}' for '{name}'"),
            format!("[{name}={asked}]"),
        ];
        name == subject
            || situation
                .recent_output()
                .any(|line| quotes.iter().any(|it| line.contains(it)))
    };
    let (mut hints, mut dropped, mut splices) = (Vec::new(), Vec::new(), Vec::new());
    for (word, text) in call.literals().filter(|(_, it)| is_refused(split(it))) {
        let (name, asked) = split(text);
        splices.extend(match replacement(situation, name, asked) {
            Some((version, reason)) => {
                hints.push(format!("pin `{name}` to {version}, {reason}"));
                call.replace(word, asked, &version)
            }
            None => {
                dropped.push(format!("`{name}`"));
                call.replace(word, text, name)
            }
        });
    }
    if !dropped.is_empty() {
        let names = dropped.join(" and ");
        hints.push(format!(
            "drop the pin of {names}, since a repository keeps only its latest versions"
        ));
    }
    Fix::new(hints.join("; "), splices)
}

/// A version, and the reason for it.
fn replacement(situation: &Situation, name: &str, asked: &str) -> Option<(String, &'static str)> {
    let good = good_version(situation, name, asked).map(|it| (it, "as in the good run"));
    good.or_else(|| {
        Some((
            offered_version(situation, name, asked)?,
            "which is on offer",
        ))
    })
}

fn good_version(situation: &Situation, name: &str, asked: &str) -> Option<String> {
    let mut changes = situation
        .changes
        .iter()
        .filter_map(|it| it.before.as_deref().zip(it.after.as_deref()));
    changes.find_map(|(before, after)| {
        let start = after
            .strip_suffix(asked)
            .filter(|it| is_same_package(split(it.trim_end()).0, name))?;
        before
            .strip_prefix(start)
            .filter(|it| is_plain(it))
            .map(str::to_owned)
    })
}

/// The first after `asked`, or else the last.
fn offered_version(situation: &Situation, name: &str, asked: &str) -> Option<String> {
    // apk names the package that it has above `breaks: world[curl=7.1]`.
    let of_apk = |line: &str| {
        let version = line
            .trim()
            .strip_prefix(name)?
            .strip_prefix('-')?
            .strip_suffix(':')?;
        is_plain(version).then(|| version.to_owned())
    };
    let listed = (situation.version_in_output(PIP_OFFERS))
        .or_else(|| situation.recent_output().find_map(of_apk))?;
    let is_final =
        |it: &&str| is_plain(it) && !["a", "b", "rc", "dev"].iter().any(|mark| it.contains(mark));
    let versions = Vec::from_iter(listed.split(", ").filter(is_final));
    let next = versions.iter().find(|it| numbers(it) > numbers(asked));
    next.or(versions.last()).map(|it| (*it).to_owned())
}

/// The latest npm does not run on the image's Node.
pub fn npm_or_runtime(situation: &Situation, calls: &Calls) -> Option<Fix> {
    if situation.value("package").map(|it| split(it).0) != Some("npm") {
        return images::runtime(
            situation,
            situation.version_in_output(NODE_REQUIREMENTS).as_deref(),
        );
    }
    let node = *numbers(&situation.version_in_output(NODE_VERSIONS)?).first()?;
    let mut pairs = NPM_FOR_NODE.iter().filter_map(|it| it.split_once(' '));
    let (_, npm) = pairs.find(|(oldest, _)| numbers(oldest) <= vec![node])?;
    let splice = install_of(calls, "npm")
        .and_then(|(call, word, text)| call.replace(word, text, &format!("npm@{npm}")));
    Some(Fix::new(
        format!("install `npm@{npm}`, which runs on Node {node}"),
        splice,
    ))
}

pub fn gem_or_runtime(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let pinned = situation
        .value("package")
        .zip(situation.version_in_output(GEM_OFFERS))
        .and_then(|(name, version)| {
            let hint = format!("pin `{name}` to {version}, the last for this Ruby");
            Some(Fix::new(hint, [pin_gem(calls, name, &version)?]))
        });
    pinned.or_else(|| images::runtime(situation, None))
}

pub fn bundler(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let version = situation
        .value("wanted")
        .filter(|it| is_plain(it) && numbers(it).len() > 1)?;
    let command = format!("gem install bundler:{version}");
    let (dockerfile, index) = situation.whole()?;
    let splice = pin_gem(calls, "bundler", version)
        .unwrap_or_else(|| dockerfile::before(dockerfile, index, &format!("RUN {command}")));
    Some(Fix::new(
        format!("install Bundler {version}, which `Gemfile.lock` names"),
        [splice],
    ))
}

fn pin_gem(calls: &Calls, name: &str, version: &str) -> Option<Splice> {
    let is_unpinned =
        |call: &Call| call.program() == "gem" && !call.has("-v") && !call.has("--version");
    let (call, word, text) =
        install_of(calls, name).filter(|(call, ..)| is_unpinned(call) && is_plain(version))?;
    call.replace(word, text, &format!("{text}:{version}"))
}

/// The likeliest change is one that nobody made, so the good run's version is the way back.
pub fn drift(situation: &Situation, calls: &Calls) -> Option<Fix> {
    use CauseKind::{Authentication, Network, ReleaseExpired, Resources};
    (![Authentication, Network, ReleaseExpired, Resources].contains(&situation.kind()))
        .then_some(())?;
    let change = situation.changes.first().filter(|it| it.related)?;
    let (name, before) = change.subject.as_deref().zip(change.before.as_deref())?;
    match change.kind {
        ChangeKind::Version if is_plain(before) && !name.contains(' ') => {
            let unpinned = install_of(calls, name).filter(|(_, _, text)| split(text).0 == *text);
            let splice = unpinned.and_then(|(call, word, text)| {
                let sign = match call.program() {
                    "pip" | "uv" => "==",
                    "npm" | "yarn" | "pnpm" => "@",
                    "gem" => ":",
                    _ => return None,
                };
                call.replace(word, text, &format!("{text}{sign}{before}"))
            });
            Some(Fix::new(
                format!("pin `{name}` to {before}, as in the good run"),
                splice,
            ))
        }
        ChangeKind::Image
            if before.strip_prefix("sha256:").is_some_and(|it| {
                it.len() == 64 && it.bytes().all(|it| it.is_ascii_hexdigit())
            }) =>
        {
            let image = situation
                .base_images
                .first()
                .filter(|it| it.contains(name))?;
            let splices = images::retag(situation, &format!("{image}@{before}"));
            Some(Fix::new(
                format!("pin `{name}` to the image that the good run had"),
                splices.unwrap_or_default(),
            ))
        }
        _ => None,
    }
}
