//! The values that `ARG` and `ENV` give, by BuildKit's rules.

use rustc_hash::FxHashMap;

use super::keyword::Keyword;
use super::parse::Instruction;
use super::variables::{Variables, substitute_with};
use crate::shell::references;

/// One variable of an `ARG` or `ENV`.
pub struct Declaration {
    pub name: String,
    /// What follows the `=`, less quotes.
    pub written: Option<String>,
    /// With build arguments and other variables filled in.
    pub value: Option<String>,
    pub keyword: Keyword,
    pub line: u32,
    pub stage: Option<usize>,
}

impl Declaration {
    /// The variables that it is made from.
    pub fn uses(&self) -> impl Iterator<Item = &str> {
        references::names(self.written.as_deref().unwrap_or_default())
    }
}

#[derive(Default)]
pub struct Scope<'a> {
    given: FxHashMap<&'a str, &'a str>,
    pub globals: Variables,
    pub declarations: Vec<Declaration>,
    /// The declarations that are in effect, in order, and the same by name.
    in_effect: Vec<usize>,
    arguments: FxHashMap<String, Vec<usize>>,
    environment: FxHashMap<String, Vec<usize>>,
}

impl<'a> Scope<'a> {
    pub fn new(preamble: &[Instruction], arguments: &'a [(String, String)]) -> Self {
        let mut scope = Self::default();
        let given = arguments.iter().map(|(name, value)| (&**name, &**value));
        scope.given.extend(given);
        scope.declare(preamble);
        scope.globals = scope.visible(None);
        scope
    }

    pub fn declare(&mut self, instructions: &[Instruction]) {
        for instruction in instructions {
            let (keyword, stage) = (instruction.keyword, instruction.stage);
            // In `ENV a=2 b=$a`, `b` gets the value that `a` had before.
            let first = self.declarations.len();
            for (name, written) in instruction.declarations() {
                let given = self.given.get(&*name).filter(|_| keyword == Keyword::Arg);
                let value = match (given, &written) {
                    (Some(&given), _) => Some(given.to_owned()),
                    (None, Some(text)) => Some(substitute_with(text, |it| self.value(it, stage))),
                    (None, None) => self.globals.get(&name).cloned(),
                };
                self.declarations.push(Declaration {
                    name,
                    written,
                    value,
                    keyword,
                    line: *instruction.lines.start(),
                    stage,
                });
            }
            for id in first..self.declarations.len() {
                if self.declarations[id].value.is_some() {
                    self.in_effect.push(id);
                    self.namesakes(id).push(id);
                }
            }
        }
    }

    pub fn depth(&self) -> usize {
        self.in_effect.len()
    }

    /// Takes back what was declared since the scope had this [depth](Self::depth).
    pub fn rewind(&mut self, depth: usize) {
        for id in self.in_effect.split_off(depth) {
            self.namesakes(id).pop();
        }
    }

    pub fn visible(&self, stage: Option<usize>) -> Variables {
        let names = self.arguments.keys().chain(self.environment.keys());
        let values = names.filter_map(|name| Some((name.clone(), self.value(name, stage)?.into())));
        values.collect()
    }

    /// After `ENV a=1` and `ARG a=2`, `a` is 2 in that stage, and 1 again in those that extend it.
    fn value(&self, name: &str, stage: Option<usize>) -> Option<&str> {
        let [argument, environment] =
            [&self.arguments, &self.environment].map(|ids| ids.get(name)?.last().copied());
        let own = argument.filter(|&id| self.declarations[id].stage == stage);
        let id = own.max(environment).or(argument)?;
        self.declarations[id].value.as_deref()
    }

    fn namesakes(&mut self, id: usize) -> &mut Vec<usize> {
        let by_name = match self.declarations[id].keyword {
            Keyword::Arg => &mut self.arguments,
            _ => &mut self.environment,
        };
        let name = self.declarations[id].name.clone();
        by_name.entry(name).or_default()
    }
}
