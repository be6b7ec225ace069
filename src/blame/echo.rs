//! The lines that `echo` and `printf` put in the log.

use super::graph::{Purpose, Sink, Site};
use crate::shell::Builtin;
use crate::shell::syntax::Command;
use crate::text::{Pattern, UNKNOWN};

/// Empty for any other command.
pub fn printed_lines(site: &Site, command: &Command) -> Vec<Pattern> {
    let is_heard = site.purpose == Purpose::Run && site.around.stdout != Sink::Hidden;
    let Some(builtin) = command
        .builtin()
        .filter(|builtin| is_heard && builtin.prints())
    else {
        return Vec::new();
    };
    let is_option = |word: &&str| {
        let letters = word.strip_prefix('-').filter(|letters| !letters.is_empty());
        letters.is_some_and(|letters| letters.chars().all(|letter| "neE-".contains(letter)))
    };
    let words = site.words.words.iter().skip(1).map(String::as_str);
    let has_no_newline = words
        .clone()
        .take_while(is_option)
        .any(|option| option.contains('n'));
    let mut arguments = words.skip_while(is_option);
    let text = match builtin {
        Builtin::Printf => without_conversions(arguments.next().unwrap_or_default()),
        _ => Vec::from_iter(arguments).join(" "),
    };
    let mut text = text.replace("\\n", "\n").replace("\\t", " ");
    // What comes next goes on the same line.
    if (has_no_newline || builtin == Builtin::Printf) && !text.ends_with(['\n', UNKNOWN]) {
        text.push(UNKNOWN);
    }
    // Other escapes, such as colours, are not in the log as they are written.
    let lines = text.lines().map(|line| match line.split_once('\\') {
        Some((plain, _)) => Pattern::new(&format!("{plain}{UNKNOWN}")),
        None => Pattern::new(line),
    });
    lines
        .filter(|line| line.longest_literal().trim().len() >= 2)
        .collect()
}

/// `got %5d files` becomes `got * files`.
fn without_conversions(format: &str) -> String {
    let mut pieces = format.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let conversion = piece.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        format!("{text}{UNKNOWN}{}", conversion.get(1..).unwrap_or_default())
    })
}
