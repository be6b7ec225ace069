//! Simple commands, their redirections, and the scripts that some of them are given.

use std::ops::Range;

use shuck_ast as ast;

use super::convert::{Converter, runs_commands};
use super::word::escapable_in_quotes;
use crate::grammar::WRAPPERS;
use crate::grammar::lists::shell::{HEREDOC_WRITERS, REPEATING_WRAPPERS, USER_SWITCHERS};
use crate::shell::builtins::Builtin;
use crate::shell::heredoc::ends_heredoc;
use crate::shell::options::{Feed, Shell, is_shell};
use crate::shell::references::split_name;
use crate::shell::syntax::{
    Assignment, Command, CommandId, Document, InnerScript, Kind, Node, Part,
};
use crate::shell::syntax::{Redirect, RedirectTarget, Stream, Word};
use crate::text::{Mapped, base_name};

impl Converter<'_> {
    pub(super) fn simple(&mut self, statement: &ast::Stmt) -> CommandId {
        let mut command = Command::default();
        let mut sources = Vec::new();
        let assignments: &[ast::Assignment] = match &statement.command {
            ast::Command::Simple(simple) => {
                let name = Some(&simple.name).filter(|name| !self.slice(name.span).is_empty());
                sources.extend(name.into_iter().chain(&simple.args));
                &simple.assignments
            }
            ast::Command::Builtin(builtin) => {
                use ast::BuiltinCommand::{Break, Continue, Exit, Return};
                let (name, span, assignments, operand) = match builtin {
                    Break(call) => ("break", call.span, &call.assignments, &call.depth),
                    Continue(call) => ("continue", call.span, &call.assignments, &call.depth),
                    Return(call) => ("return", call.span, &call.assignments, &call.code),
                    Exit(call) => ("exit", call.span, &call.assignments, &call.code),
                };
                let start = self.local(span).start + self.slice(span).find(name).unwrap_or(0);
                let span = self.outermost(start..(start + name.len()).min(self.valid));
                command.words.push(Word::fixed(span, name));
                sources.extend(operand);
                assignments
            }
            ast::Command::Decl(declaration) => {
                self.declaration(declaration, &mut command);
                &declaration.assignments
            }
            _ => &[],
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

        let mut spans = Vec::from_iter(assignments.iter().map(|it| self.span(it.span)));
        spans.extend(statement.redirects.iter().map(|it| self.span(it.span)));
        spans.extend(command.words.iter().map(|word| word.span));
        command.span = spans
            .into_iter()
            .reduce(|all, one| all.with(all.start.min(one.start)..all.end.max(one.end)))
            .unwrap_or_else(|| self.span(statement.span));
        command.declared = declared(&command);
        if command.is(Builtin::Trap) {
            command.handler = self.trap_handler(&sources).map(Box::new);
        } else if (command.words.iter().take(2)).any(|word| {
            word.literal()
                .is_some_and(|it| HEREDOC_WRITERS.contains(&it))
        }) {
            command.document = self.document(statement).map(Box::new);
        } else {
            command.inner = self
                .inner_script(&command, &sources, statement)
                .map(Box::new);
        }
        self.add(command)
    }

    /// `export a=b` is a command whose words look like assignments.
    fn declaration(&mut self, declaration: &ast::DeclClause, command: &mut Command) {
        use ast::DeclOperand::{Assignment, Dynamic, Flag, Name};
        let (span, program) = (declaration.variant_span, declaration.variant.as_str());
        command.words.push(Word::fixed(self.span(span), program));
        for operand in &declaration.operands {
            let word = match operand {
                Flag(word) | Dynamic(word) => self.word(word, command),
                Name(variable) => Word::fixed(self.span(variable.span), variable.name.as_str()),
                Assignment(assignment) => {
                    let name = format!("{}=", assignment.target.name.as_str());
                    let mut word = Word::fixed(self.span(assignment.span), &name);
                    for part in self.assigned(assignment, command).parts {
                        word.push(part);
                    }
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
                Word::unknown(self.span(array.span))
            }
        }
    }

    pub(super) fn test(&mut self, test: &ast::ConditionalCommand) -> CommandId {
        let span = self.span(test.left_bracket_span.merge(test.right_bracket_span));
        let mut command = Command::new(Kind::Test, span);
        let mut pending = vec![&test.expression];
        while let Some(expression) = pending.pop() {
            let word = match expression {
                ast::ConditionalExpr::Binary(binary) => {
                    pending.extend([&*binary.right, &*binary.left]);
                    Word::fixed(self.span(binary.op_span), self.slice(binary.op_span))
                }
                ast::ConditionalExpr::Unary(ast::ConditionalUnaryExpr { expr, .. })
                | ast::ConditionalExpr::Parenthesized(ast::ConditionalParenExpr { expr, .. }) => {
                    pending.push(expr);
                    continue;
                }
                ast::ConditionalExpr::Word(source) => self.word(source, &mut command),
                // A pattern, such as the right side of `==`.
                other => {
                    let text = self.slice(other.span());
                    command.hides_commands |= runs_commands(text);
                    match text.parse::<i32>() {
                        Ok(_) => Word::fixed(self.span(other.span()), text),
                        Err(_) => Word::unknown(self.span(other.span())),
                    }
                }
            };
            command.words.push(word);
        }
        command.words.sort_by_key(|word| word.span);
        self.add(command)
    }

    pub(super) fn redirects(&mut self, redirects: &[ast::Redirect], command: &mut Command) {
        use ast::RedirectKind as Way;
        let standard = [Stream::Stdin, Stream::Stdout, Stream::Stderr];
        let numbered = |number| standard.get(number as usize).copied();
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
        let end = &heredoc.delimiter;
        let body = lines.take_while(|line| !ends_heredoc(line, &end.cooked, end.strip_tabs));
        start..start + body.map(str::len).sum::<usize>()
    }

    fn trap_handler(&mut self, words: &[&ast::Word]) -> Option<Node> {
        let mut operands = words.iter().skip(1);
        let word = operands.find(|word| self.slice(word.span) != "--")?;
        let source = match self.quoted_script(word) {
            Some((source, _)) => source,
            None => self.source.slice(self.local(word.span)),
        };
        self.nested(Some(&source).filter(|it| it.text != "-")?, false)
    }

    fn inner_script(
        &mut self,
        command: &Command,
        words: &[&ast::Word],
        statement: &ast::Stmt,
    ) -> Option<InnerScript> {
        // With `sh -c "$(curl ...)"` the script is not here to read.
        let (shell, operand) =
            called_shell(&command.words).filter(|_| command.substitutions.is_empty())?;
        let (source, expanded) = match shell.feed {
            Feed::Argument => self.quoted_script(words.get(operand)?)?,
            Feed::Stdin => self.document(statement).map(|it| (it.text, it.expanded))?,
            Feed::File => return None,
        };
        Some(InnerScript {
            root: self.nested(&source, expanded)?,
            shell,
            source,
            expanded,
        })
    }

    /// The text inside a word that is one quoted string, and whether the shell expands it first.
    fn quoted_script(&self, word: &ast::Word) -> Option<(Mapped, bool)> {
        let [part] = word.parts.as_slice() else {
            return None;
        };
        let span = Some(self.local(part.span)).filter(|span| span.len() >= 2)?;
        let end = self.text.floor_char_boundary(span.end - 1);
        let inside = || self.source.slice(span.start + 1..end.max(span.start + 1));
        match part.kind {
            ast::WordPart::SingleQuoted { dollar: false, .. } => Some((inside(), false)),
            ast::WordPart::DoubleQuoted { dollar: false, .. } => {
                Some((inside().unescaped(escapable_in_quotes), true))
            }
            _ => None,
        }
    }

    /// The heredoc on a command's standard input.
    fn document(&self, statement: &ast::Stmt) -> Option<Document> {
        let mut redirects = statement.redirects.iter().rev();
        let heredoc = redirects.find_map(|redirect| match (&redirect.target, redirect.fd) {
            (ast::RedirectTarget::Heredoc(heredoc), None | Some(0)) => Some(heredoc),
            _ => None,
        })?;
        let mut body = self.source.slice(self.heredoc_body(heredoc));
        if heredoc.delimiter.strip_tabs {
            body = body.without_leading_tabs();
        }
        if heredoc.delimiter.expands_body {
            body = body.unescaped(|character| matches!(character, '$' | '`' | '\\'));
        }
        Some(Document {
            text: body,
            expanded: heredoc.delimiter.expands_body,
        })
    }
}

/// The shell that a command starts, and the index of the word after its options.
fn called_shell(words: &[Word]) -> Option<(Shell, usize)> {
    let words = Vec::from_iter(words.iter().map(|word| word.literal().unwrap_or_default()));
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
