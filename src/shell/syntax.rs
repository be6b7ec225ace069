//! A shell script's structure, cut down to what decides which command runs and what it is given.

use super::builtins::Builtin;
use super::options::Shell;
use super::span::Span;
use crate::text::{Mapped, UNKNOWN};

#[derive(Debug, Clone, Default)]
pub struct Syntax {
    pub commands: Vec<Command>,
    pub root: Node,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(pub u32);

#[derive(Debug, Clone)]
pub enum Node {
    Command(CommandId),
    Sequence(Vec<Node>),
    /// `a && b || c`.
    List(Box<Node>, Vec<(Operator, Node)>),
    Not(Box<Node>),
    Pipeline(Vec<Node>),
    Background(Box<Node>),
    Subshell(Box<Node>),
    If {
        branches: Vec<(Node, Node)>,
        otherwise: Box<Node>,
    },
    /// The header's words are the items, and its one assignment names the variable.
    For {
        header: CommandId,
        body: Box<Node>,
    },
    While {
        until: bool,
        condition: Box<Node>,
        body: Box<Node>,
    },
    Case {
        header: CommandId,
        arms: Vec<Arm>,
    },
    Function {
        name: String,
        body: Box<Node>,
    },
    /// A compound command with redirections, which `redirects` holds.
    Redirected {
        redirects: CommandId,
        body: Box<Node>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
}

#[derive(Debug, Clone)]
pub struct Arm {
    /// As written.
    pub patterns: Vec<String>,
    /// It ends in `;&` or `;;&`.
    pub continues: bool,
    pub body: Node,
}

#[derive(Debug, Clone, Default)]
pub struct Command {
    pub kind: Kind,
    /// From the first assignment, word or redirection to the last. A heredoc's body is outside it.
    pub span: Span,
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    /// What its arguments set: `a` in `export a=1` or `read a`.
    pub declared: Vec<Assignment>,
    pub redirects: Vec<Redirect>,
    /// The `$(...)` in its words, in the order in which they run.
    pub substitutions: Vec<Substitution>,
    /// It also runs commands that `substitutions` lacks, as in `${a:-$(b)}` or a heredoc's body.
    pub hides_commands: bool,
    /// The script of `sh -c '...'` or `bash <<EOF`.
    pub inner: Option<Box<InnerScript>>,
    /// The heredoc of `cat` or `tee`, which may be a script that is run later.
    pub document: Option<Box<Document>>,
    /// What `trap` was given to run.
    pub handler: Option<Box<Node>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Simple,
    /// `[[ ... ]]`, whose operands and binary operators are its words.
    Test,
    /// `(( ... ))`.
    Arithmetic,
    ForHeader,
    CaseHeader,
    /// The redirections of a compound command.
    Redirects,
    /// Text that is not valid shell, or is past the parser's limits.
    Unparsed,
    /// Whatever came after the end of a script that was cut short.
    Lost,
}

#[derive(Debug, Clone)]
pub struct Assignment {
    pub name: String,
    pub value: Word,
}

#[derive(Debug, Clone, Default)]
pub struct Word {
    pub span: Span,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// With quotes and escapes removed.
    Text(String),
    /// `$name` or `${name}`.
    Variable(String),
    /// Anything else that expands. `${name:?}` is `required`.
    Unknown {
        variable: Option<String>,
        required: bool,
        form: Form,
    },
}

/// What is known of how a part expands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    Opaque,
    /// `*`, `?` or `[a-z]`.
    Glob(String),
    /// The output of the command's substitution with this index.
    Output(usize),
    /// What follows the variable's name: the `%/*` of `${0%/*}`.
    Operation(String),
}

#[derive(Debug, Clone)]
pub struct Redirect {
    pub stream: Stream,
    pub target: RedirectTarget,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdin,
    Stdout,
    Stderr,
    /// `&>`.
    Both,
    Other,
}

#[derive(Debug, Clone)]
pub enum RedirectTarget {
    File(Word),
    /// `>&2`. `None` stands for any descriptor but 1 and 2.
    Descriptor(Option<Stream>),
    /// A heredoc's body, or the word after `<<<`.
    Text(Span),
}

#[derive(Debug, Clone)]
pub struct Substitution {
    pub body: Node,
    /// It need not run before the command is traced: `<(...)`, or one in a redirection.
    pub unordered: bool,
}

#[derive(Debug, Clone)]
pub struct InnerScript {
    pub shell: Shell,
    /// As that shell gets it, mapped to the outermost script's text.
    pub source: Mapped,
    pub root: Node,
    /// The outer shell has already expanded `$name` in it, even inside single quotes.
    pub expanded: bool,
}

/// A heredoc as its reader gets it, except that variables stay as written.
#[derive(Debug, Clone)]
pub struct Document {
    /// Mapped to the outermost script's text.
    pub text: Mapped,
    /// The shell has replaced each `$name` in it.
    pub expanded: bool,
}

impl Arm {
    pub fn catches_all(&self) -> bool {
        self.patterns.iter().any(|pattern| pattern == "*")
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::Sequence(Vec::new())
    }
}

impl Node {
    pub fn first_command(&self) -> Option<CommandId> {
        match self {
            Self::Command(id) => Some(*id),
            _ => self.children().find_map(Self::first_command),
        }
    }

    pub fn any_command(&self, is_wanted: &dyn Fn(CommandId) -> bool) -> bool {
        match self {
            Self::Command(id) => is_wanted(*id),
            _ => self.children().any(|child| child.any_command(is_wanted)),
        }
    }

    /// The nodes directly inside this one. What a command's words hold is not among them.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let children: Vec<&Node> = match self {
            Self::Command(_) => Vec::new(),
            Self::Sequence(nodes) | Self::Pipeline(nodes) => nodes.iter().collect(),
            Self::List(first, rest) => std::iter::once(&**first)
                .chain(rest.iter().map(|(_, node)| node))
                .collect(),
            Self::If {
                branches,
                otherwise,
            } => branches
                .iter()
                .flat_map(|(condition, body)| [condition, body])
                .chain([&**otherwise])
                .collect(),
            Self::While {
                condition, body, ..
            } => vec![condition, body],
            Self::Case { arms, .. } => arms.iter().map(|arm| &arm.body).collect(),
            Self::Not(body)
            | Self::Background(body)
            | Self::Subshell(body)
            | Self::For { body, .. }
            | Self::Function { body, .. }
            | Self::Redirected { body, .. } => vec![body],
        };
        children.into_iter()
    }
}

impl Syntax {
    /// The command of a script that holds nothing else.
    pub fn only_command(&self) -> Option<CommandId> {
        let mut top = self.root.children();
        match (top.next(), top.next()) {
            (Some(Node::Command(only)), None) => Some(*only),
            _ => None,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (CommandId, &Command)> {
        (0..).map(CommandId).zip(&self.commands)
    }
}

impl std::ops::Index<CommandId> for Syntax {
    type Output = Command;

    fn index(&self, id: CommandId) -> &Command {
        &self.commands[id.0 as usize]
    }
}

impl Command {
    pub fn new(kind: Kind, span: Span) -> Self {
        Self {
            kind,
            span,
            ..Self::default()
        }
    }

    /// The first word, when nothing in it expands.
    pub fn program(&self) -> Option<&str> {
        self.words
            .first()
            .filter(|_| self.kind == Kind::Simple)?
            .literal()
    }

    pub fn builtin(&self) -> Option<Builtin> {
        Builtin::named(self.program()?)
    }

    pub fn is(&self, builtin: Builtin) -> bool {
        self.builtin() == Some(builtin)
    }

    /// The variables that stay set after it. `a=1 make` sets `a` for `make` alone.
    pub fn assigned(&self) -> impl Iterator<Item = &Assignment> {
        let lasts = self.words.is_empty() || self.kind == Kind::ForHeader;
        let plain = self.assignments.iter().filter(move |_| lasts);
        plain.chain(&self.declared)
    }

    /// `[`, `test`, `[[` or `((`.
    pub fn is_test(&self) -> bool {
        matches!(self.kind, Kind::Test | Kind::Arithmetic) || self.is(Builtin::Test)
    }

    /// The operands and operators of `[`, `test` or `[[`.
    pub fn test_expression(&self) -> Option<&[Word]> {
        match self.program() {
            Some("[") => self.words.get(1..self.words.len() - 1),
            Some("test") => self.words.get(1..),
            _ => (self.kind == Kind::Test).then_some(&self.words),
        }
    }

    /// It gives `set -x` another prefix or another descriptor.
    pub fn changes_trace_format(&self) -> bool {
        let is_setting = |name: &str| matches!(name, "PS4" | "BASH_XTRACEFD");
        let mut set = self.assignments.iter().chain(&self.declared);
        let mut words = self.words.iter().filter_map(Word::literal);
        set.any(|set| is_setting(&set.name)) || self.is(Builtin::Unset) && words.any(is_setting)
    }

    /// It fails because the script tells it to.
    pub fn gives_up(&self) -> bool {
        matches!(
            self.builtin(),
            Some(Builtin::Exit | Builtin::Return | Builtin::False)
        )
    }

    /// It names `$?`, or is an `exit` or a `return` that passes the last status on.
    pub fn reads_status(&self) -> bool {
        self.variables()
            .any(|name| matches!(name, "?" | "PIPESTATUS"))
            || matches!(self.builtin(), Some(Builtin::Exit | Builtin::Return))
                && self.words.len() == 1
    }

    /// Every word that the shell expands: arguments, assigned values and redirection targets.
    pub fn all_words(&self) -> impl Iterator<Item = &Word> {
        let values = self.assignments.iter().map(|assignment| &assignment.value);
        self.words.iter().chain(values).chain(self.files())
    }

    /// The files that it is redirected to or from.
    pub fn files(&self) -> impl Iterator<Item = &Word> {
        self.redirects
            .iter()
            .filter_map(|redirect| match &redirect.target {
                RedirectTarget::File(word) => Some(word),
                _ => None,
            })
    }

    /// The names of the variables that it reads.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.all_words()
            .flat_map(|word| &word.parts)
            .filter_map(Part::variable)
    }

    /// The heredoc on its standard input.
    pub fn heredoc(&self) -> Option<Span> {
        let stdin = self.redirects.iter().rfind(|it| it.stream == Stream::Stdin);
        match stdin?.target {
            RedirectTarget::Text(body) => Some(body),
            _ => None,
        }
    }
}

impl RedirectTarget {
    /// The standard stream that it names, as `&2` or as `/dev/stderr`.
    pub fn stream(&self) -> Option<Stream> {
        match self {
            Self::Descriptor(stream) => *stream,
            Self::File(file) if file.literal() == Some("/dev/stdout") => Some(Stream::Stdout),
            Self::File(file) if file.literal() == Some("/dev/stderr") => Some(Stream::Stderr),
            _ => None,
        }
    }
}

impl Word {
    /// A word in which nothing expands.
    pub fn fixed(span: Span, text: &str) -> Self {
        let parts = vec![Part::Text(text.to_owned())];
        Self { span, parts }
    }

    pub(super) fn unknown(span: Span) -> Self {
        let parts = vec![Part::UNKNOWN];
        Self { span, parts }
    }

    pub fn literal(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<i32> {
        self.literal()?.trim().parse().ok()
    }

    /// The fixed text, with [`UNKNOWN`] for each part that expands.
    pub fn outline(&self) -> String {
        let mut outline = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => outline.push_str(text),
                _ => outline.push(UNKNOWN),
            }
        }
        outline
    }

    pub(super) fn push(&mut self, part: Part) {
        match (self.parts.last_mut(), part) {
            (Some(Part::Text(text)), Part::Text(more)) => text.push_str(&more),
            (_, part) => self.parts.push(part),
        }
    }
}

impl Part {
    pub(super) const UNKNOWN: Self = Self::unknown(Form::Opaque);

    pub(super) const fn unknown(form: Form) -> Self {
        Self::Unknown {
            variable: None,
            required: false,
            form,
        }
    }

    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Text(_) => None,
            Self::Variable(name) => Some(name),
            Self::Unknown { variable, .. } => variable.as_deref(),
        }
    }
}
