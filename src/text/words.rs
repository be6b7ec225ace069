//! Cuts text between words. A CI system masks a secret only where it finds the whole of it.

/// The whole words in the first `max` bytes.
pub fn words_within(text: &str, max: usize) -> &str {
    if text.len() <= max {
        return text;
    }
    let end = text[..text.floor_char_boundary(max)].rfind([' ', '\n']);
    &text[..end.unwrap_or(0)]
}
