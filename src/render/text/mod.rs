//! The report for a terminal: the answer first, then what it rests on.

mod changes;
mod excerpt;
mod frame;
mod listing;
mod page;

use page::{Page, Tone, padded};
use unicode_width::UnicodeWidthStr;

use super::defuse::break_ci_commands;
use super::style::Style;
use super::wording::{self, ChangeList};
use crate::report::{Candidate, Failure, Finding, Outcome, Report, Warning};

pub fn render(report: &Report, style: &Style) -> String {
    let mut page = Page::new(style);
    if let Some(outcome) = wording::outcome(report) {
        let label = match report.outcome {
            Some(Outcome::Passed) => (Tone::Good, "ok: "),
            Some(Outcome::Failed) => (Tone::Bad, "error: "),
            _ => (Tone::Doubt, "unfinished: "),
        };
        page.wrapped(&[label], (Tone::Strong, &outcome));
    }
    let (failures, _) = style.fold(&report.failures, wording::MAX_FAILURES_IN_FULL);
    for failure in failures {
        draw_failure(&mut page, failure, style);
    }
    draw_further_failures(&mut page, &report.failures[failures.len()..], style);
    let (warnings, folded) = style.fold(&report.warnings, wording::MAX_LISTED);
    for warning in warnings {
        draw_warning(&mut page, warning);
    }
    draw_fold(&mut page, folded, "more warning");
    draw_findings(&mut page, report, style);
    break_ci_commands(&page.finish()).trim_end().to_owned() + "\n"
}

/// A failure's script or instruction alone.
pub fn source(failure: &Failure, style: &Style) -> String {
    let mut page = Page::new(style);
    excerpt::source(&mut page, failure, style);
    page.finish()
}

fn draw_failure(page: &mut Page, failure: &Failure, style: &Style) {
    page.gap();
    draw_headline(page, failure);
    let gutter = " ".repeat(frame::gutter(failure));
    let bar = format!("{gutter} |");
    let place = wording::place(failure).unwrap_or_default();
    draw_place(page, &gutter, &place, &wording::setting(failure));
    let has_output = failure.message.is_some() || !failure.output.is_empty();
    if failure.script.is_some() || !failure.instruction.is_empty() {
        page.line(&[(Tone::Frame, &bar)]);
        excerpt::source(page, failure, style);
        if has_output {
            page.line(&[(Tone::Frame, &bar)]);
        }
    }
    excerpt::output(page, failure, &format!("{gutter} = "), style);
    page.gap();
    draw_suspects(page, failure, style);
    for (label, remark) in wording::remarks(failure, style) {
        draw_remark(page, label, &remark);
    }
    if let Some([first, second]) = wording::way_to_proof(failure) {
        let label = "to be sure: ";
        page.wrapped(&[(Tone::Strong, label)], (Tone::Plain, first));
        page.indented(label.len(), (Tone::Plain, second));
    }
    if let Some(comparison) = ChangeList::new(failure, style) {
        changes::draw(page, &comparison, style);
    }
    for hint in &failure.hints {
        page.gap();
        draw_remark(page, "hint", &wording::sentence(hint));
    }
    excerpt::edits(page, failure, style);
}

fn draw_headline(page: &mut Page, failure: &Failure) {
    let label = (Tone::Bad, "error: ");
    let headline = wording::headline(failure);
    let Some(verdict) = wording::verdict(failure) else {
        return page.wrapped(&[label], (Tone::Strong, &headline));
    };
    let is_proven = wording::is_proven(failure);
    let verdict = (if is_proven { Tone::Good } else { Tone::Doubt }, &*verdict);
    if !page.line_with_note(&[label, (Tone::Strong, &headline)], verdict) {
        page.wrapped(&[label], (Tone::Strong, &headline));
        page.line_with_note(&[], verdict);
    }
}

fn draw_place(page: &mut Page, gutter: &str, place: &str, setting: &[String]) {
    let arrow = format!("{gutter}--> ");
    let text = format!("{place}   {}", setting.join(", "));
    if !text.trim().is_empty() {
        page.wrapped(&[(Tone::Frame, &arrow)], (Tone::Plain, text.trim()));
    }
}

fn draw_remark(page: &mut Page, label: &str, remark: &str) {
    let label = format!("{label}: ");
    page.wrapped(&[(Tone::Strong, &label)], (Tone::Plain, remark));
}

fn draw_suspects(page: &mut Page, failure: &Failure, style: &Style) {
    let suspects = wording::suspects(failure, style);
    if let [culprit] = suspects {
        if !culprit.evidence.is_empty() {
            draw_remark(page, "why", &wording::reasons(culprit, style));
        }
        return;
    }
    let place = |it: &Candidate| match !failure.inside.is_empty() {
        true => wording::line(&it.file, it.line, it.dockerfile_line),
        false => format!("line {}", it.dockerfile_line.unwrap_or(it.line)),
    };
    if let Some(widest) = suspects.iter().map(|suspect| place(suspect).len()).max() {
        page.line(&[(Tone::Strong, "candidates:")]);
        for suspect in suspects {
            let odds = format!("{:>5}  ", wording::odds(suspect.probability));
            let place = padded(&place(suspect), widest + 2);
            let indent = odds.len() + place.len();
            let command = wording::command(suspect, page.width.saturating_sub(indent));
            let lead = [(Tone::Doubt, &*odds), (Tone::Frame, &*place)];
            page.wrapped(&lead, (Tone::Plain, &command));
            if !suspect.evidence.is_empty() {
                page.indented(indent, (Tone::Faint, &wording::reasons(suspect, style)));
            }
        }
    }
    page.gap();
}

fn draw_further_failures(page: &mut Page, failures: &[Failure], style: &Style) {
    if failures.is_empty() {
        return;
    }
    page.gap();
    let heading = wording::count(failures.len(), "more failure") + " (--verbose):";
    page.line(&[(Tone::Strong, &heading)]);
    let (listed, folded) = style.fold(failures, wording::MAX_LISTED);
    for failure in listed {
        let step = failure.step.iter().flat_map(wording::step);
        let parts: Vec<_> = step.chain([wording::headline(failure)]).collect();
        page.indented(2, (Tone::Plain, &parts.join(" ")));
    }
    if folded > 0 {
        page.indented(2, (Tone::Plain, &format!("and {folded} more")));
    }
}

fn draw_warning(page: &mut Page, warning: &Warning) {
    page.gap();
    let (headline, place) = (wording::warning(warning), wording::warning_place(warning));
    page.wrapped(&[(Tone::Doubt, "warning: ")], (Tone::Strong, &headline));
    draw_place(page, "  ", &place, &wording::step(&warning.step));
    let lines = warning.failure.output.iter();
    for line in lines.chain([&warning.failure.reason]) {
        let line = wording::sentence(line);
        page.wrapped(&[(Tone::Frame, "   = ")], (Tone::Plain, &line));
    }
}

fn draw_findings(page: &mut Page, report: &Report, style: &Style) {
    let (findings, folded) = style.fold(&report.findings, wording::MAX_LISTED);
    if !findings.is_empty() {
        page.gap();
    }
    for finding @ Finding { message, hint, .. } in findings {
        let label = format!("{}: ", wording::finding_label(finding));
        let message = wording::sentence(message);
        // The first line has less room than the rest, which hang by a small indent.
        let first = page::wrap(&message, page.width.saturating_sub(label.width()))[0].end;
        page.line(&[(Tone::Doubt, &label), (Tone::Plain, &message[..first])]);
        if first < message.len() {
            page.indented(2, (Tone::Plain, message[first..].trim_start()));
        }
        if let Some(hint) = hint {
            draw_remark(page, "  hint", &wording::sentence(hint));
        }
    }
    draw_fold(page, folded, "more finding");
}

fn draw_fold(page: &mut Page, folded: usize, noun: &str) {
    if folded > 0 {
        let text = format!("and {} (--verbose)", wording::count(folded, noun));
        page.line(&[(Tone::Plain, &text)]);
    }
}
