//! Simple commands, their redirections, and the scripts that some of them are given.

use std::ops::Range;

use shuck_ast as ast;

use super::convert::{Converter, runs_commands};
use super::word::escapable_in_quotes;
use crate::grammar::WRAPPERS;
use crate::grammar::lists::shell::{REPEATING_WRAPPERS, USER_SWITCHERS};
use crate::shell::builtins::Builtin;
use crate::shell::heredoc::ends_heredoc;
use crate::shell::options::{Feed, Shell, is_shell};
use crate::shell::references::split_name;
use crate::shell::syntax::{
    Assignment, Command, CommandId, InnerScript, Kind, Part, Redirect, RedirectTarget, Stream, Word,
};
use crate::text::{Mapped, base_name};

impl Converter<'_> {
    pub(super) fn simple(&mut self, statement: &ast::Stmt) -> CommandId {
        let mut command = Command::default();
        let (assignments, sources): (&[ast::Assignment], Vec<&ast::Word>) = match &statement.command
        {
            ast::Command::Simple(simple) => {
                let name = Some(&simple.name).filter(|name| !self.slice(name.span).is_empty());
                (
                    &simple.assignments,
                    name.into_iter().chain(&simple.args).collect(),
                )
            }
            ast::Command::Builtin(builtin) => {
                let (name, span, assignments, operand) = match builtin {
                    ast::BuiltinCommand::Break(call) => {
                        ("break", call.span, &call.assignments, &call.depth)
                    }
                    ast::BuiltinCommand::Continue(call) => {
                        ("continue", call.span, &call.assignments, &call.depth)
                    }
                    ast::BuiltinCommand::Return(call) => {
                        ("return", call.span, &call.assignments, &call.code)
                    }
                    ast::BuiltinCommand::Exit(call) => {
                        ("exit", call.span, &call.assignments, &call.code)
                    }
                };
                let start = self.local(span).start + self.slice(span).find(name).unwrap_or(0);
                let span = self.outermost(start..(start + name.len()).min(self.valid));
                command.words.push(Word {
                    span,
                    parts: vec![Part::Text(name.to_owned())],
                });
                (assignments, operand.iter().collect())
            }
            ast::Command::Decl(declaration) => {
                self.declaration(declaration, &mut command);
                (&declaration.assignments, Vec::new())
            }
            _ => (&[], Vec::new()),
        };
        for source in &sources {
            let word = self.word(source, &mut command);
            command.words.push(word);
        }
        for assignment in assignments {
            let value = self.assigned(assignment, &mut command);
            command.assignments.push(Assignment {
                name: assignment.target.name.as_str().to_owned(),
                value,
            });
        }
        self.redirects(&statement.redirects, &mut command);

        let others = assignments
            .iter()
            .map(|assignment| assignment.span)
            .chain(statement.redirects.iter().map(|redirect| redirect.span));
        let spans = others
            .map(|span| self.span(span))
            .chain(command.words.iter().map(|word| word.span));
        command.span = spans
            .reduce(|all, one| all.with(all.start.min(one.start)..all.end.max(one.end)))
            .unwrap_or_else(|| self.span(statement.span));
        command.declared = declared(&command);
        self.given_script(&sources, &statement.redirects, &mut command);
        self.add(command)
    }

    /// `export a=b` is a command whose words look like assignments.
    fn declaration(&mut self, declaration: &ast::DeclClause, command: &mut Command) {
        let fixed = |span, text: &str| Word {
            span,
            parts: vec![Part::Text(text.to_owned())],
        };
        command.words.push(fixed(
            self.span(declaration.variant_span),
            declaration.variant.as_str(),
        ));
        for operand in &declaration.operands {
            let word = match operand {
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => {
                    self.word(word, command)
                }
                ast::DeclOperand::Name(variable) => {
                    fixed(self.span(variable.span), variable.name.as_str())
                }
                ast::DeclOperand::Assignment(assignment) => {
                    let mut word = fixed(
                        self.span(assignment.span),
                        &format!("{}=", assignment.target.name.as_str()),
                    );
                    self.assigned(assignment, command)
                        .parts
                        .into_iter()
                        .for_each(|part| word.push(part));
                    word
                }
            };
            command.words.push(word);
        }
    }

    fn assigned(&mut self, assignment: &ast::Assignment, command: &mut Command) -> Word {
        match &assignment.value {
            ast::AssignmentValue::Scalar(value) => {
                let mut word = self.word(value, command);
                if assignment.append || assignment.target.subscript.is_some() {
                    word.parts.insert(0, Part::UNKNOWN);
                }
                word
            }
            ast::AssignmentValue::Compound(array) => {
                command.hides_commands |= runs_commands(self.slice(array.span));
                Word {
                    span: self.span(array.span),
                    parts: vec![Part::UNKNOWN],
                }
            }
        }
    }

    pub(super) fn test(&mut self, test: &ast::ConditionalCommand) -> CommandId {
        let span = self.span(test.left_bracket_span.merge(test.right_bracket_span));
        let mut command = Command {
            kind: Kind::Test,
            span,
            ..Command::default()
        };
        self.test_words(&test.expression, &mut command);
        self.add(command)
    }

    fn test_words(&mut self, expression: &ast::ConditionalExpr, command: &mut Command) {
        let mut pending = vec![expression];
        while let Some(expression) = pending.pop() {
            let word = match expression {
                ast::ConditionalExpr::Binary(binary) => {
                    pending.extend([&*binary.right, &*binary.left]);
                    self.verbatim(binary.op_span)
                }
                ast::ConditionalExpr::Unary(ast::ConditionalUnaryExpr { expr, .. })
                | ast::ConditionalExpr::Parenthesized(ast::ConditionalParenExpr { expr, .. }) => {
                    pending.push(expr);
                    continue;
                }
                ast::ConditionalExpr::Word(source) => self.word(source, command),
                // A pattern, such as the right side of `==`.
                other => {
                    let text = self.slice(other.span());
                    command.hides_commands |= runs_commands(text);
                    let is_number = text.parse::<i32>().is_ok();
                    Word {
                        span: self.span(other.span()),
                        parts: vec![if is_number {
                            Part::Text(text.to_owned())
                        } else {
                            Part::UNKNOWN
                        }],
                    }
                }
            };
            command.words.push(word);
        }
        command.words.sort_by_key(|word| word.span);
    }

    fn verbatim(&self, span: ast::Span) -> Word {
        Word {
            span: self.span(span),
            parts: vec![Part::Text(self.slice(span).to_owned())],
        }
    }

    pub(super) fn redirects(&mut self, redirects: &[ast::Redirect], command: &mut Command) {
        use ast::RedirectKind as Way;
        let numbered = |number| {
            [Stream::Stdin, Stream::Stdout, Stream::Stderr]
                .get(number as usize)
                .copied()
        };
        for redirect in redirects {
            let stream = match (redirect.fd, redirect.kind) {
                (Some(number), _) => numbered(number).unwrap_or(Stream::Other),
                (None, Way::OutputBoth) => Stream::Both,
                (None, Way::Output | Way::Clobber | Way::Append | Way::DupOutput) => Stream::Stdout,
                (None, _) => Stream::Stdin,
            };
            let target = match &redirect.target {
                ast::RedirectTarget::Heredoc(heredoc) => {
                    let body = self.heredoc_body(heredoc);
                    command.hides_commands |=
                        heredoc.delimiter.expands_body && runs_commands(&self.text[body.clone()]);
                    RedirectTarget::Text(self.outermost(body))
                }
                ast::RedirectTarget::Word(source) => {
                    let known = command.substitutions.len();
                    let word = self.word(source, command);
                    command.substitutions[known..]
                        .iter_mut()
                        .for_each(|substitution| substitution.unordered = true);
                    match redirect.kind {
                        Way::HereString => RedirectTarget::Text(word.span),
                        Way::DupOutput | Way::DupInput => RedirectTarget::Descriptor(
                            word.literal().and_then(|text| numbered(text.parse().ok()?)),
                        ),
                        _ => RedirectTarget::File(word),
                    }
                }
            };
            command.redirects.push(Redirect { stream, target });
        }
    }

    /// The parser's own end for the body is short by the tabs that `<<-` strips.
    fn heredoc_body(&self, heredoc: &ast::Heredoc) -> Range<usize> {
        let start = self.local(heredoc.body.span).start;
        let lines = self.text[start..self.valid].split_inclusive('\n');
        let body = lines.take_while(|line| {
            !ends_heredoc(
                line,
                &heredoc.delimiter.cooked,
                heredoc.delimiter.strip_tabs,
            )
        });
        start..start + body.map(str::len).sum::<usize>()
    }

    fn given_script(
        &mut self,
        words: &[&ast::Word],
        redirects: &[ast::Redirect],
        command: &mut Command,
    ) {
        if command.is(Builtin::Trap) {
            let handler = words
                .iter()
                .skip(1)
                .find(|word| self.slice(word.span) != "--");
            let source = handler.map(|word| {
                self.quoted_script(word).map_or_else(
                    || self.source.slice(self.local(word.span)),
                    |(text, _)| text,
                )
            });
            command.handler = source
                .filter(|source| source.text != "-")
                .and_then(|source| self.nested(&source, false))
                .map(Box::new);
            return;
        }
        let Some((shell, operand)) = called_shell(&command.words) else {
            return;
        };
        let source = match shell.feed {
            Feed::Argument => words.get(operand).and_then(|word| self.quoted_script(word)),
            Feed::Stdin => redirects
                .iter()
                .rev()
                .find_map(|redirect| self.heredoc_script(redirect)),
            Feed::File => None,
        };
        // With `sh -c "$(curl ...)"` the script is not here to read.
        let Some((source, expanded)) = source.filter(|_| command.substitutions.is_empty()) else {
            return;
        };
        command.inner = self.nested(&source, expanded).map(|root| {
            Box::new(InnerScript {
                shell,
                source,
                root,
                expanded,
            })
        });
    }

    /// The text inside a word that is one quoted string, and whether the shell expands it first.
    fn quoted_script(&self, word: &ast::Word) -> Option<(Mapped, bool)> {
        let [part] = word.parts.as_slice() else {
            return None;
        };
        let span = self.local(part.span);
        let inside = (span.len() >= 2).then(|| {
            self.source.slice(
                span.start + 1
                    ..self
                        .text
                        .floor_char_boundary(span.end - 1)
                        .max(span.start + 1),
            )
        });
        match part.kind {
            ast::WordPart::SingleQuoted { dollar: false, .. } => Some((inside?, false)),
            ast::WordPart::DoubleQuoted { dollar: false, .. } => {
                Some((inside?.unescaped(escapable_in_quotes), true))
            }
            _ => None,
        }
    }

    fn heredoc_script(&self, redirect: &ast::Redirect) -> Option<(Mapped, bool)> {
        let ast::RedirectTarget::Heredoc(heredoc) = &redirect.target else {
            return None;
        };
        let body = self.source.slice(self.heredoc_body(heredoc));
        Some((
            as_received(
                &body,
                heredoc.delimiter.strip_tabs,
                heredoc.delimiter.expands_body,
            ),
            heredoc.delimiter.expands_body,
        ))
        .filter(|_| redirect.fd.unwrap_or(0) == 0)
    }
}

/// A heredoc's body as its reader gets it, except that variables stay as written.
fn as_received(body: &Mapped, strips_tabs: bool, expands: bool) -> Mapped {
    let body = if strips_tabs {
        body.without_leading_tabs()
    } else {
        body.clone()
    };
    if expands {
        body.unescaped(|character| matches!(character, '$' | '`' | '\\'))
    } else {
        body
    }
}

/// The shell that a command starts, and the index of the word after its options.
fn called_shell(words: &[Word]) -> Option<(Shell, usize)> {
    let words: Vec<&str> = words
        .iter()
        .map(|word| word.literal().unwrap_or_default())
        .collect();
    let program = base_name(words.first()?);
    if USER_SWITCHERS.contains(&program)
        && let Some(option) = words.iter().position(|&word| word == "-c")
    {
        return Some((Shell::named("sh"), option + 1));
    }
    let passes_through = WRAPPERS.contains(&program) && !REPEATING_WRAPPERS.contains(&program);
    let at = if passes_through {
        words.iter().position(|word| is_shell(word))?
    } else {
        0
    };
    Shell::from_command_line(&words[at..]).map(|(shell, operand)| (shell, at + operand))
}

/// The variables that a builtin's arguments set.
fn declared(command: &Command) -> Vec<Assignment> {
    let Some(builtin) = command.builtin() else {
        return Vec::new();
    };
    let assignment = |word: &Word| {
        let (Part::Text(text), rest) = word.parts.split_first()? else {
            return None;
        };
        let (name, after) = Some(split_name(text)).filter(|(name, _)| !name.is_empty())?;
        let parts = match after.strip_prefix('=') {
            Some("") if builtin.declares() => rest.to_vec(),
            Some(fixed) if builtin.declares() => [&[Part::Text(fixed.to_owned())], rest].concat(),
            None if builtin == Builtin::Read && after.is_empty() => vec![Part::UNKNOWN],
            _ => return None,
        };
        let start = (word.span.start + name.len() + 1).min(word.span.end);
        let span = word.span.with(start..word.span.end);
        Some(Assignment {
            name: name.to_owned(),
            value: Word { span, parts },
        })
    };
    command.words[1..].iter().filter_map(assignment).collect()
}
