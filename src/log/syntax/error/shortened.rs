//! Finds the `...` that someone put in a script to shorten it.

use bstr::ByteSlice;

use super::value::BuildError;
use crate::dockerfile::quoted_words;
use crate::grammar::lists::log::{BEFORE_PROGRAM, TAKE_DOTS};
use crate::log::Invocation;
use crate::text::base_name;

const SEPARATORS: [char; 3] = [';', '&', '|'];

/// Any commands may be missing at the mark, so nothing after it has a known place in the script.
pub fn cut_at_ellipsis(mut error: BuildError) -> BuildError {
    if let BuildError::Process {
        invocation,
        truncated,
        ..
    } = &mut error
    {
        *truncated |= match invocation {
            Some(Invocation::Joined(bytes)) => {
                let end = bytes.to_str().ok().and_then(trusted_length);
                end.map(|end| bytes.truncate(end)).is_some()
            }
            Some(Invocation::Instruction(text)) => {
                trusted_length(text).map(|end| text.truncate(end)).is_some()
            }
            Some(Invocation::Arguments(_)) | None => false,
        };
    }
    error
}

/// For a script that is known to be cut, whose last dots can only mark that.
pub fn without_last_dots(script: &str) -> &str {
    before_dots(script.trim_end().trim_end_matches(['"', '`'])).unwrap_or(script)
}

/// The text before a final `...` or `…`. `./...` is a pattern.
fn before_dots(text: &str) -> Option<&str> {
    let has_dots = text.ends_with('…') || (text.ends_with("...") && !text.ends_with("/..."));
    has_dots.then(|| text.trim_end_matches(['.', '…']))
}

/// The length of what comes before the mark. The text may stop inside a quote or a loop, so it is
/// split into words and not parsed.
///
/// | Shortened | As written |
/// |---|---|
/// | `a; ...`, `a && [...] && b`, `apt-get install ... && b` | `echo wait ...`, `go build ./...` |
/// | `a && apt-get inst...`, `echo "Instal...` | `echo "a; ..."`, `curl host/a... && b` |
fn trusted_length(script: &str) -> Option<usize> {
    if !script.contains("...") && !script.contains('…') {
        return None;
    }
    let first_word = script.split(' ').next()?;
    // In a heredoc or another language, dots may be data or code.
    let mut is_shell = first_word.ends_with("sh") || first_word == "RUN";
    let (mut command, mut done) = (CommandSoFar::default(), 0);
    for range in quoted_words(script) {
        let word = &script[range.clone()];
        if script[done..range.start].contains('\n') {
            command = CommandSoFar::default();
        }
        done = range.end;
        let is_last = done == script.len();
        let stem = before_dots(word.trim_end_matches([';', ')', ']', '>']));
        if let Some(stem) = stem.filter(|_| !command.in_comment && (is_shell || is_last)) {
            let stem = stem.trim_end_matches(['(', '[', '<']);
            let ends_script = is_last && word.ends_with(['.', '…']);
            let stops_in_quote = ends_script && shlex::split(word).is_none();
            let is_extra_word = !command.takes_dots && (stem.is_empty() || ends_script);
            if stops_in_quote || is_extra_word || stem.ends_with(SEPARATORS) {
                let in_word = |c: char| !c.is_whitespace() && !SEPARATORS.contains(&c);
                let before_mark = &script[..range.start + stem.len()];
                return Some(before_mark.trim_end_matches(in_word).len());
            }
        }
        is_shell &= !word.contains("<<");
        command.read(word);
    }
    None
}

#[derive(Default)]
struct CommandSoFar {
    has_program: bool,
    takes_dots: bool,
    in_comment: bool,
}

impl CommandSoFar {
    fn read(&mut self, word: &str) {
        self.in_comment |= word.starts_with('#');
        let last = word.rsplit(SEPARATORS).next().unwrap_or(word);
        let starts_script = word.starts_with('-') && word.ends_with('c') && !self.takes_dots;
        if last.len() < word.len() || starts_script {
            (self.has_program, self.takes_dots) = (false, false);
        }
        let is_program = !last.is_empty() && !starts_script && !last.contains('=');
        if is_program && !self.has_program && !BEFORE_PROGRAM.contains(&last) {
            self.has_program = true;
            self.takes_dots = TAKE_DOTS.contains(&base_name(last.trim_start_matches('(')));
        }
    }
}
