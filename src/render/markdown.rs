//! The report as Markdown, for a job summary or a pull request comment.

use super::defuse::break_ci_commands;
use super::markup::{block, code, prose};
use super::wording::{self, Comparison};
use super::{Style, clip, text};
use crate::report::{Failure, Finding, Outcome, Report, Warning};

/// About what a summary or a comment shows of a code block without scrolling.
const WIDTH: usize = 100;
const LONGEST_LINE: usize = 500;
const DIFF_LINES: usize = 200;
const LEFT_OUT: &str = "\nThe rest of the report is too long for this page.\n";

/// Whole blocks, as many as fit in `most_bytes`.
pub fn render(report: &Report, style: &Style, most_bytes: usize) -> String {
    let mut page = String::new();
    for block in blocks(
        report,
        &Style {
            width: WIDTH,
            ..*style
        },
    ) {
        let block = break_ci_commands(&block);
        if page.len() + block.len() + "\n\n".len() + LEFT_OUT.len() > most_bytes {
            return page + LEFT_OUT;
        }
        page.extend([if page.is_empty() { "" } else { "\n" }, &block, "\n"]);
    }
    page
}

fn blocks(report: &Report, style: &Style) -> Vec<String> {
    let mut blocks = Vec::new();
    if let Some(outcome) = wording::outcome(report) {
        let sign = if report.outcome == Some(Outcome::Passed) {
            "✅"
        } else {
            "⚠️"
        };
        blocks.push(format!("### {sign} {}", capitalised(&outcome)));
    }
    let (failures, further) = style.fold(&report.failures, wording::FAILURES_IN_FULL);
    for failure in failures {
        failure_blocks(&mut blocks, failure, style);
    }
    let heading = wording::count(further, "more failure");
    section(
        &mut blocks,
        &heading,
        &report.failures[failures.len()..],
        style,
        |failure| {
            let place = failure
                .location
                .iter()
                .map(|location| format!(" at {}", code(&wording::position(location))));
            format!(
                "❌ {}{}",
                prose(&wording::headline(failure)),
                place.collect::<String>()
            )
        },
    );
    section(
        &mut blocks,
        "Failures that went unnoticed",
        &report.warnings,
        style,
        warning,
    );
    let heading = if failures.is_empty() {
        "What the log shows"
    } else {
        "Also in the log"
    };
    section(&mut blocks, heading, &report.findings, style, finding);
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn section<T>(
    blocks: &mut Vec<String>,
    heading: &str,
    items: &[T],
    style: &Style,
    item: impl Fn(&T) -> String,
) {
    let (listed, folded) = style.fold(items, wording::LISTED);
    if !listed.is_empty() {
        let folded = (folded > 0).then(|| format!("and {folded} more"));
        blocks.extend([
            format!("### {heading}"),
            list(listed.iter().map(item).chain(folded)),
        ]);
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items
        .map(|item| format!("- {item}"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn failure_blocks(blocks: &mut Vec<String>, failure: &Failure, style: &Style) {
    blocks.push(format!(
        "### ❌ {}",
        prose(&capitalised(&wording::headline(failure)))
    ));
    let verdict = wording::verdict(failure).map(|verdict| format!("**{}**", capitalised(&verdict)));
    let place = wording::place(failure)
        .into_iter()
        .chain(wording::setting(failure));
    blocks.push(
        verdict
            .into_iter()
            .chain(place.map(|part| code(&part)))
            .collect::<Vec<_>>()
            .join(" · "),
    );
    blocks.push(fenced("text", &text::source(failure, style)));
    let output = failure
        .message
        .iter()
        .chain(&failure.output)
        .flat_map(|text| text.lines());
    blocks.push(fenced("text", &shown_lines(output)));
    blocks.extend(suspects(failure, style));
    let way_to_proof = wording::way_to_proof(failure).map(|way| ("to be sure", way.join(" ")));
    let remarks = wording::remarks(failure, style)
        .into_iter()
        .chain(way_to_proof);
    blocks.extend(remarks.map(|(label, remark)| labelled(label, &remark)));
    if let Some(comparison) = Comparison::new(failure, style) {
        comparison_blocks(blocks, &comparison);
    }
}

fn suspects(failure: &Failure, style: &Style) -> Vec<String> {
    match wording::suspects(failure, style) {
        [] => Vec::new(),
        [culprit] if culprit.evidence.is_empty() => Vec::new(),
        [culprit] => vec![labelled("why", &wording::reasons(culprit, style))],
        suspects => {
            let items = suspects.iter().map(|suspect| {
                let odds = wording::odds(suspect.probability).replace('<', "&lt;");
                let command = code(&wording::command(suspect, WIDTH));
                let place = wording::line(suspect.line, suspect.dockerfile_line);
                let reasons = prose(&wording::reasons(suspect, style));
                let colon = if reasons.is_empty() { "" } else { ": " };
                format!("**{odds}** {command} on {place}{colon}{reasons}")
            });
            vec!["#### Candidates".to_owned(), list(items)]
        }
    }
}

fn comparison_blocks(blocks: &mut Vec<String>, comparison: &Comparison) {
    blocks.push(format!(
        "#### {}",
        prose(&capitalised(comparison.heading.trim_end_matches(':')))
    ));
    blocks.push(list(comparison.differences.iter().map(|difference| {
        let values: Vec<_> = difference.values.iter().map(|value| code(value)).collect();
        let connection =
            Some(prose(&difference.connection)).filter(|connection| !connection.is_empty());
        let connection = connection
            .map(|connection| format!(" ({connection})"))
            .unwrap_or_default();
        let subject = if difference.is_name {
            code(&difference.subject)
        } else {
            difference.subject.clone()
        };
        format!(
            "{subject}{}: {}{connection}",
            difference.fate,
            values.join(" → ")
        )
    })));
    blocks.extend(
        comparison
            .closing
            .iter()
            .map(|line| prose(&capitalised(line)) + "."),
    );
    if let Some(diff) = comparison.script_diff {
        let folded = diff.lines().nth(DIFF_LINES).map(|_| "…");
        blocks.push(fenced(
            "diff",
            &shown_lines(diff.lines().take(DIFF_LINES).chain(folded)),
        ));
    }
}

fn warning(warning: &Warning) -> String {
    let place = code(&wording::warning_place(warning));
    let output = warning
        .failure
        .output
        .iter()
        .map(|line| format!(" It said {}", code(&wording::sentence(line))));
    let reason = prose(&wording::sentence(&warning.failure.reason));
    format!(
        "{place}: {}: {reason}.{}",
        prose(&wording::warning(warning)),
        output.collect::<String>()
    )
}

fn finding(finding: &Finding) -> String {
    let hint = finding
        .hint
        .iter()
        .map(|hint| format!("  \n  {}", labelled("hint", &wording::sentence(hint))));
    labelled(
        &wording::finding_label(finding),
        &wording::sentence(&finding.message),
    ) + &hint.collect::<String>()
}

fn labelled(label: &str, text: &str) -> String {
    format!("**{}:** {}", capitalised(label), prose(text))
}

fn shown_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines
        .map(|line| clip::middle(&clip::shown(line), LONGEST_LINE) + "\n")
        .collect()
}

fn fenced(language: &str, text: &str) -> String {
    if text.trim().is_empty() {
        String::new()
    } else {
        block(language, text)
    }
}

fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
