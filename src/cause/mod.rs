//! Says why a step failed: the kind of cause, its subject, and the line that shows it.

use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Cause {
    pub subject: Option<String>,
    pub summary: Option<String>,
    pub line: String,
}
