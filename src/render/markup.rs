//! Puts foreign text into Markdown.
//!
//! Escaping is not enough: GitHub and GitLab find mentions, issue numbers and links in the rendered
//! text. They leave only code alone, so whatever is not a plain word becomes code.

/// One defused line as a code span.
pub fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_ticks(text) + 1);
    let pad = if text.is_empty() || text.starts_with('`') || text.ends_with('`') {
        " "
    } else {
        ""
    };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Defused lines as a fenced block.
pub fn block(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_ticks(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// One defused line of prose. What it has in backticks stays code. It must not start a line,
/// where a plain `1.` would start a list.
pub fn prose(text: &str) -> String {
    let mut words = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let (word, after) = first_word(rest);
        words.push(word);
        rest = after.trim_start_matches(' ');
    }
    words.join(" ")
}

/// The first word as Markdown, its punctuation left outside any code span, and the text after it.
fn first_word(text: &str) -> (String, &str) {
    let (opening, text) = text.split_at(usize::from(text.starts_with('(')));
    let quoted = text
        .strip_prefix('`')
        .and_then(|text| text.find('`'))
        .map_or(0, |length| length + 2);
    let (word, rest) = text.split_at(
        text[quoted..]
            .find(' ')
            .map_or(text.len(), |end| quoted + end),
    );
    let (word, closing) = word.split_at(
        word.trim_end_matches([')', ',', '.', ':', ';', '?', '!'])
            .len(),
    );
    let word = match word {
        _ if is_plain(word) => word.to_owned(),
        _ if quoted > 2 && quoted == word.len() => code(&word[1..quoted - 1]),
        _ => code(word),
    };
    (format!("{opening}{word}{closing}"), rest)
}

/// A word or a number. A run of hex digits would link to a commit, and `GH-1` to an issue.
fn is_plain(word: &str) -> bool {
    let is_word = word
        .chars()
        .all(|c| c.is_ascii_alphabetic() || matches!(c, '\'' | '-'))
        && !word.starts_with('-');
    let is_number = word
        .trim_end_matches('%')
        .chars()
        .all(|c| c.is_ascii_digit() || matches!(c, '.' | ','));
    let is_hash = word
        .split(|c: char| !c.is_ascii_hexdigit())
        .any(|run| run.len() >= 7);
    (is_word || is_number) && !is_hash
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
