//! Fills in the variables whose values the script or the build gives. The values weigh candidates and
//! lead to script files, so they are tracked in written order and need not be exact.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::model::Expansion;
use crate::script::{Call, Script};
use crate::shell::syntax::{Assignment, Command, Form, Kind, Node, Operator, Part, Word};
use crate::shell::{Builtin, references};
use crate::text::{UNKNOWN, base_name, folder_of, resolved};

const MAX_VALUE_BYTES: usize = 4096;
const MAX_ALTERNATIVES: usize = 8;

#[derive(Debug, Clone)]
enum Value {
    Exact(String),
    OneOf(Vec<String>),
}

#[derive(Clone)]
pub struct Environment<'a> {
    script: &'a Script,
    values: Rc<FxHashMap<String, Value>>,
    /// From `$1` on, where they are known.
    parameters: Option<Rc<[String]>>,
    /// What `pushd` has left, for `popd`.
    folders: Vec<String>,
}

impl<'a> Environment<'a> {
    pub fn new(script: &'a Script) -> Self {
        let known = script.variables.iter().filter(|(_, it)| !it.contains('$'));
        let values = known.map(|(name, value)| (name.clone(), Value::Exact(value.clone())));
        Self {
            script,
            values: Rc::new(values.collect()),
            parameters: None,
            folders: Vec::new(),
        }
    }

    pub fn expand(&self, command: &Command) -> Expansion {
        let mut expansion = Expansion::default();
        for word in &command.words {
            let text = self.word(word, command, &mut expansion.alternatives);
            match word.parts.as_slice() {
                [Part::Variable(_)] => expansion
                    .words
                    .extend(text.split_whitespace().map(str::to_owned)),
                _ => expansion.words.push(text),
            }
        }
        expansion.files = command
            .files()
            .map(|file| self.word(file, command, &mut expansion.alternatives))
            .collect();
        expansion
    }

    pub fn call(&self, words: Vec<String>) -> Call {
        Call {
            words,
            folder: self.text("PWD"),
            search_path: self.text("PATH"),
        }
    }

    /// What a command's first word can come to, if that word expands.
    pub fn possible_programs(&self, command: &Command) -> BTreeSet<String> {
        let first = command
            .words
            .first()
            .filter(|word| command.kind == Kind::Simple && word.literal().is_none());
        let Some(first) = first else {
            return BTreeSet::new();
        };
        let mut values = self.parameters.as_deref().unwrap_or_default().to_vec();
        let text = self.word(first, command, &mut values);
        let values = values.iter().chain([&text]);
        values
            .filter_map(|value| Some(value.split(' ').next()?.to_owned()))
            .collect()
    }

    fn word(&self, word: &Word, command: &Command, alternatives: &mut Vec<String>) -> String {
        let mut text = String::new();
        for part in &word.parts {
            let value = match part {
                Part::Text(fixed) => Some(Value::Exact(fixed.clone())),
                _ if text.len() >= MAX_VALUE_BYTES => None,
                _ => self.part(part, command),
            };
            match value {
                Some(Value::Exact(value)) => text.push_str(&value),
                Some(Value::OneOf(values)) => {
                    text.push(UNKNOWN);
                    alternatives.extend(values);
                }
                None => text.push(UNKNOWN),
            }
        }
        text
    }

    /// The items of a `for`, with their globs as written. `$(ls a/*)` counts as `a/*`.
    pub fn patterns(&self, command: &Command) -> Vec<String> {
        let pattern = |word: &Word| {
            let parts = word
                .parts
                .iter()
                .map(|part| match (part, self.part(part, command)) {
                    (
                        Part::Text(text)
                        | Part::Unknown {
                            form: Form::Glob(text),
                            ..
                        },
                        _,
                    ) => text.clone(),
                    (_, Some(Value::Exact(value))) => value,
                    _ => UNKNOWN.to_string(),
                });
            parts.collect::<String>()
        };
        let items = command
            .words
            .iter()
            .flat_map(|word| match word.parts.as_slice() {
                [Part::Variable(_)] => pattern(word)
                    .split_whitespace()
                    .map(str::to_owned)
                    .collect(),
                [
                    Part::Unknown {
                        form: Form::Output(index),
                        ..
                    },
                ] => {
                    let first = command.substitutions[*index].body.first_command();
                    let words = first.map(|id| self.patterns(&self.script.syntax[id]));
                    listed(&words.unwrap_or_default()).unwrap_or_else(|| vec![pattern(word)])
                }
                _ => vec![pattern(word)],
            });
        items.collect()
    }

    fn part(&self, part: &Part, command: &Command) -> Option<Value> {
        let value = part.variable().and_then(|name| match name {
            "BASH_SOURCE" => Some(Value::Exact(
                self.script.file(command.span.source)?.path.clone(),
            )),
            _ => self.value(name),
        });
        let Part::Unknown { form, .. } = part else {
            return value;
        };
        match (form, value) {
            (_, several @ Some(Value::OneOf(_))) => several,
            // A guess is worth making only where it can lead to a file.
            _ if self.script.lookups.is_none() => None,
            (Form::Output(index), _) => {
                (self.clone().output(&command.substitutions[*index].body)).map(Value::Exact)
            }
            (Form::Operation(operation), Some(Value::Exact(value))) => {
                operated(&value, operation).map(Value::Exact)
            }
            (Form::Operation(operation), None) => self.default(operation).map(Value::Exact),
            _ => None,
        }
    }

    /// What `${name:-default}` comes to, given its operation, when nothing is known to set `name`.
    fn default(&self, operation: &str) -> Option<String> {
        let default = operation.trim_start_matches(':').strip_prefix(['-', '='])?;
        let pieces = references::pieces(default).map(|piece| match piece.variable {
            Some(name) => self.text(name),
            None if piece.text.contains(['$', '`']) => UNKNOWN.to_string(),
            None => piece.text.replace(['"', '\''], ""),
        });
        Some(pieces.collect()).filter(|default: &String| !default.is_empty())
    }

    /// What `$(...)` prints, for the ways in which a script works out a path.
    fn output(&mut self, node: &Node) -> Option<String> {
        let id = match node {
            Node::Command(id) => *id,
            Node::Sequence(nodes) => return nodes.iter().map(|it| self.output(it)).collect(),
            Node::List(first, rest) => {
                let rest = rest
                    .iter()
                    .filter(|(operator, _)| *operator == Operator::And);
                let taken = [&**first].into_iter().chain(rest.map(|(_, node)| node));
                return taken.map(|it| self.output(it)).collect();
            }
            _ => return None,
        };
        let words = self.expand(&self.script.syntax[id]).words;
        let (program, mut operands) = (words.first(), operands(&words));
        let printed = match (program.map_or("", String::as_str), operands.next()) {
            ("cd" | "pushd" | "popd" | "", _) => {
                self.change_folder(&words);
                String::new()
            }
            ("pwd", _) => self.text("PWD"),
            ("dirname", Some(path)) => folder_of(path).to_owned(),
            ("basename", Some(path)) if operands.next().is_none() => base_name(path).to_owned(),
            ("realpath" | "readlink", Some(path)) => resolved(&self.text("PWD"), path),
            _ => return None,
        };
        (!words.contains(&UNKNOWN.to_string())).then_some(printed)
    }

    fn text(&self, name: &str) -> String {
        match self.value(name) {
            Some(Value::Exact(value)) => value,
            _ => UNKNOWN.to_string(),
        }
    }

    fn value(&self, name: &str) -> Option<Value> {
        match name.parse::<usize>() {
            Ok(position @ 1..) => Some(Value::Exact(
                self.parameters.as_ref()?.get(position - 1)?.clone(),
            )),
            _ if matches!(name, "@" | "*") => {
                Some(Value::Exact(self.parameters.as_ref()?.join(" ")))
            }
            _ => self.values.get(name).cloned(),
        }
    }

    pub fn set(&mut self, name: &str, value: String) {
        Rc::make_mut(&mut self.values).insert(name.to_owned(), Value::Exact(value));
    }

    /// Takes in what a command assigns. In a branch or a loop the old value can also remain.
    pub fn assign(&mut self, command: &Command, uncertain: bool) {
        if let Some(parameters) = self
            .parameters
            .as_mut()
            .filter(|_| command.is(Builtin::Shift))
        {
            let count = command.words.get(1).map_or(Some(1), Word::number);
            *parameters = parameters[(count.unwrap_or(0) as usize).min(parameters.len())..].into();
        }
        if matches!(command.program(), Some("cd" | "pushd" | "popd"))
            && self.script.lookups.is_some()
        {
            self.change_folder(&self.expand(command).words);
        }
        for Assignment { name, value } in command.assigned() {
            let value = self.word(value, command, &mut Vec::new());
            let values = Rc::make_mut(&mut self.values);
            // A longer `PATH` finds all that the shorter one did.
            let value = match values.remove(name).filter(|_| uncertain && name != "PATH") {
                Some(Value::Exact(old)) if old != value => Value::OneOf(vec![old, value]),
                Some(Value::OneOf(old)) => Value::OneOf(
                    old.into_iter()
                        .take(MAX_ALTERNATIVES)
                        .chain([value])
                        .collect(),
                ),
                _ => Value::Exact(value),
            };
            values.insert(name.clone(), value);
        }
    }

    /// `words` are those of `cd`, `pushd` or `popd`.
    fn change_folder(&mut self, words: &[String]) {
        let (here, unknown) = (self.text("PWD"), || UNKNOWN.to_string());
        let there = match (words.first().map(String::as_str), operands(words).next()) {
            (None, _) => return,
            (Some("popd"), _) => self.folders.pop().unwrap_or_else(unknown),
            (_, Some("-")) => self.text("OLDPWD"),
            (program, folder) => {
                self.folders
                    .extend((program == Some("pushd")).then(|| here.clone()));
                folder.map_or_else(unknown, |folder| resolved(&here, folder))
            }
        };
        self.set("OLDPWD", here);
        self.set("PWD", there);
    }

    pub fn iterate(&mut self, header: &Command) {
        let items = self.expand(header).words;
        for variable in &header.assignments {
            Rc::make_mut(&mut self.values)
                .insert(variable.name.clone(), Value::OneOf(items.clone()));
        }
    }

    /// Takes in the `A=1` of `A=1 ./run`.
    pub fn assign_for(&mut self, call: &Command) {
        for Assignment { name, value } in &call.assignments {
            self.set(name, self.word(value, call, &mut Vec::new()));
        }
    }

    /// The arguments of a function call. Unlike [`Self::expand`], it keeps a quoted value whole.
    pub fn arguments(&self, call: &Command) -> Rc<[String]> {
        let words = call.words.iter().skip(1);
        words
            .map(|word| self.word(word, call, &mut Vec::new()))
            .collect()
    }

    /// Returns those to put back afterwards.
    pub fn replace_parameters(&mut self, new: Option<Rc<[String]>>) -> Option<Rc<[String]>> {
        std::mem::replace(&mut self.parameters, new)
    }
}

fn operands(words: &[String]) -> impl Iterator<Item = &str> {
    let arguments = words.iter().skip(1).map(String::as_str);
    arguments.filter(|word| !word.starts_with('-') || *word == "-")
}

/// The patterns whose matches `ls` or `find` prints.
fn listed(words: &[String]) -> Option<Vec<String>> {
    match words.first()?.as_str() {
        "ls" => Some(operands(words).map(str::to_owned).collect())
            .filter(|it: &Vec<String>| it.iter().all(|it| it.contains('*'))),
        "find" => {
            let name = words.iter().skip_while(|word| *word != "-name").nth(1)?;
            Some(vec![format!("{}/{name}", words.get(1)?)])
        }
        _ => None,
    }
}

/// A known value after what follows its name in `${...}`.
fn operated(value: &str, operation: &str) -> Option<String> {
    let result = match operation.trim_start_matches("[0]") {
        "%/*" => value.rsplit_once('/').map_or(value, |(folder, _)| folder),
        "##*/" => base_name(value),
        "%/" => value.trim_end_matches('/'),
        "" => value,
        other
            if other.trim_start_matches(':').starts_with(['-', '=', '?']) && !value.is_empty() =>
        {
            value
        }
        _ => return None,
    };
    Some(result.to_owned())
}
