//! Puts a rule's values into its summary and its subject.

use crate::text::template::{Values, value};

/// `None` when a value is missing, unless its name stands between `[` and `]`: then that part goes.
pub fn fill(wording: &str, values: &Values) -> Option<String> {
    let mut filled = String::new();
    for (index, part) in wording.split(['[', ']']).enumerate() {
        let is_bracketed = index % 2 == 1;
        match fill_part(part, values) {
            None if is_bracketed => {}
            // Without a name in them, brackets are text, as in `SHELL ["/bin/bash"]`.
            Some(text) if is_bracketed && !part.contains('{') => filled += &format!("[{text}]"),
            part => filled += &part?,
        }
    }
    Some(filled).filter(|it| !it.is_empty())
}

fn fill_part(part: &str, values: &Values) -> Option<String> {
    let pieces = part.split(['{', '}']).enumerate();
    let piece = |(index, piece)| match (index % 2, piece) {
        (0, text) => Some(text),
        (_, "host") => value(values, "host").or_else(|| value(values, "url").map(host)),
        (_, name) => value(values, name),
    };
    pieces.map(piece).collect()
}

/// The whole URL where credentials leave it in doubt which part is the host.
fn host(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '?']).next().unwrap_or(rest);
    let host = authority.rsplit('@').next().unwrap_or(authority);
    let name = host.split(':').next().unwrap_or(host);
    let is_sure = authority.contains('@') || !rest.replace("/@", "").contains('@');
    if is_sure && !name.is_empty() {
        name
    } else {
        url
    }
}
