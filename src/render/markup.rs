//! Puts foreign text into Markdown.
//!
//! Escaping is not enough: GitHub and GitLab find mentions, issue numbers and links in the rendered
//! text. They leave only code alone, so whatever is not a plain word becomes code.

/// One defused line as a code span.
pub fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_ticks(text) + 1);
    let needs_room = text.is_empty() || text.starts_with('`') || text.ends_with('`');
    let pad = if needs_room { " " } else { "" };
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
    let inside = text.strip_prefix('`').and_then(|text| text.find('`'));
    let quoted = inside.map_or(0, |length| length + 2);
    let end = text[quoted..].find(' ').map(|end| quoted + end);
    let (whole, rest) = text.split_at(end.unwrap_or(text.len()));
    let bare = whole.trim_end_matches([')', ',', '.', ':', ';', '?', '!']);
    // A password often ends in `!`, and a CI system masks it only if it stays whole.
    let foreign = whole.trim_end_matches([')', ',', '.', ':', ';']);
    let (word, length) = match bare.len() {
        length if is_plain(bare) => (bare.to_owned(), length),
        _ if quoted > 2 && matches!(bare.get(quoted..), Some("" | "'s")) => {
            (code(&bare[1..quoted - 1]), quoted)
        }
        _ => (code(foreign), foreign.len()),
    };
    let closing = &whole[length..];
    (format!("{opening}{word}{closing}"), rest)
}

/// A word or a number. A run of hex digits would link to a commit, and `GH-1` to an issue.
fn is_plain(word: &str) -> bool {
    let holds_only = |text: &str, kind: fn(&char) -> bool, marks: &str| {
        text.chars().all(|c| kind(&c) || marks.contains(c))
    };
    let is_word = holds_only(word, char::is_ascii_alphabetic, "'-") && !word.starts_with('-');
    let is_number = holds_only(word.trim_end_matches('%'), char::is_ascii_digit, ".,");
    let mut hex_runs = word.split(|c: char| !c.is_ascii_hexdigit());
    let is_hash = hex_runs.any(|run| run.len() >= 7);
    (is_word || is_number) && !is_hash
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
