//! Mends how a step is run: its shell, its user, its variables and its line ends.

use super::calls::{Call, Calls, file_of, written};
use super::dockerfile;
use super::edit::Splice;
use super::install;
use super::packages::Family;
use super::situation::{Fix, Situation};
use crate::cause::CauseKind;
use crate::dockerfile::{Instruction, Keyword, RunForm, Source};
use crate::shell::{Builtin, SourceId, Span};
use crate::text::{base_name, path_within};

pub fn bash(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let (script, way) = (situation.script?, &situation.verdict?.suspects[0].way);
    let has_bash = calls.earlier.iter().any(|it| it.has("bash"));
    if install::family(situation, calls) == Some(Family::Apk) && !has_bash {
        return Some(Fix::new(
            "write it for `sh`, or install `bash` and run it with that".to_owned(),
            None,
        ));
    }
    // A sourced file is read by its caller's shell.
    let is_child = |at: &usize| {
        script.syntax[way[at - 1]]
            .builtin()
            .is_none_or(|it| !it.runs_unread_text())
    };
    let level = (1..way.len()).rfind(is_child).unwrap_or(0);
    let source = script.source_of(way[level]);
    let caller = level.checked_sub(1).map(|at| &script.syntax[way[at]]);
    if let Some(word) = caller.and_then(|it| {
        it.words
            .iter()
            .find(|word| word.literal().is_some_and(|it| base_name(it) == "sh"))
    }) {
        let (file, range) = written(script, word.span)?;
        return Some(Fix::new(
            "run the script with `bash`".to_owned(),
            [Splice::new(&file, range, "bash")],
        ));
    }
    let text = script.text_of(source);
    if let Some(line) = text.lines().next().filter(|it| it.starts_with("#!")) {
        let end = line.split(" -").next()?.trim_end().len();
        let (file, range) = written(script, Span::new(source, 0..end))?;
        return Some(Fix::new(
            "name bash on the `#!` line".to_owned(),
            [Splice::new(&file, range, "#!/bin/bash")],
        ));
    }
    let (dockerfile, index) = situation.instruction?;
    let is_shell_form = matches!(
        dockerfile.instructions[index].run_form(),
        Some(RunForm::Shell(_))
    );
    let is_default = script.shell().is_some_and(|it| it.program == "/bin/sh");
    let is_direct = script.syntax.commands.iter().all(|it| it.inner.is_none());
    let line = r#"SHELL ["/bin/bash", "-c"]"#;
    (source == SourceId::STEP && is_shell_form && is_default && is_direct).then(|| {
        Fix::new(
            format!("put `{line}` before this step"),
            [dockerfile::before(dockerfile, index, line)],
        )
    })
}

pub fn root(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let (dockerfile, index) = situation.whole()?;
    let (_, user) = dockerfile.unprivileged_user(index)?;
    // What the rest of the step makes would then belong to root.
    let is_systems = |call: &Call| {
        let words = call.command().all_words().skip(1).map(|it| it.outline());
        Family::of_program(call.program()).is_some()
            || call.command().is(Builtin::Set)
            || call.command().span == calls.failing[0].command().span
            || { words }.all(|it| it.starts_with('-') || is_system_path(&it))
    };
    if !calls.of_step().all(is_systems) {
        let hint = format!(
            "move that command to a step of its own, between `USER root` and `USER {user}`"
        );
        return Some(Fix::new(hint, None));
    }
    let hint = format!("run this step as root, and go back to `{user}` after it");
    let around = [
        dockerfile::before(dockerfile, index, "USER root"),
        dockerfile::after(dockerfile, index, &format!("USER {user}")),
    ];
    Some(Fix::new(hint, around))
}

/// The step's user may not write to a path.
pub fn owner(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let ((dockerfile, index), path) = (situation.whole()?, situation.subject()?);
    let (_, user) = dockerfile.unprivileged_user(index)?;
    if is_system_path(path) {
        return root(situation, calls);
    }
    let hint = format!(
        "the step runs as `{user}`: give that user the folder first, with `chown` before `USER`, or with `COPY --chown={user}`"
    );
    Some(Fix::new(hint, None))
}

/// The failing command uses an `ARG` of another stage, or one that only `FROM` sees.
pub fn argument(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let (dockerfile, index) = situation.whole()?;
    let script = situation.script?;
    let is_assigned = |name: &str| {
        script
            .syntax
            .commands
            .iter()
            .flat_map(|it| it.assigned())
            .any(|it| it.name == name)
    };
    // `node` has a NODE_VERSION of its own.
    let is_images = |name: &str| {
        let lower = name.to_lowercase();
        (situation.base_images.iter())
            .any(|it| base_name(it).split(':').next() == lower.strip_suffix("_version"))
    };
    let used = calls.failing.first()?.command().variables();
    let mut names = situation.subject().into_iter().chain(used);
    let name = names.find(|name| {
        dockerfile.is_out_of_scope(name, index) && !is_assigned(name) && !is_images(name)
    })?;
    let declares = |it: &&Instruction| {
        it.keyword == Keyword::Arg && it.declarations().iter().any(|(own, _)| own == name)
    };
    let first = dockerfile.instructions.iter().find(declares)?;
    let line = match (first.stage, first.declarations().len()) {
        (Some(_), 1) => first.heading(),
        _ => format!("ARG {name}"),
    };
    let hint = format!(
        "`{name}` is empty here, since an `ARG` is not passed on to this stage: declare it after the stage's `FROM`"
    );
    Some(Fix::new(
        hint,
        [dockerfile::before(dockerfile, index, &line)],
    ))
}

/// An outer shell filled in a variable that the heredoc's script sets itself.
pub fn expanded_early(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let script = situation.script?;
    let assigned = || script.syntax.commands.iter().flat_map(|it| it.assigned());
    let mut names = calls.failing.first()?.command().variables();
    let name = names
        .find(|name| assigned().any(|it| it.name == *name) && script.is_expanded_outside(name))?;
    let hint = format!(
        "the heredoc's name is not quoted, so `${name}` was replaced before the script set it: write `<<\"EOF\"`"
    );
    Some(Fix::new(hint, None))
}

pub fn line_ends(situation: &Situation) -> Option<Fix> {
    let script = situation.script?;
    let sources = script
        .files()
        .map(|(source, _)| source)
        .chain([SourceId::STEP]);
    let mut files = sources
        .filter(|&it| script.text_of(it).contains("\r\n"))
        .filter_map(|it| file_of(script, it));
    Some(with_line_feeds(&files.find(|it| it.first_line == 1)?))
}

pub fn with_line_feeds(file: &Source) -> Fix {
    let name = &file.name;
    let hint = format!(
        "save `{name}` with LF line ends, and keep it so with `* text=auto eol=lf` in `.gitattributes`"
    );
    let splice = Splice::new(file, 0..file.text.len(), file.text.replace('\r', ""));
    Fix::new(hint, [splice]).because(
        CauseKind::ScriptSyntax,
        format!("`{name}` has CRLF line ends"),
    )
}

/// BuildKit takes the `<<` of `$((1 << 2))` for the start of a heredoc.
pub fn shift(situation: &Situation) -> Option<Fix> {
    let (sum, _) = situation
        .shown
        .first()?
        .split_once("$((")?
        .1
        .split_once("))")?;
    let hint = "BuildKit takes the `<<` in `$((...))` for a heredoc: write the shift without spaces, as `1<<2`, or as a multiplication";
    sum.contains("<<").then(|| Fix::new(hint.to_owned(), None))
}

fn is_system_path(path: &str) -> bool {
    (["/usr", "/etc", "/var/lib", "/var/cache"].iter()).any(|it| path_within(it, path).is_some())
}

/// A step that runs as root has no use for `sudo`, and any other could not install it.
pub fn without_sudo(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let (dockerfile, index) = situation.whole()?;
    dockerfile
        .unprivileged_user(index)
        .is_none()
        .then_some(())?;
    let mut splices = Vec::new();
    for call in calls.of_step() {
        if let [first, next, ..] = &*call.command().words
            && first.literal() == Some("sudo")
        {
            let is_plain = next.literal().is_some_and(|it| !it.starts_with('-'));
            let (file, range) = written(&call.script, first.span).filter(|_| is_plain)?;
            let end = file.text.len() - file.text[range.end..].trim_start_matches(' ').len();
            splices.push(Splice::new(&file, range.start..end, ""));
        }
    }
    let hint = "drop `sudo`: without a `USER`, a step runs as root".to_owned();
    (!splices.is_empty()).then(|| Fix::new(hint, splices))
}
