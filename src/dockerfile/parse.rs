//! Splits a Dockerfile into instructions the way BuildKit does, keeping every byte's position.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;

use super::keyword::Keyword;
use crate::shell::ends_heredoc;
use crate::text::Mapped;

/// Dockerfile text, whole or an excerpt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    /// The number of the first line of `text`, from 1.
    pub first_line: u32,
    pub text: String,
}

impl Source {
    pub fn whole(name: impl Into<String>, text: impl Into<String>) -> Self {
        let (name, text) = (name.into(), text.into());
        Self {
            name,
            first_line: 1,
            text,
        }
    }

    /// An excerpt, whose lines keep their numbers.
    pub fn lines(&self, wanted: RangeInclusive<u32>) -> Self {
        let numbered = (self.first_line..=u32::MAX).zip(self.text.split_inclusive('\n'));
        let kept = numbered.filter(|(number, _)| wanted.contains(number));
        Self {
            name: self.name.clone(),
            first_line: *wanted.start(),
            text: kept.map(|(_, line)| line).collect(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Dockerfile {
    pub source: Source,
    pub instructions: Vec<Instruction>,
    line_starts: Vec<usize>,
    pub(super) stages: Vec<Stage>,
    pub(super) stages_by_label: FxHashMap<String, Vec<usize>>,
}

#[derive(Debug, Clone)]
pub(super) struct Stage {
    pub label: String,
    /// The index of its `FROM`.
    start: usize,
}

#[derive(Debug, Clone)]
pub struct Instruction {
    pub keyword: Keyword,
    /// `--mount=...` and the like.
    pub flags: Box<[String]>,
    /// What follows the flags, with continued lines joined.
    pub arguments: Mapped,
    pub heredocs: Box<[Heredoc]>,
    /// Its bytes in the source, heredocs and the last line break included.
    pub span: Range<usize>,
    pub lines: RangeInclusive<u32>,
    /// Counts `FROM`s from 0. `None` before the first.
    pub stage: Option<usize>,
}

#[derive(Debug, Clone)]
pub struct Heredoc {
    pub name: String,
    pub strips_tabs: bool,
    /// Its name is not quoted, so `$name` in it is replaced.
    pub expands: bool,
    pub body: Mapped,
}

/// How BuildKit turns a `RUN` into a process.
#[derive(Debug, Clone)]
pub enum RunForm {
    Exec(Vec<String>),
    /// The text is the shell's last argument.
    Shell(Mapped),
    /// The text is run as a file, and is not in the error.
    Shebang(Mapped),
}

impl Dockerfile {
    pub fn parse(source: Source) -> Self {
        let text = &source.text;
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let line_starts: Vec<usize> = std::iter::once(0).chain(breaks).collect();
        let mut lines = Lines {
            text,
            at: text.len() - text.trim_start_matches('\u{feff}').len(),
        };
        let escape = escape_character(&text[lines.at..]);
        let line_of = |offset| {
            source.first_line + line_starts.partition_point(|&start| start <= offset) as u32 - 1
        };

        let (mut instructions, mut stages) = (Vec::new(), Vec::new());
        let mut stages_by_label = FxHashMap::<_, Vec<_>>::default();
        while let Some((start, joined)) = lines.logical(escape) {
            let (keyword, flags, arguments) = split_instruction(&joined);
            let mut heredocs = Vec::new();
            if keyword.writes_files() || keyword == Keyword::Onbuild {
                heredocs = heredoc_openers(&arguments.text);
            }
            heredocs.iter_mut().for_each(|heredoc| lines.fill(heredoc));
            if keyword == Keyword::From {
                let (number, start) = (stages.len(), instructions.len());
                let name = arguments.text.split_whitespace().nth(2);
                let label = name.map_or_else(|| format!("stage-{number}"), str::to_ascii_lowercase);
                (stages_by_label.entry(label.clone()).or_default()).push(number);
                stages.push(Stage { label, start });
            }
            instructions.push(Instruction {
                keyword,
                flags: flags.into(),
                arguments,
                heredocs: heredocs.into(),
                span: start..lines.at,
                lines: line_of(start)..=line_of(lines.at - 1),
                stage: stages.len().checked_sub(1),
            });
        }
        instructions.shrink_to_fit();
        Self {
            source,
            instructions,
            line_starts,
            stages,
            stages_by_label,
        }
    }

    /// An instruction as a step's name or an error gives it.
    pub fn of_instruction(text: &str) -> Self {
        Self::parse(Source::whole(
            String::new(),
            text.strip_prefix("ONBUILD ").unwrap_or(text).to_owned(),
        ))
    }

    /// The line and the column, both from 1, of a byte of the source.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let index = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let before = self.source.text.get(self.line_starts[index]..offset);
        let column = before.unwrap_or_default().chars().count() as u32 + 1;
        (self.source.first_line + index as u32, column)
    }

    /// What step names call a stage: its name in lower case, or `stage-2`.
    pub fn stage_label(&self, stage: usize) -> String {
        let label = self.stages.get(stage).map(|stage| stage.label.clone());
        label.unwrap_or_default()
    }

    /// The `FROM` that opens a stage.
    /// It is more than the lines that a log shows of one instruction.
    pub fn is_whole(&self) -> bool {
        self.instructions.len() > 1 && self.stage_start(0).is_some()
    }

    pub fn stage_start(&self, stage: usize) -> Option<&Instruction> {
        Some(&self.instructions[self.stages.get(stage)?.start])
    }

    /// The instructions before the first `FROM`.
    pub(super) fn preamble(&self) -> Range<usize> {
        0..self.start_or_end(0)
    }

    /// The instructions of a stage that come before `end`.
    pub(super) fn stage_range(&self, stage: usize, end: usize) -> Range<usize> {
        self.start_or_end(stage)..self.start_or_end(stage + 1).min(end)
    }

    fn start_or_end(&self, stage: usize) -> usize {
        (self.stages.get(stage)).map_or(self.instructions.len(), |stage| stage.start)
    }
}

impl Instruction {
    /// Its first logical line.
    pub fn heading(&self) -> String {
        let flags = self.flags.iter().map(String::as_str);
        let words = std::iter::once(self.keyword.as_str()).chain(flags);
        Vec::from_iter(words.chain([self.arguments.text.as_str()])).join(" ")
    }

    /// Its heading, and the bodies of its heredocs.
    pub fn whole_text(&self) -> String {
        let bodies = self.heredocs.iter().map(|heredoc| &heredoc.body.text);
        bodies.fold(self.heading(), |text, body| text + "\n" + body)
    }

    pub fn base_image(&self) -> Option<&str> {
        let first_word = self.arguments.text.split_whitespace().next();
        first_word.filter(|_| self.keyword == Keyword::From)
    }

    /// The arguments of the JSON form, which `RUN` and `SHELL` share.
    pub fn json_arguments(&self) -> Option<Vec<String>> {
        serde_json::from_str(&self.arguments.text).ok()
    }

    /// The heredoc of a `RUN` that is nothing else.
    pub(super) fn simple_heredoc(&self) -> Option<&Heredoc> {
        let opener = self
            .arguments
            .text
            .trim_start_matches(|c: char| c.is_ascii_digit());
        let words = quoted_words(opener.strip_prefix("<<")?.trim_start_matches('-')).count();
        (self.heredocs.first()).filter(|_| self.keyword == Keyword::Run && words == 1)
    }

    /// What an `ONBUILD` runs in a later stage, or else itself.
    pub fn triggered(&self) -> Cow<'_, Self> {
        if self.keyword != Keyword::Onbuild {
            return Cow::Borrowed(self);
        }
        let (keyword, flags, arguments) = split_instruction(&self.arguments);
        Cow::Owned(Self {
            keyword,
            flags: flags.into(),
            arguments,
            ..self.clone()
        })
    }

    pub fn run_form(&self) -> Option<RunForm> {
        if self.keyword != Keyword::Run {
            return None;
        }
        if let Some(arguments) = self.json_arguments() {
            return Some(RunForm::Exec(arguments));
        }
        if let Some(only) = self.simple_heredoc() {
            let mut body = only.body.clone();
            if only.strips_tabs {
                body = body.without_leading_tabs();
            }
            if body.text.starts_with("#!") {
                return Some(RunForm::Shebang(body));
            }
            return Some(RunForm::Shell(body));
        }
        let mut command = self.arguments.clone();
        for heredoc in &self.heredocs {
            command.push("\n", command.origin(command.text.len()));
            command.append(&heredoc.body, 0..heredoc.body.text.len());
            command.push(&heredoc.name, command.origin(command.text.len()));
        }
        Some(RunForm::Shell(command))
    }
}

struct Lines<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lines<'a> {
    fn physical(&mut self) -> Option<(usize, &'a str)> {
        let line = self.text[self.at..].split_inclusive('\n').next()?;
        self.at += line.len();
        Some((self.at - line.len(), line))
    }

    /// The next instruction's first byte, and its text with continued lines joined.
    fn logical(&mut self, escape: char) -> Option<(usize, Mapped)> {
        let (mut first, mut joined) = (None, Mapped::default());
        while let Some((start, line)) = self.physical() {
            let content = line.trim_start();
            if content.is_empty() || content.starts_with('#') {
                continue;
            }
            first.get_or_insert(start);
            let line = line.trim_end_matches(['\r', '\n']);
            let continued = line
                .trim_end_matches([' ', '\t'])
                .strip_suffix(escape)
                .filter(|rest| !rest.ends_with(escape));
            joined.push(continued.unwrap_or(line), start);
            if continued.is_none() {
                break;
            }
        }
        Some((first?, joined))
    }

    fn fill(&mut self, heredoc: &mut Heredoc) {
        while let Some((start, line)) = self.physical() {
            if ends_heredoc(line, &heredoc.name, heredoc.strips_tabs) {
                return;
            }
            heredoc.body.push(line, start);
        }
    }
}

fn escape_character(text: &str) -> char {
    for (key, value) in text
        .lines()
        .map_while(|line| line.trim_start().strip_prefix('#')?.split_once('='))
    {
        if key.trim().eq_ignore_ascii_case("escape") && value.trim() == "`" {
            return '`';
        }
    }
    '\\'
}

fn split_instruction(joined: &Mapped) -> (Keyword, Vec<String>, Mapped) {
    let mut words = quoted_words(&joined.text).peekable();
    let keyword = words
        .next()
        .map_or(Keyword::Unknown, |word| Keyword::named(&joined.text[word]));
    let mut flags = Vec::new();
    while let Some(flag) = words.next_if(|word| joined.text[word.clone()].starts_with("--")) {
        flags.push(joined.text[flag].to_owned());
    }
    let end = joined.text.trim_end().len();
    let start = words.next().map_or(end, |word| word.start.min(end));
    (keyword, flags, joined.slice(start..end))
}

fn heredoc_openers(arguments: &str) -> Vec<Heredoc> {
    let mut words = quoted_words(arguments).map(|word| &arguments[word]);
    let mut heredocs = Vec::new();
    while let Some(word) = words.next() {
        let without_descriptor = word.trim_start_matches(|c: char| c.is_ascii_digit());
        let Some(rest) = without_descriptor.strip_prefix("<<") else {
            continue;
        };
        let name = match rest.strip_prefix('-').unwrap_or(rest) {
            "" => words.next().unwrap_or_default(),
            name => name,
        };
        if !name.is_empty() && !name.contains('<') {
            let plain = name.replace(['"', '\'', '\\'], "");
            heredocs.push(Heredoc {
                expands: plain == name,
                name: plain,
                strips_tabs: rest.starts_with('-'),
                body: Mapped::default(),
            });
        }
    }
    heredocs
}

/// The ranges of the words of an instruction. White space inside quotes does not split.
pub fn quoted_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let mut rest = bytes.get(at..)?.iter();
        let start = at + rest.position(|byte| !byte.is_ascii_whitespace())?;
        let mut quote = None;
        at = start;
        while let Some(&byte) = bytes.get(at) {
            match (quote, byte) {
                (None, b'"' | b'\'') => quote = Some(byte),
                (Some(open), _) if open == byte => quote = None,
                (None | Some(b'"'), b'\\') => at += 1,
                (None, _) if byte.is_ascii_whitespace() => break,
                _ => {}
            }
            at += 1;
        }
        Some(start..at.min(bytes.len()))
    })
}
