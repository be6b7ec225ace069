//! Finds the shell's own error messages in a step's output, and the commands that each could be about.

use super::graph::{Graph, Purpose, Site};
use super::viterbi::Phase;
use crate::grammar::weights::blame::message as weight;
use crate::log::Line;
use crate::script::Script;
use crate::shell::message::{Complaint, ShellLine, speaks};
use crate::shell::syntax::{CommandId, Part, Word};
use crate::shell::xtrace::TraceLine;
use crate::shell::{Builtin, Dialect, Shell, SourceId};
use crate::text::{Pattern, sounds_like_error};

/// A step with more messages than this is a loop that ignores them.
const MAX_MESSAGES: usize = 50;
/// How far the rest of a message is looked for after its prefix.
const MAX_LINES_APART: usize = 3;

#[derive(Debug, Clone)]
pub struct Message {
    /// The commands that it could be about, in order.
    pub fits: Vec<MessageFit>,
    pub line: Option<u32>,
    /// It names the very line of a command in a script of several lines.
    pub names_line: bool,
    /// It may have gone through stdout or a file, and so be late.
    pub is_rerouted: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct MessageFit {
    command: CommandId,
    stage: FailedAt,
    naming: Naming,
    is_right_shell: bool,
    line: LineFit,
}

/// How far a command got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum FailedAt {
    /// Its words could not be expanded, which ends the shell.
    Expansion,
    Redirection,
    Execution,
}

/// How a message names a command, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    /// By a variable that may be in a heredoc or a `${...}`, or in a way that the shell may survive.
    Vague,
    /// By a word that is all expansions, though the value that was worked out does not fit.
    OpenWordAsWritten,
    OpenWord,
    /// By a word as it is written, though the value that was worked out does not fit.
    AsWritten,
    Exactly,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LineFit {
    Right,
    /// Another line, at a place where shells count in ways of their own.
    Odd,
    Wrong,
}

impl Message {
    /// It has a word of the command, rather than what a variable may stand for.
    pub fn spells_out(&self, command: CommandId) -> bool {
        (self.fits.iter()).any(|fit| fit.command == command && fit.naming >= Naming::AsWritten)
    }

    /// The phase that it puts a command in if it is about that command, and how well it fits.
    pub fn after(&self, site: &Site, phase: Phase) -> Option<(Phase, MessageFit)> {
        let found = self
            .fits
            .binary_search_by_key(&site.command, |fit| fit.command);
        let fit = self.fits[found
            .ok()
            .filter(|_| site.purpose != Purpose::PipelineStart)?];
        match (fit.stage, phase) {
            (FailedAt::Expansion, Phase::Untraced | Phase::Silent) => Some((Phase::Aborted, fit)),
            (FailedAt::Expansion, _) | (FailedAt::Execution, Phase::Untraced) => None,
            _ => Some((Phase::Reported, fit)),
        }
    }
}

impl MessageFit {
    fn misfits(&self) -> usize {
        let misfits = [
            !self.is_right_shell,
            self.line == LineFit::Wrong,
            self.naming == Naming::Vague,
        ];
        misfits.into_iter().filter(|&is_misfit| is_misfit).count()
    }

    pub fn is_close(&self) -> bool {
        self.misfits() == 0
    }

    /// Shells differ in how they name themselves and count lines, so one misfit is allowed.
    pub fn is_possible(&self) -> bool {
        self.misfits() <= 1
    }

    pub fn weight(&self) -> f64 {
        let naming = match self.naming {
            Naming::Vague => weight::VAGUE,
            Naming::OpenWordAsWritten => weight::OPEN_WORD * weight::AS_WRITTEN,
            Naming::OpenWord => weight::OPEN_WORD,
            Naming::AsWritten => weight::AS_WRITTEN,
            Naming::Exactly => 1.0,
        };
        let line = match self.line {
            LineFit::Right => 1.0,
            LineFit::Odd => weight::ODD_LINE,
            LineFit::Wrong => weight::ELSEWHERE,
        };
        naming
            * line
            * if self.is_right_shell {
                1.0
            } else {
                weight::ELSEWHERE
            }
    }
}

/// The messages that could be about one of the script's commands, by line.
pub fn find(script: &Script, graph: &Graph, lines: &[Line]) -> Vec<(usize, Message)> {
    let said = lines
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(index, line)| Some((index, script.message(line.text)?)));
    let fitting = said.take(MAX_MESSAGES).filter_map(|(index, said)| {
        let is_last_error = || {
            !lines[index + 1..]
                .iter()
                .any(|line| TraceLine::parse(line.text).is_none() && sounds_like_error(line.text))
        };
        let found = fit(&said, script, graph, naming);
        if let Some(message) = found {
            return Some((index, message));
        }
        let joined = with_later_rest(&said, index, script, graph, lines);
        // In ash's `sh: 3: Bad file descriptor`, 3 is no line.
        let said = ShellLine {
            line: said
                .line
                .filter(|&line| said.file.is_some() || line <= script.line_count(SourceId::STEP)),
            ..said
        };
        let vague = || fit(&said, script, graph, unknown_complaint).filter(|_| is_last_error());
        joined.or_else(|| Some((index, vague()?)))
    });
    fitting.collect()
}

/// dash writes the prefix by itself, so a line from stdout can come between it and the rest.
fn with_later_rest(
    said: &ShellLine,
    index: usize,
    script: &Script,
    graph: &Graph,
    lines: &[Line],
) -> Option<(usize, Message)> {
    let prefix = format!("{}: {}: ", said.speaker, said.line?);
    lines[index].text.strip_prefix(&prefix)?;
    let mut rests = lines
        .iter()
        .enumerate()
        .skip(index + 1)
        .take(MAX_LINES_APART);
    rests.find_map(|(index, rest)| {
        let message = fit(
            &script.message(&format!("{prefix}{}", rest.text))?,
            script,
            graph,
            naming,
        )?;
        let is_error = !script.has_lines(SourceId::STEP) && sounds_like_error(rest.text);
        (message.names_line || is_error).then_some((index, message))
    })
}

type Namer = fn(Complaint, &Script, &Site) -> Option<(FailedAt, Naming)>;

fn fit(said: &ShellLine, script: &Script, graph: &Graph, naming: Namer) -> Option<Message> {
    let mut message = Message {
        fits: Vec::new(),
        line: said.line,
        names_line: false,
        is_rerouted: false,
    };
    for site in graph
        .sites
        .iter()
        .filter(|site| site.purpose != Purpose::PipelineStart)
    {
        let named = naming(said.complaint, script, site);
        let (Some((stage, naming)), Some(shell)) = (named, site.around.shell(script)) else {
            continue;
        };
        let is_right_shell = is_from(said, script, site, shell);
        let line = line_fit(said, script, site, shell.dialect);
        let names_line = is_right_shell
            && said.line.is_some()
            && line == LineFit::Right
            && script.has_lines(site.source);
        if names_line || said.complaint != Complaint::Killed {
            message.names_line |= names_line;
            message.is_rerouted |= site.around.stderr_rerouted;
            let command = site.command;
            message.fits.push(MessageFit {
                command,
                stage,
                naming,
                is_right_shell,
                line,
            });
        }
    }
    let best_first = |one: &MessageFit, other: &MessageFit| other.weight().total_cmp(&one.weight());
    message
        .fits
        .sort_by(|one, other| one.command.cmp(&other.command).then(best_first(one, other)));
    message.fits.dedup_by_key(|fit| fit.command);
    Some(message).filter(|message| !message.fits.is_empty())
}

/// Whether a message can come from the shell that runs a site. Inside a function, dash and ash name
/// the file that they were started on, and bash the one that defines the function.
fn is_from(said: &ShellLine, script: &Script, site: &Site, shell: &Shell) -> bool {
    let executed = site.around.executed.as_ref().map(|&(source, _)| source);
    let mut sources = (site.around.calls.iter().map(|&call| script.source_of(call)))
        .filter(|_| shell.dialect != Dialect::Bash && site.around.is_sourced)
        .chain(executed.filter(|_| shell.dialect != Dialect::Bash))
        .chain([site.source]);
    match said.file {
        Some(name) => sources.any(|source| script.is_named(source, name)),
        None if executed.is_some() => false,
        None => site.around.launcher.is_some() || speaks(shell, said.speaker),
    }
}

fn naming(complaint: Complaint, script: &Script, site: &Site) -> Option<(FailedAt, Naming)> {
    let command = &script.syntax[site.command];
    let as_program = |name| {
        let launches = matches!(
            command.builtin(),
            Some(Builtin::Exec | Builtin::Command | Builtin::Source)
        );
        let count = match site.purpose {
            // `bash: run.sh: No such file or directory`.
            Purpose::Launch if command.inner.is_none() => usize::MAX,
            _ => 1 + usize::from(launches || command.program() == Some("time")),
        };
        let expanded = &site.words.words[..site.words.words.len().min(count)];
        Some((
            FailedAt::Execution,
            among(name, expanded, command.words.iter().take(count))?,
        ))
    };
    let as_file = |name| {
        Some((
            FailedAt::Redirection,
            among(name, &site.words.files, command.files())?,
        ))
    };
    let parts = || command.all_words().flat_map(|word| &word.parts);
    let requires = |name: &str| {
        let mut required =
            parts().filter(|part| matches!(part, Part::Unknown { required: true, .. }));
        required.any(|part| part.variable() == Some(name))
    };
    let hides_expansions =
        command.heredoc().is_some() || parts().any(|part| matches!(part, Part::Unknown { .. }));
    let is_bare = command.words.is_empty() && command.assignments.is_empty();
    let in_expansion = Some((FailedAt::Expansion, Naming::Exactly));
    // bash drops the rest of the line, and goes on with the next.
    let may_go_on = Some((FailedAt::Expansion, Naming::Vague));
    let is_read_only =
        |name| command.words.is_empty() && command.assigned().any(|set| set.name == name);
    match complaint {
        Complaint::About(name) if requires(name) => in_expansion,
        Complaint::About(name) if is_read_only(name) => may_go_on,
        Complaint::Substitution if site.around.is_bash(script) && script.has_lines(site.source) => {
            may_go_on.filter(|_| hides_expansions)
        }
        Complaint::About(name) => {
            let both = as_program(name).into_iter().chain(as_file(name));
            both.max_by_key(|&(_, naming)| naming)
        }
        Complaint::File(name) => as_file(name).or_else(|| as_program(name)),
        Complaint::Variable(name) if command.variables().any(|read| read == name) => in_expansion,
        Complaint::Variable(_) => {
            (hides_expansions || is_bare).then_some((FailedAt::Expansion, Naming::Vague))
        }
        Complaint::Substitution => in_expansion.filter(|_| hides_expansions),
        Complaint::Killed => {
            (site.purpose == Purpose::Run).then_some((FailedAt::Execution, Naming::Exactly))
        }
        Complaint::Syntax(_) => None,
    }
}

/// Shells have many more errors than are known here, such as `Illegal number: 2G` for `$((MEM / 2))`.
/// One that names no command can be about any that expands, assigns or redirects.
fn unknown_complaint(
    complaint: Complaint,
    script: &Script,
    site: &Site,
) -> Option<(FailedAt, Naming)> {
    let command = &script.syntax[site.command];
    let is_plain = command.all_words().all(|word| word.literal().is_some())
        && command.redirects.is_empty()
        && !command.words.is_empty();
    (!is_plain && complaint != Complaint::Killed).then_some((FailedAt::Expansion, Naming::Vague))
}

/// The value that was worked out for a word can be wrong, so the word as written counts too.
fn among<'a>(
    name: &str,
    expanded: &[String],
    written: impl Iterator<Item = &'a Word>,
) -> Option<Naming> {
    let name = name
        .trim_start_matches("$'")
        .trim_end_matches("\\r'")
        .trim_end();
    let fit = |word: &str, fixed, open| {
        let word = Pattern::new(word);
        let is_open = word.longest_literal().is_empty() && !name.is_empty();
        word.matches(name)
            .then_some(if is_open { open } else { fixed })
    };
    let expanded = expanded
        .iter()
        .filter_map(|word| fit(word, Naming::Exactly, Naming::OpenWord));
    let written = written.filter_map(|word| {
        fit(
            &word.outline(),
            Naming::AsWritten,
            Naming::OpenWordAsWritten,
        )
    });
    expanded.chain(written).max()
}

fn line_fit(said: &ShellLine, script: &Script, site: &Site, dialect: Dialect) -> LineFit {
    let Some(line) = said.line else {
        return LineFit::Right;
    };
    let line = match site.source {
        SourceId::STEP => line.saturating_sub(script.lines_added),
        _ => line,
    };
    let (command, around, inner) = (
        &script.syntax[site.command],
        &site.around,
        site.around
            .inner(script)
            .filter(|_| !site.around.is_sourced),
    );
    let start_of_shell = inner.map(|inner| command.span.with(inner.source.origin_of(0..0)));
    let lines_before = start_of_shell.map_or(0, |start| script.line(start) - 1);
    let counts_oddly = around.in_trap
        || !around.substituted_into.is_empty()
        || !around.calls.is_empty() && site.source == SourceId::STEP
        || inner.is_some();
    // Some of ash's builtins count from 0.
    let counts_from_zero = command.program().map(Complaint::About) == Some(said.complaint)
        && dialect == Dialect::Posix
        && script.line(command.span) - 1 == line.saturating_add(lines_before);
    match script
        .lines(command.span)
        .contains(&line.max(1).saturating_add(lines_before))
    {
        true => LineFit::Right,
        false if counts_oddly || counts_from_zero => LineFit::Odd,
        false => LineFit::Wrong,
    }
}
