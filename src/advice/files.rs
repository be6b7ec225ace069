//! Leads a path in an error back to the project's file, and finds out why a file is not there.

use std::ops::Range;

use super::calls::Calls;
use super::dockerfile;
use super::edit::Splice;
use super::install;
use super::shell;
use super::situation::{Fix, Situation};
use crate::cause::{CauseKind, Location};
use crate::dockerfile::{Keyword, Source};
use crate::image::{Found, Ignored, Image, may_hold_secrets};
use crate::manifests::Format;
use crate::secrets::Masker;
use crate::shell::Builtin;
use crate::text::{base_name, folder_of, path_within, resolved};

/// Where the error's own `path:line` is in the project.
pub fn location(situation: &Situation, calls: &Calls) -> Option<Location> {
    let place = situation.explanation.place.as_ref()?;
    let image = situation.image_at(situation.whole()?.1)?;
    let (file, _) = read(situation, &image, &absolute(&image, calls, &place.path)?)?;
    (place.line as usize <= file.text.lines().count() + 1).then(|| Location {
        file: file.name,
        line: place.line,
        column: place.column.unwrap_or(1),
    })
}

/// The manifest that the failing command reads and that lists a package, and the line that does.
pub fn listing_of(
    situation: &Situation,
    calls: &Calls,
    package: &str,
) -> Option<(Source, Range<usize>)> {
    let (image, call) = (
        situation.image_at(situation.whole()?.1)?,
        calls.failing.first()?,
    );
    let by_convention = call
        .profile
        .patterns
        .iter()
        .flat_map(|it| &it.entry().reads);
    let names = (call.literals().map(|(_, text)| text)).chain(
        by_convention
            .filter(|it| it.is_literal())
            .map(|it| it.head()),
    );
    let key = package.to_lowercase().replace('_', "-");
    let mut manifests = names.filter(|it| Format::of(it).is_some_and(|format| !format.is_lock));
    manifests.find_map(|name| {
        let (file, _) = read(situation, &image, &absolute(&image, calls, name)?)?;
        let is_it = |line: &str| {
            let line = line.to_lowercase().replace('_', "-");
            let mut words = line.split(|it: char| !it.is_alphanumeric() && !"-./@".contains(it));
            !line.trim_start().starts_with('#') && words.any(|it| it == key)
        };
        let line = file.text.lines().find(|line| is_it(line))?;
        let start = file.text.substr_range(line)?.start;
        let range = start..start + line.len();
        Some((file, range))
    })
}

/// Where a path leads from the folder that the failing command ran in. `None` when that is not known.
fn absolute(image: &Image, calls: &Calls, path: &str) -> Option<String> {
    let mut folder = image.working_folder().to_owned();
    let moves = calls
        .earlier
        .iter()
        .filter(|it| it.is_in_failed_step && it.command().is(Builtin::Cd));
    for call in moves.filter(|_| !path.starts_with('/')) {
        folder = resolved(&folder, call.arguments().first()?.literal()?);
    }
    Some(resolved(&folder, path))
}

/// With the instruction that put it there.
fn read(situation: &Situation, image: &Image, path: &str) -> Option<(Source, usize)> {
    match image.find(path)? {
        (
            Found::File {
                path,
                has_rival: false,
            },
            instruction,
        ) if !may_hold_secrets(&path) => Some((situation.tree.read(&path)?, instruction)),
        _ => None,
    }
}

pub fn missing(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let ((dockerfile, index), subject) = (situation.whole()?, situation.subject()?);
    let image = situation.image_at(index)?;
    // A module's path starts at the file that imports it.
    if situation.kind() == CauseKind::ModuleMissing && !subject.starts_with('/') {
        return subject
            .starts_with('.')
            .then(|| other_case(situation, calls, &image))?;
    }
    let path = absolute(&image, calls, subject)?;
    if image.find(&path).is_some() {
        return interpreter(situation, calls, &read(situation, &image, &path)?.0);
    }
    if let Some(ignored) = image.ignored(&path) {
        return let_in(situation, &ignored);
    }
    if let Some(fix) = lost_folder(calls) {
        return Some(fix);
    }
    let stage = dockerfile.instructions[index].stage;
    let last = dockerfile
        .instructions
        .iter()
        .rposition(|it| it.stage == stage)?;
    let context = image.context_folder();
    let later = situation
        .image_at(last)?
        .find(&path)
        .filter(|&(_, at)| at > index);
    let (source, summary) = match later {
        Some((found, at)) => {
            let line = dockerfile.instructions[at].lines.start();
            let in_tree = if let Found::File { path, .. } = found {
                Some(path)
            } else {
                None
            };
            (
                in_tree,
                format!("`{subject}` is copied only later, on line {line}"),
            )
        }
        None => {
            let rest = path_within(image.working_folder(), &path)?;
            let in_tree =
                Some(format!("{}/{rest}", context?)).filter(|it| situation.tree.is_file(it))?;
            (image.ignored_in_context(&resolved("/", rest)).is_none()).then_some(())?;
            (
                Some(in_tree),
                format!("`{subject}` is in the project, but nothing copies it in"),
            )
        }
    };
    let source = source
        .as_deref()
        .filter(|it| !holds_secrets(situation, it))
        .zip(context)
        .and_then(|(file, context)| path_within(context, file));
    let is_plain = |it: &&str| {
        [*it, &path]
            .iter()
            .all(|it| !it.contains([' ', '$', '"', '\'', '*', '[', '?']))
    };
    let splice = source.filter(is_plain).map(|source| {
        let target = path_within(image.working_folder(), &path)
            .map_or(path.clone(), |rest| format!("./{rest}"));
        let target = target
            .strip_suffix(base_name(source))
            .filter(|it| it.ends_with('/'))
            .unwrap_or(&target);
        let owner = dockerfile
            .unprivileged_user(index)
            .map(|(_, user)| format!("--chown={user} "));
        dockerfile::before(
            dockerfile,
            index,
            &format!("COPY {}{source} {target}", owner.unwrap_or_default()),
        )
    });
    Some(
        Fix::new(
            format!("copy `{}` in before this step", base_name(subject)),
            splice,
        )
        .because(situation.kind(), summary),
    )
}

/// The source of a failed `COPY`.
pub fn uncopied(situation: &Situation) -> Option<Fix> {
    let (dockerfile, index) = situation.whole()?;
    (dockerfile.instructions[index].sources().next().is_none()).then_some(())?;
    let_in(
        situation,
        &situation
            .image_at(index)?
            .ignored_in_context(&resolved("/", situation.subject()?))?,
    )
}

fn let_in(situation: &Situation, ignored: &Ignored) -> Option<Fix> {
    let Ignored {
        path,
        in_tree,
        rules_file,
        line,
    } = ignored;
    let rules = situation.tree.read(rules_file)?;
    let summary = format!("`{path}` is kept out of the build by {}:{line}", rules.name);
    let above = Vec::from_iter(rules.text.lines().take(*line as usize));
    let mut section = above.iter().rev().take_while(|it| !it.trim().is_empty());
    let is_called_secret =
        section.any(|it| it.starts_with('#') && it.split(' ').any(may_hold_secrets));
    // Someone meant this very file, so a pattern that is too wide is not the fault.
    let is_meant = above
        .last()
        .is_some_and(|it| base_name(it.trim()) == base_name(path))
        && situation.tree.is_file(in_tree);
    let fix = if is_called_secret || holds_secrets(situation, in_tree) {
        let hint = "pass it with `--mount=type=secret`, so that it stays out of the image";
        Fix::new(hint.to_owned(), None)
    } else if is_meant {
        Fix::new(
            "remove that line, unless the file must stay out of the image".to_owned(),
            None,
        )
    } else {
        let splice = Splice::insert(&rules, rules.text.trim_end().len(), format!("\n!{path}"));
        let is_plain = !path.contains(['*', '[', '?', '\n']);
        Fix::new(
            format!("let it in with `!{path}`"),
            is_plain.then_some(splice),
        )
    };
    Some(fix.because(CauseKind::FileMissing, summary))
}

/// By its name, its content, or the names in it if it is a folder.
fn holds_secrets(situation: &Situation, in_tree: &str) -> bool {
    let shows_one = |file: Source| {
        let mut masker = Masker::default();
        masker.learn(&file.text);
        masker.mask(&file.text) != file.text
    };
    may_hold_secrets(in_tree)
        || situation.tree.read(in_tree).is_some_and(shows_one)
        || (situation.tree.names_in(in_tree).iter()).any(|it| may_hold_secrets(it))
}

/// `./header` for `Header.tsx` works on the file systems of macOS and Windows.
fn other_case(situation: &Situation, calls: &Calls, image: &Image) -> Option<Fix> {
    let subject = situation.subject()?;
    let place = situation
        .explanation
        .place
        .as_ref()
        .map(|it| it.path.as_str());
    let importer = absolute(image, calls, situation.value("importer").or(place)?)?;
    let (Found::File { path, .. }, _) = image.find(&importer)? else {
        return None;
    };
    let (mut found, mut differs) = (folder_of(&path).to_owned(), false);
    for part in subject.split('/').filter(|it| *it != ".") {
        let names = situation.tree.names_in(&found);
        let spelt = |name: &str| {
            Some(name.get(..part.len())?.to_owned()).filter(|it| {
                it.eq_ignore_ascii_case(part) && (name == it || name[it.len()..].starts_with('.'))
            })
        };
        let name = match part {
            ".." => part,
            _ => names
                .iter()
                .filter(|it| spelt(it).is_some())
                .max_by_key(|it| it.starts_with(part))?,
        };
        differs |= !name.starts_with(part);
        found = resolved(&found, name);
    }
    let name = situation.tree.name_of(&found);
    let summary = format!("`{subject}` differs in case from `{name}`, which matters on Linux");
    let hint = "spell the import as the file is spelt, or rename the file with `git mv`";
    differs.then(|| Fix::new(hint.to_owned(), None).because(CauseKind::ModuleMissing, summary))
}

/// An earlier step ends in a `cd`, which lasts only as long as its step.
fn lost_folder(calls: &Calls) -> Option<Fix> {
    let call = calls.earlier.iter().rfind(|it| !it.is_in_failed_step)?;
    let folder = call.arguments().first()?.literal()?;
    let place = call.place().filter(|_| call.command().is(Builtin::Cd))?;
    let hint = format!("the `cd` on {place} ends with its step: write `WORKDIR {folder}` instead");
    Some(Fix::new(hint, None))
}

/// The shell says "not found" of a script that is there.
fn interpreter(situation: &Situation, calls: &Calls, script: &Source) -> Option<Fix> {
    let said = situation.explanation.cause.as_ref()?.line.as_deref()?;
    let line = script
        .text
        .split('\n')
        .next()?
        .strip_prefix("#!")
        .filter(|_| said.ends_with("not found"))?;
    if line.ends_with('\r') {
        return Some(shell::with_line_feeds(script));
    }
    let program = line.split_whitespace().next()?;
    let fix = install::command(situation, calls, program);
    let fix =
        fix.unwrap_or_else(|| Fix::new("install it, or correct the `#!` line".to_owned(), None));
    Some(fix.because(
        CauseKind::CommandMissing,
        format!(
            "`{}` is there, but its interpreter `{program}` is not",
            script.name
        ),
    ))
}

pub fn run_bit(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let ((dockerfile, index), call) = (situation.whole()?, calls.failing.first()?);
    let word = call.command().words.get(call.profile.program_at)?;
    let name = word.literal().filter(|it| {
        !it.contains([' ', '\'', '"'])
            && situation
                .subject()
                .is_none_or(|own| base_name(own) == base_name(it))
    })?;
    let image = situation.image_at(index)?;
    let on_path = ["/usr/local/bin", "/usr/bin", "/bin"].map(|it| resolved(it, name));
    let paths = if name.contains('/') {
        vec![absolute(&image, calls, name)?]
    } else {
        on_path.to_vec()
    };
    let Some((path, (_, at))) = paths
        .iter()
        .find_map(|path| Some((path, image.find(path)?)))
    else {
        let splice = call
            .precede(&format!("chmod +x {name}"))
            .filter(|_| name.contains('/'));
        return Some(Fix::new(format!("make `{name}` executable first"), splice));
    };
    let (copy, file) = (&dockerfile.instructions[at], read(situation, &image, path));
    let hint = match &file {
        Some((file, _)) => format!(
            "make it executable: in the image, or for good with `git update-index --chmod=+x {}`",
            file.name
        ),
        None => format!("make `{name}` executable"),
    };
    let splice = match copy.keyword {
        // A mount cannot be changed.
        Keyword::Run => {
            let shebang = file
                .as_ref()
                .and_then(|(file, _)| file.text.lines().next()?.strip_prefix("#!"));
            let is_plain = |it: &&str| {
                it.chars()
                    .all(|it| it.is_alphanumeric() || "/ -".contains(it))
            };
            shebang
                .filter(is_plain)
                .and_then(|it| call.replace(word, name, &format!("{} {name}", it.trim())))
        }
        _ => {
            let owns_it = copy.flags.iter().any(|it| it.starts_with("--chown"));
            Some(dockerfile::after(
                dockerfile,
                at,
                &match dockerfile.unprivileged_user(at).filter(|_| !owns_it) {
                    Some((_, user)) => format!("USER root\nRUN chmod +x {path}\nUSER {user}"),
                    None => format!("RUN chmod +x {path}"),
                },
            ))
        }
    };
    Some(Fix::new(hint, splice))
}
