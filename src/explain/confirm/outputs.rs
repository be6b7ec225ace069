//! Whether two runs of a step ended alike. Most commands fail with status 1, so the exit code alone
//! does not tell.

use crate::compare::fingerprint;
use crate::log::{Coverage, Output};
use crate::probes::PREFIX;
use crate::script::Script;
use crate::shell::Dialect;
use crate::shell::syntax::Node;
use crate::shell::xtrace::TraceLine;
use crate::text::sounds_like_error;

/// How far from the end an error can be and still be about the failure.
const MAX_LINES_BACK: usize = 20;
/// A word with more digits than this is taken for an address, a port, an id or a time.
const MAX_STEADY_DIGITS: usize = 3;

/// How the end of the rebuild's output differs from the original's.
pub enum Mismatch {
    Lacks(String),
    Adds,
}

/// The lines of a run since output was last lost.
struct LastLines<'a> {
    lines: Vec<&'a str>,
    keys: Vec<u64>,
    is_whole: bool,
    /// Lines that quote probes, as the trace of `sh -c '...'` does.
    quoting: Vec<&'a str>,
}

/// `rebuilt` is without the lines that probes print.
pub fn difference(script: &Script, original: &Output, rebuilt: &Output) -> Option<Mismatch> {
    let (original, rebuilt) = (LastLines::of(original)?, LastLines::of(rebuilt)?);
    let is_torn = original.may_be_torn(script) || rebuilt.may_be_torn(script);
    let counts = |line: &&str| !is_torn || sounds_like_error(line) && !line.contains("+ ");
    if let Some(line) = original.missing_from(&rebuilt).find(counts) {
        return Some(Mismatch::Lacks(line.trim().to_owned()));
    }
    let added = rebuilt.missing_from(&original).find(counts);
    added.map(|_| Mismatch::Adds)
}

impl<'a> LastLines<'a> {
    /// `None` when the log lacks the end.
    fn of(output: &'a Output) -> Option<Self> {
        if matches!(output.coverage(), Coverage::Absent | Coverage::Head) {
            return None;
        }
        let gaps = output.lines().enumerate().filter(|(_, it)| it.after_gap);
        let gap = gaps.last().map(|(at, _)| at);
        let lines = output.lines().skip(gap.unwrap_or(0)).map(|line| line.text);
        let (quoting, mut lines): (Vec<_>, Vec<_>) = lines.partition(|line| line.contains(PREFIX));
        lines.retain(|line| key(line) != key(""));
        Some(Self {
            keys: lines.iter().map(|line| key(line)).collect(),
            is_whole: gap.is_none() && output.coverage() != Coverage::Tail,
            lines,
            quoting,
        })
    }

    /// Of the last errors, the last trace record and the last line, those that `other` lacks. Order
    /// is ignored, since stdout and stderr overtake each other.
    fn missing_from(&self, other: &Self) -> impl Iterator<Item = &'a str> {
        // The older half of a tail may lie beyond the start of the other.
        let reach = match other.is_whole {
            true => usize::MAX,
            false => other.lines.len().div_ceil(2),
        };
        let backwards = self.lines.iter().copied().rev().take(reach);
        let is_record = |line: &&str| TraceLine::parse(line).is_some();
        let since_record = backwards.clone().take_while(move |line| !is_record(line));
        let errors = (since_record.take(MAX_LINES_BACK)).filter(|line| sounds_like_error(line));
        let (record, last) = (backwards.clone().find(is_record), backwards.clone().next());
        // In `echo ok && a && echo ok && b`, only the count tells `a` from `b`.
        let last = last.filter(|line| match self.is_whole && other.is_whole {
            true => other.count(line) < self.count(line),
            false => other.count(line) == 0,
        });
        let missing = errors.chain(record).filter(|line| other.count(line) == 0);
        missing.chain(last).filter(|line| !other.quotes(line))
    }

    fn count(&self, line: &str) -> usize {
        let wanted = key(line);
        self.keys.iter().filter(|&&key| key == wanted).count()
    }

    /// Whether a line is here with probes put between its words.
    fn quotes(&self, line: &str) -> bool {
        self.quoting.iter().any(|quoting| {
            let mut rest = words(quoting);
            words(line).all(|word| rest.any(|other| other == word))
        })
    }

    /// dash and ash write a record in pieces, so `a x | b` can be traced as `+ + ab x`.
    fn may_be_torn(&self, script: &Script) -> bool {
        let is_bash = script.shell().is_some_and(|it| it.dialect == Dialect::Bash);
        let last_record = self.lines.iter().rfind(|line| line.starts_with('+'));
        let is_piped = |record: &&str| piped_programs(script).iter().any(|it| record.contains(it));
        !is_bash && last_record.is_some_and(is_piped)
    }
}

fn piped_programs(script: &Script) -> Vec<&str> {
    let (syntax, mut programs) = (&script.syntax, Vec::new());
    let mut nodes = vec![&syntax.root];
    for command in &syntax.commands {
        nodes.extend(command.substitutions.iter().map(|part| &part.body));
    }
    while let Some(node) = nodes.pop() {
        for child in node.children() {
            match (node, child) {
                (Node::Pipeline(_), Node::Command(id)) => programs.extend(syntax[*id].program()),
                _ => nodes.push(child),
            }
        }
    }
    programs
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    (line.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty())
}

/// Equal for lines that differ only in noise.
fn key(line: &str) -> u64 {
    let is_steady =
        |word: &&str| word.bytes().filter(u8::is_ascii_digit).count() <= MAX_STEADY_DIGITS;
    let steady: Vec<&str> = line.split([' ', '/']).filter(is_steady).collect();
    fingerprint(&steady.join(" "))
}
