//! The commands of the failed step and of those before it, and edits to their words.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::edit::Splice;
use super::situation::Situation;
use crate::dockerfile::Source;
use crate::script::{Provenance, Script};
use crate::shell::syntax::{Command, CommandId, Node, Operator, Word};
use crate::shell::{SourceId, Span};
use crate::text::unversioned;
use crate::tools::{Knowledge, Profile};

const MAX_EARLIER_STEPS: usize = 50;
const MAX_COMMANDS: usize = 1000;

#[derive(Default)]
pub struct Calls {
    /// Those that come before the failure, in order.
    pub earlier: Vec<Call>,
    /// The suspects, best first.
    pub failing: Vec<Call>,
    /// The rest of the failed step.
    pub later: Vec<Call>,
}

#[derive(Clone)]
pub struct Call {
    pub script: Rc<Script>,
    id: CommandId,
    pub profile: Profile,
    pub is_in_failed_step: bool,
    /// Set when it is a statement, or part of one joined by `&&`: whether it runs in any case.
    always_runs: Option<bool>,
}

impl Calls {
    pub fn new(situation: &Situation) -> Self {
        let (mut calls, knowledge) = (Self::default(), situation.knowledge);
        if let Some((dockerfile, _)) = situation.whole() {
            let ancestry = situation.ancestry();
            let scripts = ancestry.iter().rev().filter_map(|&(at, _)| {
                Script::from_instruction(dockerfile, at, situation.arguments)
            });
            for script in Vec::from_iter(scripts.take(MAX_EARLIER_STEPS))
                .into_iter()
                .rev()
            {
                calls.earlier.extend(Call::all(script, false, knowledge));
            }
        }
        let Some(script) = situation.script else {
            return calls;
        };
        let own = Call::all(script.clone(), true, knowledge);
        let suspects = situation
            .verdict
            .iter()
            .flat_map(|verdict| &verdict.suspects);
        calls.failing.extend(
            suspects.filter_map(|it| own.iter().find(|call| call.id == it.command).cloned()),
        );
        let way = situation
            .verdict
            .map_or(&[][..], |verdict| &verdict.suspects[0].way);
        for call in own {
            let span = call.command().span;
            let mut turns = way.iter().map(|&id| script.syntax[id].span);
            match turns.find(|turn| turn.source == span.source) {
                Some(turn) if span.start < turn.start => calls.earlier.push(call),
                _ if way.contains(&call.id) => {}
                _ => calls.later.push(call),
            }
        }
        calls
    }

    /// The failed step's commands, the suspects first.
    pub fn of_step(&self) -> impl Iterator<Item = &Call> {
        let earlier = self.earlier.iter().rev().filter(|it| it.is_in_failed_step);
        self.failing.iter().chain(earlier).chain(&self.later)
    }

    /// The suspects, and then what came before them, last first.
    pub fn up_to_failure(&self) -> impl Iterator<Item = &Call> {
        self.failing.iter().chain(self.earlier.iter().rev())
    }
}

fn find_statements(node: &Node, always_runs: bool, found: &mut FxHashMap<CommandId, bool>) {
    match node {
        Node::Command(id) => _ = found.insert(*id, always_runs),
        Node::Sequence(_) | Node::Subshell(_) => node
            .children()
            .for_each(|it| find_statements(it, always_runs, found)),
        Node::List(first, rest) => {
            let joined = rest
                .iter()
                .take_while(|(operator, _)| *operator == Operator::And);
            find_statements(first, always_runs, found);
            joined.for_each(|(_, it)| find_statements(it, always_runs, found));
        }
        Node::If {
            branches,
            otherwise,
        } => {
            let bodies = branches.iter().map(|(_, body)| body).chain([&**otherwise]);
            bodies.for_each(|it| find_statements(it, false, found));
        }
        Node::For { .. } | Node::Case { .. } | Node::Function { .. } => node
            .children()
            .for_each(|it| find_statements(it, false, found)),
        _ => {}
    }
}

/// The file that a source of a script is written in, if it is the project's beyond doubt.
pub fn file_of(script: &Script, source: SourceId) -> Option<Source> {
    match (
        script.origin_of(source),
        script.file(source).map(|it| &it.provenance),
    ) {
        (Some(origin), _) => Some(origin.dockerfile.source.clone()),
        (None, Some(Provenance::Project(name))) => {
            Some(Source::whole(name, script.text_of(source)))
        }
        _ => None,
    }
}

/// Where a piece of a script is written, if it is there letter for letter.
pub fn written(script: &Script, span: Span) -> Option<(Source, Range<usize>)> {
    let file = file_of(script, span.source)?;
    let range =
        (script.origin_of(span.source)).map_or(span.range(), |it| it.text.origin_of(span.range()));
    (file.text.get(range.clone())? == script.slice(span)).then_some((file, range))
}

impl Call {
    /// In the order in which they are written.
    fn all(script: Script, is_in_failed_step: bool, knowledge: &Knowledge) -> Vec<Self> {
        let (script, mut statements) = (Rc::new(script), FxHashMap::default());
        find_statements(&script.syntax.root, true, &mut statements);
        script
            .files()
            .for_each(|(source, _)| find_statements(script.root(source), true, &mut statements));
        let simple = script
            .syntax
            .iter()
            .filter(|(_, command)| !command.words.is_empty());
        let mut calls = Vec::from_iter(simple.take(MAX_COMMANDS).map(|(id, command)| {
            Self {
                script: Rc::clone(&script),
                id,
                profile: knowledge
                    .profile(&Vec::from_iter(command.words.iter().map(Word::outline)), ""),
                is_in_failed_step,
                always_runs: statements
                    .get(&id)
                    .copied()
                    .filter(|_| script.shell().is_some()),
            }
        }));
        calls.sort_by_key(|it| (it.command().span.source, it.command().span.start));
        calls
    }

    pub fn command(&self) -> &Command {
        &self.script.syntax[self.id]
    }

    /// `pip`, for `sudo python3 -m pip3.12 install`.
    pub fn program(&self) -> &str {
        self.profile
            .programs
            .last()
            .map_or("", |name| unversioned(name))
    }

    /// The words after the program.
    pub fn arguments(&self) -> &[Word] {
        self.command()
            .words
            .get(self.profile.program_at + 1..)
            .unwrap_or_default()
    }

    pub fn literals(&self) -> impl Iterator<Item = (&Word, &str)> {
        self.arguments()
            .iter()
            .filter_map(|word| Some((word, word.literal()?)))
    }

    pub fn has(&self, text: &str) -> bool {
        self.literals().any(|(_, own)| own == text)
    }

    pub fn always_runs(&self) -> bool {
        self.always_runs == Some(true)
    }

    /// `line 6`, or `install.sh:4`.
    pub fn place(&self) -> Option<String> {
        let span = self.command().span;
        let (line, _) = self.script.position(span)?;
        Some(match self.script.origin_of(span.source) {
            Some(_) => format!("line {line}"),
            None => format!("{}:{line}", self.script.file_name(span.source)?),
        })
    }

    /// Replaces a part of a word as it is written, so that its quotes stay.
    pub fn replace(&self, word: &Word, old: &str, new: &str) -> Option<Splice> {
        let (file, range) = written(&self.script, word.span)?;
        let start = range.start + file.text[range].rfind(old)?;
        Some(Splice::new(&file, start..start + old.len(), new))
    }

    /// With the space, or the continued line, before it.
    pub fn remove(&self, word: &Word) -> Option<Splice> {
        let (file, range) = written(&self.script, word.span)?;
        let gap = gap_before(&file, range.start);
        let is_safe = is_continuation(gap) || !gap.contains('\n');
        is_safe.then(|| Splice::new(&file, range.start - gap.len()..range.end, ""))
    }

    /// Adds words after one, each on a line of its own if that one is.
    pub fn add_after(&self, word: &Word, words: &[&str]) -> Option<Splice> {
        let (file, range) = written(&self.script, word.span)?;
        let gap = Some(gap_before(&file, range.start)).filter(|it| is_continuation(it));
        let text = String::from_iter(words.iter().flat_map(|it| [gap.unwrap_or(" "), it]));
        Some(Splice::insert(&file, range.end, text))
    }

    /// Adds options after its verb, or else after its program.
    pub fn add_options(&self, options: &str) -> Option<Splice> {
        let verb = self.profile.name.split(' ').nth(1);
        let verb = self
            .literals()
            .find(|&(_, text)| Some(text) == verb)
            .map(|(word, _)| word);
        let (file, range) = written(
            &self.script,
            verb.or(self.command().words.get(self.profile.program_at))?
                .span,
        )?;
        Some(Splice::insert(&file, range.end, format!(" {options}")))
    }

    /// Runs another command first, joined as this one is to what comes before it.
    pub fn precede(&self, command: &str) -> Option<Splice> {
        let Span { source, start, .. } = self.always_runs.map(|_| self.command().span)?;
        let (file, range) = written(&self.script, Span::new(source, start..start + 1))?;
        let before = &self.script.text_of(source)[..start];
        let indent = before.rsplit('\n').next().filter(|it| it.trim().is_empty());
        let joint = match (before.trim_end(), indent) {
            (before, _) if before.ends_with("&&") => " && ".to_owned(),
            (_, Some(indent)) if self.script.line_count(source) > 1 => format!("\n{indent}"),
            (before, _) if before.ends_with(';') => "; ".to_owned(),
            _ => " && ".to_owned(),
        };
        Some(Splice::insert(
            &file,
            range.start,
            format!("{command}{joint}"),
        ))
    }
}

fn gap_before(file: &Source, at: usize) -> &str {
    let before = &file.text[..at];
    &before[before.trim_end_matches([' ', '\t', '\r', '\n', '\\']).len()..]
}

/// One continued line. The gap below a comment is none, since it has no `\`.
fn is_continuation(gap: &str) -> bool {
    gap.matches('\n').count() == 1 && gap.contains('\\')
}
