//! Finds a tool's entry: a project's own, or else one that is compiled in.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::tool::{CauseEntry, Tool, ToolFile};
use crate::grammar::{CAUSE_KINDS, PROGRAMS, TOOLS};
use crate::text::unversioned;

#[derive(Debug, Default)]
pub struct Knowledge {
    project: Vec<Rc<Tool>>,
    causes: Vec<CauseEntry>,
}

thread_local! {
    /// The built-in entries that have been asked for.
    static PARSED: RefCell<FxHashMap<&'static str, Rc<Tool>>> = RefCell::default();
}

impl Knowledge {
    /// The project's entries win over built-in ones with the same id or program.
    pub fn with_project(file: &str) -> Result<Self, toml::de::Error> {
        let ToolFile {
            tool: tools,
            cause: causes,
        } = toml::from_str(file)?;
        if let Some(tool) = tools.iter().find(|tool| tool.id.is_empty()) {
            let message = format!("the tool for [{}] has no `id`", tool.programs.join(", "));
            return Err(serde::de::Error::custom(message));
        }
        if let Some(cause) = causes.iter().find(|it| !CAUSE_KINDS.contains(&&*it.kind)) {
            return Err(serde::de::Error::unknown_variant(&cause.kind, CAUSE_KINDS));
        }
        Ok(Self {
            causes,
            project: tools.into_iter().map(Rc::new).collect(),
        })
    }

    /// The project's own rules for causes.
    pub fn causes(&self) -> &[CauseEntry] {
        &self.causes
    }

    pub(super) fn by_id(&self, id: &str) -> Option<Rc<Tool>> {
        if let Some(tool) = self.project.iter().find(|tool| tool.id == id) {
            return Some(Rc::clone(tool));
        }
        let (id, json) = look_up(TOOLS, id)?;
        let parse =
            || Rc::new(serde_json::from_str(json).expect("a test parses every built-in tool"));
        PARSED.with_borrow_mut(|parsed| Some(Rc::clone(parsed.entry(id).or_insert_with(parse))))
    }

    pub(super) fn by_program(&self, program: &str) -> Option<Rc<Tool>> {
        [program, unversioned(program)]
            .into_iter()
            .find_map(|name| {
                let lists_it = |tool: &&Rc<Tool>| tool.programs.iter().any(|listed| listed == name);
                let own = self.project.iter().find(lists_it).cloned();
                own.or_else(|| self.by_id(look_up(PROGRAMS, name)?.1))
            })
    }
}

fn look_up<'a>(table: &[(&'a str, &'a str)], key: &str) -> Option<(&'a str, &'a str)> {
    let index = table.binary_search_by_key(&key, |&(key, _)| key).ok()?;
    Some(table[index])
}
