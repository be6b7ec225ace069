//! One-line fixes for causes that are beyond doubt.

use super::graph::SiteId;
use super::inference::Inference;
use crate::log::Exit;
use crate::shell::message::{self, Complaint};
use crate::shell::{Dialect, Feed};
use crate::text::tidy;
use crate::tools::Role;

const LOOK_BACK: usize = 60;
const MAX_HINTS: usize = 2;

impl Inference<'_> {
    /// Hints that hold whichever command failed.
    pub(super) fn script_hints(&self) -> Vec<String> {
        let subject = self.subject;
        let recent = || {
            subject
                .lines
                .iter()
                .rev()
                .take(LOOK_BACK)
                .map(|line| line.text)
        };
        let last_lines_say = |signs: &[&str]| {
            recent()
                .take(8)
                .any(|line| signs.iter().any(|sign| line.contains(sign)))
        };
        let is_killed = subject.exit == Some(Exit::OutOfMemory)
            || last_lines_say(&[
                "Killed signal terminated program",
                "virtual memory exhausted",
            ]);
        let hints = [
            (
                subject.script.text().contains("\r\n"),
                "the heredoc has CRLF line ends, which the shell reads as part of each line: save the Dockerfile with LF",
            ),
            (
                self.wanted_bash(),
                "this is bash syntax, and the shell is not bash: add `SHELL [\"/bin/bash\", \"-c\"]` before this step",
            ),
            (
                self.script_was_eaten(),
                "a command read part of the script from standard input: give it `</dev/null`",
            ),
            (
                is_killed,
                "it ran out of memory: give the builder more, or run fewer jobs at once",
            ),
            (
                !is_killed && subject.exit == Some(Exit::Code(137)),
                "137 means that it was killed, most often for using too much memory",
            ),
            (
                last_lines_say(&["Exec format error", "exec format error"]),
                "the file is for another architecture than this stage's, or is not a program at all",
            ),
            (
                subject.exit == Some(Exit::Code(141)) && !subject.graph.races.is_empty(),
                "141 is SIGPIPE: a pipeline's reader, such as `head`, stopped early, and pipefail counts that against the writer",
            ),
            (
                last_lines_say(&["No space left on device"]),
                "the builder's disk is full: `docker builder prune` frees space",
            ),
        ];
        hints
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, hint)| hint.to_owned())
            .take(MAX_HINTS)
            .collect()
    }

    pub(super) fn hints(&self, site: SiteId, output: &[usize]) -> Vec<String> {
        let (subject, profile) = (self.subject, &self.subject.actor(site).profile);
        let recent: Vec<_> = output
            .iter()
            .rev()
            .take(LOOK_BACK)
            .map(|&line| tidy(subject.lines[line].text))
            .collect();
        let tools = profile
            .voices
            .iter()
            .filter(|voice| voice.block.is_none())
            .map(|voice| &voice.tool)
            .chain(&profile.children);
        let known = tools.flat_map(|tool| &tool.hint).filter(|hint| {
            hint.output
                .iter()
                .any(|pattern| recent.iter().any(|line| pattern.matches(line)))
        });

        let mut hints = self.script_hints();
        hints.extend(self.command_hint(site, recent.first().map_or("", |line| line)));
        let updated = subject
            .actors
            .iter()
            .any(|actor| actor.profile.role == Some(Role::UpdateIndex));
        if !updated
            && profile.name.starts_with("apt")
            && recent
                .iter()
                .any(|line| line.contains("Unable to locate package"))
        {
            hints.push("this step does not run `apt-get update`, so the package lists may be missing or stale".to_owned());
        }
        if hints.is_empty() {
            hints.extend(known.map(|hint| hint.text.clone()).take(1));
        }
        hints
    }

    fn command_hint(&self, site: SiteId, last_line: &str) -> Option<String> {
        let (subject, script, actor) =
            (self.subject, self.subject.script, self.subject.actor(site));
        let earlier = || {
            subject
                .actors
                .iter()
                .take_while(|other| other.command != actor.command)
        };
        let is_assigned = |name: &str| {
            earlier().any(|other| {
                script.syntax[other.command].words.is_empty()
                    && script.syntax[other.command]
                        .assignments
                        .iter()
                        .any(|assignment| assignment.name == name)
            })
        };
        if let Some(name) = subject
            .command(site)
            .variables()
            .find(|name| is_assigned(name) && script.is_expanded_outside(name))
        {
            return Some(format!(
                "the heredoc's name is not quoted, so `${name}` was replaced before the script set it: write `<<\"EOF\"`"
            ));
        }
        if subject.exit_code() == Some(124)
            && actor
                .profile
                .programs
                .iter()
                .any(|program| program == "timeout")
        {
            return Some("124 means that `timeout` stopped it at the time limit".to_owned());
        }
        match message::parse(last_line)?.complaint {
        Complaint::Variable(name) if script.origin().is_some_and(|origin| origin.dockerfile.is_out_of_scope(name, origin.instruction)) => {
            Some(format!("an ARG is not passed on to this stage: add `ARG {name}` after its FROM"))
        }
        Complaint::About(path) if last_line.ends_with("not found") && earlier().any(|other| other.profile.name == "chmod" && other.place.branches == 0 && other.words.words.iter().any(|word| word == path)) && !subject.lines.iter().any(|line| line.text.starts_with("chmod:")) => {
            Some("the file exists, so what is missing is its interpreter: a `#!` line with CRLF or a wrong path, or a binary for another C library".to_owned())
        }
        _ => None,
    }
    }

    fn wanted_bash(&self) -> bool {
        let Some(shell) = self
            .subject
            .script
            .shell()
            .filter(|shell| shell.dialect == Dialect::Posix)
        else {
            return false;
        };
        let text = self.subject.script.text();
        self.subject.lines.iter().rev().take(LOOK_BACK).any(|line| {
            let Some(said) =
                message::parse(line.text).filter(|said| message::speaks(shell, said.speaker))
            else {
                return false;
            };
            match said.complaint {
                Complaint::About(
                    "[[" | "source" | "pushd" | "popd" | "shopt" | "declare" | "mapfile"
                    | "readarray" | "let" | "function",
                ) => line.text.ends_with("not found"),
                Complaint::About("set") => line.text.ends_with("-o pipefail"),
                Complaint::About("[") => {
                    line.text.ends_with("unexpected operator") && text.contains(" == ")
                }
                Complaint::Substitution => {
                    line.text.contains("Bad substitution")
                        && text.split("${").skip(1).any(is_bash_expansion)
                }
                Complaint::Syntax(error) => {
                    error.contains("redirection unexpected") && text.contains("<<<")
                        || error.contains("\"(\"")
                            && ["=(", "<(", "function "]
                                .iter()
                                .any(|syntax| text.contains(syntax))
                }
                _ => false,
            }
        })
    }

    /// The shell read its script from standard input, and then tried to run the end of one of its words.
    pub(super) fn script_was_eaten(&self) -> bool {
        let script = self.subject.script;
        let Some(shell) = script.shell().filter(|shell| shell.feed == Feed::Stdin) else {
            return false;
        };
        let last = self
            .subject
            .lines
            .iter()
            .rev()
            .find(|line| !line.text.trim().is_empty())
            .filter(|line| line.text.ends_with("not found"));
        let Some(Complaint::About(name)) = last
            .and_then(|line| message::parse(line.text))
            .filter(|said| message::speaks(shell, said.speaker))
            .map(|said| said.complaint)
        else {
            return false;
        };
        let is_called = script.syntax.commands.iter().any(|command| {
            command
                .words
                .first()
                .is_some_and(|word| word.literal().is_none_or(|program| program == name))
        });
        !is_called
            && script
                .text()
                .split_whitespace()
                .any(|word| word.ends_with(name))
    }
}

/// `${a/b/c}`, `${a:1}`, `${a^^}`, `${a[0]}` or `${!a}`, given what follows the `${`.
fn is_bash_expansion(inside: &str) -> bool {
    let operation = inside.trim_start_matches(|character: char| {
        character.is_ascii_alphanumeric() || character == '_'
    });
    operation.starts_with(['/', '^', ',', '[', '!'])
        || operation.strip_prefix(':').is_some_and(|rest| {
            rest.starts_with(|character: char| character.is_ascii_digit() || character == ':')
        })
}
