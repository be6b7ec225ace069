//! Picks the one fix to offer.

use std::cell::LazyCell;

use super::calls::Calls;
use super::edit::Edit;
use super::situation::{Fix, Situation};
use super::{files, images, install, options, pins, shell};
use crate::cause::{self, Cause, CauseKind, Location, Remedy};
use crate::text::{CI_MASK, tidy};
use crate::tools::Role;

/// From the end of the failing command's output.
const MAX_LINES_FOR_TOOL_HINTS: usize = 60;

pub struct Advice {
    /// With what the project's files add to it.
    pub cause: Option<Cause>,
    pub hints: Vec<String>,
    pub edits: Vec<Edit>,
}

pub fn give(situation: &Situation) -> Advice {
    let calls = Calls::new(situation);
    let own = projects_hint(situation, &calls).map(|hint| Fix::new(hint, None));
    let fix = own.or_else(|| best_fix(situation, &calls));
    let Fix {
        hint,
        splices,
        cause: deeper,
    } = fix.unwrap_or_default();
    let mut cause = situation.explanation.cause.clone();
    if let Some(cause) = &mut cause {
        if let Some((kind, summary)) = deeper {
            (cause.kind, cause.summary) = (kind, Some(summary));
        }
        cause.location = files::location(situation, &calls);
        if let Some(((summary, location), place)) = cause
            .summary
            .as_mut()
            .zip(cause.location.as_ref())
            .zip(situation.explanation.place.as_ref())
        {
            *summary = summary.replace(
                &format!("`{}`", place.path),
                &format!("`{}`", location.file),
            );
        }
        cause.location = cause.location.take().or_else(|| listing(situation, &calls));
    }
    let mut edits = Edit::of(splices);
    // The log shows the line with a secret taken out.
    if edits.iter().any(|it| it.old.contains(CI_MASK)) {
        edits.clear();
    }
    let hint = Some(hint).filter(|it| !it.is_empty());
    let hints = Vec::from_iter(hint.or(situation.explanation.advice.clone()));
    Advice {
        cause,
        hints,
        edits,
    }
}

fn best_fix(situation: &Situation, calls: &Calls) -> Option<Fix> {
    use CauseKind::*;
    let kind = situation.kind();
    let is_lack = matches!(
        kind,
        CommandMissing | LibraryMissing | ModuleMissing | FileMissing
    );
    let may_be_empty_word = matches!(
        kind,
        Usage | DownloadGone | FileMissing | PackageUnavailable | Unknown
    );
    let of_variable =
        || shell::argument(situation, calls).or_else(|| shell::expanded_early(situation, calls));
    if let Some(fix) = may_be_empty_word.then(of_variable).flatten() {
        return Some(fix);
    }
    let of_rule = situation
        .explanation
        .remedy
        .and_then(|it| apply(it, situation, calls));
    // What the project's files show beats a guess at an earlier failure.
    if of_rule.as_ref().is_none_or(|it| it.cause.is_none())
        && let Some(fix) = is_lack.then(|| earlier_failure(situation, calls)).flatten()
    {
        return Some(fix);
    }
    match of_rule {
        Some(fix) if !fix.splices.is_empty() || fix.cause.is_some() => Some(fix),
        of_rule => pins::drift(situation, calls).or(of_rule),
    }
}

fn apply(remedy: Remedy, situation: &Situation, calls: &Calls) -> Option<Fix> {
    let subject = situation.value("missing").or(situation.subject());
    let provide =
        |table, key: Option<&str>| install::provide(situation, calls, &[(table, key?)], None);
    match remedy {
        Remedy::Command
            if subject? == "sudo"
                && let Some(fix) = shell::without_sudo(situation, calls) =>
        {
            Some(fix)
        }
        Remedy::Command => install::command(situation, calls, subject?),
        Remedy::Header => provide("header", subject),
        Remedy::Link => provide("link", subject?.strip_prefix("-l")),
        Remedy::Shared => provide("shared", subject),
        Remedy::Python => provide("python", subject?.split('.').next()),
        Remedy::Library => install::library(situation, calls, subject?),
        Remedy::Certificates => install::certificates(situation, calls),
        Remedy::Package => {
            install::renamed(situation, calls).or_else(|| install::missing_lists(situation, calls))
        }
        Remedy::Update => {
            install::update(situation, calls).map(|it| images::also_release(it, situation, calls))
        }
        Remedy::Pin => pins::gone(situation, calls),
        Remedy::NpmOrRuntime => pins::npm_or_runtime(situation, calls),
        Remedy::GemOrRuntime => pins::gem_or_runtime(situation, calls),
        Remedy::Bundler => pins::bundler(situation, calls),
        Remedy::Release => images::release(situation, calls),
        Remedy::Runtime => images::runtime(situation, None),
        Remedy::ImageName => images::stage_name(situation),
        Remedy::AddOption => options::add(situation, calls),
        Remedy::DroppedOption => options::dropped(situation, calls),
        Remedy::Confirmation => options::confirmation(calls),
        Remedy::Keyserver => options::keyserver(calls),
        Remedy::GitProtocol => options::git_protocol(calls),
        Remedy::Download => options::download(calls),
        Remedy::Folder => options::folder(situation, calls, true),
        Remedy::Existing => options::folder(situation, calls, false),
        Remedy::Root => shell::root(situation, calls),
        Remedy::Owner => shell::owner(situation, calls),
        Remedy::Bash => shell::bash(situation, calls),
        Remedy::LineEnds => shell::line_ends(situation),
        Remedy::HeredocEnd => shell::shift(situation),
        Remedy::RunBit => files::run_bit(situation, calls),
        Remedy::File => files::missing(situation, calls),
        Remedy::CopySource => files::uncopied(situation),
        Remedy::Code => {
            let hint = "this code is a dependency's: pin that to a release from the time of this image, or upgrade it";
            (situation
                .explanation
                .place
                .as_ref()
                .is_some_and(cause::is_library))
            .then(|| Fix::new(hint.to_owned(), None))
        }
    }
}

/// Something is missing, and a command that brings things failed without stopping the build.
fn earlier_failure(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let script = situation.script?;
    let swallowed = situation
        .verdict
        .iter()
        .flat_map(|it| &it.execution.swallowed);
    let spans = Vec::from_iter(swallowed.map(|it| script.syntax[it.command].span));
    let brings = |role| {
        matches!(
            role,
            Some(Role::Install | Role::Download | Role::UncheckedDownload)
        )
    };
    let mut own = calls
        .earlier
        .iter()
        .filter(|it| it.is_in_failed_step && brings(it.profile.role));
    let (name, place) = match (
        own.find(|it| spans.contains(&it.command().span)),
        &situation.unnoticed,
    ) {
        (Some(call), _) => (call.profile.name.as_str(), call.place()),
        (None, Some(it)) => (
            it.command.split(' ').next()?,
            it.line.map(|line| format!("line {line}")),
        ),
        (None, None) => return None,
    };
    let place = place
        .map(|place| format!(" on {place}"))
        .unwrap_or_default();
    Some(Fix::new(
        format!(
            "mend `{name}`{place} first: it failed without stopping the build, and may be what brings this"
        ),
        None,
    ))
}

/// The line of a manifest that lists the package which the cause is about.
fn listing(situation: &Situation, calls: &Calls) -> Option<Location> {
    matches!(
        situation.kind(),
        CauseKind::PackageUnavailable | CauseKind::DependencyConflict
    )
    .then_some(())?;
    let (file, range) = files::listing_of(situation, calls, pins::split(situation.subject()?).0)?;
    Some(Location {
        line: file.text[..range.start].matches('\n').count() as u32 + 1,
        column: 1,
        file: file.name,
    })
}

/// From a `[[tool.hint]]` of the blamed command's tool.
fn projects_hint(situation: &Situation, calls: &Calls) -> Option<String> {
    let profile = &calls.failing.first()?.profile;
    let printed = situation
        .verdict?
        .output
        .iter()
        .rev()
        .take(MAX_LINES_FOR_TOOL_HINTS);
    let printed = LazyCell::new(|| Vec::from_iter(printed.map(|line| tidy(line))));
    let tools = profile
        .patterns
        .iter()
        .map(|it| &it.tool)
        .chain(&profile.children);
    let mut hints = tools.flat_map(|tool| &tool.hint);
    let found = hints
        .find(|hint| (hint.output.iter()).any(|it| printed.iter().any(|line| it.matches(line))));
    found.map(|hint| hint.text.clone())
}
