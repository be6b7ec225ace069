//! Turns the parser library's tree into ours, down to the simple commands.

use std::ops::Range;

use shuck_ast as ast;

use super::repair;
use crate::shell::span::{SourceId, Span};
use crate::shell::syntax::{
    Arm, Assignment, Command, CommandId, Kind, Node, Operator, Syntax, Word,
};
use crate::text::Mapped;

/// How deep `sh -c` and `trap` strings are followed.
const MAX_NESTED_SCRIPTS: u8 = 4;

#[derive(Debug, Clone, Copy, Default)]
pub struct Condition {
    pub source: SourceId,
    /// The text has lost its end, so whatever is open there is not a syntax error.
    pub cut: bool,
    /// Another shell expands `$name` in the text first.
    pub expanded: bool,
}

pub fn parse(text: &str, condition: Condition) -> Syntax {
    let mut commands = Vec::new();
    let root = parse_into(&mut commands, text, condition);
    Syntax { commands, root }
}

/// Parses one more source of a script, whose commands are numbered after those that it has.
pub fn parse_into(commands: &mut Vec<Command>, text: &str, condition: Condition) -> Node {
    script(&Mapped::new(text, 0), condition, 0, commands)
}

fn script(source: &Mapped, condition: Condition, nesting: u8, commands: &mut Vec<Command>) -> Node {
    let repaired = repair::parse(&source.text, condition.cut);
    let mut converter = Converter {
        text: &repaired.text,
        source,
        valid: repaired.valid,
        source_id: condition.source,
        expanded: condition.expanded,
        nesting,
        commands,
    };
    let mut nodes = converter.statements(&repaired.file);
    let rest =
        source.text[repaired.valid..].trim_start_matches([' ', '\t', '\r', '\n', '&', '|', ';']);
    if !rest.trim_end().is_empty() {
        let start = source.text.len() - rest.len();
        let span = converter.outermost(start..start + rest.trim_end().len());
        let unparsed = converter.add(Command::new(Kind::Unparsed, span));
        nodes.push(Node::Command(unparsed));
    }
    Node::Sequence(nodes)
}

pub(super) struct Converter<'a> {
    /// What was parsed: the source up to `valid`, then whatever the repair added.
    pub text: &'a str,
    pub source: &'a Mapped,
    source_id: SourceId,
    pub valid: usize,
    pub expanded: bool,
    nesting: u8,
    commands: &'a mut Vec<Command>,
}

impl<'a> Converter<'a> {
    /// A span in the parsed text, less what the repair added.
    pub fn local(&self, span: ast::Span) -> Range<usize> {
        let end = self
            .text
            .floor_char_boundary(span.end.offset().min(self.valid));
        self.text.floor_char_boundary(span.start.offset().min(end))..end
    }

    /// A span in the outermost script's text.
    pub fn span(&self, span: ast::Span) -> Span {
        self.outermost(self.local(span))
    }

    pub fn outermost(&self, local: Range<usize>) -> Span {
        Span::new(self.source_id, self.source.origin_of(local))
    }

    pub fn slice(&self, span: ast::Span) -> &'a str {
        &self.text[self.local(span)]
    }

    pub fn add(&mut self, command: Command) -> CommandId {
        self.commands.push(command);
        CommandId(self.commands.len() as u32 - 1)
    }

    pub fn nested(&mut self, source: &Mapped, expanded: bool) -> Option<Node> {
        let condition = Condition {
            source: self.source_id,
            cut: false,
            expanded: expanded || self.expanded,
        };
        (self.nesting < MAX_NESTED_SCRIPTS)
            .then(|| script(source, condition, self.nesting + 1, self.commands))
    }

    pub fn sequence(&mut self, sequence: &ast::StmtSeq) -> Node {
        Node::Sequence(self.statements(sequence))
    }

    fn statements(&mut self, sequence: &ast::StmtSeq) -> Vec<Node> {
        sequence.stmts.iter().map(|it| self.statement(it)).collect()
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Node {
        let mut node = match &statement.command {
            ast::Command::Binary(binary) => self.chain(binary),
            ast::Command::Compound(compound) => self.compound(compound, statement),
            ast::Command::Function(function) => {
                let name = function.header.entries.first();
                Node::Function {
                    name: name.map_or("", |it| self.slice(it.word.span)).to_owned(),
                    body: Box::new(self.statement(&function.body)),
                }
            }
            // What the repair added has no place in the source.
            _ if statement.span.start.offset() >= self.valid => Node::default(),
            _ => Node::Command(self.simple(statement)),
        };
        if statement.negated {
            node = Node::Not(Box::new(node));
        }
        if let Some(ast::StmtTerminator::Background(_)) = statement.terminator {
            node = Node::Background(Box::new(node));
        }
        node
    }

    /// Flattens the left-leaning tree of a list or a pipeline.
    fn chain(&mut self, last: &ast::BinaryCommand) -> Node {
        let pipes = |binary: &ast::BinaryCommand| {
            matches!(binary.op, ast::BinaryOp::Pipe | ast::BinaryOp::PipeAll)
        };
        let mut links = vec![last];
        let mut first = &last.left;
        while let ast::Command::Binary(previous) = &first.command
            && pipes(previous) == pipes(last)
            && !first.negated
        {
            links.push(previous);
            first = &previous.left;
        }
        let first = self.statement(first);
        let rest = links.iter().rev().map(|link| match link.op {
            ast::BinaryOp::And => (Operator::And, self.statement(&link.right)),
            _ => (Operator::Or, self.statement(&link.right)),
        });
        if pipes(last) {
            let members = std::iter::once(first).chain(rest.map(|(_, member)| member));
            Node::Pipeline(members.collect())
        } else {
            Node::List(Box::new(first), rest.collect())
        }
    }

    fn compound(&mut self, compound: &ast::CompoundCommand, statement: &ast::Stmt) -> Node {
        let body = self.compound_body(compound, statement.span);
        let (Some(first), Some(last)) = (statement.redirects.first(), statement.redirects.last())
        else {
            return body;
        };
        let mut command = Command::new(Kind::Redirects, self.span(first.span.merge(last.span)));
        self.redirects(&statement.redirects, &mut command);
        Node::Redirected {
            redirects: self.add(command),
            body: Box::new(body),
        }
    }

    fn compound_body(&mut self, compound: &ast::CompoundCommand, span: ast::Span) -> Node {
        use ast::CompoundCommand as Compound;
        match compound {
            Compound::If(branching) => {
                let first = self.sequence(&branching.condition);
                let mut branches = vec![(first, self.sequence(&branching.then_branch))];
                for (condition, body) in &branching.elif_branches {
                    branches.push((self.sequence(condition), self.sequence(body)));
                }
                let otherwise = branching.else_branch.as_ref().map(|it| self.sequence(it));
                Node::If {
                    branches,
                    otherwise: Box::new(otherwise.unwrap_or_default()),
                }
            }
            Compound::For(each) => {
                let mut header =
                    self.header(Kind::ForHeader, each.span, each.words.iter().flatten());
                let variables = each.targets.iter().map(|target| Assignment {
                    name: self.slice(target.span).to_owned(),
                    value: Word::default(),
                });
                header.assignments.extend(variables);
                Node::For {
                    header: self.add(header),
                    body: Box::new(self.sequence(&each.body)),
                }
            }
            Compound::ArithmeticFor(counted) => {
                let span = self.span(counted.left_paren_span.merge(counted.right_paren_span));
                let mut header = Command::new(Kind::ForHeader, span);
                header.hides_commands = true;
                Node::For {
                    header: self.add(header),
                    body: Box::new(self.sequence(&counted.body)),
                }
            }
            Compound::While(repeat) => self.repeat(false, &repeat.condition, &repeat.body),
            Compound::Until(repeat) => self.repeat(true, &repeat.condition, &repeat.body),
            Compound::Case(case) => {
                let header = self.header(Kind::CaseHeader, case.span, [&case.word]);
                let header = self.add(header);
                let arms = case.cases.iter().map(|item| Arm {
                    patterns: (item.patterns.iter())
                        .map(|pattern| self.slice(pattern.span).trim().to_owned())
                        .collect(),
                    continues: item.terminator != ast::CaseTerminator::Break,
                    body: self.sequence(&item.body),
                });
                Node::Case {
                    header,
                    arms: arms.collect(),
                }
            }
            Compound::Subshell(body) => Node::Subshell(Box::new(self.sequence(body))),
            Compound::BraceGroup(body) => self.sequence(body),
            Compound::Time(timed) => match &timed.command {
                Some(command) => self.statement(command),
                None => Node::default(),
            },
            Compound::Conditional(test) => Node::Command(self.test(test)),
            Compound::Arithmetic(sum) => self.opaque(
                Kind::Arithmetic,
                sum.left_paren_span.merge(sum.right_paren_span),
            ),
            _ => self.opaque(Kind::Unparsed, span),
        }
    }

    fn repeat(&mut self, until: bool, condition: &ast::StmtSeq, body: &ast::StmtSeq) -> Node {
        Node::While {
            until,
            condition: Box::new(self.sequence(condition)),
            body: Box::new(self.sequence(body)),
        }
    }

    fn opaque(&mut self, kind: Kind, span: ast::Span) -> Node {
        let mut command = Command::new(kind, self.span(span));
        command.hides_commands = runs_commands(self.slice(span));
        Node::Command(self.add(command))
    }

    fn header<'w>(
        &mut self,
        kind: Kind,
        span: ast::Span,
        words: impl IntoIterator<Item = &'w ast::Word>,
    ) -> Command {
        let mut header = Command::new(kind, self.span(span));
        header.words = Vec::from_iter(words.into_iter().map(|word| self.word(word, &mut header)));
        let last_end = header.words.last().map_or(0, |word| word.span.end);
        header.span.end = last_end.max(header.span.start);
        header
    }
}

pub(super) fn runs_commands(text: &str) -> bool {
    text.contains('`')
        || text
            .match_indices("$(")
            .any(|(at, _)| !text[at..].starts_with("$(("))
}
