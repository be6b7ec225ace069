//! Adds, drops or corrects one of a command's words.

use super::calls::{Call, Calls};
use super::packages::looked_up;
use super::situation::{Fix, Situation};
use crate::grammar::lists::advice::{
    CONFIRMATIONS, DEAD_KEYSERVERS, DROPPED_OPTIONS, KEYSERVER, UNASKING_VERBS,
};
use crate::text::{base_name, folder_of};

/// The option that the cause's rule names, for each of the step's installs with the same program.
pub fn add(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let option = situation.value("add")?;
    let is_wanted =
        |it: &&Call| ["pip", "uv"].contains(&it.program()) && it.has("install") && !it.has(option);
    let program = calls.of_step().find(is_wanted)?.program();
    let rest = calls.failing.iter().chain(&calls.later).filter(is_wanted);
    let splices = rest
        .filter(|it| it.program() == program)
        .map(|it| it.add_options(option));
    Some(Fix::new(
        situation.explanation.advice.clone()?,
        splices.collect::<Option<Vec<_>>>()?,
    ))
}

pub fn confirmation(calls: &Calls) -> Option<Fix> {
    calls.failing.iter().find_map(|call| {
        let options = looked_up(CONFIRMATIONS, call.program()).next()?;
        let is_answered =
            call.has(options) || call.has("--yes") || UNASKING_VERBS.iter().any(|it| call.has(it));
        (!is_answered).then(|| {
            Fix::new(
                format!("pass `{options}` to `{}`", call.program()),
                call.add_options(options),
            )
        })
    })
}

pub fn dropped(situation: &Situation, calls: &Calls) -> Option<Fix> {
    let subject = situation.subject()?;
    let call = calls
        .of_step()
        .find(|it| it.literals().any(|(_, text)| text.starts_with(subject)))?;
    let (mut splices, mut hint, mut added) = (Vec::new(), None, Vec::new());
    for entry in looked_up(DROPPED_OPTIONS, call.program()) {
        let (old, new) = entry.split_once(' ').unwrap_or((entry, ""));
        let Some((word, _)) = call.literals().find(|&(_, text)| text == old) else {
            continue;
        };
        splices.push(match new.is_empty() || added.contains(&new) {
            true => call.remove(word)?,
            false => call.replace(word, old, new)?,
        });
        added.push(new);
        let program = call.program();
        hint = hint.or(old.starts_with(subject).then(|| match new {
            "" => format!("drop `{old}`, which this `{program}` no longer has"),
            _ => format!("this `{program}` has `{new}` in place of `{old}`"),
        }));
    }
    Some(Fix::new(hint?, splices))
}

pub fn keyserver(calls: &Calls) -> Option<Fix> {
    let is_dead = |text: &str| DEAD_KEYSERVERS.iter().any(|it| text.contains(it));
    let asking = calls
        .of_step()
        .filter(|it| ["gpg", "apt-key"].contains(&it.program()));
    let mut failing = calls.failing.iter().flat_map(Call::literals);
    let (_, old) = failing.find(|(_, text)| is_dead(text))?;
    let (new, mut splices) = (KEYSERVER[usize::from(!old.contains("hkps:"))], Vec::new());
    for call in asking {
        let dead = call.literals().filter(|(_, text)| is_dead(text));
        splices.extend(
            dead.filter_map(|(word, text)| call.replace(word, text.rsplit('=').next()?, new)),
        );
    }
    let hint = format!("this keyserver is gone or seldom answers: use `{new}`");
    (!splices.is_empty()).then(|| Fix::new(hint, splices))
}

pub fn git_protocol(calls: &Calls) -> Option<Fix> {
    let splices = Vec::from_iter(calls.of_step().flat_map(|call| {
        let addresses = call.literals().filter(|(_, text)| text.contains("git://"));
        addresses.filter_map(|(word, text)| {
            call.replace(
                word,
                "git://",
                if text.starts_with("git://") && call.program() != "git" {
                    "git+https://"
                } else {
                    "https://"
                },
            )
        })
    }));
    (!splices.is_empty())
        .then(|| Fix::new("use `https://` in place of `git://`".to_owned(), splices))
}

/// What was downloaded is not the file, and curl was not told to follow a redirect.
pub fn download(calls: &Calls) -> Option<Fix> {
    let curl = calls
        .up_to_failure()
        .filter(|it| it.is_in_failed_step)
        .find(|it| it.program() == "curl")?;
    let has = |letter: char, long: &str| {
        let is_cluster =
            |it: &str| it.starts_with('-') && !it.starts_with("--") && it.contains(letter);
        curl.literals()
            .any(|(_, text)| text.starts_with(long) || is_cluster(text))
    };
    let options = match (has('f', "--fail"), has('L', "--location")) {
        (_, true) => return None,
        (true, false) => "-L",
        (false, false) => "-fL",
    };
    let hint = format!(
        "pass `{options}` to curl, so that it follows a redirect and stops at an error page; then check the address"
    );
    Some(Fix::new(hint, curl.add_options(options)))
}

/// The path's folder is missing or, for `mkdir`, the path is there already.
pub fn folder(situation: &Situation, calls: &Calls, may_add_command: bool) -> Option<Fix> {
    let path = situation.subject()?;
    let names_it = |it: &&Call| {
        it.command().all_words().any(|word| {
            word.outline()
                .trim_end_matches('/')
                .ends_with(base_name(path.trim_end_matches('/')))
        })
    };
    let call = calls
        .failing
        .iter()
        .find(names_it)
        .or(calls.failing.first().filter(|it| it.program() == "mkdir"))?;
    if call.program() == "mkdir" {
        return Some(Fix::new(
            "pass `-p` to `mkdir`".to_owned(),
            [call.add_options("-p").filter(|_| !call.has("-p"))?],
        ));
    }
    let is_plain = path
        .chars()
        .all(|it| it.is_alphanumeric() || "/._-".contains(it));
    let is_written = call
        .command()
        .all_words()
        .any(|word| word.literal() == Some(path));
    let folder = if path.ends_with('/') {
        path.trim_end_matches('/')
    } else {
        folder_of(path)
    };
    (may_add_command && is_plain && is_written && folder.len() > 1).then_some(())?;
    Some(Fix::new(
        format!("make `{folder}` first"),
        call.precede(&format!("mkdir -p {folder}")),
    ))
}
