//! Installs the package that a build misses, and mends the installs that it has.

use super::calls::{Call, Calls};
use super::dockerfile;
use super::edit::Splice;
use super::packages::{Family, looked_up};
use super::situation::{Fix, Situation};
use crate::cause::Release;
use crate::grammar::lists::advice::{COMPILERS, OTHER_SOURCES, OWN_RUNTIMES};
use crate::text::{base_name, sounds_like_error};
use crate::tools::Role;

const REMOVALS: [&str; 5] = ["del", "remove", "purge", "autoremove", "erase"];

pub fn command(situation: &Situation, calls: &Calls, name: &str) -> Option<Fix> {
    let name = looked_up(COMPILERS, name).next().unwrap_or(name);
    // `/opt/tool/bin/make` is not the distribution's.
    let is_usual = !name.contains('/')
        || ["/bin/", "/usr/bin/"]
            .iter()
            .any(|it| name.strip_prefix(it) == Some(base_name(name)));
    let name = is_usual.then(|| base_name(name))?;
    let own = situation
        .base_images
        .iter()
        .find_map(|it| Family::of_image(it));
    if let Some((asked, own)) = Family::of_program(name).zip(own)
        && asked != own
    {
        let hint = format!(
            "`{name}` is for {}: use `{}` here, with this distribution's names for the packages",
            asked.users(),
            own.installer()
        );
        return Some(Fix::new(hint, None));
    }
    let brings_it = |call: &&Call| {
        let is_download = matches!(
            call.profile.role,
            Some(Role::Download | Role::UncheckedDownload)
        );
        let is_source = |word: &str| {
            OTHER_SOURCES
                .iter()
                .filter_map(|it| it.split_once(' '))
                .any(|(source, program)| program == name && word.contains(source))
        };
        let mut words = call.command().words.iter().map(|it| it.outline());
        call.program() != name
            && words.any(|it| {
                is_source(&it)
                    || is_download && base_name(&it).starts_with(name) && it.contains("://")
            })
    };
    if let Some(call) = calls.earlier.iter().rfind(brings_it) {
        let hint = format!(
            "{} seems to install `{name}`: put its folder on PATH with `ENV`, or load it in this step",
            call.place()?
        );
        return Some(Fix::new(hint, None));
    }
    provide(
        situation,
        calls,
        &Vec::from_iter(name.split(' ').map(|it| ("command", it))),
        Some(name),
    )
}

/// For a library that the error names in its own way.
pub fn library(situation: &Situation, calls: &Calls, name: &str) -> Option<Fix> {
    let name = name.split(' ').next()?.trim_matches(['<', '>', '\'', '"']);
    let (lower, any) = (name.to_lowercase(), |table, key: &str| {
        Family::ALL
            .iter()
            .any(|it| it.providing(table, key).is_some())
    });
    let (bare, prefixed) = (lower.trim_start_matches("lib"), format!("lib{lower}"));
    let keys = [
        ("module", name),
        ("cmake", name),
        ("header", name),
        ("module", &lower),
        ("module", &prefixed),
        ("link", bare),
        ("cmake", bare),
    ];
    provide(
        situation,
        calls,
        &[keys.into_iter().find(|(table, key)| any(table, key))?],
        None,
    )
}

/// `wanted` are keys in the tables of `provides.toml`. `user` is the program that must come after the install.
pub fn provide(
    situation: &Situation,
    calls: &Calls,
    wanted: &[(&str, &str)],
    user: Option<&str>,
) -> Option<Fix> {
    let packages = |family: Family| {
        let found = wanted
            .iter()
            .map(|(table, key)| family.providing(table, key));
        let mut names = Vec::from_iter(
            found
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flat_map(|it| it.split(' ')),
        );
        names.dedup();
        Some(names)
    };
    let Some(family) = family(situation, calls) else {
        let each = Family::ALL
            .iter()
            .filter_map(|&it| Some(format!("`{}` ({})", packages(it)?.join(" "), it.users())));
        let each = Some(Vec::from_iter(each)).filter(|it| !it.is_empty())?;
        return Some(Fix::new(format!("install {}", each.join(", or ")), None));
    };
    let mut names = packages(family)?;
    let images = situation
        .base_images
        .iter()
        .filter_map(|it| base_name(it).split(':').next());
    let mut own = images.flat_map(|image| looked_up(OWN_RUNTIMES, image));
    own.all(|start| !names.iter().any(|it| it.starts_with(start)))
        .then_some(())?;

    let usable = calls
        .earlier
        .iter()
        .take_while(|it| !it.is_in_failed_step || Some(it.program()) != user);
    let usable = Vec::from_iter(usable);
    let since_removal = usable
        .rsplit(|it| {
            Family::of_program(it.program()).is_some() && REMOVALS.iter().any(|verb| it.has(verb))
        })
        .next()?;
    let installs = Vec::from_iter(since_removal.iter().filter(|it| is_install(it, family)));
    let has = |call: &Call, name: &str| {
        call.literals()
            .any(|(_, it)| it.split('=').next() == Some(name))
    };
    if let Some(install) = installs.iter().find(|it| has(it, names[0])) {
        let hint = format!(
            "{} installs `{}` already: check that it succeeded, that nothing removes the package, and the search path",
            install.place()?,
            names[0]
        );
        return Some(Fix::new(hint, None));
    }
    names.retain(|name| !installs.iter().any(|it| has(it, name)));
    let hint = format!("install `{}`", names.join(" "));
    let appended = installs
        .iter()
        .rev()
        .filter(|it| it.always_runs())
        .find_map(|it| append(it, &names));
    let splice = appended.or_else(|| {
        dockerfile::run_as_root(situation, &install_line(situation, calls, family, &names)?)
    });
    Some(Fix::new(hint, splice))
}

/// TLS, for an image that comes without it. apt needs it before any repository that uses it is added.
pub fn certificates(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let name = situation.value("missing").unwrap_or("ca-certificates");
    let is_bare = |image: &String| {
        ["debian", "ubuntu"].contains(&base_name(image).split(':').next().unwrap_or_default())
    };
    (situation.base_images.iter().any(is_bare) && !calls.earlier.iter().any(|it| it.has(name)))
        .then_some(())?;
    let is_for_apt = Family::of_program(calls.failing.first()?.program()).is_some();
    let is_thrifty = |it: &&Call| {
        is_install(it, Family::Apt) && it.always_runs() && it.has("--no-install-recommends")
    };
    let splice = if is_for_apt {
        let names = ["ca-certificates", name];
        let (from, _) = *situation
            .ancestry()
            .iter()
            .find(|(_, it)| it.base_image().is_some())?;
        let line = install_line(
            situation,
            calls,
            Family::Apt,
            &names[usize::from(name == names[0])..],
        )?;
        dockerfile::after(situation.whole()?.0, from, &format!("RUN {line}"))
    } else {
        append(calls.earlier.iter().rfind(is_thrifty)?, &[name])?
    };
    Some(Fix::new(format!("install `{name}` first"), [splice]))
}

/// Every package of the failed install that the output refuses, and that has a successor.
pub fn renamed(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let subject = situation.subject()?.split(' ').next()?;
    let call = calls
        .of_step()
        .find(|it| Family::of_program(it.program()).is_some() && it.has(subject))?;
    let family = Family::of_program(call.program())?;
    let is_refusal =
        |line: &&str| sounds_like_error(line) || line.ends_with("):") || line.contains("No ");
    let refusals = Vec::from_iter(situation.recent_output().filter(is_refusal));
    let is_refused = |name: &str| {
        name == subject
            || refusals
                .iter()
                .any(|line| line.split([' ', '\'']).any(|it| it == name))
    };
    let refused = call.literals().filter_map(|(word, old)| {
        Some((
            word,
            old,
            family.successor(old).filter(|_| is_refused(old))?,
        ))
    });
    let (mut splices, mut changes, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for (word, old, successor) in refused {
        let new = Vec::from_iter(
            successor
                .split(' ')
                .filter(|it| !call.has(it) && !added.contains(it)),
        );
        splices.push(match new.is_empty() {
            true => call.remove(word),
            false => call.replace(word, old, &new.join(" ")),
        });
        let change = format!("`{successor}` in place of `{old}`");
        if !changes.contains(&change) {
            changes.push(change);
        }
        added.extend(new);
    }
    (!changes.is_empty()).then_some(())?;
    if family.successor(subject).is_none() {
        changes.push(format!("no `{subject}`: find its name, or drop it"));
        splices.clear();
    }
    let splices = splices.into_iter().collect::<Option<Vec<_>>>();
    Some(Fix::new(
        format!("this release has {}", changes.join(", and ")),
        splices.unwrap_or_default(),
    ))
}

pub fn update(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let is_update = |it: &Call| it.profile.role == Some(Role::UpdateIndex) && it.is_in_failed_step;
    let install = calls.of_step().find(|it| is_install(it, Family::Apt))?;
    let command = format!("{}apt-get update", install.profile.wrappers);
    let splice = install
        .precede(&command)
        .filter(|_| !calls.earlier.iter().any(is_update))?;
    Some(Fix::new(situation.explanation.advice.clone()?, [splice]))
}

/// The step relies on lists that an earlier step may have fetched.
pub fn missing_lists(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let install = calls
        .failing
        .first()
        .filter(|it| is_install(it, Family::Apt))?;
    let touches_lists = |it: &&Call| {
        it.profile.role == Some(Role::UpdateIndex)
            || it
                .arguments()
                .iter()
                .any(|it| it.outline().starts_with("/var/lib/apt/lists"))
    };
    let last = calls.earlier.iter().rfind(touches_lists);
    let has_fetched = || {
        situation
            .recent_output()
            .any(|it| it.starts_with("Get:") || it.starts_with("Hit:"))
    };
    if last.is_none() && situation.whole().is_none() && !has_fetched() {
        let hint =
            "this step does not run `apt-get update`, so the package lists may be missing or stale";
        return Some(Fix::new(hint.to_owned(), None));
    }
    let removal = last.filter(|it| it.program() == "rm")?;
    let hint = format!(
        "run `apt-get update` again, since {} removes the package lists",
        removal.place()?
    );
    Some(Fix::new(
        hint,
        install.precede(&format!("{}apt-get update", install.profile.wrappers)),
    ))
}

pub fn family(situation: &Situation, calls: &Calls) -> Option<Family> {
    let is_elsewhere = |it: &&Call| situation.subject() != Some(it.program()) && it.always_runs();
    let by_calls = calls
        .earlier
        .iter()
        .rev()
        .filter(is_elsewhere)
        .find_map(|it| Family::of_program(it.program()));
    let by_image = || {
        situation
            .base_images
            .iter()
            .find_map(|it| Family::of_image(it))
    };
    by_calls.or_else(by_image)
}

fn is_install(call: &Call, family: Family) -> bool {
    Family::of_program(call.program()) == Some(family) && (call.has("install") || call.has("add"))
}

fn append(install: &Call, names: &[&str]) -> Option<Splice> {
    // Such options name a repository, or a group that is removed later.
    let is_special = [
        "-t",
        "--virtual",
        "--repository",
        "-X",
        "--download-only",
        "--only-upgrade",
    ]
    .iter()
    .any(|it| install.has(it));
    let last = install
        .arguments()
        .iter()
        .rfind(|it| !it.outline().starts_with('-'));
    install.add_after(
        last.filter(|_| !is_special || install.is_in_failed_step && install.has("--virtual"))?,
        names,
    )
}

/// `None` where no install can work.
fn install_line(
    situation: &Situation,
    calls: &Calls,
    family: Family,
    names: &[&str],
) -> Option<String> {
    let mut releases = situation
        .base_images
        .iter()
        .filter_map(|it| Release::of_image(it));
    let mut managers = calls
        .earlier
        .iter()
        .map(Call::program)
        .filter(|it| Family::of_program(it) == Some(family));
    let (manager, names) = (managers.next_back(), names.join(" "));
    (manager.is_some() || releases.all(|it| !it.is_gone)).then_some(())?;
    // Another step may rely on the lists.
    let keeps_lists = situation.whole()?.0.source.text.contains("apt");
    Some(match family {
        Family::Apt if keeps_lists => {
            format!("apt-get update && apt-get install -y --no-install-recommends {names}")
        }
        Family::Apt => format!(
            "apt-get update && apt-get install -y --no-install-recommends {names} && rm -rf /var/lib/apt/lists/*"
        ),
        Family::Apk => format!("apk add --no-cache {names}"),
        Family::Rpm => {
            let is_minimal = situation
                .base_images
                .iter()
                .any(|it| it.contains("minimal"));
            format!(
                "{} install -y {names}",
                manager.unwrap_or(if is_minimal { "microdnf" } else { "yum" })
            )
        }
    })
}
