//! Gets a tree out of a script that is cut short or has a syntax error.

use shuck_ast::StmtSeq;
use shuck_parser::parser::Parser;

/// Each attempt parses the whole text, so their number is bounded, and so is the text.
const MAX_ATTEMPTS: usize = 24;
const MAX_BYTES: usize = 256 * 1024;
/// The parser's time grows with the square of this.
const MAX_OPEN_BRACES: usize = 100;
const MAX_FUEL: usize = 2_000_000;

pub struct Repaired {
    pub file: StmtSeq,
    /// The source's first `valid` bytes, then whatever closes them.
    pub text: String,
    pub valid: usize,
}

pub fn parse(source: &str, cut: bool) -> Repaired {
    let limit = too_deep(source).unwrap_or(usize::MAX).min(MAX_BYTES);
    let mut valid = if source.len() > limit {
        command_start(source, limit)
    } else {
        source.len()
    };
    let (mut closers, mut may_close) = (String::new(), cut || valid < source.len());
    for _ in 0..MAX_ATTEMPTS {
        let text = format!("{}{closers}", &source[..valid]);
        let parsed = Parser::with_fuel(&text, MAX_FUEL).parse();
        if parsed.is_ok() {
            return Repaired {
                file: parsed.file.body,
                text,
                valid,
            };
        }
        let (message, at) = parsed
            .diagnostics
            .first()
            .map_or(("", 0), |first| (&first.message, first.span.start.offset()));
        let open_at_end = parsed.terminal_error.is_none() || message.contains("unterminated");
        match unclosed(message).filter(|_| open_at_end) {
            Some((_, closer)) if may_close && !closers.ends_with(&closer.repeat(3)) => {
                closers.push_str(closer)
            }
            // A construct that never closes is wrong as a whole, from its first word.
            open => {
                let opener = open.and_then(|(openers, _)| last_opener(&source[..valid], openers));
                may_close = cut || open.is_none();
                valid = match opener {
                    Some(opener) => source[..opener]
                        .trim_end_matches([' ', '\t', '\n', '&', '|'])
                        .len(),
                    None => command_start(source, at.min(valid.saturating_sub(1))),
                };
                closers.clear();
            }
        }
    }
    Repaired {
        file: Parser::new("").parse().file.body,
        text: String::new(),
        valid: 0,
    }
}

fn too_deep(source: &str) -> Option<usize> {
    let mut open = 0_usize;
    memchr::memchr2_iter(b'{', b'}', source.as_bytes()).find(|&at| {
        match source.as_bytes()[at] {
            b'{' => open += 1,
            _ => open = open.saturating_sub(1),
        }
        open > MAX_OPEN_BRACES
    })
}

/// For a parser's message: the words that open what it misses the end of, and the text that ends it.
fn unclosed(message: &str) -> Option<(&'static [&'static str], &'static str)> {
    const LOOPS: &[&str] = &["for", "while", "until"];
    const CONSTRUCTS: [(&str, &[&str], &str); 12] = [
        ("'fi'", &["if"], "\nfi"),
        ("'then'", &["if"], "\nthen :"),
        ("'done'", LOOPS, "\ndone"),
        ("'do'", LOOPS, "\ndo :"),
        ("for loop body", LOOPS, "\ndo :"),
        ("'esac'", &["case"], "\nesac"),
        ("'}'", &["{"], "\n}"),
        ("')'", &["("], "\n)"),
        ("double quote", &[], "\""),
        ("single quote", &[], "'"),
        ("command substitution", &[], ")"),
        ("expected command after", &[], " :"),
    ];
    CONSTRUCTS
        .iter()
        .find(|(sign, ..)| message.contains(sign))
        .map(|&(_, openers, closer)| (openers, closer))
}

fn last_opener(text: &str, openers: &[&str]) -> Option<usize> {
    let is_boundary = |c: char| c.is_whitespace() || ";&|".contains(c);
    let is_word = |&(at, opener): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(is_boundary))
            && (opener == "(" || text[at + opener.len()..].starts_with(char::is_whitespace))
    };
    let last = |opener| Some(text.rmatch_indices(opener).find(is_word)?.0);
    openers.iter().filter_map(last).max()
}

/// Where the separator before the command at `offset` starts.
fn command_start(source: &str, offset: usize) -> usize {
    let before = &source[..source.floor_char_boundary(offset)];
    let separator = before.trim_end().rfind(['\n', ';', '&', '|']).unwrap_or(0);
    source[..separator].trim_end_matches(['&', '|']).len()
}
