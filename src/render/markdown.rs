//! The report as Markdown, for a job summary or a pull request comment.

use super::defuse::break_ci_commands;
use super::markup::{block, code, prose};
use super::style::Style;
use super::wording::{self, ChangeList};
use super::{clip, focus, text};
use crate::report::{Failure, Finding, Outcome, Report, Warning};

/// About what a summary or a comment shows of a code block without scrolling.
const WIDTH: usize = 100;
const MAX_LINE_COLUMNS: usize = 500;
const MAX_DIFF_LINES: usize = 200;
const LEFT_OUT: &str = "\nThe rest of the report is too long for this page.\n";

/// Whole blocks, as many as fit in `max_bytes`.
pub fn render(report: &Report, style: &Style, max_bytes: usize) -> String {
    let mut page = String::new();
    let mut style = *style;
    (style.width, style.color) = (WIDTH, false);
    for block in blocks(report, &style) {
        let block = break_ci_commands(&block);
        if page.len() + block.len() + "\n\n".len() + LEFT_OUT.len() > max_bytes {
            return page + LEFT_OUT;
        }
        page.extend([if page.is_empty() { "" } else { "\n" }, &block, "\n"]);
    }
    page
}

fn blocks(report: &Report, style: &Style) -> Vec<String> {
    let mut blocks = Vec::new();
    if let Some(outcome) = wording::outcome(report) {
        let has_passed = report.outcome == Some(Outcome::Passed);
        let sign = if has_passed { "✅" } else { "⚠️" };
        blocks.push(format!("### {sign} {}", capitalised(&outcome)));
    }
    let (failures, further) = style.fold(&report.failures, wording::MAX_FAILURES_IN_FULL);
    for failure in failures {
        failure_blocks(&mut blocks, failure, style);
    }
    let heading = wording::count(further, "more failure");
    let further = &report.failures[failures.len()..];
    blocks.extend(section(&heading, further, style, further_failure));
    let heading = "Failures that went unnoticed";
    blocks.extend(section(heading, &report.warnings, style, warning));
    let heading = match failures {
        [] => "What the log shows",
        _ => "Also in the log",
    };
    blocks.extend(section(heading, &report.findings, style, finding));
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn section<T>(heading: &str, items: &[T], style: &Style, item: fn(&T) -> String) -> Vec<String> {
    if items.is_empty() {
        return Vec::new();
    }
    let (listed, folded) = style.fold(items, wording::MAX_LISTED);
    let folded = (folded > 0).then(|| format!("and {folded} more"));
    let items = listed.iter().map(item).chain(folded);
    vec![format!("### {heading}"), list(items)]
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items.map(|item| format!("- {item}"))).join("\n")
}

fn further_failure(failure: &Failure) -> String {
    let position = focus::location(failure).as_ref().map(wording::position);
    let place = position.map_or(String::new(), |at| format!(" at {}", code(&at)));
    format!("❌ {}{place}", prose(&wording::headline(failure)))
}

fn failure_blocks(blocks: &mut Vec<String>, failure: &Failure, style: &Style) {
    let headline = prose(&capitalised(&wording::headline(failure)));
    blocks.push(format!("### ❌ {headline}"));
    let verdict = wording::verdict(failure).map(|verdict| format!("**{}**", capitalised(&verdict)));
    let mut facts = Vec::from_iter(verdict);
    facts.extend(wording::place(failure).map(|place| code(&place)));
    facts.extend(wording::setting(failure).iter().map(|part| code(part)));
    blocks.push(facts.join(" · "));
    blocks.extend(fenced("text", &text::source(failure, style)));
    let output = shown_lines(wording::output(failure).into_iter());
    blocks.extend(fenced("text", &output));
    blocks.extend(suspects(failure, style));
    let mut remarks = wording::remarks(failure, style);
    remarks.extend(wording::way_to_proof(failure).map(|way| ("to be sure", way.join(" "))));
    blocks.extend(remarks.iter().map(|(label, text)| labelled(label, text)));
    if let Some(comparison) = ChangeList::new(failure, style) {
        comparison_blocks(blocks, &comparison);
    }
    blocks.extend(
        failure
            .hints
            .iter()
            .map(|hint| labelled("hint", &wording::sentence(hint))),
    );
    let edits = wording::edit_lines(failure).into_iter();
    blocks.extend(fenced(
        "diff",
        &String::from_iter(edits.map(|(_, sign, text)| format!("{sign} {text}\n"))),
    ));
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
                let place = prose(&wording::line(
                    &suspect.file,
                    suspect.line,
                    suspect.dockerfile_line,
                ));
                let reasons = prose(&wording::reasons(suspect, style));
                let colon = if reasons.is_empty() { "" } else { ": " };
                format!("**{odds}** {command} on {place}{colon}{reasons}")
            });
            vec!["#### Candidates".to_owned(), list(items)]
        }
    }
}

fn comparison_blocks(blocks: &mut Vec<String>, comparison: &ChangeList) {
    let heading = capitalised(comparison.heading.trim_end_matches(':'));
    blocks.push(format!("#### {}", prose(&heading)));
    blocks.push(list(comparison.differences.iter().map(|difference| {
        let values: Vec<_> = difference.values.iter().map(|value| code(value)).collect();
        let (fate, values) = (difference.fate, values.join(" → "));
        let subject = difference.is_name.then(|| code(&difference.subject));
        let subject = subject.as_ref().unwrap_or(&difference.subject);
        let colon = if values.is_empty() { "" } else { ": " };
        match prose(&difference.connection).as_str() {
            "" => format!("{subject}{fate}{colon}{values}"),
            connection => format!("{subject}{fate}{colon}{values} ({connection})"),
        }
    })));
    let closing = comparison.closing.iter();
    blocks.extend(closing.map(|line| prose(&capitalised(line)) + "."));
    if let Some(diff) = comparison.script_diff {
        let folded = diff.lines().nth(MAX_DIFF_LINES).map(|_| "…");
        let lines = diff.lines().take(MAX_DIFF_LINES).chain(folded);
        blocks.extend(fenced("diff", &shown_lines(lines)));
    }
}

fn warning(warning: &Warning) -> String {
    let place = code(&wording::warning_place(warning));
    let headline = prose(&wording::warning(warning));
    let reason = prose(&wording::sentence(&warning.failure.reason));
    let output = warning.failure.output.as_deref().map(wording::sentence);
    let output = output.map_or(String::new(), |line| format!(" It said {}", code(&line)));
    format!("{place}: {headline}: {reason}.{output}")
}

fn finding(finding: &Finding) -> String {
    let message = wording::sentence(&finding.message);
    let item = labelled(&wording::finding_label(finding), &message);
    match finding.hint.as_deref().map(wording::sentence) {
        Some(hint) => format!("{item}  \n  {}", labelled("hint", &hint)),
        None => item,
    }
}

fn labelled(label: &str, text: &str) -> String {
    format!("**{}:** {}", capitalised(label), prose(text))
}

fn shown_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let shown = |line| clip::middle(&clip::shown(line), MAX_LINE_COLUMNS) + "\n";
    lines.map(shown).collect()
}

fn fenced(language: &str, text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| block(language, text))
}

fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
