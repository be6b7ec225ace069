//! A command with its words filled in, and what to expect of it.

use std::rc::Rc;

use super::Case;
use super::graph::{Expansion, Place, Purpose, Sink, Site};
use crate::shell::syntax::{CommandId, Kind};
use crate::text::{Pattern, UNKNOWN};
use crate::tools::{Profile, Talks};

pub struct Actor {
    pub command: CommandId,
    pub purpose: Purpose,
    pub words: Rc<Expansion>,
    pub place: Rc<Place>,
    pub profile: Profile,
    /// The lines that `echo` or `printf` is given to print.
    pub prints: Vec<Pattern>,
    /// The chance that a file it is redirected to or from cannot be opened.
    pub redirect_risk: f64,
}

impl Actor {
    pub fn new(site: &Site, case: &Case, context: &str) -> Self {
        let command = &case.script.syntax[site.command];
        let stand_in = |program: &str| [program.to_owned()];
        let mut profile = match (site.purpose, command.kind) {
            (Purpose::Run, Kind::Test | Kind::Arithmetic) => {
                case.knowledge.profile(&stand_in("test"), context)
            }
            (Purpose::Run | Purpose::Launch, _) => {
                case.knowledge.profile(&site.words.words, context)
            }
            _ => case.knowledge.profile(&stand_in("true"), context),
        };
        if site.purpose != Purpose::Run {
            (profile.talks, profile.runs_anything) = (Talks::Never, false);
            profile.voices.clear();
            profile.risk = if site.purpose == Purpose::Launch {
                0.005
            } else {
                0.0
            };
        }
        if site.purpose != Purpose::Launch
            && (site.purpose != Purpose::Run
                || command.kind != Kind::Simple
                || profile.name.is_empty())
        {
            profile.name = case.script.command_name(site.command).to_owned();
            profile.programs.retain(|_| site.purpose == Purpose::Run);
        }
        let is_echo =
            site.purpose == Purpose::Run && matches!(command.program(), Some("echo" | "printf"));
        let prints = if is_echo && site.place.stdout != Sink::Hidden {
            printed_lines(&site.words.words)
        } else {
            Vec::new()
        };
        let needs_folder = |file: &String| {
            !file.starts_with("/dev/")
                && file
                    .rsplit_once('/')
                    .is_some_and(|(folder, _)| folder != "/tmp")
        };
        let redirect_risk = match &site.words.files {
            files if files.iter().any(needs_folder) => 0.005,
            files if files.iter().any(|file| !file.starts_with("/dev/")) => 0.0003,
            _ => 0.0,
        };
        Self {
            command: site.command,
            purpose: site.purpose,
            words: Rc::clone(&site.words),
            place: Rc::clone(&site.place),
            profile,
            prints,
            redirect_risk,
        }
    }

    /// A call that succeeds leaves nothing in the log.
    pub fn is_quiet(&self) -> bool {
        let only_stdout = self
            .profile
            .voices
            .iter()
            .all(|voice| voice.entry().progress.is_empty())
            && !self.profile.runs_anything;
        self.profile.talks == Talks::Never
            || self.place.stdout == Sink::Hidden && (only_stdout || self.place.stderr_hidden)
    }

    /// It is there to be asked a question, and "no" is an ordinary answer.
    pub fn is_question(&self) -> bool {
        self.purpose == Purpose::Run && self.place.decides_branch
    }
}

fn printed_lines(words: &[String]) -> Vec<Pattern> {
    let is_option = |word: &&String| {
        word.len() > 1
            && word
                .strip_prefix('-')
                .is_some_and(|letters| letters.chars().all(|letter| "neE-".contains(letter)))
    };
    let mut arguments = words
        .iter()
        .skip(1)
        .skip_while(is_option)
        .map(String::as_str);
    let text = if words[0] == "printf" {
        let mut pieces = arguments.next().unwrap_or_default().split('%');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            let after_conversion = piece
                .trim_start_matches(|c: char| !c.is_ascii_alphabetic())
                .get(1..)
                .unwrap_or_default();
            format!("{text}{UNKNOWN}{after_conversion}")
        })
    } else {
        arguments.collect::<Vec<_>>().join(" ")
    };
    let text = text.replace("\\n", "\n").replace("\\t", " ");
    // Other escapes, such as colours, are not in the log as they are written.
    let lines = text.lines().map(|line| {
        line.split_once('\\')
            .map_or(line.to_owned(), |(plain, _)| format!("{plain}{UNKNOWN}"))
    });
    lines
        .map(|line| Pattern::new(&line))
        .filter(|line| line.longest_literal().trim().len() >= 2)
        .collect()
}
