//! What to expect of one call, given its words.

use std::rc::Rc;

use super::knowledge::Knowledge;
use super::tool::{Role, Runs, Share, Talks, Tool};
use crate::grammar::lists::shell::{ASKS_FOR_VERSION, BUILD_SCRIPT_WORDS};
use crate::grammar::weights::blame::{tool, unknown_program};
use crate::text::{UNKNOWN, base_name};

const MAX_WRAPPERS: usize = 6;

#[derive(Debug, Clone, Default)]
pub struct Profile {
    /// `apt-get install`.
    pub name: String,
    /// What comes before `name` in a wrapped call: `sudo `, `python3 -m `.
    pub wrappers: String,
    /// The base names of its wrappers and, last, of the program itself.
    pub programs: Vec<String>,
    /// The index of the program among the words.
    pub program_at: usize,
    pub tool: Option<Rc<Tool>>,
    pub risk: f64,
    pub missing: f64,
    /// Each code's share of its failures. The rest go to any other code.
    pub exit_codes: Vec<(i32, f64)>,
    pub talks: Talks,
    pub fails_silently: f64,
    /// The share of its failures that print one of its known errors.
    pub errors_cover: f64,
    pub role: Option<Role>,
    /// It runs scripts or programs that nobody has described, so it can print anything.
    pub runs_anything: bool,
    /// It is named like a script, whose job is to call other tools.
    pub is_script: bool,
    pub patterns: Vec<OutputPatterns>,
    /// The tools whose output appears in its own.
    pub children: Vec<Rc<Tool>>,
    /// Why this call is riskier or safer than the tool's usual one.
    pub reasons: Vec<String>,
}

/// The line patterns of a tool, or of one of its `when` blocks.
#[derive(Debug, Clone)]
pub struct OutputPatterns {
    pub tool: Rc<Tool>,
    pub block: Option<usize>,
}

impl OutputPatterns {
    pub fn entry(&self) -> &Tool {
        self.block
            .map_or(&self.tool, |index| &self.tool.when[index])
    }
}

impl PartialEq for OutputPatterns {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.tool, &other.tool) && self.block == other.block
    }
}

impl Knowledge {
    /// `words` have [`UNKNOWN`] where the shell fills something in. `context` is the script and the
    /// names of its base images.
    pub fn profile(&self, words: &[String], context: &str) -> Profile {
        self.profile_within(words, context, MAX_WRAPPERS)
    }

    fn profile_within(&self, words: &[String], context: &str, wrappers: usize) -> Profile {
        let path = words.first().map_or("", String::as_str);
        let arguments = words.get(1..).unwrap_or_default();
        let mut profile = Profile::unknown(path);
        let only_asks =
            matches!(arguments, [question] if ASKS_FOR_VERSION.contains(&question.as_str()));
        if only_asks {
            (profile.risk, profile.talks) = (unknown_program::QUESTION_RISK, Talks::Always);
        }
        // A project's `./test` is not the system's, but its `./configure` is like any other.
        let is_local = path.starts_with('.') && path.contains('/');
        let missing = |tool: &Tool| tool.missing.map(|Share(share)| share);
        let is_system_tool =
            |tool: &Tool| missing(tool).is_some_and(|it| it < tool::SYSTEM_MISSING);
        let known = self.by_program(base_name(path));
        let Some(tool) = known.filter(|tool| !(is_local && is_system_tool(tool))) else {
            return profile;
        };
        let verb_at = tool.operand(arguments, 0);
        let verb = arguments.get(verb_at).map_or("", String::as_str);
        let blocks = (0..tool.when.len())
            .filter(|&index| tool.when[index].applies(verb, arguments, context));
        profile.runs_anything = false;
        profile.missing = missing(&tool).unwrap_or(tool::MISSING);
        let mut inner_at = None;
        for block in std::iter::once(None).chain(blocks.map(Some)) {
            let patterns = OutputPatterns {
                tool: Rc::clone(&tool),
                block,
            };
            let entry = patterns.entry();
            profile.apply(entry);
            self.add_children(entry, &mut profile.children);
            inner_at = tool.wrapped_at(entry, arguments).or(inner_at);
            profile.patterns.push(patterns);
        }
        if !verb.is_empty() && tool.when.iter().any(|block| block.has_verb(verb)) {
            profile.name = format!("{} {verb}", profile.name);
        }
        profile.tool = Some(tool);

        let inner_at =
            inner_at.and_then(|at| (at..arguments.len()).find(|&at| !arguments[at].contains('=')));
        let Some(at) = inner_at.filter(|_| wrappers > 0) else {
            return profile;
        };
        let inner = self.profile_within(&arguments[at..], context, wrappers - 1);
        profile.wrapping(inner, at + 1)
    }

    fn add_children(&self, entry: &Tool, children: &mut Vec<Rc<Tool>>) {
        for child in entry.children().iter().filter_map(|id| self.by_id(id)) {
            if !children.iter().any(|known| Rc::ptr_eq(known, &child)) {
                children.push(Rc::clone(&child));
                self.add_children(&child, children);
            }
        }
    }
}

impl Profile {
    fn unknown(path: &str) -> Self {
        let program = base_name(path).replace(UNKNOWN, "…");
        let is_script = path.starts_with('.') || path.ends_with(".sh") || path.ends_with(".py");
        let builds = BUILD_SCRIPT_WORDS.iter().any(|job| program.contains(job));
        let shows_path = path.starts_with("./") && !path.contains(UNKNOWN);
        Self {
            name: if shows_path { path } else { &program }.to_owned(),
            programs: vec![program],
            risk: match is_script {
                true if builds => unknown_program::BUILD_SCRIPT_RISK,
                true if path.contains('/') => unknown_program::SCRIPT_RISK,
                _ => unknown_program::RISK,
            },
            missing: unknown_program::MISSING,
            fails_silently: unknown_program::FAILS_SILENTLY,
            runs_anything: true,
            is_script,
            ..Self::default()
        }
    }

    fn apply(&mut self, entry: &Tool) {
        let given_or = |share: Option<Share>, usual| share.map_or(usual, |Share(share)| share);
        let risk = given_or(entry.risk, self.risk) * entry.risk_times.unwrap_or(1.0);
        self.risk = risk.clamp(tool::LEAST_RISK, tool::MOST_RISK);
        if let Some(codes) = &entry.exit_codes {
            self.exit_codes = Vec::from_iter(codes.iter().map(|(code, share)| (code.0, share.0)));
        }
        self.talks = entry.talks.unwrap_or(self.talks);
        self.fails_silently = given_or(entry.fails_silently, self.fails_silently);
        if !entry.errors.is_empty() {
            self.errors_cover = self.errors_cover.max(tool::ERRORS_COVER);
        }
        self.errors_cover = given_or(entry.errors_cover, self.errors_cover);
        self.role = entry.role.or(self.role);
        self.runs_anything |= matches!(entry.runs, Some(Runs::Anything));
        self.reasons.extend(entry.why.clone());
    }

    fn wrapping(mut self, mut inner: Self, at: usize) -> Self {
        // `xargs` and `timeout` answer for the command with codes of their own.
        self.exit_codes.retain(|&(code, _)| code > 2);
        let own_share: f64 = self.exit_codes.iter().map(|(_, share)| share).sum();
        for (_, share) in &mut inner.exit_codes {
            *share *= 1.0 - own_share.min(tool::WRAPPER_CODES);
        }
        inner.exit_codes.extend(self.exit_codes);
        let option = (self.patterns.iter()).find_map(|block| block.entry().wraps_after.as_ref());
        let option = option.map_or(String::new(), |option| format!("{option} "));
        inner.wrappers = format!("{} {option}{}", self.name, inner.wrappers);
        inner.programs.splice(0..0, self.programs);
        inner.program_at += at;
        inner.missing += self.missing;
        inner.patterns.extend(self.patterns);
        inner
    }
}
