//! The shell code of probes, which means the same to bash, dash and ash.

use super::stop::{ENTER, RETURN, Stop};
use crate::log::{Line, Output};
use crate::script::Script;
use crate::shell::Builtin;
use crate::shell::syntax::CommandId;

/// Starts every name that probes use, and every line that they print.
pub const PREFIX: &str = "__rb";
pub const PIPE_STATUS: &str = "PIPESTATUS";
/// The status with which a probe ends its shell when it has nowhere left to write. Going on in
/// silence would look as if the script had ended at the command before.
pub const CUT_OFF: i32 = 213;
/// With four, a sourced file can take two for itself.
const MAX_COPIES: usize = 4;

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

pub struct ProbeCode {
    pub mark: String,
    /// Descriptors that become copies of the step's stderr. A file that the script sources can open
    /// any of them anew, so a probe writes to one only while another is still the same pipe.
    copies: Vec<char>,
    /// Holds stderr while the copies are made.
    spare: char,
    reads_last_argument: bool,
}

impl ProbeCode {
    /// `None` when the script leaves too few descriptors free.
    pub fn new(text: &str, mark: u32) -> Option<Self> {
        let is_free = |digit: &char| {
            let uses = [
                format!("{digit}>"),
                format!("{digit}<"),
                format!("&{digit}"),
            ];
            !uses.iter().any(|redirection| text.contains(redirection))
        };
        // dash knows no descriptor above 9.
        let mut digits = ('3'..='9').rev();
        let copies: Vec<char> = digits.clone().filter(is_free).take(MAX_COPIES).collect();
        let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        Some(Self {
            mark: format!("{PREFIX}{mark:08x}"),
            spare: digits.find(|digit| !copies.contains(digit))?,
            copies: (copies.len() >= 2).then_some(copies)?,
            reads_last_argument: ["$_", "${_"]
                .iter()
                .any(|start| text.split(start).skip(1).any(|rest| !goes_on(rest))),
        })
    }

    /// What a shell runs before its script. A shell that the script starts inherits the descriptors,
    /// or else stays silent, as under `sudo`.
    pub fn prelude(&self, started_by: Option<CommandId>, stop: Option<&Stop>) -> String {
        let Self { mark, spare, .. } = self;
        let each_copy = |text: &str| -> String {
            (self.copies.iter().map(|copy| format!(" {copy}{text}"))).collect()
        };
        let copies = each_copy("");
        let inside = started_by.map_or(String::new(), |id| format!("+{}.", id.0));
        let (leave, stopping) = stop.map_or_else(Default::default, Stop::code);
        let cut_off = match stop {
            Some(_) => ":".to_owned(),
            None => format!("case ${{__rb_heard-}} in y) trap - EXIT; exit {CUT_OFF};; esac"),
        };
        let mut code = format!(
            "case $- in *a*) set +a; __rb_all=-a;; *) __rb_all=+a;; esac; __rb_in={inside}; \
             __rb_say() {{ for __rb_one in{copies}; do for __rb_other in{copies}; do \
             case $__rb_other in \"$__rb_one\") continue;; esac; \
             command test -p \"/dev/fd/$__rb_one\" -a \"/dev/fd/$__rb_one\" -ef \"/dev/fd/$__rb_other\" || continue; \
             __rb_heard=y; command echo \"$1\" >&\"$__rb_one\" || :; return; done; done; {cut_off}; }}; \
             __rb() {{ {ENTER} {leave}\
             case ${{5-}} in ?*) eval \"__rb_PIPESTATUS=($5)\";; esac; \
             case $3 in end) __rb_in=${{__rb_in%/$4.*}};; esac; \
             __rb_say \"{mark} $3 $4 $1 $__rb_in;\"; \
             case $3 in run) __rb_in=$__rb_in/$4.;; esac; {RETURN} }}; {stopping}\
             set \"$__rb_all\""
        );
        // A sourced file shares its caller's probes.
        let mut opening = "command -v __rb >/dev/null || ".to_owned();
        if started_by.is_none() {
            code.push_str("; trap \"{ __rb exit 0 || :; } 2>/dev/null\" EXIT");
            opening = format!("exec{}; ", each_copy(&format!(">&{spare}")));
        }
        // BuildKit looks for heredocs with a lexer that gives up on `${a%b}`, unless it is in quotes.
        let code = quoted(code, &[Layer::Word]);
        format!("{{ {opening}eval {code}; }} {spare}>&2 2>/dev/null; ")
    }

    /// The status on a line that a probe printed.
    pub fn status_in(&self, line: &str) -> Option<i32> {
        let (_, event) = line.split_once(&self.mark)?;
        event.split(' ').nth(3)?.parse().ok()
    }

    /// Takes out the lines of probes, and joins the lines that they broke:
    /// `checking...<probe>` and `no` become `checking...no`.
    pub fn strip(&self, output: &Output) -> Output {
        let mut lines = vec![(String::new(), false)];
        for line in output.lines() {
            let (text, after_gap) = lines.last_mut().expect("it starts with one");
            *after_gap |= line.after_gap;
            if self.status_in(line.text).is_some() {
                text.extend(line.text.split(&self.mark).next());
            } else {
                text.push_str(line.text);
                lines.push(Default::default());
            }
        }
        let lines = lines.iter().map(|&(ref text, after_gap)| Line {
            text,
            seconds: None,
            after_gap,
        });
        Output::from_lines(output.coverage(), lines)
    }

    /// What goes before a command and after it.
    pub fn around(&self, script: &Script, id: CommandId, stop: Option<&Stop>) -> (String, String) {
        let number = id.0;
        let event = match script.syntax[id].builtin() {
            Some(Builtin::Return | Builtin::Break | Builtin::Continue) => "jump",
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
