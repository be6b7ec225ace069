//! The commands that a shell runs itself, where that decides what a script does next.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    Break,
    Cd,
    /// `:`.
    Colon,
    Command,
    Continue,
    /// `declare`, `typeset`.
    Declare,
    Echo,
    Eval,
    Exec,
    Exit,
    Export,
    False,
    Local,
    Printf,
    /// `read`, `mapfile`, `readarray`.
    Read,
    Readonly,
    Return,
    Set,
    Shift,
    Shopt,
    /// `.`, `source`.
    Source,
    /// `[`, `test`.
    Test,
    Trap,
    True,
    Unset,
    Wait,
}

impl Builtin {
    pub fn named(program: &str) -> Option<Self> {
        Some(match program {
            "break" => Self::Break,
            "cd" => Self::Cd,
            ":" => Self::Colon,
            "command" => Self::Command,
            "continue" => Self::Continue,
            "declare" | "typeset" => Self::Declare,
            "echo" => Self::Echo,
            "eval" => Self::Eval,
            "exec" => Self::Exec,
            "exit" => Self::Exit,
            "export" => Self::Export,
            "false" => Self::False,
            "local" => Self::Local,
            "printf" => Self::Printf,
            "read" | "mapfile" | "readarray" => Self::Read,
            "readonly" => Self::Readonly,
            "return" => Self::Return,
            "set" => Self::Set,
            "shift" => Self::Shift,
            "shopt" => Self::Shopt,
            "." | "source" => Self::Source,
            "[" | "test" => Self::Test,
            "trap" => Self::Trap,
            "true" => Self::True,
            "unset" => Self::Unset,
            "wait" => Self::Wait,
            _ => return None,
        })
    }

    /// Its `name=value` arguments set variables.
    pub fn declares(self) -> bool {
        matches!(
            self,
            Self::Declare | Self::Export | Self::Local | Self::Readonly
        )
    }

    /// It runs text that is not in the script, in the script's own shell.
    pub fn runs_unread_text(self) -> bool {
        matches!(self, Self::Eval | Self::Source)
    }

    /// It prints its arguments.
    pub fn prints(self) -> bool {
        matches!(self, Self::Echo | Self::Printf)
    }

    /// A POSIX shell does not survive its errors.
    pub fn is_special(self) -> bool {
        use Builtin::*;
        matches!(
            self,
            Colon
                | Eval
                | Exec
                | Exit
                | Export
                | Local
                | Readonly
                | Return
                | Set
                | Shift
                | Source
                | Trap
                | Unset
        )
    }
}
