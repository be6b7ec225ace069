//! One-line fixes for causes that are beyond doubt.

use super::certainty::script_was_eaten;
use super::evidence::Evidence;
use super::graph::SiteId;
use super::inference::Inference;
use crate::grammar::lists::blame::{BASH_ONLY_COMMANDS, DISK_FULL, OUT_OF_MEMORY, WRONG_FORMAT};
use crate::log::Exit;
use crate::shell::Dialect;
use crate::shell::message::{self, Complaint};
use crate::shell::references::split_name;
use crate::shell::syntax::{Command, Word};
use crate::text::tidy;
use crate::tools::Role;

const MAX_LINES_BACK: usize = 60;
const MAX_LAST_LINES: usize = 8;
const MAX_HINTS: usize = 2;

/// Hints that hold whichever command failed.
pub fn for_script(evidence: &Evidence) -> Vec<String> {
    let last_lines_say = |signs: &[&str]| {
        let mut last = evidence.lines.iter().rev().take(MAX_LAST_LINES);
        last.any(|line| signs.iter().any(|sign| line.text.contains(sign)))
    };
    let is_killed = evidence.exit == Some(Exit::OutOfMemory) || last_lines_say(OUT_OF_MEMORY);
    let hints = [
        (
            evidence.script.text().contains("\r\n"),
            "the heredoc has CRLF line ends, which the shell reads as part of each line: save the Dockerfile with LF",
        ),
        (
            wanted_bash(evidence),
            "this is bash syntax, and the shell is not bash: add `SHELL [\"/bin/bash\", \"-c\"]` before this step",
        ),
        (
            script_was_eaten(evidence),
            "a command read part of the script from standard input: give it `</dev/null`",
        ),
        (
            is_killed,
            "it ran out of memory: give the builder more, or run fewer jobs at once",
        ),
        (
            !is_killed && evidence.exit_code() == Some(137),
            "137 means that it was killed, most often for using too much memory",
        ),
        (
            last_lines_say(WRONG_FORMAT),
            "the file is for another architecture than this stage's, or is not a program at all",
        ),
        (
            evidence.exit_code() == Some(141) && !evidence.graph.pipelines.is_empty(),
            "141 is SIGPIPE: a pipeline's reader, such as `head`, stopped early, and pipefail counts that against the writer",
        ),
        (
            last_lines_say(DISK_FULL),
            "the builder's disk is full: `docker builder prune` frees space",
        ),
    ];
    let holding = hints.into_iter().filter(|(holds, _)| *holds);
    let worded = holding.map(|(_, hint)| hint.to_owned());
    worded.take(MAX_HINTS).collect()
}

pub fn for_command(inference: &Inference, site: SiteId, output: &[usize]) -> Vec<String> {
    let (evidence, profile) = (inference.evidence, &inference.models.at(site).profile);
    let recent = output.iter().rev().take(MAX_LINES_BACK);
    let recent: Vec<_> = recent
        .map(|&line| tidy(evidence.lines[line].text))
        .collect();
    let mut hints = for_script(evidence);
    hints.extend(command_hint(
        inference,
        site,
        recent.first().map_or("", |line| line),
    ));
    let mut models = inference.models.all.iter();
    if profile.name.starts_with("apt")
        && models.all(|model| model.profile.role != Some(Role::UpdateIndex))
        && recent
            .iter()
            .any(|line| line.contains("Unable to locate package"))
    {
        hints.push(
            "this step does not run `apt-get update`, so the package lists may be missing or stale"
                .to_owned(),
        );
    }
    if hints.is_empty() {
        let own = profile
            .patterns
            .iter()
            .filter(|patterns| patterns.block.is_none());
        let tools = own.map(|patterns| &patterns.tool).chain(&profile.children);
        let known = tools.flat_map(|tool| &tool.hint).find(|hint| {
            hint.output
                .iter()
                .any(|pattern| recent.iter().any(|line| pattern.matches(line)))
        });
        hints.extend(known.map(|hint| hint.text.clone()));
    }
    hints
}

fn command_hint(inference: &Inference, site: SiteId, last_line: &str) -> Option<String> {
    let (evidence, model) = (inference.evidence, inference.models.at(site));
    let script = evidence.script;
    let earlier = || {
        inference
            .models
            .all
            .iter()
            .take_while(|other| other.command != model.command)
    };
    let is_set_too_late = |name: &&str| {
        let mut assigned = earlier().flat_map(|other| script.syntax[other.command].assigned());
        assigned.any(|set| set.name == *name) && script.is_expanded_outside(name)
    };
    if let Some(name) = evidence.command(site).variables().find(is_set_too_late) {
        return Some(format!(
            "the heredoc's name is not quoted, so `${name}` was replaced before the script set it: write `<<\"EOF\"`"
        ));
    }
    if evidence.exit_code() == Some(124)
        && model.profile.programs.iter().any(|name| name == "timeout")
    {
        return Some("124 means that `timeout` stopped it at the time limit".to_owned());
    }
    let is_out_of_scope = |name| {
        script
            .origin()
            .is_some_and(|origin| origin.dockerfile.is_out_of_scope(name, origin.instruction))
    };
    let was_made_runnable = |path: &str| {
        let chmods =
            earlier().filter(|other| other.profile.name == "chmod" && other.setting.branches == 0);
        chmods
            .flat_map(|chmod| &chmod.words.words)
            .any(|word| word == path)
            && !evidence
                .lines
                .iter()
                .any(|line| line.text.starts_with("chmod:"))
    };
    match message::parse(last_line)?.complaint {
        Complaint::Variable(name) if is_out_of_scope(name) => Some(format!(
            "an ARG is not passed on to this stage: add `ARG {name}` after its FROM"
        )),
        Complaint::About(path) if last_line.ends_with("not found") && was_made_runnable(path) => {
            Some(NO_INTERPRETER.to_owned())
        }
        _ => None,
    }
}

const NO_INTERPRETER: &str = "the file exists, so what is missing is its interpreter: a `#!` line with CRLF or a wrong path, or a binary for another C library";

fn wanted_bash(evidence: &Evidence) -> bool {
    let script = evidence.script;
    let Some(shell) = script
        .shell()
        .filter(|shell| shell.dialect == Dialect::Posix)
    else {
        return false;
    };
    let words = || script.syntax.commands.iter().flat_map(Command::all_words);
    let has_bash_expansion = |word: &Word| {
        script
            .slice(word.span)
            .split("${")
            .skip(1)
            .any(is_bash_expansion)
    };
    // The tree does not keep how a redirection, an array or a function was spelt.
    let is_spelt = |forms: &[&str]| forms.iter().any(|form| script.text().contains(form));
    evidence
        .lines
        .iter()
        .rev()
        .take(MAX_LINES_BACK)
        .any(|line| {
            let said =
                message::parse(line.text).filter(|said| message::speaks(shell, said.speaker));
            said.is_some_and(|said| match said.complaint {
                Complaint::About("set") => line.text.ends_with("-o pipefail"),
                Complaint::About("[") => {
                    line.text.ends_with("unexpected operator")
                        && words().any(|word| word.literal() == Some("=="))
                }
                Complaint::About(name) => {
                    BASH_ONLY_COMMANDS.contains(&name) && line.text.ends_with("not found")
                }
                Complaint::Substitution => {
                    line.text.contains("Bad substitution") && words().any(has_bash_expansion)
                }
                Complaint::Syntax(error) => {
                    error.contains("redirection unexpected") && is_spelt(&["<<<"])
                        || error.contains("\"(\"") && is_spelt(&["=(", "<(", "function "])
                }
                _ => false,
            })
        })
}

/// `${a/b/c}`, `${a:1}`, `${a^^}`, `${a[0]}` or `${!a}`, given what follows the `${`.
fn is_bash_expansion(inside: &str) -> bool {
    let (_, operation) = split_name(inside);
    let slice = operation.strip_prefix(':');
    operation.starts_with(['/', '^', ',', '[', '!'])
        || slice.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || c == ':'))
}
