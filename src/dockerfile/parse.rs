//! Splits a Dockerfile into instructions the way BuildKit does, keeping every byte's position.

use super::keyword::Keyword;
use std::ops::{Range, RangeInclusive};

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

#[derive(Debug, Clone)]
pub struct Dockerfile {
    pub source: Source,
    pub instructions: Vec<Instruction>,
    line_starts: Vec<usize>,
}

#[derive(Debug, Clone)]
pub struct Instruction {
    pub keyword: Keyword,
    /// `--mount=...` and the like.
    pub flags: Vec<String>,
    /// What follows the flags, with continued lines joined.
    pub arguments: Mapped,
    pub heredocs: Vec<Heredoc>,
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

        let (mut instructions, mut stage) = (Vec::new(), None::<usize>);
        while let Some((start, joined)) = lines.logical(escape) {
            let (keyword, flags, arguments) = split_instruction(&joined);
            let opens_heredocs = matches!(
                keyword,
                Keyword::Run | Keyword::Copy | Keyword::Add | Keyword::Onbuild
            );
            let mut heredocs = if opens_heredocs {
                heredoc_openers(&arguments.text)
            } else {
                Vec::new()
            };
            heredocs.iter_mut().for_each(|heredoc| lines.fill(heredoc));
            if keyword == Keyword::From {
                stage = Some(stage.map_or(0, |previous| previous + 1));
            }
            let (span, lines) = (start..lines.at, line_of(start)..=line_of(lines.at - 1));
            instructions.push(Instruction {
                keyword,
                flags,
                arguments,
                heredocs,
                span,
                lines,
                stage,
            });
        }
        Self {
            source,
            instructions,
            line_starts,
        }
    }

    /// The line and the column, both from 1, of a byte of the source.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let index = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let before = self
            .source
            .text
            .get(self.line_starts[index]..offset)
            .unwrap_or_default();
        (
            self.source.first_line + index as u32,
            before.chars().count() as u32 + 1,
        )
    }

    /// What step names call a stage.
    pub fn stage_label(&self, stage: usize) -> String {
        let name = self.stage_start(stage).and_then(Instruction::stage_name);
        name.unwrap_or_else(|| format!("stage-{stage}"))
    }

    /// The `FROM` that opens a stage.
    pub fn stage_start(&self, stage: usize) -> Option<&Instruction> {
        self.instructions
            .iter()
            .find(|instruction| instruction.stage == Some(stage))
    }

    /// The instructions that an instruction's container is made from, in order: those before it in
    /// its stage and in the stages that this one extends.
    pub fn ancestry(&self, index: usize) -> Vec<&Instruction> {
        let mut stages: Vec<usize> = self.instructions[index].stage.into_iter().collect();
        while let Some(parent) = stages.last().and_then(|&stage| self.parent_stage(stage)) {
            stages.push(parent);
        }
        let earlier = self.instructions[..index].iter();
        earlier
            .filter(|instruction| {
                instruction
                    .stage
                    .is_none_or(|stage| stages.contains(&stage))
            })
            .collect()
    }

    fn parent_stage(&self, stage: usize) -> Option<usize> {
        let base = self.stage_start(stage)?.base_image()?.to_ascii_lowercase();
        let named_so = |from: &&Instruction| {
            from.stage < Some(stage) && from.stage_name().as_ref() == Some(&base)
        };
        self.instructions.iter().find(named_so)?.stage
    }
}

impl Instruction {
    /// Its first logical line.
    pub fn heading(&self) -> String {
        let flags = self.flags.iter().map(String::as_str);
        let words = std::iter::once(self.keyword.as_str()).chain(flags);
        Vec::from_iter(words.chain([self.arguments.text.as_str()])).join(" ")
    }

    pub fn base_image(&self) -> Option<&str> {
        self.arguments
            .text
            .split_whitespace()
            .next()
            .filter(|_| self.keyword == Keyword::From)
    }

    /// The name after `AS`, in lower case as step names show it.
    pub fn stage_name(&self) -> Option<String> {
        self.base_image()?;
        self.arguments
            .text
            .split_whitespace()
            .nth(2)
            .map(str::to_ascii_lowercase)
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
            .strip_prefix("<<")
            .filter(|_| self.keyword == Keyword::Run)?;
        self.heredocs
            .first()
            .filter(|_| opener.trim_start_matches('-').split_whitespace().count() == 1)
    }

    pub fn run_form(&self) -> Option<RunForm> {
        if self.keyword != Keyword::Run {
            return None;
        }
        if let Some(arguments) = self.json_arguments() {
            return Some(RunForm::Exec(arguments));
        }
        if let Some(only) = self.simple_heredoc() {
            let body = if only.strips_tabs {
                only.body.without_leading_tabs()
            } else {
                only.body.clone()
            };
            return Some(if body.text.starts_with("#!") {
                RunForm::Shebang(body)
            } else {
                RunForm::Shell(body)
            });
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
    let directives = text
        .lines()
        .map_while(|line| line.strip_prefix('#')?.split_once('='));
    let mut directives =
        directives.map(|(key, value)| (key.trim().to_ascii_lowercase(), value.trim()));
    if directives.any(|(key, value)| key == "escape" && value == "`") {
        '`'
    } else {
        '\\'
    }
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
    (
        keyword,
        flags,
        joined.slice(words.next().map_or(end, |word| word.start.min(end))..end),
    )
}

fn heredoc_openers(arguments: &str) -> Vec<Heredoc> {
    let mut words = quoted_words(arguments).map(|word| &arguments[word]);
    let mut heredocs = Vec::new();
    while let Some(word) = words.next() {
        let Some(rest) = word
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .strip_prefix("<<")
        else {
            continue;
        };
        let name = rest.strip_prefix('-').unwrap_or(rest);
        let name = if name.is_empty() {
            words.next().unwrap_or_default()
        } else {
            name
        };
        if !name.is_empty() && !name.contains('<') {
            let name = name.replace(['"', '\'', '\\'], "");
            heredocs.push(Heredoc {
                name,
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
        let start = at
            + bytes
                .get(at..)?
                .iter()
                .position(|byte| !byte.is_ascii_whitespace())?;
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
