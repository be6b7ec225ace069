//! What is true of shells: their syntax, options and builtins, and what they print.

mod builtins;
mod heredoc;
pub mod invocation;
pub mod message;
mod options;
pub mod parse;
pub mod references;
mod span;
pub mod syntax;
pub mod xtrace;

pub use builtins::Builtin;
pub use heredoc::ends_heredoc;
pub use invocation::Interpreter;
pub use options::{Dialect, Feed, Shell, ShellOptions, is_shell};
pub use span::{SourceId, Span};
