//! Words: which bytes are fixed, and which the shell fills in.

use shuck_ast as ast;

use super::convert::{Converter, runs_commands};
use crate::shell::references::split_name;
use crate::shell::syntax::{Command, Form, Part, Substitution, Word};
use crate::text::Mapped;

/// How far the end of a `[...]` or `{...}` is looked for.
const MAX_GROUP_BYTES: usize = 1000;

pub(super) fn escapable_in_quotes(character: char) -> bool {
    matches!(character, '$' | '`' | '"' | '\\')
}

impl Converter<'_> {
    /// Converts a word, and notes in `command` whatever its expansion runs.
    pub(super) fn word(&mut self, source: &ast::Word, command: &mut Command) -> Word {
        let mut word = Word {
            span: self.span(source.span),
            parts: Vec::new(),
        };
        self.parts(&source.parts, false, &mut word, command);
        word
    }

    fn parts(
        &mut self,
        parts: &[ast::WordPartNode],
        quoted: bool,
        word: &mut Word,
        command: &mut Command,
    ) {
        for part in parts {
            let text = self.slice(part.span);
            match &part.kind {
                ast::WordPart::Literal(_) if quoted => {
                    let fixed = Mapped::new(text, 0).unescaped(escapable_in_quotes);
                    word.push(Part::Text(fixed.text));
                }
                ast::WordPart::Literal(_) => push_unquoted(text, word),
                ast::WordPart::SingleQuoted {
                    dollar: false,
                    value,
                } => {
                    let text = value.slice(self.text);
                    let dollar = text.find('$').filter(|_| self.expanded);
                    word.push(Part::Text(text[..dollar.unwrap_or(text.len())].to_owned()));
                    word.parts.extend(dollar.map(|_| Part::UNKNOWN));
                }
                ast::WordPart::DoubleQuoted { parts, .. } => self.parts(parts, true, word, command),
                ast::WordPart::Variable(name) => {
                    word.push(Part::Variable(name.as_str().to_owned()))
                }
                ast::WordPart::CommandSubstitution { body, .. }
                | ast::WordPart::ProcessSubstitution { body, .. } => {
                    let unordered = matches!(part.kind, ast::WordPart::ProcessSubstitution { .. });
                    // The parser misses what is in nested backticks.
                    command.hides_commands |= text.contains("\\`");
                    word.push(Part::unknown(Form::Output(command.substitutions.len())));
                    command.substitutions.push(Substitution {
                        body: self.sequence(body),
                        unordered,
                    });
                }
                _ => {
                    command.hides_commands |= runs_commands(text);
                    word.push(parameter(text));
                }
            }
        }
    }
}

/// `${name}`, `${name:-default}` and the like.
fn parameter(text: &str) -> Part {
    let Some(inside) = text
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'))
    else {
        // `$(( $? + 1 ))` reads the status as much as `$?` does.
        let variable = text.contains("$?").then(|| "?".to_owned());
        return Part::Unknown {
            variable,
            required: false,
            form: Form::Opaque,
        };
    };
    match split_name(inside) {
        ("", "?" | "@" | "*") => Part::Variable(inside.to_owned()),
        ("", _) => Part::UNKNOWN,
        (name, "") => Part::Variable(name.to_owned()),
        (name, operation) => Part::Unknown {
            variable: Some(name.to_owned()),
            required: operation.trim_start_matches(':').starts_with('?'),
            form: Form::Operation(operation.to_owned()),
        },
    }
}

/// Globs, braces and `~` stand for text that the script does not give.
fn push_unquoted(text: &str, word: &mut Word) {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        let mut ahead = text[at..].bytes().take(MAX_GROUP_BYTES);
        let mut closes = |closer| ahead.position(|byte| byte == closer).filter(|&at| at > 1);
        let group = match character {
            '\\' => {
                let escaped = characters.next().map_or('\\', |(_, escaped)| escaped);
                // A backslash and a line break leave nothing.
                word.push(Part::Text(escaped.to_string().replace('\n', "")));
                continue;
            }
            '*' | '?' => Some(0),
            '~' if at == 0 || text[..at].ends_with(['=', ':']) => Some(0),
            '[' => closes(b']'),
            '{' => closes(b'}').filter(|&length| text[at..at + length].contains([',', '.'])),
            _ => None,
        };
        match (group, word.parts.last_mut()) {
            (Some(length), _) => {
                text[at + 1..=at + length]
                    .chars()
                    .for_each(|_| _ = characters.next());
                word.push(Part::unknown(match character {
                    '*' | '?' | '[' => Form::Glob(text[at..=at + length].to_owned()),
                    _ => Form::Opaque,
                }));
            }
            (None, Some(Part::Text(fixed))) => fixed.push(character),
            (None, _) => word.push(Part::Text(character.into())),
        }
    }
}
