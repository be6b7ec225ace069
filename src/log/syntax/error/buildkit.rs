//! BuildKit's error for a failed `RUN`, whole or as a paste left it.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_until};
use nom::character::complete::{char, one_of};
use nom::combinator::{eof, opt, peek, recognize, rest};
use nom::multi::many_till;
use nom::sequence::{preceded, terminated};

use super::cause::{code, ended, exit};
use super::shortened::without_last_dots;
use super::value::BuildError;
use super::words::{PROCESS_END, cut_words, words};
use crate::log::Invocation;
use crate::log::syntax::Parsed;
use crate::log::syntax::quote::{quoted_text, unescape};

pub fn error(text: &str) -> Parsed<'_, BuildError> {
    let quoted = alt((whole, cut_after_script, reworded, cut_in_script));
    alt((
        preceded(tag("process \""), quoted),
        preceded(tag("process "), unquoted),
        preceded(tag("executor failed running ["), unescaped),
    ))
    .parse(text)
}

/// `process "/bin/sh -c make" did not complete successfully: exit code: 2`
fn whole(text: &str) -> Parsed<'_, BuildError> {
    (script_before(words(PROCESS_END)), rest)
        .map(|(script, cause)| ended(Some(script), cause))
        .parse(text)
}

/// `process "/bin/sh -c make" did not compl`
fn cut_after_script(text: &str) -> Parsed<'_, BuildError> {
    script_before(cut_words(PROCESS_END))
        .map(|script| BuildError::exited(Some(script), None))
        .parse(text)
}

/// `process "/bin/sh -c make" ended with exit code 2`. Unknown words may follow a lone quote.
fn reworded(text: &str) -> Parsed<'_, BuildError> {
    let last_quote = (
        char('"'),
        peek((one_of(" :"), take_till(|c| c == '"'), eof)),
    );
    let before_code = (take_until("exit code"), tag("exit code"), opt(char(':')));
    (
        terminated(quoted_text, last_quote),
        opt(preceded(before_code, code)),
    )
        .map(|(script, exit)| BuildError::exited(Some(decoded(script)), exit))
        .parse(text)
}

/// `process "/bin/sh -c ./configure && ma`
fn cut_in_script(text: &str) -> Parsed<'_, BuildError> {
    rest.map(|script| BuildError::cut_short(decoded(without_last_dots(script))))
        .parse(text)
}

/// `process “/bin/sh -c make” did not complete ...`. Some viewers curl or drop the quotes.
fn unquoted(text: &str) -> Parsed<'_, BuildError> {
    rest.map_opt(|text: &str| {
        let (script, cause) = text.rsplit_once(PROCESS_END)?;
        let script = script
            .trim()
            .trim_matches(['“', '”'])
            .replace(['“', '”'], "\"");
        (!script.is_empty()).then(|| ended(Some(decoded(&script)), cause))
    })
    .parse(text)
}

/// The script, its closing quote and `closing`. Rendered Markdown loses the backslash of `\"`, so
/// a quote that `closing` does not follow is part of the script:
///
/// `/bin/sh -c echo "hi" && make" did not complete successfully:`
fn script_before<'a>(
    closing: impl Fn(&'a str) -> Parsed<'a, ()>,
) -> impl Fn(&'a str) -> Parsed<'a, Invocation> {
    move |text| {
        let end = || (char('"'), &closing);
        let past_inner_quote = (char('"'), quoted_text).map(drop);
        let script = recognize((quoted_text, many_till(past_inner_quote, peek(end()))));
        terminated(script, end()).map(decoded).parse(text)
    }
}

fn decoded(script: &str) -> Invocation {
    Invocation::Joined(unescape(script))
}

/// `executor failed running [/bin/sh -c make]: exit code: 2`, from BuildKit 0.8 and older.
///
/// Nothing is escaped, so the script may hold `]: ` and line breaks, and is read from the end.
fn unescaped(text: &str) -> Parsed<'_, BuildError> {
    let mut ends = text.rmatch_indices("]:").map(|(at, _)| at).take(8);
    let last_line = text.rfind('\n').unwrap_or(0);
    let end = ends
        .find(|&at| exit(&text[at + 2..]).is_ok())
        .or_else(|| text.rfind("]: ").filter(|&at| at >= last_line));
    let error = match end {
        Some(at) => ended(Some(Invocation::Joined(text[..at].into())), &text[at + 2..]),
        None => BuildError::cut_short(Invocation::Joined(without_last_dots(text).into())),
    };
    Ok(("", error))
}
