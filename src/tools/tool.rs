//! One entry of a tool file. `grammar/tools/README.md` describes the keys.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::text::Pattern;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolFile {
    #[serde(default)]
    pub tool: Vec<Tool>,
    #[serde(default)]
    pub cause: Vec<CauseEntry>,
}

/// A project's own rule. `grammar/causes/README.md` describes the keys.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CauseEntry {
    pub kind: String,
    pub lines: Vec<String>,
    pub summary: String,
    pub subject: Option<String>,
    #[serde(default)]
    pub advice: String,
}

/// A tool, or one of its `when` blocks: they share most keys.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    pub id: String,
    pub programs: Vec<String>,
    pub value_options: Vec<String>,
    pub missing: Option<Share>,
    pub when: Vec<Tool>,
    pub hint: Vec<Hint>,

    pub verb: Vec<String>,
    pub args: Vec<Pattern>,
    pub unless: Vec<Pattern>,
    pub context: Vec<Pattern>,
    pub risk_times: Option<f64>,
    pub why: Option<String>,

    pub risk: Option<Share>,
    pub exit_codes: Option<BTreeMap<ExitCode, Share>>,
    pub talks: Option<Talks>,
    pub fails_silently: Option<Share>,
    pub errors_cover: Option<Share>,
    pub progress: Vec<Pattern>,
    pub done: Vec<Pattern>,
    pub errors: Vec<Pattern>,
    pub argument_errors: Vec<Pattern>,
    pub first_call_errors: Vec<Pattern>,
    pub runs: Option<Runs>,
    pub reads: Vec<Pattern>,
    pub builds: Vec<Pattern>,
    pub role: Option<Role>,
    pub wraps: Option<usize>,
    pub wraps_after: Option<String>,
}

/// A number from 0 to 1.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Share(pub f64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ExitCode(pub i32);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Talks {
    Always,
    #[default]
    Sometimes,
    Never,
}

#[derive(Debug, Deserialize)]
#[serde(expecting = "\"*\" or a list of tool ids")]
pub enum Runs {
    #[serde(rename = "*")]
    Anything,
    #[serde(untagged)]
    Tools(Vec<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Download,
    UncheckedDownload,
    ReadDownload,
    Install,
    UpdateIndex,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hint {
    pub output: Vec<Pattern>,
    pub text: String,
}

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        let share = (0.0..=1.0).contains(&value).then_some(Self(value));
        share.ok_or("expected a number from 0 to 1")
    }
}

impl TryFrom<String> for ExitCode {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        code.parse().map(Self).map_err(|_| "expected an exit code")
    }
}

impl Tool {
    /// The index of the first word from `start` on that is not an option or an option's value.
    pub fn operand(&self, arguments: &[String], mut start: usize) -> usize {
        let is_option = |word: &&String| word.starts_with(['-', '+']) && word.len() > 1;
        while let Some(word) = arguments.get(start).filter(is_option) {
            start += 1 + usize::from(self.value_options.contains(word));
        }
        start
    }

    /// Where the command starts that this tool, or one of its `when` blocks, is given to run.
    pub fn wrapped_at(&self, entry: &Self, arguments: &[String]) -> Option<usize> {
        let after_verb = (!entry.verb.is_empty()).then(|| self.operand(arguments, 0) + 1);
        let after_operands = entry.wraps.map(|skipped| {
            let first = self.operand(arguments, after_verb.unwrap_or(0));
            (0..skipped).fold(first, |at, _| self.operand(arguments, at + 1))
        });
        let option = entry.wraps_after.as_ref();
        let after_option =
            option.and_then(|option| arguments.iter().position(|word| word == option));
        after_option.map(|at| at + 1).or(after_operands)
    }

    /// For a `when` block.
    pub fn applies(&self, verb: &str, arguments: &[String], context: &str) -> bool {
        let is_given = |pattern: &Pattern| {
            (arguments.iter()).any(|word| pattern.matches(word) || in_cluster(pattern, word))
        };
        let is_in_context = |pattern: &Pattern| {
            context.contains(pattern.longest_literal())
                && context.lines().any(|line| pattern.matches(line))
        };
        (self.verb.is_empty() || self.has_verb(verb))
            && (self.args.is_empty() || self.args.iter().any(is_given))
            && !self.unless.iter().any(is_given)
            && (self.context.is_empty() || self.context.iter().any(is_in_context))
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        self.verb.iter().any(|known| known == verb)
    }

    pub fn children(&self) -> &[String] {
        match &self.runs {
            Some(Runs::Tools(ids)) => ids,
            _ => &[],
        }
    }
}

/// `-s` is in `-fsSL` and `-O` in `-qO-`, but `-E` is not in `-DUSE_X=1`.
fn in_cluster(pattern: &Pattern, argument: &str) -> bool {
    let options = (pattern.head().strip_prefix('-')).zip(argument.strip_prefix('-'));
    options.is_some_and(|(letter, rest)| {
        let mut cluster = rest.bytes().take_while(u8::is_ascii_alphabetic);
        pattern.is_literal()
            && !rest.contains(['=', '_'])
            && cluster.any(|own| letter.as_bytes() == [own])
    })
}
