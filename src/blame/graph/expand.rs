//! Fills in the variables whose values the script or the build gives. The values only ever weigh
//! candidates, so they are tracked in written order and need not be exact.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::model::Expansion;
use crate::dockerfile::Variables;
use crate::shell::Builtin;
use crate::shell::syntax::{Assignment, Command, Kind, Part, Word};
use crate::text::UNKNOWN;

const MAX_VALUE_BYTES: usize = 4096;
const MAX_ALTERNATIVES: usize = 8;

#[derive(Debug, Clone)]
enum Value {
    Exact(String),
    OneOf(Vec<String>),
}

pub struct Environment {
    values: FxHashMap<String, Value>,
    parameters: Vec<String>,
}

impl Environment {
    pub fn new(variables: &Variables) -> Self {
        let resolved = variables.iter().filter(|(_, value)| !value.contains('$'));
        Self {
            values: resolved
                .map(|(name, value)| (name.clone(), Value::Exact(value.clone())))
                .collect(),
            parameters: Vec::new(),
        }
    }

    pub fn expand(&self, command: &Command) -> Expansion {
        let mut expansion = Expansion::default();
        for word in &command.words {
            let text = self.word(word, &mut expansion.alternatives);
            match word.parts.as_slice() {
                [Part::Variable(_)] => expansion
                    .words
                    .extend(text.split_whitespace().map(str::to_owned)),
                _ => expansion.words.push(text),
            }
        }
        expansion.files = command
            .files()
            .map(|file| self.word(file, &mut expansion.alternatives))
            .collect();
        expansion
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
        let mut values = self.parameters.get(1..).unwrap_or_default().to_vec();
        let text = self.word(first, &mut values);
        let values = values.iter().chain([&text]);
        values
            .filter_map(|value| Some(value.split(' ').next()?.to_owned()))
            .collect()
    }

    fn word(&self, word: &Word, alternatives: &mut Vec<String>) -> String {
        let mut text = String::new();
        for part in &word.parts {
            let value = part
                .variable()
                .and_then(|name| self.value(name))
                .filter(|_| text.len() < MAX_VALUE_BYTES);
            match (part, value) {
                (Part::Text(fixed), _) => text.push_str(fixed),
                (Part::Variable(_), Some(Value::Exact(value))) => text.push_str(&value),
                (_, value) => {
                    text.push(UNKNOWN);
                    if let Some(Value::OneOf(values)) = value {
                        alternatives.extend(values);
                    }
                }
            }
        }
        text
    }

    fn value(&self, name: &str) -> Option<Value> {
        match name.parse::<usize>() {
            Ok(position) => self.parameters.get(position).cloned().map(Value::Exact),
            Err(_) if matches!(name, "@" | "*") => {
                Some(Value::Exact(self.parameters.get(1..)?.join(" ")))
            }
            Err(_) => self.values.get(name).cloned(),
        }
    }

    /// Takes in what a command assigns. In a branch or a loop the old value can also remain.
    pub fn assign(&mut self, command: &Command, uncertain: bool) {
        if command.is(Builtin::Shift) && !self.parameters.is_empty() {
            let count = command
                .words
                .get(1)
                .map_or(Some(1), Word::number)
                .unwrap_or(0);
            self.parameters
                .drain(1..=(count as usize).min(self.parameters.len() - 1));
        }
        for Assignment { name, value } in command.assigned() {
            let (name, value) = (name.clone(), self.word(value, &mut Vec::new()));
            let value = match self.values.remove(&name).filter(|_| uncertain) {
                Some(Value::Exact(old)) if old != value => Value::OneOf(vec![old, value]),
                Some(Value::OneOf(old)) => Value::OneOf(
                    old.into_iter()
                        .take(MAX_ALTERNATIVES)
                        .chain([value])
                        .collect(),
                ),
                _ => Value::Exact(value),
            };
            self.values.insert(name, value);
        }
    }

    pub fn iterate(&mut self, header: &Command) {
        let items = self.expand(header).words;
        for variable in &header.assignments {
            self.values
                .insert(variable.name.clone(), Value::OneOf(items.clone()));
        }
    }

    /// Returns the parameters to put back afterwards.
    pub fn enter_function(&mut self, call: &Command) -> Vec<String> {
        let parameters = call
            .words
            .iter()
            .map(|word| self.word(word, &mut Vec::new()))
            .collect();
        std::mem::replace(&mut self.parameters, parameters)
    }

    pub fn leave_function(&mut self, parameters: Vec<String>) {
        self.parameters = parameters;
    }
}
