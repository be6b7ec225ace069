//! Cuts a script into rows for display.

use std::ops::Range;

use super::model::Script;
use crate::grammar::lists::script::OPENERS;
use crate::shell::SourceId;
use crate::shell::syntax::Node;

impl Script {
    /// A source's lines, with a joined line cut where the Dockerfile broke it and before each of
    /// its commands.
    pub fn rows(&self, source: SourceId) -> Vec<Range<usize>> {
        let mut starts = Vec::new();
        self.command_starts(self.root(source), &mut starts);
        starts.sort_unstable();
        let (whole, joined) = (self.text_of(source), !self.has_lines(source));

        let mut rows = Vec::new();
        for line in self.source_lines(source) {
            let inside = &starts[starts.partition_point(|&start| start < line.start)
                ..starts.partition_point(|&start| start < line.end)];
            let cuts = inside.iter().skip(1).filter(|_| joined);
            let mut start = line.start;
            for end in cuts
                .map(|&cut| before_openers(whole, cut))
                .chain([line.end])
            {
                let text = whole.get(start..end).unwrap_or_default();
                let kept = if joined { text.trim_start() } else { text };
                let indent = text.len() - kept.len();
                if !text.trim().is_empty() {
                    rows.push(start + indent..start + text.trim_end_matches([' ', '\t']).len());
                }
                start = start.max(end);
            }
        }
        rows
    }

    /// The runs of text that share a line in both the script and the Dockerfile.
    fn source_lines(&self, source: SourceId) -> Vec<Range<usize>> {
        let (mut lines, mut start, mut previous) = (Vec::new(), 0, None);
        for (at, character) in self.text_of(source).char_indices() {
            if character == '\n' {
                lines.push(start..at);
                (start, previous) = (at + 1, None);
            } else if let Some(origin) = self.origin_of(source)
                && !character.is_whitespace()
            {
                let offset = origin.text.origin(at);
                let written = origin.dockerfile.source.text.as_bytes();
                let between = previous.and_then(|previous| written.get(previous..offset));
                if between.is_some_and(|between| between.contains(&b'\n')) {
                    lines.push(start..at);
                    start = at;
                }
                previous = Some(offset);
            }
        }
        lines.push(start..self.text_of(source).len());
        lines
    }

    /// Where each pipeline starts, outside substitutions and quoted scripts.
    fn command_starts(&self, node: &Node, starts: &mut Vec<usize>) {
        if let Node::Command(id) | Node::For { header: id, .. } | Node::Case { header: id, .. } =
            node
        {
            starts.push(self.syntax[*id].span.start);
        }
        for (index, child) in node.children().enumerate() {
            let first = starts.len();
            self.command_starts(child, starts);
            if matches!(node, Node::Pipeline(_)) && index > 0 && first < starts.len() {
                starts.remove(first);
            }
        }
    }
}

/// Keeps `if`, `then`, `{` and their kin on the row of the command that they introduce.
fn before_openers(text: &str, mut start: usize) -> usize {
    loop {
        let before = text[..start].trim_end();
        let separators = if before.ends_with(')') {
            " \t;"
        } else {
            " \t;&|"
        };
        let word = before
            .rsplit(|c| separators.contains(c))
            .next()
            .unwrap_or_default();
        let opens_function = word == "{" && before[..before.len() - 1].trim_end().ends_with("()");
        let lead = before[..before.len() - word.len()].trim_end();
        let is_pattern = word.ends_with(')') && (lead.ends_with(";;") || lead.ends_with(" in"));
        if opens_function || !(is_pattern || OPENERS.contains(&word)) {
            return start;
        }
        start = before.len() - word.len();
    }
}
