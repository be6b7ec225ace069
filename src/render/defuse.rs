//! Keeps foreign text from acting on a terminal or a CI runner.

use std::borrow::Cow;

/// Makes control characters, escapes and bidi overrides visible, and breaks up what a CI runner
/// would obey. Line breaks and tabs stay.
pub fn defuse(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hazard) && !text.contains("##") && !text.contains("::") {
        return Cow::Borrowed(text);
    }
    let mut visible = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if !is_hazard(character) => visible.push(character),
            '\r' => visible.push_str(r"\r"),
            '\0'..='\x7f' => visible.push_str(&format!(r"\x{:02x}", u32::from(character))),
            _ => visible.extend(character.escape_unicode()),
        }
    }
    Cow::Owned(break_ci_commands(&visible))
}

pub fn is_hazard(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(
            character,
            '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
        )
}

/// GitHub obeys `::name` after any indent. It, Azure and TeamCity obey `##[`, `##vso[` and
/// `##teamcity[` anywhere in a line. Wrapping can create either, so finished output passes here too.
pub fn break_ci_commands(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (indent, mut rest) = line.split_at(line.len() - line.trim_start().len());
        safe.push_str(indent);
        if rest.starts_with("::") {
            safe.push('\\');
        }
        while let Some((before, after)) = rest.split_once('[') {
            let marker = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
            safe.push_str(before);
            safe.push_str(if marker.ends_with("##") { r"\[" } else { "[" });
            rest = after;
        }
        safe.push_str(rest);
    }
    safe
}
