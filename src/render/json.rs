//! The formats that are JSON: the report itself, GitLab Code Quality and SARIF.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::annotation::{Annotation, Level, annotations, repository_path};
use super::defuse::is_hazard;
use super::markup;
use crate::report::{Edit, Report};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// Prints with `\u` escapes for what a terminal or a CI runner would act on. The value is the same.
pub fn print(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("every key is a string");
    let mut safe = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if is_hazard(character) || character == '#' && safe.ends_with('#') {
            let units = character.encode_utf16(&mut [0; 2]).to_vec();
            safe.extend(units.iter().map(|unit| format!(r"\u{unit:04x}")));
        } else {
            safe.push(character);
        }
    }
    safe + "\n"
}

/// GitLab needs a place for every entry, so a failure with none goes on the Dockerfile's first line.
pub fn code_quality(report: &Report) -> String {
    let located = fingerprinted(report).filter(|(annotation, _)| annotation.level != Level::Note);
    let entries = located.map(|(annotation, fingerprint)| {
        let (path, line) = match &annotation.location {
            Some(location) => (repository_path(&location.file), location.line),
            None => ("Dockerfile".to_owned(), 1),
        };
        let quotations = annotation.quotations.iter().take(2);
        let details: Vec<_> = quotations.map(|line| markup::code(line)).collect();
        let colon = if details.is_empty() { "" } else { ": " };
        let title = markup::prose(&annotation.title);
        let changed = (annotation.top_change.as_deref()).map(|it| format!(". Changed: {}", markup::code(it)));
        json!({
            "description": format!("{title}{colon}{}{}", details.join(" "), changed.unwrap_or_default()),
            "check_name": format!("runblame/{}", annotation.rule),
            "fingerprint": fingerprint,
            "severity": if annotation.level == Level::Error { "blocker" } else { "minor" },
            "location": { "path": path, "lines": { "begin": line } },
        })
    });
    print(&entries.collect::<Vec<_>>())
}

pub fn sarif(report: &Report) -> String {
    let entries = Vec::from_iter(fingerprinted(report));
    let results = Vec::from_iter(entries.iter().map(sarif_result));
    let rules = BTreeSet::from_iter(entries.iter().map(|(annotation, _)| &annotation.rule));
    let rules = rules.iter().map(|id| {
        let text = format!("Docker build failure: {}", id.replace('_', " "));
        json!({ "id": id, "shortDescription": { "text": text } })
    });
    let (version, rules) = (env!("CARGO_PKG_VERSION"), Vec::from_iter(rules));
    print(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "runblame", "version": version, "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    }))
}

fn sarif_result((annotation, fingerprint): &(Annotation, String)) -> Value {
    let details = annotation.body();
    let text = sarif_text(&format!("{}\n{details}", annotation.title));
    let title = markup::prose(&annotation.title);
    let markdown = without_placeholders(&format!("{title}\n\n{}", markup::block("text", &details)));
    let locations = annotation.location.as_ref().map(|location| {
        json!({ "physicalLocation": {
            "artifactLocation": { "uri": uri(&location.file) },
            "region": { "startLine": location.line.max(1), "startColumn": location.column.max(1) },
        } })
    });
    let mut result = json!({
        "ruleId": annotation.rule,
        "level": annotation.level,
        "message": { "text": text, "markdown": markdown },
        "locations": Vec::from_iter(locations),
        "partialFingerprints": { "runblame/v1": fingerprint },
    });
    if let Some((hint, edits)) = &annotation.fix {
        let changes = Vec::from_iter(
            edits
                .chunk_by(|one, other| one.file == other.file)
                .map(sarif_change),
        );
        result["fixes"] =
            json!([{ "description": { "text": sarif_text(hint) }, "artifactChanges": changes }]);
    }
    result
}

/// The edits of one file.
fn sarif_change(edits: &[Edit]) -> Value {
    let replacements = edits.iter().map(|edit| {
        let end = edit.line as usize + edit.old_lines().count();
        let text = String::from_iter(edit.new_lines().flat_map(|line| [line, "\n"]));
        json!({
            "deletedRegion": { "startLine": edit.line, "startColumn": 1, "endLine": end, "endColumn": 1 },
            "insertedContent": { "text": text },
        })
    });
    json!({ "artifactLocation": { "uri": uri(&edits[0].file) }, "replacements": Vec::from_iter(replacements) })
}

fn uri(file: &str) -> String {
    utf8_percent_encode(&repository_path(file), ESCAPED_IN_PATH).to_string()
}

/// In SARIF's plain text, `[text](target)` is a link.
fn sarif_text(text: &str) -> String {
    without_placeholders(
        &text
            .replace('\\', r"\\")
            .replace('[', r"\[")
            .replace(']', r"\]"),
    )
}

fn without_placeholders(message: &str) -> String {
    message.replace('{', "{{").replace('}', "}}")
}

/// Entries with equal fingerprints collapse into one, so repeats are numbered.
fn fingerprinted(report: &Report) -> impl Iterator<Item = (Annotation, String)> {
    let mut repeats = HashMap::new();
    annotations(report).map(move |annotation| {
        let file = annotation
            .location
            .as_ref()
            .map(|it| repository_path(&it.file))
            .unwrap_or_default();
        let hash =
            xxh3_128(format!("{}\n{file}\n{}", annotation.rule, annotation.identity).as_bytes());
        let repeat: &mut u128 = repeats.entry(hash).or_default();
        *repeat += 1;
        (annotation, format!("{:032x}", hash.wrapping_add(*repeat)))
    })
}
