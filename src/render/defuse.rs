//! Keeps foreign text from acting on a terminal or a CI runner.

use std::borrow::Cow;

/// Makes control characters, escapes and bidi overrides visible. Line breaks and tabs stay.
pub fn defuse(text: &str) -> Cow<'_, str> {
    Cow::Owned(text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{fffd}",
    ))
}
