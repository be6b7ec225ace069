//! Moves the stage to another base image, or to the archive of the one that it has.

use super::calls::Calls;
use super::dockerfile;
use super::edit::Splice;
use super::packages::{RUNTIMES, Runtime};
use super::situation::{Fix, Situation};
use super::versions::{meets, numbers};
use crate::cause::{CauseKind, Release};
use crate::dockerfile::{Instruction, Keyword, substitute};
use crate::grammar::lists::advice::PUBLISHERS;
use crate::shell::references;
use crate::text::{base_name, short_image};

/// An image's name, cut around the version of its language: `node:`, `18.4`, `-alpine`.
struct Tagged<'a> {
    runtime: &'static Runtime,
    start: &'a str,
    version: &'a str,
    end: &'a str,
}

impl<'a> Tagged<'a> {
    fn of(image: &'a str) -> Option<Self> {
        let (name, tag) = base_name(image)
            .split_once(':')
            .unwrap_or((base_name(image), ""));
        // Nothing is known of the tags of `someone/node`.
        let owner = image.rsplit('/').nth(1);
        owner
            .is_none_or(|it| it.contains(['.', ':']) || PUBLISHERS.contains(&it))
            .then_some(())?;
        let mut forms = RUNTIMES
            .iter()
            .flat_map(|it| it.images.iter().map(move |form| (it, form)));
        forms.find_map(|(runtime, form)| {
            let lead = form.strip_prefix(name)?.strip_prefix(':')?;
            let (start, rest) =
                image.split_at(image.len() - tag.len() + tag.find(lead)? + lead.len());
            let word = rest.split('-').next()?;
            let is_version =
                !numbers(word).is_empty() || ["latest", "lts", "current"].contains(&word);
            let (version, end) = rest.split_at(if is_version { word.len() } else { 0 });
            Some(Self {
                runtime,
                start,
                version,
                end,
            })
        })
    }

    fn with(&self, version: &str, variants: &[&str]) -> String {
        let colon = if base_name(self.start).contains(':') {
            ""
        } else {
            ":"
        };
        format!(
            "{}{colon}{}",
            self.start,
            [&[version], variants].concat().join("-")
        )
    }

    fn variants(&self) -> Vec<&'a str> {
        self.end.split('-').filter(|it| !it.is_empty()).collect()
    }

    /// The listed version that its own belongs to.
    fn series(&self) -> Option<usize> {
        series_of(self.runtime, self.version)
    }
}

fn series_of(runtime: &Runtime, version: &str) -> Option<usize> {
    (runtime.versions.iter()).position(|it| numbers(version).starts_with(&numbers(it)))
}

/// The nearest version of the image's language that is in `wanted`.
pub fn runtime(situation: &Situation, wanted: Option<&str>) -> Option<Fix> {
    let image = situation.base_images.first()?;
    let tagged = Tagged::of(image).filter(|it| Some(it.runtime.subject) == situation.subject())?;
    let Runtime {
        versions, added, ..
    } = tagged.runtime;
    let feature = situation.value("name").or(situation.value("package"));
    let since = added
        .iter()
        .find(|(name, _)| Some(*name) == feature)
        .map(|(_, it)| *it);
    let wanted = wanted.or(situation.value("wanted")).or(since)?;
    let found = situation
        .value("found")
        .and_then(|it| series_of(tagged.runtime, it));
    // The step does not run the image's own, so another image would change nothing.
    (found
        .zip(tagged.series())
        .is_none_or(|(found, own)| found == own))
    .then_some(())?;
    let own = numbers(tagged.version);
    let older = versions
        .iter()
        .take_while(|it| numbers(it).starts_with(&own) || numbers(it) < own);
    let current = tagged.series().or(found).unwrap_or(older.count());
    let fitting = (0..versions.len()).filter(|&at| meets(&numbers(versions[at]), wanted));
    let nearest = fitting.min_by_key(|at| at.abs_diff(current))?;
    // A bare `3.1.2` can mean just that one.
    let is_exact =
        wanted.bytes().all(|it| it.is_ascii_digit() || it == b'.') && numbers(wanted).len() == 3;
    let version = Some(if is_exact { wanted } else { versions[nearest] })
        .filter(|it| *it != tagged.version)?;
    let keeps = |release: &Release| !release.is_gone && nearest >= current && !is_exact;
    let moved = |own: &Tagged| {
        let variants =
            own.variants()
                .into_iter()
                .filter_map(|variant| match Release::named_in(variant) {
                    Some(release) => keeps(release).then_some(variant),
                    None if variant.starts_with("alpine") => Some("alpine"),
                    None => Some(variant),
                });
        own.with(version, &Vec::from_iter(variants))
    };
    let left = tagged
        .variants()
        .into_iter()
        .find_map(Release::named_in)
        .filter(|it| !keeps(it));
    let follows = |other: &str| {
        let is_twin = |it: &Tagged| {
            it.runtime.subject == tagged.runtime.subject && it.series() == tagged.series()
        };
        match Tagged::of(other).filter(is_twin) {
            Some(twin) => Some(Some(moved(&twin))),
            None => left.is_some_and(|it| is_on(other, it)).then_some(None),
        }
    };
    Some(move_together(situation, image, &moved(&tagged), follows))
}

fn is_on(image: &str, release: &Release) -> bool {
    Release::of_image(image).is_some_and(|it| it.name == release.name)
}

/// What one stage builds, another runs, so their images must stay in step. `follows` says whether
/// another image has to move too, and then where to, if that is known.
fn move_together(
    situation: &Situation,
    image: &str,
    new: &str,
    follows: impl Fn(&str) -> Option<Option<String>>,
) -> Fix {
    let mut hint = format!(
        "move from `{}` to `{}`",
        short_image(image),
        short_image(new)
    );
    let mut splices = retag(situation, new);
    let mut seen = vec![image.to_owned()];
    if let Some((dockerfile, _)) = situation.whole() {
        let scope = dockerfile.with_arguments(situation.arguments);
        for written in dockerfile
            .instructions
            .iter()
            .filter_map(|it| it.base_image())
        {
            let other = substitute(written, scope.globals());
            let Some(target) = follows(&other).filter(|_| !seen.contains(&other)) else {
                continue;
            };
            hint += &format!(", and `{}` with it", short_image(&other));
            let own = target.and_then(|it| retag_written(situation, written, &it));
            splices = splices
                .zip(own)
                .map(|(all, own)| all.into_iter().chain(own).collect());
            seen.push(other);
        }
    }
    Fix::new(hint, splices.unwrap_or_default())
}

/// The same distribution or language on a release that is not gone, or else the archive.
pub fn release(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let image = situation.base_images.first()?;
    let gone = situation
        .value("codename")
        .and_then(Release::named_in)
        .or(Release::of_image(image))?;
    // A repository that the Dockerfile adds for this release is not mended by either edit.
    let names_it = |text: &str| text.contains(gone.codename) && !text.starts_with("FROM");
    let is_named = |it: &Instruction| it.keyword == Keyword::Run && names_it(&it.whole_text());
    let (dockerfile, index) = situation.whole()?;
    let is_tied = situation.ancestry().iter().any(|(_, it)| is_named(it));
    (!is_named(&dockerfile.instructions[index])).then_some(())?;
    if let Some(next) = gone.successor().filter(|_| !is_tied)
        && let Some(new) = on_release(image, gone, next)
    {
        let follows = |other: &str| is_on(other, gone).then(|| on_release(other, gone, next));
        let fix = move_together(situation, image, &new, follows);
        if !fix.splices.is_empty() {
            return Some(fix);
        }
    }
    let rewrites_sources =
        |word: String| word.ends_with("/etc/apt/sources.list") || word.contains("archive.debian");
    let mut words = calls
        .of_step()
        .flat_map(|it| it.command().all_words())
        .map(|it| it.outline());
    let is_applied = dockerfile.source.text.contains(gone.archive?);
    (!is_applied && !words.any(rewrites_sources)).then_some(())?;
    let hint = format!(
        "move to a supported release; until then, take packages from the archive of {}, which gets no security updates",
        gone.name
    );
    Some(Fix::new(
        hint,
        dockerfile::run_as_root(situation, gone.archive?),
    ))
}

/// An update cannot work on a release that is gone, so the stage has to move as well.
pub fn also_release(fix: Fix, situation: &Situation, calls: &Calls) -> Fix {
    let own = situation
        .base_images
        .first()
        .and_then(|it| Release::of_image(it));
    let Some(gone) = own.filter(|it| it.is_gone) else {
        return fix;
    };
    let hint = format!("{}; but {} is past its end of life", fix.hint, gone.name);
    match release(situation, calls).filter(|it| !it.splices.is_empty()) {
        Some(moved) => Fix::new(
            format!("{hint}, so also {}", moved.hint),
            moved.splices.into_iter().chain(fix.splices),
        ),
        None => Fix::new(hint, fix.splices),
    }
}

fn on_release(image: &str, gone: &Release, next: &Release) -> Option<String> {
    let (name, number) = next.images.first()?.split_once(':')?;
    if let Some(tag) = base_name(image)
        .strip_prefix(name)
        .and_then(|it| it.strip_prefix(':'))
    {
        let new = if tag.starts_with(gone.codename) {
            next.codename
        } else {
            number
        };
        let slim = if tag.contains("-slim") { "-slim" } else { "" };
        return is_on(image, gone)
            .then(|| format!("{}{new}{slim}", &image[..image.len() - tag.len()]));
    }
    let tagged = Tagged::of(image).filter(|_| name == "debian")?;
    let oldest = series_of(tagged.runtime, tagged.runtime.oldest_supported?)?;
    let series = tagged.series().filter(|&it| it >= oldest)?;
    let mut variants = tagged.variants();
    variants.retain(|it| *it != gone.codename);
    variants.insert(
        if tagged.runtime.release_first {
            0
        } else {
            variants.len()
        },
        next.codename,
    );
    Some(tagged.with(tagged.runtime.versions[series], &variants))
}

/// Changes each `FROM` that names the stage's image, or the `ARG` that it takes a part from.
pub fn retag(situation: &Situation, new: &str) -> Option<Vec<Splice>> {
    let mut ancestry = situation.ancestry().into_iter();
    retag_written(
        situation,
        ancestry.find_map(|(_, it)| it.base_image())?,
        new,
    )
}

fn retag_written(situation: &Situation, written: &str, new: &str) -> Option<Vec<Splice>> {
    let (dockerfile, _) = situation.whole()?;
    let replace = |instruction: &Instruction, old: &str, new: &str| {
        let at =
            instruction.span.start + dockerfile.source.text[instruction.span.clone()].rfind(old)?;
        Some(Splice::new(&dockerfile.source, at..at + old.len(), new))
    };
    // A digest is someone's promise about the content, and is not ours to drop.
    (!written.contains('@')).then_some(())?;
    let Some(name) = references::names(written).next() else {
        let froms = dockerfile
            .instructions
            .iter()
            .filter(|it| it.base_image() == Some(written));
        return froms
            .map(|it| {
                let at = it.arguments.origin(it.arguments.text.find(written)?);
                (dockerfile.source.text[at..].starts_with(written))
                    .then(|| Splice::new(&dockerfile.source, at..at + written.len(), new))
            })
            .collect();
    };
    (situation.arguments.iter().all(|(given, _)| given != name)).then_some(())?;
    let mut values = dockerfile
        .with_arguments(situation.arguments)
        .globals()
        .clone();
    let old = values
        .insert(name.to_owned(), "\0".to_owned())
        .filter(|it| !it.is_empty() && !it.contains('@'))?;
    let marked = substitute(written, &values);
    let (start, end) = marked.split_once('\0')?;
    let declares = |it: &&Instruction| it.declarations() == [(name.to_owned(), Some(old.clone()))];
    let declaration = dockerfile
        .instructions
        .iter()
        .filter(|it| it.stage.is_none())
        .rfind(declares)?;
    Some(vec![replace(
        declaration,
        &old,
        new.strip_prefix(start)?.strip_suffix(end)?,
    )?])
}

/// `COPY --from=compile` asks a registry for an image if no stage has that name.
pub fn stage_name(situation: &Situation) -> Option<Fix> {
    let written = situation
        .instruction
        .map(|(dockerfile, at)| dockerfile.instructions[at].heading());
    let text = written.unwrap_or_else(|| situation.shown.join(" "));
    let name = text
        .split([' ', ','])
        .find_map(|word| word.trim_start_matches("--").strip_prefix("from="))?;
    (!name.contains([':', '/', '$', '@'])).then_some(())?;
    let stages = situation.whole().map_or(Vec::new(), |(dockerfile, at)| {
        let earlier = 0..dockerfile.instructions[at].stage.unwrap_or_default();
        earlier
            .map(|stage| format!("`{}`", dockerfile.stage_label(stage)))
            .collect()
    });
    let hint = match &*stages {
        [] => "name a stage that follows `AS` in an earlier `FROM`".to_owned(),
        stages => format!("name one of the stages above it: {}", stages.join(", ")),
    };
    Some(Fix::new(hint, None).because(
        CauseKind::Usage,
        format!("no stage is named `{name}`, and neither is an image that can be pulled"),
    ))
}
