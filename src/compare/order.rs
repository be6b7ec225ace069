//! Puts the commands of a step and of its script files in one order, as if the text of each file
//! stood just after the start of its first call.

use std::ops::Range;
use std::rc::Rc;

use crate::script::Script;
use crate::shell::syntax::{CommandId, Node};
use crate::shell::{SourceId, Span};

#[derive(Clone, Default)]
pub struct Order(Rc<[Placed]>);

/// One source.
#[derive(Clone, Default)]
struct Placed {
    start: usize,
    /// The offset of each call in it, and the length of all that the call brings in.
    calls: Vec<(usize, usize)>,
}

impl Order {
    pub fn new(script: &Script) -> Self {
        let mut placed = vec![Placed::default(); script.texts().count()];
        place(script, SourceId::STEP, 0, &mut placed);
        Self(placed.into())
    }

    pub fn range(&self, span: Span) -> Range<usize> {
        let Placed { start, calls } = &self.0[span.source.0 as usize];
        let at = |offset: usize| {
            let earlier = calls.iter().filter(|&&(call, _)| call < offset);
            start + offset + earlier.map(|(_, length)| length).sum::<usize>()
        };
        at(span.start)..at(span.end)
    }

    pub fn extent(&self, script: &Script, node: &Node) -> Range<usize> {
        let spans = (commands_of(node).into_iter()).map(|id| self.range(script.syntax[id].span));
        let all = spans.reduce(|all, span| all.start.min(span.start)..all.end.max(span.end));
        all.unwrap_or_default()
    }
}

/// Returns where the source ends. A file is found after the one that first calls it, so there is no circle.
fn place(script: &Script, source: SourceId, start: usize, placed: &mut [Placed]) -> usize {
    let mut called = Vec::from_iter(script.files().filter_map(|(file, _)| {
        let call = script.syntax[script.callers(file).min()?].span;
        (call.source == source && source < file).then_some((call.start, file))
    }));
    called.sort_unstable();
    let (mut calls, mut added) = (Vec::new(), 0);
    for (offset, file) in called {
        let at = start + offset + added + 1;
        let length = place(script, file, at, placed) - at;
        calls.push((offset, length));
        added += length;
    }
    placed[source.0 as usize] = Placed { start, calls };
    start + script.text_of(source).len() + added
}

/// In the order in which they are written, without what their words hold.
pub fn commands_of(node: &Node) -> Vec<CommandId> {
    let inner = node.children().flat_map(commands_of);
    match node {
        Node::Command(id) | Node::For { header: id, .. } | Node::Case { header: id, .. } => {
            std::iter::once(*id).chain(inner).collect()
        }
        _ => inner.collect(),
    }
}
