//! Reads one line of output: whose wording it has, and what it says of how they are doing.

use std::cmp::Reverse;
use std::rc::Rc;

use memchr::memmem::Finder;
use rustc_hash::FxHashMap;

use super::names::{ArgumentNames, NameId};
use crate::blame::command_model::{CommandModel, Setting};
use crate::shell::xtrace::TraceLine;
use crate::text::{Pattern, sounds_like_error, speaker, tidy};
use crate::tools::{OutputPatterns, Tool};

const MAX_BYTES_READ: usize = 1000;

/// What a line says of the command that printed it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LineKind {
    Plain,
    Progress,
    /// It sounds like an error.
    Complaint,
    /// The command has succeeded.
    Done,
    /// It is one of the errors that the tool ends on.
    Fatal,
}

/// How a line points at a command, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Attribution {
    /// It is the wording of a tool that the command runs.
    Child,
    /// It is the tool's own wording, or starts with its name.
    Own,
    /// It is the wording of the tool when it is called in just this way.
    Variant,
    /// The script spells it out.
    Printed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attributed {
    pub model: usize,
    pub attribution: Attribution,
    pub kind: LineKind,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct LineClass {
    pub is_error: bool,
    /// The strongest for each command model, in their order.
    pub attributions: Vec<Attributed>,
    /// It is the wording of a tool that the script uses, whether or not any call of it fits.
    pub is_known: bool,
    /// It looks like a record of `set -x`, though the step did not write it.
    pub is_trace: bool,
    pub names: Vec<NameId>,
    /// The command models in whose words it is, but about an argument that they do not have.
    pub disowned: Vec<usize>,
}

/// The command models that a clue points at.
type Owners = Rc<[(usize, Attribution)]>;

struct Clue<'a> {
    pattern: &'a Pattern,
    kind: LineKind,
    owners: Owners,
    /// The pattern's first `*` is one of the call's arguments.
    names_argument: bool,
}

pub struct LineClassifier<'a> {
    models: &'a [CommandModel],
    /// Clues that start with fixed text, by its first byte.
    anchored: Vec<Vec<Clue<'a>>>,
    unanchored: Vec<(Finder<'a>, Clue<'a>)>,
    /// By the name that starts a line: `cp` in `cp: cannot stat`.
    speakers: FxHashMap<&'a str, Vec<(usize, Attribution)>>,
    pub names: ArgumentNames,
}

impl<'a> LineClassifier<'a> {
    pub fn new(models: &'a [CommandModel]) -> Self {
        let mut classifier = Self {
            models,
            anchored: (0..256).map(|_| Vec::new()).collect(),
            unanchored: Vec::new(),
            speakers: FxHashMap::default(),
            names: ArgumentNames::new(models),
        };
        let mut tools: Vec<&Rc<Tool>> = Vec::new();
        for (index, model) in models.iter().enumerate() {
            let (profile, children) = (&model.profile, &model.profile.children);
            let own_tools = profile.patterns.iter().map(|block| &block.tool);
            for tool in own_tools.clone().chain(children) {
                if !tools.iter().any(|known| Rc::ptr_eq(known, tool)) {
                    tools.push(tool);
                }
            }
            let own = profile.programs.iter().map(|name| (name, Attribution::Own));
            let related = own_tools.take(1).chain(children);
            let related = related.flat_map(|tool| &tool.programs);
            for (name, attribution) in own.chain(related.map(|name| (name, Attribution::Child))) {
                let owners = classifier.speakers.entry(name).or_default();
                owners.push((index, attribution));
            }
            let owners: Owners = Rc::new([(index, Attribution::Printed)]);
            classifier.add(&model.prints, LineKind::Done, false, &owners);
        }
        for tool in tools {
            classifier.add_tool(tool, models);
        }
        classifier
    }

    fn add_tool(&mut self, tool: &'a Rc<Tool>, models: &[CommandModel]) {
        for block in [None].into_iter().chain((0..tool.when.len()).map(Some)) {
            let entry = block.map_or(&**tool, |index| &tool.when[index]);
            let lists = [
                (&entry.progress, LineKind::Progress, false),
                (&entry.done, LineKind::Done, false),
                (&entry.errors, LineKind::Fatal, false),
                (&entry.argument_errors, LineKind::Fatal, true),
            ];
            if lists.iter().all(|(patterns, ..)| patterns.is_empty())
                && entry.first_call_errors.is_empty()
            {
                continue;
            }
            let patterns = OutputPatterns {
                tool: Rc::clone(tool),
                block,
            };
            let attribution = |CommandModel { profile, .. }: &CommandModel| {
                let is_child = || profile.children.iter().any(|child| Rc::ptr_eq(child, tool));
                match profile.patterns.contains(&patterns) {
                    true if block.is_some() => Some(Attribution::Variant),
                    true => Some(Attribution::Own),
                    false => is_child().then_some(Attribution::Child),
                }
            };
            let owners = models.iter().enumerate();
            let owners = owners.filter_map(|(index, model)| Some((index, attribution(model)?)));
            let owners: Owners = owners.collect();
            for (patterns, kind, names_argument) in lists {
                self.add(patterns, kind, names_argument, &owners);
            }
            self.add(
                &entry.first_call_errors,
                LineKind::Fatal,
                false,
                &up_to_first_call(&owners, models),
            );
        }
    }

    fn add(
        &mut self,
        patterns: &'a [Pattern],
        kind: LineKind,
        names_argument: bool,
        owners: &Owners,
    ) {
        for pattern in patterns {
            let clue = Clue {
                pattern,
                kind,
                owners: Rc::clone(owners),
                names_argument,
            };
            match pattern.head().bytes().next() {
                Some(first) => self.anchored[usize::from(first)].push(clue),
                None => self
                    .unanchored
                    .push((Finder::new(pattern.longest_literal()), clue)),
            }
        }
    }

    fn clues(&self, line: &str) -> impl Iterator<Item = &Clue<'a>> {
        let first = line.bytes().next().into_iter();
        let anchored = first.flat_map(|first| &self.anchored[usize::from(first)]);
        let unanchored = self.unanchored.iter();
        let found =
            unanchored.filter_map(|(finder, clue)| finder.find(line.as_bytes()).and(Some(clue)));
        anchored
            .chain(found)
            .filter(|clue| clue.pattern.matches(line))
    }

    pub fn classify(&self, line: &str) -> LineClass {
        // A tool that calls itself indents what the inner call prints.
        let is_nested = line.starts_with("    ");
        // npm's `+ left-pad@1.3.0` is no record.
        let program = TraceLine::parse(line).and_then(|record| record.command.split(' ').next());
        let is_trace = program.is_some_and(|program| !program.is_empty() && !program.contains('@'));
        let line = tidy(&line[..line.floor_char_boundary(MAX_BYTES_READ)]);
        let mut class = LineClass {
            is_error: sounds_like_error(&line),
            is_trace,
            names: self.names.in_line(&line),
            ..LineClass::default()
        };
        for clue in self.clues(&line) {
            class.is_known = true;
            class.is_error |= clue.kind == LineKind::Fatal;
            let mut named = None;
            if clue.names_argument {
                clue.pattern
                    .captures(&line, |text| _ = named.get_or_insert(text));
            }
            for &(model, attribution) in clue.owners.iter() {
                let is_anothers = named.is_some_and(|name| !self.models[model].may_be_given(name));
                if is_anothers && attribution != Attribution::Child {
                    class.disowned.push(model);
                    continue;
                }
                // A child's end, good or bad, is not yet its parent's.
                let kind = match (attribution, clue.kind) {
                    (Attribution::Child, LineKind::Fatal) => LineKind::Complaint,
                    (Attribution::Child, _) => LineKind::Progress,
                    (Attribution::Printed, kind) => kind,
                    (_, LineKind::Done) if is_nested => LineKind::Progress,
                    (_, kind) => kind,
                };
                class.attribute(model, attribution, kind);
            }
        }
        let speakers = speaker(&line).and_then(|name| self.speakers.get(name));
        for &(model, attribution) in speakers.into_iter().flatten() {
            class.is_known = true;
            class.attribute(model, attribution, class.unmarked_kind());
        }
        class.keep_strongest();
        class
    }
}

/// A call that follows one which surely ran keeps only a child's weak claim to the line.
fn up_to_first_call(owners: &Owners, models: &[CommandModel]) -> Owners {
    let surely_runs = |&(model, attribution): &(usize, Attribution)| {
        let Setting {
            branches,
            decides_branch,
            ..
        } = models[model].setting;
        attribution != Attribution::Child && branches == 0 && !decides_branch
    };
    let first = owners.iter().position(surely_runs).unwrap_or(owners.len());
    let weakened = |(at, &(model, own))| (model, if at > first { Attribution::Child } else { own });
    owners.iter().enumerate().map(weakened).collect()
}

impl LineClass {
    pub fn of(&self, model: usize) -> Option<Attributed> {
        let found = self
            .attributions
            .binary_search_by_key(&model, |to| to.model);
        found.ok().map(|index| self.attributions[index])
    }

    /// Its kind where no tool's entry gives one.
    pub fn unmarked_kind(&self) -> LineKind {
        match self.is_error {
            true => LineKind::Complaint,
            false => LineKind::Plain,
        }
    }

    fn attribute(&mut self, model: usize, attribution: Attribution, kind: LineKind) {
        self.attributions.push(Attributed {
            model,
            attribution,
            kind,
        });
    }

    fn keep_strongest(&mut self) {
        self.attributions
            .sort_unstable_by_key(|to| (to.model, Reverse((to.attribution, to.kind))));
        self.attributions.dedup_by(|weaker, best| {
            let is_same_command = weaker.model == best.model;
            let refines =
                (best.attribution, weaker.attribution) == (Attribution::Variant, Attribution::Own);
            if is_same_command && refines {
                best.kind = best.kind.max(weaker.kind);
            }
            is_same_command
        });
    }
}
