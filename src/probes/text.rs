//! The shell code of probes, which means the same to bash, dash and ash.

use super::{Stop, Unprobeable};
use crate::script::Script;
use crate::shell::syntax::CommandId;

/// Starts every name that probes use, and every line that they print.
pub const PREFIX: &str = "__rb";
pub const PIPE_STATUS: &str = "PIPESTATUS";

/// Quoting that some shell takes off before the probed shell reads its script.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    SingleQuotes,
    DoubleQuotes,
    /// One whose name is not quoted.
    Heredoc,
    /// A word with no quotes: `trap cleanup EXIT`.
    Word,
}

impl Layer {
    pub fn expands(self) -> bool {
        matches!(self, Self::DoubleQuotes | Self::Heredoc)
    }
}

/// `layers` are outermost first.
pub fn quoted(text: String, layers: &[Layer]) -> String {
    let escape = |text: String, special: &[char]| {
        special.iter().fold(text, |text, character| {
            text.replace(*character, &format!("\\{character}"))
        })
    };
    layers.iter().rfold(text, |text, layer| match layer {
        Layer::SingleQuotes => text.replace('\'', r"'\''"),
        Layer::DoubleQuotes => escape(text, &['\\', '$', '`', '"']),
        Layer::Heredoc => escape(text, &['\\', '$', '`']),
        Layer::Word => format!("'{}'", text.replace('\'', r"'\''")),
    })
}

pub struct Wording {
    /// New for each build, so that the step is never cached and no program prints it by chance.
    pub mark: String,
    descriptor: char,
    spare: char,
    reads_last_argument: bool,
}

impl Wording {
    pub fn new(script: &Script) -> Result<Self, Unprobeable> {
        let text = script.text();
        let is_used = |digit: &char| {
            [
                format!("{digit}>"),
                format!("{digit}<"),
                format!("&{digit}"),
            ]
            .iter()
            .any(|redirection| text.contains(redirection))
        };
        // dash knows no descriptor above 9.
        let mut free = ('3'..='9').rev().filter(|digit| !is_used(digit));
        let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        Ok(Self {
            mark: format!("{PREFIX}{:08x}", fastrand::u32(..)),
            descriptor: free.next().ok_or(Unprobeable::NoDescriptor)?,
            spare: free.next().ok_or(Unprobeable::NoDescriptor)?,
            reads_last_argument: ["$_", "${_"]
                .iter()
                .any(|start| text.split(start).skip(1).any(|rest| !goes_on(rest))),
        })
    }

    /// What a shell runs before its script. A shell that the script starts inherits the descriptor.
    pub fn prelude(&self, started_by: Option<CommandId>, stop: Option<&Stop>) -> String {
        let Self {
            mark,
            descriptor,
            spare,
            ..
        } = self;
        let inside = started_by.map_or(String::new(), |id| format!("+{}.", id.0));
        let (leave, stopping) = stop.map_or_else(Default::default, Stop::code);
        let mut code = format!(
            "__rb_in={inside}; __rb() {{ __rb_status=$?; {leave}\
             case ${{3-}} in ?*) eval \"__rb_PIPESTATUS=($3)\";; esac; \
             case $1 in end) __rb_in=${{__rb_in%/$2.*}};; esac; \
             command echo \"{mark} $1 $2 $__rb_status $__rb_in;\" >&{descriptor} || :; \
             case $1 in run) __rb_in=$__rb_in/$2.;; esac; \
             return \"$__rb_status\"; }}; {stopping}"
        );
        let mut opening = String::new();
        if started_by.is_none() {
            code.push_str("trap \"{ __rb exit 0 || :; } 2>/dev/null\" EXIT");
            opening = format!("exec {descriptor}>&{spare}; ");
        }
        // BuildKit looks for heredocs with a lexer that gives up on `${a%b}`, unless it is in quotes.
        let code = quoted(code, &[Layer::Word]);
        format!("{{ {opening}eval {code}; }} {spare}>&2 2>/dev/null; ")
    }

    /// What goes before a command and after it.
    pub fn around(&self, script: &Script, id: CommandId, stop: Option<&Stop>) -> (String, String) {
        let number = id.0;
        let event = match script.syntax[id].program() {
            Some("return" | "break" | "continue") => "jump",
            _ => "run",
        };
        let blank = if self.reads_last_argument {
            " \"\""
        } else {
            ""
        };
        let copy = if script.command_text(id).contains(PIPE_STATUS) {
            " \"${PIPESTATUS[*]}\""
        } else {
            blank
        };
        let stopping = stop.and_then(|stop| stop.call(id));
        let opening = format!(
            "{{ {} {}",
            self.call(&format!("__rb {event} {number}{copy}")),
            stopping.map_or(String::new(), |call| format!(
                "{{ {call} && :; }} 2>/dev/null; "
            )),
        );
        let closing = self.call(&format!("__rb end {number}{blank}"));
        (opening, format!(" ; {closing} }}"))
    }

    /// `&& :` lets a status through without setting off `set -e`. The braces hide the trace.
    fn call(&self, words: &str) -> String {
        let last = if self.reads_last_argument {
            " \"$_\""
        } else {
            ""
        };
        format!("{{ {words}{last} && :{last}; }} 2>/dev/null;")
    }
}
