//! What every part of the wording needs.

use crate::render::clip;

const MAX_SENTENCE_COLUMNS: usize = 600;

/// The string that stands for an enum's variant in the JSON report.
pub fn json_name(variant: impl serde::Serialize) -> String {
    let value = serde_json::to_value(variant).unwrap_or_default();
    value.as_str().unwrap_or_default().to_owned()
}

pub fn sentence(text: &str) -> String {
    clip::one_line(text, MAX_SENTENCE_COLUMNS)
}
