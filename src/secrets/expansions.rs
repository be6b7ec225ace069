//! Secrets that a trace reveals: `./deploy "$TOKEN"` runs as `./deploy hunter2`.

use std::collections::HashSet;

use super::{is_secret_name, values};

/// The parts of `expanded` that a secret variable or file in `written` stood for.
pub fn secrets(written: &str, expanded: &str) -> Vec<String> {
    if !reads_secret(written) {
        return Vec::new();
    }
    let (written, expanded) = (words(written), words(expanded));
    let mut secrets: Vec<_> = if written.len() == expanded.len() {
        let pairs = written
            .iter()
            .zip(&expanded)
            .filter(|(word, _)| reads_secret(word));
        pairs
            .map(|(word, value)| substituted(word, value).to_owned())
            .collect()
    } else {
        // The words cannot be paired, so any new one may be the secret.
        let literal: HashSet<_> = written.iter().collect();
        expanded
            .into_iter()
            .skip(1)
            .filter(|word| !literal.contains(word) && !word.starts_with('-'))
            .collect()
    };
    secrets.retain(|secret| !values::is_harmless(secret.as_bytes()));
    secrets
}

fn words(command: &str) -> Vec<String> {
    shlex::split(command).unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect())
}

fn reads_secret(text: &str) -> bool {
    let reads = |expansion: &str| {
        let reads_file = expansion.starts_with('(') && expansion.contains("/run/secrets/");
        reads_file || is_secret_name(variable(expansion))
    };
    text.split('$').skip(1).any(reads)
}

/// The name in what follows a `$`.
fn variable(expansion: &str) -> &str {
    let name = expansion.strip_prefix('{').unwrap_or(expansion);
    name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .next()
        .unwrap_or_default()
}

/// `value` less the literal text that `word` starts and ends with.
fn substituted<'a>(word: &str, value: &'a str) -> &'a str {
    let start = word.split('$').next().unwrap_or_default();
    let last = word.rsplit('$').next().unwrap_or_default();
    let end = last
        .split_once(['}', ')'])
        .map_or_else(|| &last[variable(last).len()..], |(_, end)| end);
    let value = value.strip_prefix(start).unwrap_or(value);
    value.strip_suffix(end).unwrap_or(value)
}
